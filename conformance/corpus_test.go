package conformance

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/subband-dev/subband/internal/fixture"
	"github.com/subband-dev/subband/internal/raster"
)

func TestCorpus(t *testing.T) {
	entries, server := fixture.Corpus(t), startServer(t)
	var results tally
	t.Cleanup(func() { results.log(t) })
	for _, entry := range entries {
		t.Run(path.Base(entry.File), func(t *testing.T) {
			t.Parallel()
			data := entry.Read(t)
			earlier := map[int][]raster.Band{} // the first backend's pixels, by reduction
			server.onEachBackend(t, func(t *testing.T, backend string) {
				t.Cleanup(func() { results.add(backend+" "+entry.Coder, !t.Failed()) })
				file := upload(t, server.url, data)
				if file.Coder != entry.Coder || file.Container != entry.Container {
					t.Errorf("described as %s in %s, want %s in %s", file.Coder, file.Container, entry.Coder, entry.Container)
				}
				for _, want := range entry.Cases() {
					bands := checkEntry(t, file, backend, want)
					if other := earlier[want.Reduce]; other != nil {
						must(t, "against the other backend", fixture.Compare(bands, other, backendsDifferBy(entry.Reversible)))
					}
					earlier[want.Reduce] = bands
					if c := want.Components[0]; c.SHA256 == "" && c.Reference == "" {
						// The manifest has only statistics for these, which would not notice misplaced samples.
						oracle := fixture.Decompress(t, data, "-r", strconv.Itoa(want.Reduce))
						must(t, "against OpenJPEG", fixture.Compare(bands, oracle, 1))
					}
				}
			})
		})
	}
}

func checkEntry(t *testing.T, file stored, backend string, want fixture.Expected) []raster.Band {
	t.Helper()
	query := fmt.Sprint("reduce=", want.Reduce)
	bands := file.components(t, backend, query)
	must(t, query+": pixels", want.CheckBands(bands))
	summaries, _ := file.checkStats(t, backend, "color=raw&"+query, bands)
	must(t, query+": statistics", want.CheckSummaries(summaries))
	return bands
}

// backendsDifferBy is the most that a sample may differ: only the 9/7 wavelet uses floats.
func backendsDifferBy(reversible bool) int {
	if reversible {
		return 0
	}
	return 1
}

// tally counts files by backend and coder.
type tally struct {
	mu            sync.Mutex
	passed, tried map[string]int
}

func (c *tally) add(group string, passed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.tried == nil {
		c.passed, c.tried = map[string]int{}, map[string]int{}
	}
	c.tried[group]++
	if passed {
		c.passed[group]++
	}
}

func (c *tally) log(t *testing.T) {
	for _, group := range slices.Sorted(maps.Keys(c.tried)) {
		t.Logf("%s: %d of %d files pass", group, c.passed[group], c.tried[group])
	}
}
