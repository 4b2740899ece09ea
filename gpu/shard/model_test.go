package shard

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/subband-dev/subband/gpu/internal/device"
	"github.com/subband-dev/subband/gpu/internal/devicetest"
	"github.com/subband-dev/subband/gpu/internal/logical"
	"github.com/subband-dev/subband/gpu/internal/mem"
	"github.com/subband-dev/subband/internal/storage/source"
)

// With this budget a device holds 16 shards of 1 KiB.
const tinyBudget = 76 << 10

func newManager(t *testing.T, count int, hostBytes int64, faults device.Faults) *Manager {
	t.Helper()
	devices := make([]*logical.Device, count)
	for i := range devices {
		devices[i] = logical.New(devicetest.Adapter(t), tinyBudget, device.Options{Timeout: time.Minute, Faults: faults})
		t.Cleanup(devices[i].Close)
	}
	m := New(devices, hostBytes)
	m.shardBytes = 1 << 10
	t.Cleanup(func() { requireEmptied(t, m) })
	return m
}

func requireEmptied(t *testing.T, m *Manager) {
	m.Forget(func(string) bool { return true })
	if len(m.slots) != 0 || m.hostUsed != 0 || m.spilled.Len() != 0 {
		t.Errorf("%d slots, %d spilled shards and %d host bytes remain", len(m.slots), m.spilled.Len(), m.hostUsed)
	}
	for _, d := range m.devices {
		if u, allocated := m.Usage(d), d.Status().Allocated; u.ResidentBytes != 0 || u.SpilledBytes != 0 || allocated != 0 {
			t.Errorf("%d bytes remain allocated: %+v", allocated, u)
		}
	}
}

func totalUsage(m *Manager) (total Usage) {
	for _, d := range m.devices {
		u := m.Usage(d)
		total = Usage{
			total.ResidentBytes + u.ResidentBytes, total.SpilledBytes + u.SpilledBytes,
			total.Spills + u.Spills, total.Reloads + u.Reloads, total.UploadedBytes + u.UploadedBytes,
		}
	}
	return total
}

func randomBytes(r *rand.Rand, n int64) []byte {
	data := make([]byte, n)
	for i := range data {
		data[i] = byte(r.Uint32())
	}
	return data
}

// twin is an array and the plain slice that it should equal.
type twin struct {
	Array
	want []byte
}

// fileOf has the array at an odd offset, among other bytes.
func fileOf(r *rand.Rand, id string, length int64) *twin {
	data := randomBytes(r, length+9)
	return &twin{Array{ID: id, Source: source.FromBytes(data), Data: source.Range{Offset: 3, Length: length}}, data[3:][:length]}
}

// withSession calls use on that device until its memory is not busy.
func withSession(d *logical.Device, use func(*logical.Session) error) error {
	for {
		s, err := d.Acquire()
		if err != nil {
			return err
		}
		err = use(s)
		s.Release()
		if !errors.Is(err, mem.ErrBusy) {
			return err
		}
		time.Sleep(500 * time.Microsecond)
	}
}

func check(m *Manager, d *logical.Device, a *twin, want source.Range) error {
	return withSession(d, func(s *logical.Session) error {
		loan, err := m.Borrow(s, a.Array, want)
		if err != nil {
			return err
		}
		defer loan.Release()
		return checkLoan(s, loan, a, want)
	})
}

// errNoRoom is not worth waiting out: the arrays that hold the room may stay for ever.
var errNoRoom = errors.New("no room for a written array")

// write puts an array of whole words on a device.
func write(m *Manager, d *logical.Device, a *twin) error {
	return withSession(d, func(s *logical.Session) error {
		loan, err := m.Reserve(s, a.Array)
		if errors.Is(err, mem.ErrBusy) {
			return errNoRoom
		} else if err != nil {
			return err
		}
		defer loan.Release()
		for _, piece := range loan.Pieces {
			if err := s.Workspace.Upload(piece.Size, func(data []byte, staging device.Range, copies *device.Commands) {
				copy(data, a.want[piece.Offset:])
				copies.Copy(piece.Range, staging.Slice(0, piece.Size))
			}); err != nil {
				return err
			}
		}
		loan.Written()
		return nil
	})
}

