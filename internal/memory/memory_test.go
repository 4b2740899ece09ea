package memory

import (
	"bytes"
	"errors"
	"os"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/subband-dev/subband/internal/fault"
)

func TestTheSharesFitTheWhole(t *testing.T) {
	for total := int64(64 << 20); total < 1<<40; total *= 2 {
		var b Budget
		b.Divide(total)
		if sum := b.Requests + b.Results + b.Working + b.Small + b.Caches + 2*b.Cells + b.Devices; sum > total/16*15 {
			t.Errorf("%+v is more than fifteen sixteenths of %d", b, total)
		}
	}
}

func TestAClaimWaitsOrIsRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := NewPool(100, fault.Memory)
		first, _ := pool.Claim(t.Context(), 60)
		if _, err := pool.Claim(t.Context(), 101); fault.CodeOf(err) != fault.TooLarge {
			t.Errorf("more than the pool: %v", err)
		}
		granted := false
		go func() { _, err := pool.Claim(t.Context(), 100); granted = err == nil }()
		if synctest.Wait(); granted || pool.TryClaim(t.Context(), 1, time.Second) || pool.Claimed() != 60 {
			t.Error("a claim went beyond the pool, or ahead of its turn")
		}
		first()
		if synctest.Wait(); !granted || pool.Claimed() != 100 {
			t.Errorf("granted: %v, with %d claimed", granted, pool.Claimed())
		}
	})
}

func TestASpillKeepsItsBytesThroughEviction(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		folder := t.TempDir()
		spill, err := NewSpill(folder, 3+1<<20+Padding(2))
		if err != nil {
			t.Fatal(err)
		}
		defer spill.Close()
		small, large := spill.Allocate(3), spill.Allocate(1<<20)
		want := bytes.Repeat([]byte("spill..."), 1<<17)
		copy(large, want)
		time.Sleep(3 * evictInterval)
		var got bytes.Buffer
		if _, err := Copying(&got).Write(large); err != nil || !bytes.Equal(got.Bytes(), want) || string(small) != "\x00\x00\x00" {
			t.Errorf("the bytes have changed (%v)", err)
		}
		if left, _ := os.ReadDir(folder); len(left) > 0 {
			t.Errorf("the folder holds %v", left)
		}
	})
}

func TestASpillThatWouldFillTheDiskIsRefused(t *testing.T) {
	const beyondAnyDisk = 1 << 61
	folder := t.TempDir()
	if _, err := NewSpill(folder, beyondAnyDisk); !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("alone: %v", err)
	}
	spilledBytes.Add(beyondAnyDisk)
	defer spilledBytes.Add(-beyondAnyDisk)
	if _, err := NewSpill(folder, beyondAnyDisk); fault.CodeOf(err) != fault.QueueFull {
		t.Errorf("beside another as large: %v", err)
	}
	if _, err := NewSpill(folder, 2*beyondAnyDisk); !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("beside a smaller one: %v", err)
	}
}
