package logical

import (
	"slices"
	"sync/atomic"

	"github.com/subband-dev/subband/gpu/internal/device"
	"github.com/subband-dev/subband/gpu/internal/execute"
	"github.com/subband-dev/subband/gpu/internal/mem"
)

// Session is a logical device from one opening until it fails or is closed.
type Session struct {
	Owner     *Device
	Device    *device.Device
	Heap      *mem.Heap
	Workspace *execute.Workspace

	users   int // the owner is one until the session is retired
	retired atomic.Bool
}

// Retired reports whether the caches have been told to drop the session's data, or are being told.
func (s *Session) Retired() bool { return s.retired.Load() }

// Retain adds a user, for a caller who is one already.
func (s *Session) Retain() {
	s.Owner.mu.Lock()
	defer s.Owner.mu.Unlock()
	s.users++
}

// Release ends one Acquire or Retain.
func (s *Session) Release() {
	s.Owner.mu.Lock()
	defer s.Owner.mu.Unlock()
	s.leave()
}

func (s *Session) leave() {
	if s.users--; s.users > 0 {
		return
	}
	if s.Device.Broken() != nil {
		go s.Device.Close() // may never return
	} else {
		s.Device.Close()
	}
}

// Allocate takes a range of the heap, and evicts idle data for it if need be.
func (s *Session) Allocate(size int64, what string) (device.Range, error) {
	overShare := func(c Cache) bool { return c.OverShare != nil && c.OverShare(s) && c.Evict(s) }
	return s.Heap.Allocate(size, what, func() bool { return slices.ContainsFunc(s.Owner.caches, overShare) || s.Evict() })
}

// Evict frees an idle range of the earliest cache that has one.
func (s *Session) Evict() bool {
	return slices.ContainsFunc(s.Owner.caches, func(c Cache) bool { return c.Evict(s) })
}
