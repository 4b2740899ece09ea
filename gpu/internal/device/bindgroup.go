package device

import (
	"container/list"
	"slices"
	"sync/atomic"

	"github.com/cogentcore/webgpu/wgpu"
)

const maxBindGroups = 8192

// Range is a part of a buffer. As a binding, its Offset is a multiple of 256.
type Range struct {
	Buffer       *Buffer
	Offset, Size int64
}

// Whole is all of the buffer.
func (b *Buffer) Whole() Range { return Range{Buffer: b, Size: b.size} }

// Slice is size bytes from offset bytes into r.
func (r Range) Slice(offset, size int64) Range { return Range{r.Buffer, r.Offset + offset, size} }

type bindKey struct {
	layout *layout
	ranges [maxBindings]Range
}

type bindGroup struct {
	key    bindKey
	handle *wgpu.BindGroup
}

// bindGroups is an LRU. The device's lock guards it.
type bindGroups struct {
	byKey map[bindKey]*list.Element
	order list.List // least recently used first

	held, hits, misses atomic.Int64 // read without the lock
}

func (g *bindGroups) get(device *wgpu.Device, key bindKey) (*wgpu.BindGroup, error) {
	if element := g.byKey[key]; element != nil {
		g.hits.Add(1)
		g.order.MoveToBack(element)
		return element.Value.(*bindGroup).handle, nil
	}
	g.misses.Add(1)
	var entries []wgpu.BindGroupEntry
	for i, r := range key.ranges {
		if r.Buffer != nil {
			entries = append(entries, wgpu.BindGroupEntry{
				Binding: uint32(i), Buffer: r.Buffer.handle, Offset: uint64(r.Offset), Size: uint64(r.Size),
			})
		}
	}
	handle, err := device.CreateBindGroup(&wgpu.BindGroupDescriptor{Layout: key.layout.group, Entries: entries})
	if err != nil {
		return nil, err
	}
	if g.order.Len() >= maxBindGroups {
		g.remove(g.order.Front())
	}
	if g.byKey == nil {
		g.byKey = map[bindKey]*list.Element{}
	}
	g.byKey[key] = g.order.PushBack(&bindGroup{key, handle})
	g.held.Add(1)
	return handle, nil
}

// forget drops the groups that hold buffer: each would keep its memory alive.
func (g *bindGroups) forget(buffer *Buffer) {
	for key, element := range g.byKey {
		if slices.ContainsFunc(key.ranges[:], func(r Range) bool { return r.Buffer == buffer }) {
			g.remove(element)
		}
	}
}

func (g *bindGroups) remove(element *list.Element) {
	group := g.order.Remove(element).(*bindGroup)
	delete(g.byKey, group.key)
	g.held.Add(-1)
	group.handle.Release()
}
