package mem

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/subband-dev/subband/gpu/internal/device"
	"github.com/subband-dev/subband/gpu/internal/devicetest"
)

func TestSharesStayWithinTheBudgetAndTheBinding(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 10_000 {
		budget, binding := 1<<16+r.Int64N(math.MaxInt64-1<<16)>>r.IntN(63), int64(128<<20)<<r.IntN(5)
		s := Divide(budget, binding)
		left := budget - reserved - s.Arena - 2*s.Tables
		if min(s.Arena, s.Tables, s.Slab, s.Cache) < 0 || s.Heap > left || s.Cache > s.Heap || max(s.Arena, s.Tables, s.Slab) > binding ||
			(s.Arena|s.Tables|s.Slab)%Alignment != 0 || s.Slab > 0 && left-s.Heap >= s.Slab {
			t.Fatalf("with a binding of %d: %+v", binding, s)
		}
	}
}

func nothingIdle() bool { return false }

// longestGap is the longest run of free units in a slab.
func longestGap(taken []bool) (longest int64) {
	var run int64
	for _, unit := range taken {
		if run++; unit {
			run = 0
		}
		longest = max(longest, run)
	}
	return longest
}

func TestHeapMatchesAMapOfItsUnits(t *testing.T) {
	const slabs, units = 3, 64
	d, r := devicetest.Open(t, device.Faults{}), rand.New(rand.NewPCG(2, 2))
	h := NewHeap(d, Shares{Heap: slabs * units * Alignment, Slab: units * Alignment})
	taken := map[*device.Buffer][]bool{}
	var held []device.Range
	var allocated, refusals int64
	mark := func(at device.Range, value bool) {
		if taken[at.Buffer] == nil {
			taken[at.Buffer] = make([]bool, units)
		}
		for unit := at.Offset / Alignment; unit < (at.Offset+at.Size)/Alignment; unit++ {
			if taken[at.Buffer][unit] == value {
				t.Fatalf("%+v overlaps another range", at)
			}
			taken[at.Buffer][unit] = value
		}
	}
	freeOne := func() bool {
		if len(held) == 0 {
			return false
		}
		i := r.IntN(len(held))
		h.Free(held[i])
		mark(held[i], false)
		allocated -= held[i].Size
		held = slices.Delete(held, i, i+1)
		return true
	}
	for range 5000 {
		size, evict := r.Int64N(units*Alignment+1)>>r.IntN(6), nothingIdle
		switch r.IntN(5) {
		case 0:
			evict = freeOne
		case 1, 2:
			freeOne()
		}
		at, err := h.Allocate(size, "a test", evict)
		switch {
		case errors.Is(err, ErrBusy):
			refusals++
			for _, slab := range taken {
				if len(taken) < slabs || longestGap(slab)*Alignment >= max(size, 1) {
					t.Fatalf("%d bytes were refused, and there is room", size)
				}
			}
		case err != nil || at.Size != Align(max(size, 1)) || at.Offset%Alignment != 0:
			t.Fatalf("%d bytes gave %+v, %v", size, at, err)
		default:
			mark(at, true)
			allocated, held = allocated+at.Size, append(held, at)
		}
		if h.Allocated() != allocated {
			t.Fatalf("%d bytes are counted, want %d", h.Allocated(), allocated)
		}
	}
	if got := d.Counters().StorageBytes; got != slabs*units*Alignment || refusals == 0 {
		t.Errorf("the slabs take %d bytes, after %d refusals", got, refusals)
	}
}

func TestAbsurdSizesAreRefusedBeforeAllocating(t *testing.T) {
	d := devicetest.Open(t, device.Faults{})
	h, reused := NewHeap(d, Shares{Heap: 1 << 20, Slab: 1 << 20}), Reused{Device: d, Limit: 1 << 20, Meter: new(Meter)}
	for _, size := range []int64{1<<20 + 1, math.MaxInt64} {
		_, heapErr := h.Allocate(size, "a test", nothingIdle)
		_, reusedErr := reused.Get(size)
		for _, err := range []error{heapErr, reusedErr} {
			if exceeded, ok := errors.AsType[*ExceededError](err); !ok || exceeded.Needed != size || exceeded.Available != 1<<20 {
				t.Errorf("%d bytes gave %v", size, err)
			}
		}
	}
	if got := d.Counters().StorageBytes; got != 0 {
		t.Errorf("%d bytes were allocated", got)
	}
}

func TestAReusedBufferOnlyGrows(t *testing.T) {
	d := devicetest.Open(t, device.Faults{})
	reused := Reused{Device: d, Limit: 300 << 10, Meter: new(Meter)}
	var last *device.Buffer
	for _, step := range []struct{ asked, size int64 }{{4, 64 << 10}, {64 << 10, 64 << 10}, {70 << 10, 128 << 10}, {8, 128 << 10}, {257 << 10, 300 << 10}} {
		buffer, err := reused.Get(step.asked)
		if err != nil {
			t.Fatal(err)
		}
		if buffer.Size() != step.size || last != nil && (last == buffer) != (last.Size() == step.size) ||
			reused.Meter.Load() != step.size || d.Counters().StorageBytes != step.size {
			t.Fatalf("%+v: the buffer has %d bytes, and the device %+v", step, buffer.Size(), d.Counters())
		}
		last = buffer
	}
}
