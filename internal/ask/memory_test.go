package ask

import (
	"bytes"
	"runtime"
	"runtime/metrics"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/subband-dev/subband/internal/ask/report"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

// heapGrowth is by how much the live heap grows, at its peak, while do runs. It samples at intervals, and when do asks.
func heapGrowth(do func(sample func())) int64 {
	live := func() int64 {
		sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/heap/allocs:bytes"}}
		metrics.Read(sample)
		allocated := sample[1].Value.Uint64()
		runtime.GC()
		metrics.Read(sample)
		// A collection counts all that is allocated while it runs as live, garbage too.
		return int64(sample[0].Value.Uint64()) - int64(sample[1].Value.Uint64()-allocated)
	}
	live() // Pools of buffers take two collections to empty.
	before, done, peak := live(), make(chan struct{}), make(chan int64)
	go func() {
		for most := before; ; most = max(most, live()) {
			select {
			case <-done:
				peak <- most
				return
			case <-time.After(5 * time.Millisecond):
			}
		}
	}()
	asked := before
	do(func() { asked = max(asked, live()) })
	close(done)
	return max(<-peak, asked) - before
}

// claimedAndTaken answers a task, and gives the memory that it claims and the heap that it takes, its JSON included.
func claimedAndTaken(t *testing.T, kind *Kind, task *Task) (claimed, took int64) {
	s := newService(t, 8<<30)
	took = heapGrowth(func(sample func()) {
		err := s.One(t.Context(), kind, task, func() error {
			claimed = s.config.Memory.Small.Claimed() + s.config.Memory.Large.Claimed()
			text, err := task.Result.JSON()
			sample()
			runtime.KeepAlive(text)
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	})
	return claimed, took
}

func TestAResultTakesAboutWhatItClaims(t *testing.T) {
	file := fixture.OpenJPH(t, fixture.Generate(fixture.Spec{Width: 256, Height: 256, Components: 3}))
	squares := "[" + strings.Repeat(`{"type":"Polygon","coordinates":[[[0,0],[0,9],[9,9],[9,0],[0,0]]]},`, 4000) + "[0,0,1,1]]"
	for _, query := range []string{"grid=4,4", "grid=8,8&bins=64", "grid=8,8&percentiles=2,50,98", "grid=16,16&categorical=true", "bins=65536", "zones=" + squares} {
		claimed, took := claimedAndTaken(t, Stats, newTask(t, Stats, file, query))
		const working = 3 << 20 // of the CPU backend, which has a share of its own
		const mostExcess = 20   // A claim cannot know how few categories a zone will have.
		if t.Logf("%.40s claims %d bytes, and takes %d", query, claimed, took); took > claimed+working || claimed > mostExcess*took {
			t.Error("that is too far apart")
		}
	}
}

func TestAJobsResultsTakeNoMoreThanTheirPool(t *testing.T) {
	s, file := newService(t, 64<<20), fixture.Blank(64, 64, 1, 0)
	tasks := func(yield func(*Task) bool) {
		for i := 0; i < 48 && yield(newTask(t, Stats, file, "grid=4,4&bins=128")); i++ {
		}
	}
	took := heapGrowth(func(sample func()) {
		err := s.Each(t.Context(), Stats, tasks, func(batch []*Task) error { sample(); return batch[0].Err })
		if err != nil {
			t.Error(err)
		}
	})
	if pool := s.config.Memory.Large.Size(); took > pool {
		t.Errorf("the heap grew by %d MiB, and the pool has %d", took>>20, pool>>20)
	}
}

func TestTranscodedFilesWaitInTheirPoolOrOnDisk(t *testing.T) {
	file := fixture.OpenJPEG(t, fixture.Generate(fixture.Spec{Width: 512, Height: 512, Depth: 16}))
	s := newService(t, 16<<20)
	pool, tasks := s.config.Memory.Pixels, make([]*Task, 12)
	for i := range tasks {
		tasks[i] = newTask(t, Transcode, file, "")
	}
	err := s.Each(t.Context(), Transcode, slices.Values(tasks), func(batch []*Task) error {
		var first []byte
		for _, task := range batch {
			var output bytes.Buffer
			if task.Err != nil || task.Output(&output) != nil || first != nil && !bytes.Equal(output.Bytes(), first) {
				t.Fatalf("an output differs: %v", task.Err)
			}
			first = output.Bytes()
		}
		each := int64(len(first))
		if held := pool.Claimed() / each; held != pool.Size()/each || held == 0 || held >= int64(len(batch)) {
			t.Errorf("%d outputs of %d are claimed, each of %d bytes", held, len(batch), each)
		}
		return nil
	})
	if err != nil || pool.Claimed() != 0 {
		t.Errorf("%v, with %d bytes still claimed", err, pool.Claimed())
	}
}

func TestWorkIsCutToFitItsMemory(t *testing.T) {
	const total = 256 << 20
	for name, shape := range map[string][4]int{"many bands": {300, 300, 224, 5}, "very wide": {1 << 20, 64, 1, 0}} {
		file, s := fixture.Blank(shape[0], shape[1], shape[2], shape[3]), newService(t, total)
		for _, query := range []string{"", "nodata=0", "region=0,0,1000000,1"} {
			var result *report.Result
			if took := heapGrowth(func(func()) { result, _ = mustAnswer(t, s, Stats, file, query) }); took > total/4 {
				t.Errorf("%s, %q: the heap grew by %d MiB", name, query, took>>20)
			}
			last := result.Bands[len(result.Bands)-1]
			if len(result.Bands) != shape[2] || last.Mean != "128" || last.Count != int64(result.Region[2]*result.Region[3]) {
				t.Errorf("%s, %q: the last of %d bands is %+v", name, query, len(result.Bands), last)
			}
		}
	}
}

func TestManyBandsKeepTheirOrder(t *testing.T) {
	picture := fixture.Paint(fixture.Spec{Width: 9, Height: 7, Components: 40}, func(c, x, _ int) int32 { return int32(5*c + x) })
	s, file := newService(t, 1<<30), fixture.OpenJPEG(t, picture, "-n", "2")
	for _, query := range []string{"", "nodata=255"} {
		result, _ := mustAnswer(t, s, Stats, file, query)
		for c, band := range result.Bands {
			if string(band.Mean) != strconv.Itoa(5*c+4) {
				t.Errorf("%q: band %d has the mean %s", query, c+1, band.Mean)
			}
		}
	}
	_, samples := mustAnswer(t, s, Decode, file, "format=raw&layout=chw")
	for c, band := range picture.Bands {
		if !bytes.Equal(samples[63*c:][:63], band.Data) {
			t.Errorf("band %d has other pixels", c+1)
		}
	}
}

func TestAResultBeyondTheBudgetIsRefused(t *testing.T) {
	_, _, err := answer(t, newService(t, 256<<20), Stats, fixture.Blank(2048, 2048, 1, 0), "grid=7,7&bins=32")
	if fault.CodeOf(err) != fault.TooLarge || fault.Flatten(err).Remedy != fault.PixelMemory {
		t.Errorf("got %v", err)
	}
}
