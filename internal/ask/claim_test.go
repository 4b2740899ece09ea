package ask

import (
	"bytes"
	"cmp"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/format/export"
	"github.com/subband-dev/subband/internal/query/options"
	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/storage/source"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) { f(p); return len(p), nil }

func TestStripsAreClaimedOrFew(t *testing.T) {
	const side = 3000
	noise := raster.Band{Format: raster.Format{Depth: 8}, Width: side, Height: side, Data: make([]byte, side*side)}
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise.Data)
	frames, encoding := []*raster.Image{{Bands: []raster.Band{noise}}}, export.Options{Format: export.TIFF, Compression: export.Deflate}
	var outputs [2]bytes.Buffer
	for i, total := range []int64{8 << 30, 16 << 20} {
		s, claimed := newService(t, total), int64(0)
		outputs[i].Grow(2 * side * side)
		took := heapGrowth(func(func()) {
			err := s.writePixels(t.Context(), writerFunc(func(p []byte) {
				if claimed = s.config.Memory.Pixels.Claimed(); outputs[i].Len() == 0 {
					time.Sleep(50 * time.Millisecond) // for a sample with the strips
				}
				outputs[i].Write(p)
			}), &room{lease: s.config.Memory.Pixels.Lease(0)}, frames, encoding)
			if err != nil {
				t.Fatal(err)
			}
		})
		compressors := int64(runtime.GOMAXPROCS(0)+1) * 2 << 20
		if left := s.config.Memory.Pixels.Claimed(); took > claimed+compressors || left != 0 {
			t.Errorf("of %d bytes, it claimed %d, took %d and kept %d", total, claimed, took, left)
		}
	}
	if !bytes.Equal(outputs[0].Bytes(), outputs[1].Bytes()) {
		t.Error("the file depends on the memory")
	}
}

func TestCheckingPacketsWaitsForTheMemoryOfALargeIndex(t *testing.T) {
	s := newService(t, 1<<30)
	for name, check := range map[string]func(file []byte) (container.Info, error){
		"describing": func(file []byte) (container.Info, error) {
			return s.Describe(engine.Input{Source: source.FromBytes(file)}, options.Set{})
		},
		"opening without EOC": func(file []byte) (container.Info, error) {
			return s.DescribeHeaders(engine.Input{Source: source.FromBytes(file[:len(file)-2])}, options.Set{})
		},
	} {
		ofSide := func(side int) error { _, err := check(fixture.Blank(side, side, 1, 0)); return err }
		pool := s.config.Memory.Indexes
		release, err := pool.Claim(t.Context(), pool.Size())
		if err := cmp.Or(err, ofSide(64)); err != nil {
			t.Fatal(err)
		}
		done := make(chan error, 1)
		go func() { done <- ofSide(16384) }()
		select {
		case err := <-done:
			t.Fatalf("%s did not wait: %v", name, err)
		case <-time.After(200 * time.Millisecond):
		}
		release()
		if err := <-done; err != nil || pool.Claimed() != 0 {
			t.Errorf("%s: %v, with %d bytes still claimed", name, err, pool.Claimed())
		}
	}
}

func TestManyFramesTakeTheirMemoryOnlyOnceItIsClaimed(t *testing.T) {
	const frames = 4096
	file := fixture.DICOM{Frames: slices.Repeat([][]byte{fixture.Blank(4, 4, 1, 0)}, frames)}.Bytes()
	s, tasks := newService(t, 1<<30), make([]*Task, 8)
	for i := range tasks {
		tasks[i] = newTask(t, Decode, file, "")
		tasks[i].Inputs[0].ID = "one index for all"
	}
	prepare := func(tasks []*Task) {
		if err := s.inRounds(t.Context(), Decode, tasks, func([]*Task) error { return nil }); err != nil {
			t.Fatal(err)
		}
	}
	prepare(tasks[:1])
	before := liveHeap()
	prepare(tasks[1:])
	if held := (liveHeap() - before) / int64(len(tasks)-1) / frames; held > 64 || tasks[1].hostBytes < frames<<10 {
		t.Errorf("a prepared frame holds %d bytes, and its file claims %d", held, tasks[1].hostBytes)
	}
	if err := s.One(t.Context(), Decode, tasks[1], func() error { return nil }); err != nil || tasks[1].Result.Frames != frames {
		t.Errorf("%v, %+v", err, tasks[1].Result)
	}
	runtime.KeepAlive(tasks)
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestVeryWideRowsAreClaimedWhileTheyAreCompressed(t *testing.T) {
	const width = 1 << 20
	file := fixture.Blank(width, 1, 1, 0)
	for query, copies := range map[string]int64{"format=png": 8, "format=tiff&compress=zstd": 8, "format=tiff": 0} {
		s, task := newService(t, 1<<30), newTask(t, Decode, file, query)
		var claimed int64
		err := s.One(t.Context(), Decode, task, func() error {
			return task.Output(writerFunc(func([]byte) { claimed = s.config.Memory.Small.Claimed() + s.config.Memory.Large.Claimed() }))
		})
		if err != nil || claimed/width != copies {
			t.Errorf("%s: %v, with %d bytes claimed", query, err, claimed)
		}
	}
	task := newTask(t, Decode, fixture.Blank(64*width, 1, 1, 0), "format=png")
	if err := newService(t, 1<<30).One(t.Context(), Decode, task, nil); fault.CodeOf(err) != fault.TooLarge {
		t.Errorf("a row beyond the budget: %v", err)
	}
}
