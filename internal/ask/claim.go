package ask

import (
	"context"
	"sync"
	"time"

	"github.com/subband-dev/subband/internal/engine/backend"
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

// claimPixels gives the tasks of a batch one room.
func (s *Service) claimPixels(ctx context.Context, batch []*Task, bytes int64, patience time.Duration) (release func(), err error) {
	if bytes == 0 {
		return func() {}, nil
	}
	room, err := s.claimRoom(ctx, bytes, patience)
	if err != nil {
		return nil, err
	}
	for _, t := range unfailed(batch) {
		t.room, t.work.Allocator = room, room.allocate
	}
	return room.close, nil
}
