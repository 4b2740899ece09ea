// Package logical keeps one logical device in service: it opens it when first needed, closes it
// when it hangs or is lost, and opens it again after a backoff.
package logical

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/subband-dev/subband/gpu/internal/device"
	"github.com/subband-dev/subband/gpu/internal/execute"
	"github.com/subband-dev/subband/gpu/internal/mem"
	"github.com/subband-dev/subband/internal/engine/backend"
)

// The backoff before a failed device is opened again doubles with each failure in a row.
const (
	firstBackoff   = 50 * time.Millisecond
	longestBackoff = time.Minute
	longestWait    = time.Second // that work waits for a backoff to end
)

// ErrClosed is returned after Close.
var ErrClosed = errors.New("the server is stopping")

// Cache keeps data in a device's heap.
type Cache struct {
	// Evict frees some idle range of the session's heap, or reports that the cache has none.
	Evict func(*Session) bool
	// OverShare, if set, reports that the cache holds more than its share, and so is evicted before the others.
	OverShare func(*Session) bool
	// Drop lets go of all data on a session that has ended. It must not call the device.
	Drop func(*Session)
}

// Device is safe for concurrent use.
type Device struct {
	Adapter   device.Adapter
	Shares    mem.Shares
	Stopwatch backend.Stopwatch
	options   device.Options
	caches    []Cache

	mu sync.Mutex // held while the device opens or closes
	state
	closed  bool
	backoff time.Duration

	published atomic.Pointer[state] // for those who must not wait for mu
}

type state struct {
	session       *Session
	failure       error // the latest, until work succeeds again
	retryAt       time.Time
	faults, opens int64
	past          totals // of the retired sessions
}

func (d *Device) publish() { d.published.Store(new(d.state)) }

// New returns a device that may use budget bytes of the adapter's memory.
func New(adapter device.Adapter, budget int64, options device.Options) *Device {
	d := &Device{Adapter: adapter, Shares: mem.Divide(budget, adapter.MaxBinding()), options: options}
	d.publish()
	return d
}

// AddCache is called before any work starts. Earlier caches are evicted first.
func (d *Device) AddCache(cache Cache) { d.caches = append(d.caches, cache) }

// Acquire returns the open device, which stays open until Release.
func (d *Device) Acquire() (*Session, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for d.retireIfBroken(); d.session == nil; {
		wait := time.Until(d.retryAt)
		switch {
		case d.closed:
			return nil, ErrClosed
		case wait > longestWait:
			return nil, fmt.Errorf("it will be opened again in %v: %w", wait.Round(time.Second), d.failure)
		case wait > 0:
			d.mu.Unlock()
			time.Sleep(wait)
			d.mu.Lock()
		default:
			if err := d.open(); err != nil {
				return nil, err
			}
		}
	}
	d.session.users++
	return d.session, nil
}

func (d *Device) open() error {
	defer d.publish()
	opened, err := device.Open(d.Adapter, d.options)
	if err != nil {
		d.backOff(err)
		return err
	}
	d.opens++
	d.session = &Session{
		Device: opened, Heap: mem.NewHeap(opened, d.Shares), Workspace: execute.NewWorkspace(opened, d.Shares),
		Owner: d, users: 1,
	}
	return nil
}

func (d *Device) backOff(failure error) {
	d.failure, d.backoff = failure, min(max(2*d.backoff, firstBackoff), longestBackoff)
	d.retryAt = time.Now().Add(d.backoff)
}

func (d *Device) retireIfBroken() {
	if d.session == nil {
		return
	}
	if err := d.session.Device.Broken(); err != nil {
		d.backOff(err)
		d.retire()
	}
}

func (d *Device) retire() {
	s := d.session
	d.past, d.session = d.totals(), nil
	d.publish()
	s.retired.Store(true)
	for _, cache := range d.caches {
		cache.Drop(s)
	}
	s.leave()
}

// Report takes the outcome of work on the device: nil, or an error that was the device's fault.
func (d *Device) Report(err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	defer d.publish()
	if err != nil {
		d.faults++
		d.retireIfBroken()
	} else if d.session != nil {
		d.failure, d.backoff = nil, 0
	}
}

// BackingOff reports whether the device has failed and is not to be opened yet, so that work should go elsewhere.
func (d *Device) BackingOff() bool {
	s := d.published.Load()
	return s.session == nil && time.Now().Before(s.retryAt)
}

// Close closes the device once its users are done.
func (d *Device) Close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.closed = true
	if d.session != nil {
		d.retire()
	}
}
