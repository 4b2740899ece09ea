package main

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/subband-dev/subband/internal/testkit/fixture"
)

var (
	mutants  = flag.Int("mutants", 300, "the files of TestMutatedFiles")
	corpus   = flag.Bool("corpus", false, "mutate the corpus's small files too")
	overload = flag.Duration("overload", 0, "how long TestOverload sends ten times what is served, and measures memory")
)

const memoryCap = 2 << 30

// startCapped starts a server whose allocations fail past memoryCap, where the system enforces that.
func startCapped(t *testing.T, args ...string) *node {
	flags, _, _ := cluster(t)
	cmd := command(t, slices.Concat(flags, []string{"--memory", fmt.Sprint(memoryCap)}, args)...)
	capped := exec.Command("sh", append([]string{"-c", fmt.Sprintf(`ulimit -d %d; exec "$@"`, memoryCap>>10), "sh"}, cmd.Args...)...)
	capped.Env = cmd.Env
	return launch(t, capped).ready()
}

// peakMemory is the most that a process which has ended had resident.
func (n *node) peakMemory() int64 {
	peak := n.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS == "linux" {
		return peak << 10
	}
	return peak
}

// tally counts answers by status, and keeps the slowest time.
type tally struct {
	mu       sync.Mutex
	statuses map[int]int
	slowest  time.Duration
}

func (c *tally) add(status int, began time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.statuses[status]++
	c.slowest = max(c.slowest, time.Since(began))
}

func inParallel(clients, count int, do func(i int)) {
	var next atomic.Int64
	var group sync.WaitGroup
	for range clients {
		group.Go(func() {
			for i := int(next.Add(1)) - 1; i < count; i = int(next.Add(1)) - 1 {
				do(i)
			}
		})
	}
	group.Wait()
}

// mutate favours the headers, where one byte changes the most.
func mutate(random *rand.Rand, original []byte) []byte {
	file := slices.Clone(original)
	for range 1 + random.IntN(4) {
		at := random.IntN(min(len(file), []int{128, 1024, len(file)}[random.IntN(3)]))
		span := file[at:min(len(file), at+1+random.IntN(16))]
		switch random.IntN(8) {
		case 0:
			file = file[:at+1]
		case 1:
			file = slices.Insert(file, random.IntN(len(file)), slices.Clone(span)...)
		case 2:
			file = slices.Delete(file, at+1, at+len(span))
		case 3:
			copy(span, [][]byte{{0, 0}, {0xFF, 0xFF}, {0x7F, 0xFF, 0xFF, 0xFF}, {0, 0, 0, 1}}[random.IntN(4)])
		case 4, 5:
			file[at] = byte(random.Uint32())
		default:
			file[at] ^= 1 << random.IntN(8)
		}
	}
	return file
}

func originals(t *testing.T) (files [][]byte) {
	for _, name := range []string{fixture.HTLossless, fixture.HTLossy, fixture.HTTiled, fixture.ClassicLossless, fixture.ClassicLayers, fixture.Checkerboard} {
		files = append(files, fixture.Read(t, name))
	}
	if *corpus {
		for _, entry := range fixture.WholeCorpus(t) {
			if file := entry.Read(t); len(file) > 0 && len(file) < 200<<10 {
				files = append(files, file)
			}
		}
	}
	return files
}

func TestMutatedFiles(t *testing.T) {
	t.Parallel()
	n, files, answers := startCapped(t), originals(t), tally{statuses: map[int]int{}}
	lines := []string{"POST /v1/stats", "POST /v1/stats?partial=true&percentiles=50", "POST /v1/stats?region=3,3,40,40&reduce=1",
		"POST /v1/decode", "POST /v1/decode?format=png&window=auto", "POST /v1/images"}
	inParallel(8, *mutants, func(i int) {
		if t.Failed() {
			return
		}
		random := rand.New(rand.NewPCG(*seed, uint64(i)))
		file, line, began := mutate(random, files[random.IntN(len(files))]), lines[random.IntN(len(lines))], time.Now()
		a, err := n.try(line, file)
		if answers.add(a.Status, began); err != nil || a.Status >= 500 || a.Status >= 400 && a.Detail == "" || time.Since(began) > 20*time.Second {
			path := filepath.Join(os.TempDir(), fmt.Sprintf("subband-mutant-%d-%d", *seed, i))
			t.Errorf("%s of %s: %d after %v: %v %.300s (saved: %v)", line, path, a.Status, time.Since(began), err, a.Detail, os.WriteFile(path, file, 0o600) == nil)
		}
	})
	wantBand(t, "a sound file afterwards", n.want(http.StatusOK, lines[0], files[0]).Bands, firstBand(t, fixture.HTLossless))
	n.stop(syscall.SIGTERM)
	t.Logf("%d files from %d originals: statuses %v, slowest %v, peak memory %d MiB", *mutants, len(files), answers.statuses, answers.slowest, n.peakMemory()>>20)
	if answers.statuses[http.StatusOK] == 0 || answers.statuses[http.StatusUnprocessableEntity] == 0 {
		t.Error("the mutations should spare some files and spoil others")
	}
}

// TestOverload sends requests on a schedule, whether or not the earlier ones have been answered.
func TestOverload(t *testing.T) {
	if *overload == 0 {
		t.Skip("needs -overload")
	}
	n, answers := startCapped(t), tally{statuses: map[int]int{}}
	picture := fixture.Generate(fixture.Spec{Seed: 4, Width: 1024, Height: 1024})
	file, s := fixture.OpenJPEG(t, picture), fixture.Summarize(picture.Bands[0])
	post := func(int) {
		began := time.Now()
		a, err := n.try("POST /v1/stats", file)
		right := a.Status == http.StatusOK && slices.Equal(a.Bands, []band{{s.Count, s.Sum}})
		if answers.add(a.Status, began); err != nil || !right && (a.Code != "queue_full" || a.header.Get("Retry-After") == "") {
			t.Errorf("status %d: %v %.300s", a.Status, err, a.body)
		}
	}
	const probes = 200
	began := time.Now()
	inParallel(2*runtime.NumCPU(), probes, post)
	gap := time.Since(began) / probes / 10
	clear(answers.statuses)

	var clients sync.WaitGroup
	var resident, live []int
	began = time.Now()
	clients.Go(func() {
		for i := 0; time.Since(began) < *overload && !t.Failed(); i++ {
			time.Sleep(time.Until(began.Add(time.Duration(i) * gap)))
			clients.Go(func() { post(i) })
		}
	})
	for ; time.Since(began) < *overload; time.Sleep(*overload / 12) {
		resident = append(resident, int(n.metric("process_resident_memory_bytes"))>>20)
		live = append(live, int(n.metric("go_memstats_next_gc_bytes"))>>21) // The collector aims for twice what is live.
	}
	clients.Wait()
	t.Logf("%.0f requests a second for %v: statuses %v, slowest %v, MiB resident %v, and live %v",
		float64(time.Second)/float64(gap), *overload, answers.statuses, answers.slowest, resident, live)
	if got := slices.Sorted(maps.Keys(answers.statuses)); !slices.Equal(got, []int{http.StatusOK, http.StatusTooManyRequests}) {
		t.Errorf("the statuses are %v", got)
	}
	if half := len(resident) / 2; slices.Max(resident[half:]) > slices.Max(resident[:half])*5/4 {
		t.Error("memory grows")
	}
}
