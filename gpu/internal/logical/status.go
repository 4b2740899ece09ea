package logical

import (
	"maps"
	"time"

	"github.com/subband-dev/subband/gpu/internal/device"
)

// Status is a device's state at one moment.
type Status struct {
	Open          bool
	Failure       error // why it was last closed, until work succeeds again
	Faults, Opens int64

	// In bytes. Allocated is the part of the heap that is in use, and Staging is host memory.
	Workspace, Allocated, Staging int64

	device.Counters
	KernelTimes map[string]time.Duration
}

// Status neither opens the device nor waits for it.
func (d *Device) Status() Status {
	s := d.published.Load()
	t := s.totals()
	status := Status{Failure: s.failure, Faults: s.faults, Opens: s.opens, KernelTimes: t.kernelTimes}
	if open := s.session; open != nil {
		status.Open, status.Counters = true, open.Device.Counters()
		status.Workspace, status.Staging = open.Workspace.OnDevice.Load(), open.Workspace.OnHost.Load()
		status.Allocated = open.Heap.Allocated()
	}
	status.BindGroupHits, status.BindGroupMisses = t.bindGroupHits, t.bindGroupMisses
	return status
}

// totals carry on from one session to the next.
type totals struct {
	bindGroupHits, bindGroupMisses int64
	kernelTimes                    map[string]time.Duration
}

func (s *state) totals() totals {
	t := totals{s.past.bindGroupHits, s.past.bindGroupMisses, map[string]time.Duration{}}
	maps.Copy(t.kernelTimes, s.past.kernelTimes)
	if s.session != nil {
		counters := s.session.Device.Counters()
		t.bindGroupHits += counters.BindGroupHits
		t.bindGroupMisses += counters.BindGroupMisses
		for name, took := range s.session.Device.KernelTimes() {
			t.kernelTimes[name] += took
		}
	}
	return t
}
