package gpu

import (
	"slices"
	"sync"
	"time"

	"github.com/subband-dev/subband/gpu/internal/device"
	"github.com/subband-dev/subband/gpu/internal/execute"
	"github.com/subband-dev/subband/gpu/internal/logical"
	"github.com/subband-dev/subband/gpu/internal/reduce"
)

// warmUp does on each GPU what its first requests would otherwise wait for. Auto never uses a software adapter.
func (p *Pool) warmUp() {
	var all sync.WaitGroup
	for _, w := range p.workers() {
		if w.device.Adapter.Software {
			continue
		}
		all.Go(func() {
			start := time.Now()
			if err := w.warmUp(); err != nil {
				p.log.Warn("a device could not be warmed up", "device", w.device.Adapter.Name, "cause", err)
			} else if !p.closed.Load() {
				p.log.Info("a device is warmed up", "device", w.device.Adapter.Name, "seconds", time.Since(start).Seconds())
			}
		})
	}
	all.Wait()
}

func (p *Pool) holdClocks() {
	if !slices.ContainsFunc(p.workers(), func(w *worker) bool { return w.device.Adapter.VendorID == device.NVIDIA }) {
		return
	}
	held, release := device.HoldClocks()
	p.releaseClocks = sync.OnceFunc(release)
	p.log.Info("idle GPUs are held at full speed", "gpus", held)
}

// How often a paused warm-up checks whether the worker is idle again.
const warmUpPoll = 5 * time.Millisecond

// warmUp goes a step at a time, while the worker has no work: each step holds the device's lock.
func (w *worker) warmUp() error {
	steps := []func(*logical.Session) error{reserveSlab, func(s *logical.Session) error {
		return s.Workspace.Reserve(dispatchers, preparers, stagedBytes)
	}}
	for _, spec := range append(execute.UsualSpecs(), reduce.Floats()) {
		steps = append(steps, func(s *logical.Session) error {
			_, err := s.Device.Kernel(spec)
			return err
		})
	}
	for _, step := range steps {
		for w.load.Load() > 0 && !w.pool.closed.Load() {
			time.Sleep(warmUpPoll)
		}
		if w.pool.closed.Load() {
			return nil
		}
		session, err := w.device.Acquire()
		if err != nil {
			return err
		}
		err = step(session)
		session.Release()
		if err != nil {
			return err
		}
	}
	return nil
}

// reserveSlab makes the heap's first slab, unless a request has.
func reserveSlab(s *logical.Session) error {
	r, err := s.Allocate(1, "a slab")
	if err == nil {
		s.Heap.Free(r)
	}
	return err
}
