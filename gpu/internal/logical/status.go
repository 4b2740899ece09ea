package logical

import (
	"time"

	"github.com/subband-dev/subband/gpu/internal/device"
)

// Status is a node's state at one moment.
type Status struct {
	Open          bool
	Failure       error // why it was last set aside, until work succeeds again
	Faults, Opens int64

	// In bytes. Allocated is the part of the heap that is in use, and Staging is host memory.
	Workspace, Allocated, Staging int64
	device.Counters
}

// Status does not open the device.
func (n *Device) Status() Status {
	n.mu.Lock()
	defer n.mu.Unlock()
	status := Status{Failure: n.failure, Faults: n.faults, Opens: n.opens, Counters: n.past}
	if s := n.session; s != nil {
		status.Open, status.Counters = true, n.counters(s)
		status.Workspace, status.Staging = s.Workspace.OnDevice.Load(), s.Workspace.OnHost.Load()
		status.Allocated = s.Heap.Allocated()
	}
	return status
}

// counters carries the totals on from one session to the next.
func (n *Device) counters(s *Session) device.Counters {
	c := s.Device.Counters()
	c.BindGroupHits += n.past.BindGroupHits
	c.BindGroupMisses += n.past.BindGroupMisses
	return c
}

// Profile is device.Device.Profile for the open device, if there is one.
func (n *Device) Profile() (map[string]time.Duration, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.session == nil {
		return nil, nil
	}
	return n.session.Device.Profile()
}
