package cpu

import (
	"context"
	"math/bits"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/subband-dev/subband/internal/fault"
)

const (
	arenaLinger = 10 * time.Second
	// A section cannot be smaller than a compressed cell, so one that runs alone may exceed its pool by this factor.
	overdraft = 3
)

// arenaPool lends arenas. Those lent and those idle together stay within a budget, except that
// one within the overdraft is lent when no other is.
type arenaPool struct {
	budget int // in words, like all sizes here
	room   *semaphore.Weighted

	mutex   sync.Mutex
	idle    [][]int32 // oldest first
	held    int       // lent and idle
	dropped int       // since the last collection that the pool asked for
	sweep   *time.Timer
}

func newArenaPool(budget int) *arenaPool {
	return &arenaPool{budget: budget, room: semaphore.NewWeighted(int64(budget))}
}

func (p *arenaPool) weight(size int) int64 { return int64(min(size, p.budget)) }

// get waits for room, and returns an arena with arbitrary contents.
func (p *arenaPool) get(ctx context.Context, words int) ([]int32, error) {
	if words > overdraft*p.budget {
		return nil, fault.OverLimit(fault.Memory, "the smallest part of this image needs %d MiB of working memory, and the budget has %d MiB for it; "+
			"ask for a region or for fewer bands", words>>18, overdraft*p.budget>>18)
	}
	if err := p.room.Acquire(ctx, p.weight(rounded(words))); err != nil {
		return nil, err
	}
	return p.lend(words), nil
}

// tryGet is get for an arena that can be done without. It returns nil unless there is room within the budget now.
func (p *arenaPool) tryGet(words int) []int32 {
	if !p.room.TryAcquire(int64(rounded(words))) {
		return nil
	}
	return p.lend(words)
}

// rounded adds at most an eighth, which lets the like parts of a file take each other's arenas.
func rounded(words int) int {
	grain := 1 << max(bits.Len(uint(words))-4, 10)
	return (words/grain + 1) * grain
}

func (p *arenaPool) lend(words int) []int32 {
	arena := p.reuseOrReserve(rounded(words))
	if arena == nil {
		// Parts of unlike sizes drop each other's arenas faster than the collector keeps up with on busy cores.
		if p.takeDropped() {
			runtime.GC()
		}
		arena = make([]int32, rounded(words))
		preferHugePages(arena)
	}
	return arena[:words]
}

// takeDropped reports whether the dropped arenas come to twice the budget, and then counts afresh.
func (p *arenaPool) takeDropped() bool {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.dropped < 2*p.budget {
		return false
	}
	p.dropped = 0
	return true
}

func (p *arenaPool) reuseOrReserve(size int) []int32 {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for i, arena := range slices.Backward(p.idle) {
		if spare := cap(arena) - size; spare == 0 || spare > 0 && spare <= size && p.room.TryAcquire(int64(spare)) {
			p.idle = slices.Delete(p.idle, i, i+1)
			return arena
		}
	}
	p.held += size
	p.shrinkTo(p.budget)
	return nil
}

func (p *arenaPool) put(arena []int32) {
	defer p.room.Release(p.weight(cap(arena)))
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.idle = append(p.idle, arena)
	p.shrinkTo(p.budget)
	if p.sweep == nil {
		p.sweep = time.AfterFunc(arenaLinger, p.dropIdle)
	}
	p.sweep.Reset(arenaLinger)
}

func (p *arenaPool) dropIdle() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.shrinkTo(0)
}

func (p *arenaPool) shrinkTo(limit int) {
	for p.held > limit && len(p.idle) > 0 {
		p.held, p.dropped = p.held-cap(p.idle[0]), p.dropped+cap(p.idle[0])
		p.idle = slices.Delete(p.idle, 0, 1)
	}
}
