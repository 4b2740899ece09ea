package memory

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/semaphore"

	"github.com/subband-dev/subband/internal/fault"
)

// Pool lends the bytes of one share, in the order that they were asked for. It is safe for concurrent use.
type Pool struct {
	size    int64
	setting fault.Remedy
	free    *semaphore.Weighted
	claimed atomic.Int64
	idle    idleBuffers
}

// NewPool returns a pool whose size that setting changes.
func NewPool(size int64, setting fault.Remedy) *Pool {
	return &Pool{size: size, setting: setting, free: semaphore.NewWeighted(size)}
}

// Size is the largest claim that can be met.
func (p *Pool) Size() int64 { return p.size }

// Claimed is the bytes that are lent now.
func (p *Pool) Claimed() int64 { return p.claimed.Load() }

// Check refuses a claim that could never be met.
func (p *Pool) Check(bytes int64) error {
	if bytes <= p.size {
		return nil
	}
	return fault.OverLimit(p.setting, "this needs %s of memory, and the budget has %s for it; ask for less at a time",
		humanize.IBytes(uint64(bytes)), humanize.IBytes(uint64(p.size)))
}

// Claim waits for bytes, and refuses more than the pool has.
func (p *Pool) Claim(ctx context.Context, bytes int64) (release func(), err error) {
	if bytes == 0 { // Even an empty claim would queue behind those that wait.
		return func() {}, ctx.Err()
	}
	if err := p.Check(bytes); err != nil {
		return nil, err
	}
	if err := p.free.Acquire(ctx, bytes); err != nil {
		return nil, err
	}
	p.claimed.Add(bytes)
	return func() { p.Release(bytes) }, nil
}

// ClaimUpTo is Claim for work that cannot be refused or made smaller. If the pool has less than bytes, the work runs alone.
func (p *Pool) ClaimUpTo(ctx context.Context, bytes int64) (release func(), err error) {
	return p.Claim(ctx, min(bytes, p.size))
}

// TryClaim takes bytes if they are free within patience. Release must follow.
func (p *Pool) TryClaim(ctx context.Context, bytes int64, patience time.Duration) bool {
	if p.free.TryAcquire(bytes) {
		p.claimed.Add(bytes)
		return true
	}
	if patience == 0 {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	_, err := p.Claim(ctx, bytes)
	return err == nil
}

// Release gives back bytes that TryClaim took.
func (p *Pool) Release(bytes int64) {
	p.claimed.Add(-bytes)
	p.free.Release(bytes)
}
