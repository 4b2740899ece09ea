package shard

import (
	"context"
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

func filled(t *testing.T, m *Manager, id string, length int64) *twin {
	t.Helper()
	a := made(id, Samples, length)
	a.want = file(id, length).want
	must(t, m.Upload(t.Context(), a.Array, a.Data.Offset, a.want))
	return a
}

func session(t *testing.T, n *logical.Device) *logical.Session {
	t.Helper()
	s, err := n.Acquire()
	must(t, err)
	t.Cleanup(s.Release)
	return s
}

func TestBusyShardsStayAndFreeOnesGiveWay(t *testing.T) {
	m := newManager(t, 1, 1<<20, device.Faults{})
	s := session(t, m.nodes[0])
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
	must(t, checkWhole(t.Context(), m, c))
	if u := totalUsage(m); u.Spills != 1 || u.Reloads != 0 || u.SpilledBytes != 1<<10 {
		t.Errorf("one shard should have been spilled: %+v", u)
	}

	m.Forget(func(id string) bool { return id != b.ID })
	b.Source = source.FromBytes(make([]byte, b.Source.Size())) // so only the host's copy has the bytes
	must(t, checkWhole(t.Context(), m, b))
	must(t, checkLoan(s, first, a, a.Data))
	if u := totalUsage(m); u.Reloads != 1 {
		t.Errorf("one shard should have been reloaded: %+v", u)
	}
}

func TestAnArrayWithoutAnIDLastsAsLongAsItsLoans(t *testing.T) {
	m, a := newManager(t, 1, 1<<20, device.Faults{}), file("", 3000)
	loan, err := m.Borrow(session(t, m.nodes[0]), a.Array, a.Data)
	must(t, err)
	if loan.Served != cache.Bypass || m.Home(a.Array, a.Data) != m.nodes[0] {
		t.Errorf("it is a %v, at home on %v", loan.Served, m.Home(a.Array, a.Data))
	}
	loan.Release()
	if u := totalUsage(m); u.ResidentBytes != 0 || m.Home(a.Array, a.Data) != nil {
		t.Errorf("it stayed: %+v", u)
	}
}

func TestCloneAndShiftStayOnTheDevices(t *testing.T) {
	m := newManager(t, 3, 1<<20, device.Faults{})
	a, b := filled(t, m, "a", 6<<10), made("b", Samples, 6<<10)
	must(t, m.Clone(t.Context(), b.Array, a.Array))
	must(t, m.Shift(t.Context(), b.Array, a.Array, -1, []byte("fill")))
	b.want = []byte(string(a.want[4:]) + "fill")
	must(t, checkWhole(t.Context(), m, b))
	for _, n := range m.nodes {
		if u := m.Usage(n); u.ResidentBytes != 4<<10 || u.UploadedBytes != 2<<10 {
			t.Errorf("each device should have a third of both, and have been sent a third of one: %+v", u)
		}
	}
}

func TestAWriteWaitsForLoans(t *testing.T) {
	m := newManager(t, 1, 1<<20, device.Faults{})
	a, s := filled(t, m, "a", 100), session(t, m.nodes[0])
	loan, err := m.Borrow(s, a.Array, a.Data)
	must(t, err)
	defer loan.Release()
	ctx, cancel := context.WithTimeout(t.Context(), 10*busyRetry)
	defer cancel()
	if err := m.Upload(ctx, a.Array, a.Data.Offset, make([]byte, 100)); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("the write gave %v", err)
	}
	must(t, checkLoan(s, loan, a, a.Data))
}

func TestALostDeviceCostsOnlyWhatWasNowhereElse(t *testing.T) {
	var lose atomic.Bool
	m := newManager(t, 1, 1<<20, device.Faults{Lose: func() bool { return lose.Swap(false) }})
	spilled, fromFile := filled(t, m, "spilled", 2<<10), file("file", 16<<10)
	must(t, checkWhole(t.Context(), m, fromFile))
	only := filled(t, m, "only on the device", 1<<10)
	lose.Store(true)
	if err := checkWhole(t.Context(), m, only); !errors.Is(err, device.ErrLost) {
		t.Fatalf("the device gave %v", err)
	}
	must(t, checkWhole(t.Context(), m, spilled))
	must(t, checkWhole(t.Context(), m, fromFile))
	if err := checkWhole(t.Context(), m, only); !errors.Is(err, ErrGone) {
		t.Errorf("the lost array gave %v", err)
	}
}

type brokenStorage struct{}

func (brokenStorage) ReadAt([]byte, int64) (int, error) { return 0, io.ErrClosedPipe }

func TestAFailedReadLeavesNothingResident(t *testing.T) {
	m, a := newManager(t, 1, 1<<20, device.Faults{}), file("a", 3000)
	broken := &twin{Array: a.Array}
	broken.Source = source.FromReaderAt(brokenStorage{}, a.Source.Size())
	if err, ok := errors.AsType[*SourceError](checkWhole(t.Context(), m, broken)); !ok || !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
	if u := totalUsage(m); u != (Usage{}) {
		t.Errorf("got %+v", u)
	}
	must(t, checkWhole(t.Context(), m, a))
}

func TestBadRequestsAreRefused(t *testing.T) {
	m, ctx := newManager(t, 1, 4<<10, device.Faults{}), t.Context()
	a, b, large := filled(t, m, "a", 12), made("b", Samples, 12), file("large", 9<<10)
	_, tooMuch := m.Borrow(session(t, m.nodes[0]), large.Array, large.Data)
	for want, err := range map[string]error{
		"needs 9216 bytes for an array's samples, and there are 8192": tooMuch,
		"needs 9216 bytes for spilling an array, and there are 4084":  m.Clone(ctx, made("c", Samples, 9<<10).Array, large.Array),
		"4 bytes from 110 are outside":                                m.Upload(ctx, a.Array, 110, make([]byte, 4)),
		"1 bytes from 99 are outside":                                 m.Download(ctx, a.Array, 99, make([]byte, 1)),
		"no source can be written":                                    m.Upload(ctx, large.Array, 3, make([]byte, 4)),
		"onto itself":                                                 m.Clone(ctx, a.Array, a.Array),
		"onto one of 12":                                              m.Clone(ctx, b.Array, large.Array),
		"not by 2":                                                    m.Shift(ctx, b.Array, a.Array, 2, make([]byte, 4)),
		"in elements of 8":                                            m.Shift(ctx, b.Array, a.Array, 1, make([]byte, 8)),
		"in elements of 3":                                            m.Shift(ctx, b.Array, a.Array, 1, make([]byte, 3)),
		"not in memory":                                               m.Clone(ctx, a.Array, b.Array),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	must(t, checkWhole(ctx, m, a))
}
