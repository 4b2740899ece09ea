package shard

import (
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/subband-dev/subband/gpu/internal/device"
	"github.com/subband-dev/subband/gpu/internal/logical"
	"github.com/subband-dev/subband/gpu/internal/mem"
	"github.com/subband-dev/subband/internal/cache"
	"github.com/subband-dev/subband/internal/storage/source"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func file(id string, length int64) *twin {
	return fileOf(rand.New(rand.NewPCG(3, uint64(len(id)))), id, length)
}

func written(t *testing.T, m *Manager, id string, length int64) *twin {
	t.Helper()
	a := &twin{Array{ID: id, Data: source.Range{Length: length}}, file(id, length).want}
	must(t, write(m, m.devices[0], a))
	return a
}

func session(t *testing.T, d *logical.Device) *logical.Session {
	t.Helper()
	s, err := d.Acquire()
	must(t, err)
	t.Cleanup(s.Release)
	return s
}

func TestPinnedShardsStayAndOthersAreSpilled(t *testing.T) {
	m := newManager(t, 1, 1<<20, device.Faults{})
	s := session(t, m.devices[0])
	a, b, c := file("a", 8<<10), file("bb", 8<<10), file("ccc", 1<<10)
	first, err := m.Borrow(s, a.Array, a.Data)
	must(t, err)
	defer first.Release()
	second, err := m.Borrow(s, b.Array, b.Data)
	must(t, err)
	if _, err := m.Borrow(s, c.Array, c.Data); !errors.Is(err, mem.ErrBusy) {
		t.Errorf("with all memory on loan: %v", err)
	}
	second.Release()
	must(t, checkWhole(m, c))
	if u := totalUsage(m); u.Spills != 1 || u.Reloads != 0 || u.SpilledBytes != 1<<10 {
		t.Errorf("one shard should have been spilled: %+v", u)
	}

	m.Forget(func(id string) bool { return id != b.ID })
	b.Source = source.FromBytes(make([]byte, b.Source.Size())) // so only the host's copy has the bytes
	must(t, checkWhole(m, b))
	must(t, checkLoan(s, first, a, a.Data))
	if u := totalUsage(m); u.Reloads != 1 {
		t.Errorf("one shard should have been reloaded: %+v", u)
	}
}

func TestAnArrayWithoutAnIDLastsAsLongAsItsLoans(t *testing.T) {
	m, a := newManager(t, 1, 1<<20, device.Faults{}), file("", 3000)
	loan, err := m.Borrow(session(t, m.devices[0]), a.Array, a.Data)
	must(t, err)
	if loan.Served != cache.Bypass || m.Home(a.Array, a.Data) != m.devices[0] {
		t.Errorf("it is a %v, at home on %v", loan.Served, m.Home(a.Array, a.Data))
	}
	loan.Release()
	if u := totalUsage(m); u.ResidentBytes != 0 || m.Home(a.Array, a.Data) != nil {
		t.Errorf("it stayed: %+v", u)
	}
}

func TestWrittenArraysAreDroppedAndNotSpilled(t *testing.T) {
	m := newManager(t, 2, 1<<20, device.Faults{})
	a := written(t, m, "a", 3000)
	must(t, checkWhole(m, a))
	if _, err := m.Borrow(session(t, m.devices[1]), a.Array, a.Data); !errors.Is(err, ErrGone) {
		t.Errorf("another device gave %v", err)
	}
	must(t, checkWhole(m, file("bb", 8<<10)))
	must(t, checkWhole(m, file("ccc", 6<<10)))
	if err := checkWhole(m, a); !errors.Is(err, ErrGone) || totalUsage(m).Spills != 0 {
		t.Errorf("after an eviction: %v, %+v", err, totalUsage(m))
	}
}

func TestReservedRoomIsNotLentUntilItIsWritten(t *testing.T) {
	m, a := newManager(t, 1, 1<<20, device.Faults{}), &twin{Array: Array{ID: "a", Data: source.Range{Length: 3000}}}
	loan, err := m.Reserve(session(t, m.devices[0]), a.Array)
	must(t, err)
	if err := checkWhole(m, a); !errors.Is(err, ErrGone) {
		t.Errorf("got %v", err)
	}
	loan.Release()
	if u := totalUsage(m); u.ResidentBytes != 0 {
		t.Errorf("it stayed: %+v", u)
	}
}

func TestALostDeviceCostsOnlyWhatWasNowhereElse(t *testing.T) {
	var lose atomic.Bool
	m := newManager(t, 1, 1<<20, device.Faults{Lose: func() bool { return lose.Swap(false) }})
	fromFile, only := file("file", 4<<10), written(t, m, "only on the device", 1<<10)
	must(t, checkWhole(m, fromFile))
	lose.Store(true)
	if err := checkWhole(m, only); !errors.Is(err, device.ErrLost) {
		t.Fatalf("the device gave %v", err)
	}
	must(t, checkWhole(m, fromFile))
	if err := checkWhole(m, only); !errors.Is(err, ErrGone) {
		t.Errorf("the lost array gave %v", err)
	}
}

type brokenStorage struct{}

func (brokenStorage) ReadAt([]byte, int64) (int, error) { return 0, io.ErrClosedPipe }

func TestAFailedReadLeavesNothingResident(t *testing.T) {
	m, a := newManager(t, 1, 1<<20, device.Faults{}), file("a", 3000)
	broken := &twin{Array: a.Array}
	broken.Source = source.FromReaderAt(brokenStorage{}, a.Source.Size())
	if err, ok := errors.AsType[*SourceError](checkWhole(m, broken)); !ok || !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
	if u := totalUsage(m); u != (Usage{}) {
		t.Errorf("got %+v", u)
	}
	must(t, checkWhole(m, a))
}

func TestBadRequestsAreRefused(t *testing.T) {
	m, large := newManager(t, 1, 4<<10, device.Faults{}), file("large", 9<<10)
	for want, r := range map[string]source.Range{
		"needs 9216 bytes for an array's samples, and there are 8192": large.Data,
		"4 bytes from 9217 are outside":                               {Offset: 9217, Length: 4},
		"1 bytes from 2 are outside":                                  {Offset: 2, Length: 1},
	} {
		if _, err := m.Borrow(session(t, m.devices[0]), large.Array, r); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
