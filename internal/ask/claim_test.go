package ask

import (
	"bytes"
	"cmp"
	"math/rand/v2"
	"runtime"
	"testing"
	"time"

	"github.com/subband-dev/subband/internal/engine"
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
		took := heapGrowth(func() {
			err := s.writePixels(t.Context(), writerFunc(func(p []byte) {
				if claimed = s.config.Memory.Pixels.Claimed(); outputs[i].Len() == 0 {
					time.Sleep(50 * time.Millisecond) // for a sample with the strips
				}
				outputs[i].Write(p)
			}), frames, encoding)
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

func TestDescribingWaitsForTheMemoryOfALargeIndex(t *testing.T) {
	s := newService(t, 1<<30)
	describe := func(side int) error {
		_, err := s.Describe(engine.Input{Source: source.FromBytes(fixture.Blank(side, side, 1, 0))}, options.Set{})
		return err
	}
	pool := s.config.Memory.Indexes
	release, err := pool.Claim(t.Context(), pool.Size())
	if err := cmp.Or(err, describe(64)); err != nil {
		t.Fatal(err)
	}
	done := make(chan error, 1)
	go func() { done <- describe(16384) }()
	select {
	case err := <-done:
		t.Fatalf("it did not wait: %v", err)
	case <-time.After(200 * time.Millisecond):
	}
	release()
	if err := <-done; err != nil || pool.Claimed() != 0 {
		t.Errorf("%v, with %d bytes still claimed", err, pool.Claimed())
	}
}
