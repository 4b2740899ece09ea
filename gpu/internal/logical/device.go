// Package logical keeps one logical device in service: it opens it when first needed, sets it aside
// when it hangs or is lost, and opens it again.
package logical

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/subband-dev/subband/gpu/internal/device"
	"github.com/subband-dev/subband/gpu/internal/execute"
	"github.com/subband-dev/subband/gpu/internal/mem"
	"github.com/subband-dev/subband/internal/engine/backend"
)

// A failed device rests before it is opened again, twice as long after each failure in a row.
const (
	firstRest   = 50 * time.Millisecond
	longestRest = time.Minute
	longestWait = time.Second // that work waits for a resting device
)

const errandsAtOnce = 4

// ErrClosed is returned after Close.
var ErrClosed = errors.New("the server is stopping")

// Tenant keeps data in a node's heap.
type Tenant struct {
	// Reclaim frees some idle range of the session's heap, or reports that it has none.
	Reclaim func(*Session) bool
	// Hoards, if set, reports that it holds more than its share, and so gives way before the others.
	Hoards func(*Session) bool
	// Evacuate is told that the session's device has failed. It must not call the node.
	Evacuate func(*Session)
}

// Device is safe for concurrent use.
type Device struct {
	Adapter   device.Adapter
	Shares    mem.Shares
	Stopwatch backend.Stopwatch
	// Errands holds a token for each piece of work that goes to the device outside a batch. Each has staging buffers of its own.
	Errands chan struct{}
	options device.Options
	tenants []Tenant

	mu        sync.Mutex
	session   *Session
	closed    bool
	failure   error // the latest, until work succeeds again
	rest      time.Duration
	restUntil time.Time
	faults    int64
	opens     int64
	past      device.Counters // of the retired sessions
}

// New returns a node that may use budget bytes of the adapter's memory.
func New(adapter device.Adapter, budget int64, options device.Options) *Device {
	return &Device{Adapter: adapter, Shares: mem.Divide(budget, adapter.MaxBinding()), Errands: make(chan struct{}, errandsAtOnce), options: options}
}

// Admit adds a tenant, before any work starts. Memory is reclaimed from earlier ones first.
func (n *Device) Admit(tenant Tenant) { n.tenants = append(n.tenants, tenant) }

// Session is the node's device from one opening until it fails or the node is closed.
type Session struct {
	Device    *device.Device
	Heap      *mem.Heap
	Workspace *execute.Workspace

	node    *Device
	users   int // the node is one while this is its session
	retired atomic.Bool
}

// Node is the node whose device this is.
func (s *Session) Node() *Device { return s.node }

// Retired reports whether the tenants have been told to evacuate, or are being told.
func (s *Session) Retired() bool { return s.retired.Load() }

// Acquire returns the open device, which stays open until Release.
func (n *Device) Acquire() (*Session, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for n.retireIfBroken(); n.session == nil; {
		wait := time.Until(n.restUntil)
		switch {
		case n.closed:
			return nil, ErrClosed
		case wait > longestWait:
			return nil, fmt.Errorf("it is set aside for %v: %w", wait.Round(time.Second), n.failure)
		case wait > 0:
			n.mu.Unlock()
			time.Sleep(wait)
			n.mu.Lock()
		default:
			if err := n.open(); err != nil {
				return nil, err
			}
		}
	}
	n.session.users++
	return n.session, nil
}

func (n *Device) open() error {
	d, err := device.Open(n.Adapter, n.options)
	if err != nil {
		n.setAside(err)
		return err
	}
	n.opens++
	n.session = &Session{Device: d, Heap: mem.NewHeap(d, n.Shares), Workspace: execute.NewWorkspace(d, n.Shares), node: n, users: 1}
	return nil
}

func (n *Device) setAside(failure error) {
	n.failure, n.rest = failure, min(max(2*n.rest, firstRest), longestRest)
	n.restUntil = time.Now().Add(n.rest)
}

func (n *Device) retireIfBroken() {
	if n.session == nil {
		return
	}
	if err := n.session.Device.Broken(); err != nil {
		n.setAside(err)
		n.retire()
	}
}

func (n *Device) retire() {
	s := n.session
	n.session = nil
	s.retired.Store(true)
	n.past = n.counters(s)
	n.past.StorageBytes, n.past.BindGroups = 0, 0
	for _, tenant := range n.tenants {
		tenant.Evacuate(s)
	}
	s.leave()
}

// Retain adds a user, for a caller who is one already.
func (s *Session) Retain() {
	s.node.mu.Lock()
	defer s.node.mu.Unlock()
	s.users++
}

// Release ends one Acquire or Retain.
func (s *Session) Release() {
	s.node.mu.Lock()
	defer s.node.mu.Unlock()
	s.leave()
}

func (s *Session) leave() {
	if s.users--; s.users > 0 {
		return
	}
	if errors.Is(s.Device.Broken(), device.ErrHung) {
		go s.Device.Close() // may never return
	} else {
		s.Device.Close()
	}
}

// Allocate takes a range of the heap, from the tenants' idle data if need be.
func (s *Session) Allocate(size int64, what string) (device.Range, error) {
	return s.Heap.Allocate(size, what, func() bool {
		return slices.ContainsFunc(s.node.tenants, func(t Tenant) bool { return t.Hoards != nil && t.Hoards(s) && t.Reclaim(s) }) || s.Reclaim()
	})
}

// Reclaim frees an idle range of the earliest tenant that has one.
func (s *Session) Reclaim() bool {
	return slices.ContainsFunc(s.node.tenants, func(t Tenant) bool { return t.Reclaim(s) })
}

// Report takes the outcome of work on the device: nil, or an error that was the device's fault.
func (n *Device) Report(err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if err == nil {
		if n.session != nil {
			n.failure, n.rest = nil, 0
		}
		return
	}
	n.faults++
	n.retireIfBroken()
}

// Resting reports whether the node is set aside, so that work should go elsewhere.
func (n *Device) Resting() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.session == nil && time.Now().Before(n.restUntil)
}

// Close closes the device once its users are done.
func (n *Device) Close() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.closed = true
	if n.session != nil {
		n.retire()
	}
}
