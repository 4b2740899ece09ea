package device

import (
	"encoding/binary"
	"errors"
	"time"

	"github.com/cogentcore/webgpu/wgpu"
)

// The most queries that a set may hold: two for each timed command.
const clockQueries = 4096

// clock times commands on a device opened with Options.Timestamps.
type clock struct {
	queries *wgpu.QuerySet
	names   []string // of the commands timed since the last Profile
}

func (c *clock) release() {
	if c != nil {
		c.queries.Release()
	}
}

func (c *command) name() string {
	switch {
	case c.kind == dispatchCommand:
		return c.kernel.name
	case c.kind == clearCommand:
		return "clear"
	case c.ranges[1].Buffer.usage == Upload:
		return "upload"
	case c.ranges[0].Buffer.usage == Download:
		return "download"
	}
	return "copy"
}

// timed encodes c, between two timestamps if the device keeps them.
func (d *Device) timed(encoder *wgpu.CommandEncoder, c *command) error {
	if d.options.Timestamps && d.clock == nil {
		queries, err := d.handle.CreateQuerySet(&wgpu.QuerySetDescriptor{Type: wgpu.QueryTypeTimestamp, Count: clockQueries})
		if err != nil {
			return err
		}
		d.clock = &clock{queries: queries}
	}
	if d.clock == nil || 2*len(d.clock.names) == clockQueries {
		return d.encode(encoder, c)
	}
	first := uint32(2 * len(d.clock.names))
	d.clock.names = append(d.clock.names, c.name())
	return errors.Join(
		encoder.WriteTimestamp(d.clock.queries, first),
		d.encode(encoder, c),
		encoder.WriteTimestamp(d.clock.queries, first+1),
	)
}

// Profile returns the device's time by kernel, and for "upload", "download", "copy" and "clear", since the
// last call. Call it while no work is being submitted. The binding does not give the clock's period, so a
// tick is taken as a nanosecond, as it is on NVIDIA, Apple and software adapters.
func (d *Device) Profile() (map[string]time.Duration, error) {
	names, ticks, err := d.resolveClock()
	if err != nil || len(names) == 0 {
		return nil, err
	}
	defer ticks.Close()
	host, err := d.NewBuffer(Download, ticks.size)
	if err != nil {
		return nil, err
	}
	defer host.Close()
	d.mu.Lock()
	err = d.submit([]command{{kind: copyCommand, ranges: [maxBindings]Range{host.Whole(), ticks.Whole()}}})
	d.clock.names = nil
	d.mu.Unlock()
	if err != nil {
		return nil, err
	}
	data, err := host.Map()
	if err != nil {
		return nil, err
	}
	if 2*len(names) == clockQueries {
		return nil, errors.New("too many commands to profile at once")
	}
	profile := map[string]time.Duration{}
	for i, name := range names {
		profile[name] += time.Duration(binary.LittleEndian.Uint64(data[16*i+8:]) - binary.LittleEndian.Uint64(data[16*i:]))
	}
	return profile, nil
}

// resolveClock has the device write its timestamps to a new buffer.
func (d *Device) resolveClock() (names []string, ticks *Buffer, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.clock == nil || len(d.clock.names) == 0 {
		return nil, nil, nil
	}
	names = d.clock.names
	if ticks, err = d.newBuffer(Storage, wgpu.BufferUsageQueryResolve|wgpu.BufferUsageCopySrc, int64(16*len(names))); err != nil {
		return nil, nil, err
	}
	err = d.run(func(encoder *wgpu.CommandEncoder) error {
		return encoder.ResolveQuerySet(d.clock.queries, 0, uint32(2*len(names)), ticks.handle, 0)
	})
	if err != nil {
		ticks.release()
	}
	return names, ticks, err
}