// checkLoan reads the pieces straight off the device.
func checkLoan(s *logical.Session, loan *Loan, a *twin, want source.Range) error {
	words, _ := a.words(want)
	var got []byte
	for _, piece := range loan.Pieces {
		if at := a.Data.Offset + words.start + int64(len(got)); piece.Offset != at {
			return fmt.Errorf("%w: a piece at %d should be at %d", errWrong, piece.Offset, at)
		}
		if err := s.Workspace.Download(piece.Range, func(data []byte) error {
			got = append(got, data...)
			return nil
		}); err != nil {
			return err
		}
	}
	return same(got, slices.Concat(a.want, make([]byte, 3))[words.start:words.end])
}

var errWrong = errors.New("wrong")

func same(got, want []byte) error {
	if !bytes.Equal(got, want) {
		return fmt.Errorf("%w: the %d bytes differ from the model's %d", errWrong, len(got), len(want))
	}
	return nil
}

func checkWhole(m *Manager, a *twin) error { return check(m, m.devices[0], a, a.Data) }

// player makes random moves with an array of its own, and with files that all players share.
type player struct {
	*rand.Rand
	m      *Manager
	own    *twin
	shared []*twin
}

func (p *player) move() error {
	m := p.m
	d, a := m.devices[p.IntN(len(m.devices))], p.shared[p.IntN(len(p.shared))]
	switch choice := p.IntN(20); {
	case choice < 1:
		m.Forget(func(id string) bool { return id == a.ID })
		return nil
	case choice < 4:
		m.Drop(p.own.Array)
		p.own.want = randomBytes(p.Rand, p.own.Data.Length)
		if err := write(m, d, p.own); !errors.Is(err, errNoRoom) {
			return err
		}
		return nil
	case choice < 8:
		a = p.own
	}
	start := p.Int64N(a.Data.Length) * p.Int64N(2)
	length := p.Int64N(min(a.Data.Length-start, (m.MostShards(d)-2)*m.ShardBytes()) + 1)
	err := check(m, d, a, source.Range{Offset: a.Data.Offset + start, Length: length})
	if a == p.own && errors.Is(err, ErrGone) {
		return nil
	}
	return err
}

// The lengths end within a word, with a shard of two words, and on a border.
var modelLengths = []int64{2051, 5128, 9216, 24 << 10}

// play lets each player make its moves. With faults, a move may fail, but never give wrong bytes.
func play(t *testing.T, m *Manager, players, moves int, faults bool) {
	var shared []*twin
	for i, length := range modelLengths {
		r := rand.New(rand.NewPCG(1, uint64(i)))
		shared = append(shared, fileOf(r, fmt.Sprint("file ", i), length), fileOf(r, "", length))
	}
	var playing sync.WaitGroup
	for number := range players {
		own := &twin{Array{ID: fmt.Sprint("player ", number), Data: source.Range{Length: 3000}}, make([]byte, 3000)}
		p := &player{Rand: rand.New(rand.NewPCG(2, uint64(number))), m: m, own: own, shared: shared}
		playing.Go(func() {
			for move := range moves {
				if err := p.move(); errors.Is(err, errWrong) || err != nil && !faults {
					t.Errorf("player %d, move %d: %v", number, move, err)
					return
				}
			}
		})
	}
	playing.Wait()
}

func TestRandomOperationsMatchPlainSlices(t *testing.T) {
	for _, c := range []struct{ devices, players, moves int }{{1, 1, 300}, {3, 1, 300}, {1, 4, 80}, {3, 4, 80}} {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			// The host has room for a part of the files.
			m := newManager(t, c.devices, 12<<10, device.Faults{})
			play(t, m, c.players, c.moves, false)
			if u := totalUsage(m); u.Spills == 0 || u.Reloads == 0 || u.SpilledBytes > m.hostLimit {
				t.Errorf("the pressure was not as meant: %+v", u)
			}
		})
	}
}

func everyNth(n int64) func() bool {
	var calls atomic.Int64
	return func() bool { return calls.Add(1)%n == 0 }
}

func TestFaultsNeverGiveWrongBytes(t *testing.T) {
	m := newManager(t, 3, 1<<20, device.Faults{
		FailAllocation: everyNth(9), Lose: everyNth(700), Abort: everyNth(150),
	})
	play(t, m, 3, 200, true)
	var opens int64
	for _, d := range m.devices {
		opens += d.Status().Opens
	}
	if opens <= 3 {
		t.Error("no device was lost and opened again")
	}
}
