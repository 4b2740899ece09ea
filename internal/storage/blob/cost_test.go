package blob

import (
	"fmt"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/storage/source"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

func processTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkChecksums gives the CPU time that checked reads add to cold statistics on the CPU, against plain reads of the
// same files. HTJ2K decodes fastest, and so shows the most. The two take turns, and the median of their ratios counts.
func BenchmarkChecksums(b *testing.B) {
	for _, load := range []struct{ files, width, height int }{{256, 256, 256}, {2, 3840, 2160}} {
		b.Run(fmt.Sprintf("%dx%d", load.width, load.height), func(b *testing.B) {
			s, e := open(b, b.TempDir()), engine.New(engine.Config{})
			defer e.Close()
			data := fixture.OpenJPH(b, fixture.Generate(fixture.Spec{Seed: 1, Width: load.width, Height: load.height, Components: 3}))
			checksums, size, files := appendChecksums(nil, data), int64(len(data)), map[string]*Staged{}
			for i := range load.files {
				files[fmt.Sprint("images/", i)] = s.StageBytes(data)
			}
			must(b, s.Publish(files))
			cost := func(open func(key string) *source.Source) float64 {
				start := processTime(b)
				var requests []engine.Request
				for key := range files { // Without an ID nothing is cached.
					requests = append(requests, engine.Request{Input: engine.Input{Source: open(key)}, Backend: engine.CPU})
				}
				for i, r := range e.Run(b.Context(), e.Prepare(requests...)) {
					must(b, r.Err)
					requests[i].Source.Release()
				}
				return (processTime(b) - start).Seconds()
			}
			var ratios []float64
			for b.Loop() {
				plain := cost(func(key string) *source.Source { return s.medium.open(b.Context(), key, size) })
				ratios = append(ratios, cost(func(key string) *source.Source {
					return s.Source(b.Context(), Expected{Key: key, Size: size, Checksums: func(int64) ([]byte, error) { return checksums, nil }})
				})/plain)
			}
			slices.Sort(ratios)
			b.ReportMetric(100*(ratios[len(ratios)/2]-1), "%-added")
			b.ReportMetric(float64(size), "B/file")
		})
	}
}
