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

func TestFilesOfManyFramesArePreparedInTurn(t *testing.T) {
	const files, frames = 32, batchFrames/32 + 1
	file := fixture.DICOM{Frames: slices.Repeat([][]byte{fixture.Blank(4, 4, 1, 0)}, frames)}.Bytes()
	s, tasks := newService(t, 1<<30), make([]*Task, files)
	for i := range tasks {
		tasks[i] = newTask(t, Decode, file, "")
	}
	for range s.prepared(Decode, tasks) {
		break
	}
	if first, second := len(tasks[0].work.Shapes), len(tasks[1].work.Shapes); first != frames || second != 0 {
		t.Errorf("the first two files have %d and %d frames prepared", first, second)
	}
	tasks = []*Task{newTask(t, Decode, file, "")}
	for range files - 1 {
		tasks = append(tasks, newTask(t, Decode, file, ""))
	}
	if err := s.Each(t.Context(), Decode, slices.Values(tasks), func([]*Task) error { return nil }); err != nil {
		t.Fatal(err)
	}
	for i, task := range tasks {
		if task.Err != nil || task.Result.Frames != frames {
			t.Fatalf("file %d: %v, %+v", i, task.Err, task.Result)
		}
	}
}
