package shard

import (
	"bytes"
	"context"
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
	"github.com/subband-dev/subband/internal/storage/source"
)

// With this budget a device holds 16 shards of 1 KiB.
const tinyBudget = 76 << 10

func newManager(t *testing.T, devices int, hostBytes int64, faults device.Faults) *Manager {
	t.Helper()
	nodes := make([]*logical.Device, devices)
	for i := range nodes {
		nodes[i] = logical.New(devicetest.Adapter(t), tinyBudget, device.Options{Timeout: time.Minute, Faults: faults})
		t.Cleanup(nodes[i].Close)
	}
	m := New(nodes, hostBytes)
	m.shardBytes = 1 << 10
	t.Cleanup(func() { requireEmptied(t, m) })
	return m
}

func requireEmptied(t *testing.T, m *Manager) {
	m.Forget(func(string) bool { return true })
	if len(m.slots) != 0 || m.hostUsed != 0 || m.spilled.Len() != 0 {
		t.Errorf("%d slots, %d spilled shards and %d host bytes remain", len(m.slots), m.spilled.Len(), m.hostUsed)
	}
	for _, n := range m.nodes {
		if u, allocated := m.Usage(n), n.Status().Allocated; u.ResidentBytes != 0 || u.SpilledBytes != 0 || allocated != 0 {
			t.Errorf("%d bytes remain allocated: %+v", allocated, u)
		}
	}
}

