package memory

import (
	"slices"
	"testing"

	"github.com/subband-dev/subband/internal/fault"
)

func TestLeasesReuseZeroedBuffersWithinThePool(t *testing.T) {
	const size = 64 << 10
	pool := NewPool(4*size, fault.PixelMemory)
	use := func(bytes int, abandon bool) *byte {
		if !pool.TryClaim(t.Context(), int64(bytes), 0) {
			t.Fatal("the pool is full")
		}
		lease := pool.Lease(int64(bytes))
		defer lease.Close()
		buffer := lease.Allocate(bytes)
		if len(buffer) != bytes || slices.Max(buffer) != 0 || pool.idle.bytes+pool.Claimed() > pool.Size() {
			t.Errorf("%d bytes of up to %d, with %d idle", len(buffer), slices.Max(buffer), pool.idle.bytes)
		}
		if buffer[0], buffer[bytes-1] = 1, 1; abandon {
			lease.Abandon()
		}
		return &buffer[0]
	}
	first := use(size, false)
	if use(size, true) != first {
		t.Error("an idle buffer was not used again")
	}
	second := use(size, false)
	if second == first {
		t.Error("an abandoned buffer was used again")
	}
	if use(4*size, false); use(size, false) == second || pool.Claimed() != 0 {
		t.Errorf("an idle buffer outlived a claim on the whole pool, or %d bytes are still claimed", pool.Claimed())
	}
}
