package reduce

import (
	"errors"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/subband-dev/subband/gpu/internal/device"
	"github.com/subband-dev/subband/gpu/internal/devicetest"
	"github.com/subband-dev/subband/gpu/internal/execute"
	"github.com/subband-dev/subband/gpu/internal/mem"
	"github.com/subband-dev/subband/gpu/internal/pack"
)

// No compiler here reorders sums as Metal's may. But with the sign bit in place of the opaque zero, each
// deviation that goes through it is negated, and the sum comes out mirrored only if they all do.
func TestEveryDeviationIsHiddenFromFastMaths(t *testing.T) {
	d := devicetest.Open(t, device.Faults{})
	w, r := execute.NewWorkspace(d, mem.Divide(16<<20, d.MaxBinding())), rand.New(rand.NewPCG(1, 2))
	values := make([]float32, ChunkBytes/4)
	var count, sum float64
	for i := range values {
		if values[i] = float32(1000 + i/64 + r.IntN(100)); i%5000 == 7 {
			values[i] = float32(math.NaN())
		} else {
			count, sum = count+1, sum+float64(values[i])
		}
	}
	heap, err := d.NewBuffer(device.Storage, ChunkBytes)
	if err != nil {
		t.Fatal(err)
	}
	plain, mirrored := make([]Partial, 1), make([]Partial, 1)
	if err := errors.Join(
		w.Upload(ChunkBytes, func(data []byte, staging device.Range, copies *device.Commands) {
			copies.Copy(heap.Whole(), staging.Slice(0, int64(copy(data, pack.View[byte](values)))))
		}),
		run(d, w, []Piece{{Range: heap.Whole(), Partials: plain}}, 0),
		run(d, w, []Piece{{Range: heap.Whole(), Partials: mirrored}}, 1<<31),
	); err != nil {
		t.Fatal(err)
	}
	for sign, p := range map[float64]Partial{1: plain[0], -1: mirrored[0]} {
		if got := count*float64(p.Pivot) + sign*float64(p.Sum); math.Abs(got-sum) > 16 || math.Abs(float64(p.Sum)) < 1000 {
			t.Errorf("with deviations times %v, %+v gives a sum of %v, want %v", sign, p, got, sum)
		}
	}
}