func totalUsage(m *Manager) (total Usage) {
	for _, n := range m.nodes {
		u := m.Usage(n)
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

// twin is an array and the plain slice that it should equal, which is nil while it is not made.
type twin struct {
	Array
	want []byte
}

// fileOf has the array at an odd offset, among other bytes.
func fileOf(r *rand.Rand, id string, length int64) *twin {
	data := randomBytes(r, length+9)
	return &twin{Array{ID: id, Source: source.FromBytes(data), Data: source.Range{Offset: 3, Length: length}}, data[3:][:length]}
}

func made(id string, form Form, length int64) *twin {
	return &twin{Array: Array{ID: id, Form: form, Data: source.Range{Offset: 100, Length: length}}}
}

// onLoan calls use with a loan on that node.
func onLoan(ctx context.Context, m *Manager, n *logical.Device, a Array, want source.Range, use func(*logical.Session, *Loan) error) error {
	return whenFree(ctx, func() error {
		s, err := n.Acquire()
		if err != nil {
			return err
		}
		defer s.Release()
		loan, err := m.Borrow(s, a, want)
		if err != nil {
			return err
		}
		defer loan.Release()
		return use(s, loan)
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

func checkWhole(ctx context.Context, m *Manager, a *twin) error {
	got := make([]byte, a.Data.Length)
	if err := m.Download(ctx, a.Array, a.Data.Offset, got); err != nil {
		return err
	}
	return same(got, a.want)
}

// player makes random moves with arrays of its own, and with files that all players share.
type player struct {
	*rand.Rand
	m           *Manager
	own, shared []*twin
}

func (p *player) rangeOf(a *twin, most int64) source.Range {
	if p.IntN(4) == 0 && a.Data.Length <= most {
		return a.Data
	}
	start := p.Int64N(a.Data.Length)
	return source.Range{Offset: a.Data.Offset + start, Length: p.Int64N(min(a.Data.Length-start, most) + 1)}
}

// move returns what it wrote to, if anything.
func (p *player) move(ctx context.Context) (written *twin, err error) {
	m, target := p.m, p.own[p.IntN(len(p.own))]
	all := slices.Concat(p.own, p.shared)
	a := all[p.IntN(len(all))]
	switch choice := p.IntN(20); {
	case choice < 4:
		r := p.rangeOf(target, target.Data.Length)
		data := randomBytes(p.Rand, r.Length)
		if target.want == nil {
			target.want = make([]byte, target.Data.Length)
		}
		copy(target.want[r.Offset-target.Data.Offset:], data)
		return target, m.Upload(ctx, target.Array, r.Offset, data)
	case choice < 5:
		p.forget(a)
		return nil, nil
	case a.want == nil:
		if err := checkWhole(ctx, m, a); !errors.Is(err, ErrGone) {
			return nil, fmt.Errorf("%w: an array that was not made gave %s", errWrong, fmt.Sprint(err))
		}
		return nil, nil
	case choice < 12 && a != target && a.Data.Length == target.Data.Length:
		return target, p.copy(ctx, target, a)
	case choice%2 == 0:
		r := p.rangeOf(a, a.Data.Length)
		got := make([]byte, r.Length)
		if err := m.Download(ctx, a.Array, r.Offset, got); err != nil {
			return nil, err
		}
		return nil, same(got, a.want[r.Offset-a.Data.Offset:][:r.Length])
	default:
		n := m.nodes[p.IntN(len(m.nodes))]
		r := p.rangeOf(a, (m.MostShards(n)-2)*m.ShardBytes())
		return nil, onLoan(ctx, m, n, a.Array, r, func(s *logical.Session, loan *Loan) error { return checkLoan(s, loan, a, r) })
	}
}

func (p *player) copy(ctx context.Context, target, origin *twin) error {
	size := int64(1) << p.IntN(4)
	for origin.Data.Length%size != 0 {
		size /= 2
	}
	fill := randomBytes(p.Rand, size)
	switch p.IntN(3) {
	case 0:
		target.want = slices.Concat(fill, origin.want[:origin.Data.Length-size])
		return p.m.Shift(ctx, target.Array, origin.Array, 1, fill)
	case 1:
		target.want = slices.Concat(origin.want[size:], fill)
		return p.m.Shift(ctx, target.Array, origin.Array, -1, fill)
	}
	target.want = slices.Clone(origin.want)
	return p.m.Clone(ctx, target.Array, origin.Array)
}

// The lengths end within a word, with a shard of one element, and on a border.
var modelLengths = []int64{2051, 5128, 9216}

// play lets each player make its moves. With faults, a move may fail, but never give wrong bytes.
func play(t *testing.T, m *Manager, players, moves int, faults bool) {
	var shared []*twin
	for i, length := range modelLengths {
		r := rand.New(rand.NewPCG(1, uint64(i)))
		shared = append(shared, fileOf(r, fmt.Sprint("file ", i), length), fileOf(r, "", length))
	}
	var playing sync.WaitGroup
	for number := range players {
		p := &player{Rand: rand.New(rand.NewPCG(2, uint64(number))), m: m, shared: shared}
		for i, length := range modelLengths {
			id := fmt.Sprint("player ", number, ", array ", i)
			p.own = append(p.own, made(id, Samples, length), made(id, Coefficients, length))
		}
		playing.Go(func() {
			for move := range moves {
				written, err := p.move(t.Context())
				if errors.Is(err, errWrong) || err != nil && !faults {
					t.Errorf("player %d, move %d: %v", number, move, err)
					return
				}
				if err != nil && written != nil {
					p.forget(written) // which a failed write may or may not have dropped
				}
			}
		})
	}
	playing.Wait()
}

func (p *player) forget(a *twin) {
	p.m.Forget(func(id string) bool { return id == a.ID })
	for _, own := range p.own {
		if own.ID == a.ID {
			own.want = nil
		}
	}
}

func TestRandomOperationsMatchPlainSlices(t *testing.T) {
	for _, c := range []struct{ devices, players, moves int }{{1, 1, 300}, {3, 1, 300}, {1, 4, 80}, {3, 4, 80}} {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			// The host has room for the players' own arrays, and for a part of the files.
			m := newManager(t, c.devices, int64(c.players)*33<<10+6<<10, device.Faults{})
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
	skip := everyNth(40)
	m := newManager(t, 3, 1<<20, device.Faults{
		FailAllocation: everyNth(9), Lose: everyNth(700), SkipDispatch: func(string) bool { return skip() },
	})
	play(t, m, 3, 200, true)
	var opens int64
	for _, n := range m.nodes {
		opens += n.Status().Opens
	}
	if opens <= 3 {
		t.Error("no device was lost and opened again")
	}
}
