package ask

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/subband-dev/subband/internal/engine/backend"
	"github.com/subband-dev/subband/internal/memory"
)

// How long pixels wait for memory before they go to disk. A client that waits should not pay for slow readers;
// batches make way for each other soon.
const (
	onePatience  = 0
	eachPatience = 2 * time.Second
)

// claim gives a prepared batch the memory for its results, and room for its pixels. Releasing them ends the tasks' outputs.
func (s *Service) claim(ctx context.Context, batch []*Task, patience time.Duration) (release func(), err error) {
	var hostBytes, pixelBytes int64
	for _, t := range unfailed(batch) {
		hostBytes, pixelBytes = hostBytes+t.hostBytes, pixelBytes+t.pixelBytes
	}
	start := time.Now()
	releaseResults, err := s.claimBytes(ctx, hostBytes)
	if err != nil {
		return nil, err
	}
	releaseResults = sync.OnceFunc(releaseResults)
	releasePixels, err := s.claimPixels(ctx, batch, pixelBytes, patience)
	if err != nil {
		releaseResults()
		return nil, err
	}
	waited := time.Since(start)
	for _, t := range batch {
		t.Waited, t.releaseResults = t.Waited+waited, releaseResults
	}
	return func() {
		for _, t := range batch {
			if t.closeOutput != nil {
				t.closeOutput()
			}
		}
		releasePixels()
		releaseResults()
	}, nil
}

// claimBytes keeps jobs out of the pool for small claims, which is for clients that wait.
func (s *Service) claimBytes(ctx context.Context, bytes int64) (release func(), err error) {
	if backend.IsBackground(ctx) {
		return s.config.Memory.Large.ClaimUpTo(ctx, bytes)
	}
	return s.config.Memory.For(bytes).ClaimUpTo(ctx, bytes)
}

// claimPixels finds room in memory, or else on disk. So no output waits for another to be read, and none is too large for memory.
func (s *Service) claimPixels(ctx context.Context, batch []*Task, bytes int64, patience time.Duration) (release func(), err error) {
	if pool := s.config.Memory.Pixels; bytes == 0 {
		return func() {}, nil
	} else if pool.TryClaim(ctx, bytes, patience) {
		return func() { pool.Release(bytes) }, nil
	}
	spill, err := memory.NewSpill(s.config.TempFolder, bytes)
	if err != nil {
		return nil, fmt.Errorf("making room on disk for %d bytes of pixels: %w", bytes, err)
	}
	for _, t := range unfailed(batch) {
		t.work.Allocator = spill.Allocate
	}
	return spill.Close, nil
}
