package device

import (
	"encoding/binary"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/cogentcore/webgpu/wgpu"
)

// A submission has a timestamp wherever the name of its commands changes, and one at its end.
// If they run out, the rest of it counts as "other".
const (
	maxTimestamps   = 256
	timestampsBytes = 8 * maxTimestamps
)

// clock adds up a device's time by kernel. It is nil on a device that keeps no timestamps.
type clock struct {
	queries  *wgpu.QuerySet
	resolved *Buffer

	mu    sync.Mutex
	times map[string]time.Duration
}

// CountsNanoseconds reports whether the adapter has timestamps whose tick is known to be a nanosecond.
// The binding does not give the period of a tick.
func (a Adapter) CountsNanoseconds() bool {
	return a.API == "Vulkan" && (a.VendorID == NVIDIA || a.Software) && a.handle.HasFeature(wgpu.FeatureNameTimestampQuery)
}

func (d *Device) startClock() error {
	resolved, err := d.newBuffer(private, wgpu.BufferUsageQueryResolve|wgpu.BufferUsageCopySrc, timestampsBytes)
	if err != nil {
		return err
	}
	queries, err := d.handle.CreateQuerySet(&wgpu.QuerySetDescriptor{Type: wgpu.QueryTypeTimestamp, Count: maxTimestamps})
	if err != nil {
		return err
	}
	d.clock = &clock{queries: queries, resolved: resolved, times: map[string]time.Duration{}}
	return nil
}

func (c *clock) release() {
	if c != nil {
		c.queries.Release()
	}
}

func (c *command) name() string {
	switch {
	case c.kind == dispatchCommand:
		return c.kernel.label
	case c.kind == clearCommand:
		return "clear"
	case c.ranges[1].Buffer.usage == Upload:
		return "upload"
	case c.ranges[0].Buffer.usage == Download:
		return "download"
	}
	return "copy"
}

// begin starts the timing of a command, unless it continues the one before.
func (c *clock) begin(encoder *wgpu.CommandEncoder, r *receipt, next *command) error {
	if c == nil {
		return nil
	}
	name, n := next.name(), len(r.timed)
	if n >= maxTimestamps-2 {
		name = "other"
	}
	if n > 0 && r.timed[n-1] == name {
		return nil
	}
	r.timed = append(r.timed, name)
	return encoder.WriteTimestamp(c.queries, uint32(n))
}

// end writes the last timestamp, and copies them all into the receipt.
func (c *clock) end(encoder *wgpu.CommandEncoder, r *receipt) error {
	if c == nil {
		return nil
	}
	n := uint32(len(r.timed))
	return errors.Join(
		encoder.WriteTimestamp(c.queries, n),
		encoder.ResolveQuerySet(c.queries, 0, n+1, c.resolved.handle, 0),
		encoder.CopyBufferToBuffer(c.resolved.handle, 0, r.buffer.handle, numbersBytes, 8*uint64(n+1)),
	)
}

func (c *clock) add(names []string, ticks []byte) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for i, name := range names {
		c.times[name] += max(time.Duration(binary.LittleEndian.Uint64(ticks[8*i+8:])-binary.LittleEndian.Uint64(ticks[8*i:])), 0)
	}
}

// KernelTimes returns the device's time by kernel, and in "upload", "download", "copy" and "clear", over the
// submissions that have been seen to end. It needs Options.Timestamps, and does not wait for the device.
func (d *Device) KernelTimes() map[string]time.Duration {
	if d.clock == nil {
		return nil
	}
	d.clock.mu.Lock()
	defer d.clock.mu.Unlock()
	return maps.Clone(d.clock.times)
}
