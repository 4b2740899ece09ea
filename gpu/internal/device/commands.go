package device

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cogentcore/webgpu/wgpu"
)

// DispatchRow is the width at which a dispatch folds into rows. A kernel's workgroup number is
// y*DispatchRow + x, and may pass the number asked for.
const DispatchRow = 4096

// Commands is a list of work that runs in order. The zero value is empty.
type Commands struct {
	// Done, if set, is called once the commands are seen to have run. It must not use the device.
	Done func(Timing)

	list []command
}

type command struct {
	kind       commandKind
	ranges     [maxBindings]Range // a dispatch's bindings; otherwise the target, then the source
	kernel     *Kernel
	workgroups int
}

type commandKind uint8

const (
	copyCommand commandKind = iota
	clearCommand
	dispatchCommand
)

// Copy moves the bytes of from to the start of to. Offsets and sizes are multiples of 4. A copy that
// continues the one before joins it, since each costs the device a barrier.
func (c *Commands) Copy(to, from Range) {
	to.Size = from.Size
	if last := c.last(copyCommand); last != nil && continues(last.ranges[0], to) && continues(last.ranges[1], from) {
		last.ranges[0].Size += from.Size
		last.ranges[1].Size += from.Size
	} else if from.Size > 0 {
		c.list = append(c.list, command{kind: copyCommand, ranges: [maxBindings]Range{to, from}})
	}
}

// Clear zeroes r.
func (c *Commands) Clear(r Range) {
	if r.Size > 0 {
		c.list = append(c.list, command{kind: clearCommand, ranges: [maxBindings]Range{r}})
	}
}

// Dispatch runs workgroups of the kernel, with a range for each of its bindings.
func (c *Commands) Dispatch(kernel *Kernel, workgroups int, bindings ...Range) {
	if workgroups > 0 {
		dispatch := command{kind: dispatchCommand, kernel: kernel, workgroups: workgroups}
		copy(dispatch.ranges[:], bindings)
		c.list = append(c.list, dispatch)
	}
}

func (c *Commands) last(kind commandKind) *command {
	if n := len(c.list); n > 0 && c.list[n-1].kind == kind {
		return &c.list[n-1]
	}
	return nil
}

func continues(before, after Range) bool {
	return before.Buffer == after.Buffer && before.Offset+before.Size == after.Offset
}

// Submit queues the commands after all earlier ones, and unmaps the buffers that they use.
// It does not wait for them: mapping a buffer that they use does.
func (d *Device) Submit(c *Commands) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.Broken() == nil && happens(d.options.Faults.Lose) {
		d.fail(ErrLost)
	}
	if err := d.Broken(); err != nil || len(c.list) == 0 {
		return err
	}
	r, err := d.newReceipt()
	if err != nil {
		return err
	}
	if err := d.submit(c.list, r); err != nil {
		r.buffer.release()
		return fmt.Errorf("submitting commands: %w", err)
	}
	d.await(r, c.Done)
	for i := range c.list {
		for _, used := range c.list[i].ranges[:2] { // only a copy can use a buffer that is mapped later
			if used.Buffer != nil {
				used.Buffer.lastUse = d.receipts.submitted
			}
		}
	}
	return nil
}

func (d *Device) submit(list []command, r *receipt) error {
	encoder, err := d.handle.CreateCommandEncoder(nil)
	if err != nil {
		return err
	}
	defer encoder.Release()
	leading := slices.IndexFunc(list, func(c command) bool { return c.kind == dispatchCommand })
	if leading < 0 {
		leading = len(list)
	}
	err = errors.Join(
		d.encodeAll(encoder, list[:leading], r), d.sign(encoder, r, 0),
		d.encodeAll(encoder, list[leading:], r), d.clock.end(encoder, r), d.sign(encoder, r, 1),
	)
	if err != nil {
		return err
	}
	buffer, err := encoder.Finish(nil)
	if err != nil {
		return err
	}
	defer buffer.Release()
	if !happens(d.options.Faults.Abort) {
		d.queue.Submit(buffer)
	}
	return nil
}

func (d *Device) encodeAll(encoder *wgpu.CommandEncoder, list []command, r *receipt) error {
	for i := range list {
		if err := errors.Join(d.clock.begin(encoder, r, &list[i]), d.encode(encoder, &list[i])); err != nil {
			return err
		}
	}
	return nil
}

func (d *Device) encode(encoder *wgpu.CommandEncoder, c *command) error {
	for _, r := range c.ranges {
		if r.Buffer == nil {
			break
		}
		// wgpu would abort the process on either of these.
		if r.Buffer.handle == nil || r.Buffer.device != d {
			return errors.New("a command uses a closed buffer, or another device's")
		}
		if err := r.Buffer.unmap(); err != nil {
			return err
		}
	}
	to, from := c.ranges[0], c.ranges[1]
	switch c.kind {
	case copyCommand:
		return encoder.CopyBufferToBuffer(from.Buffer.handle, uint64(from.Offset), to.Buffer.handle, uint64(to.Offset), uint64(from.Size))
	case clearCommand:
		return encoder.ClearBuffer(to.Buffer.handle, uint64(to.Offset), uint64(to.Size))
	default:
		return d.dispatch(encoder, c)
	}
}

// writesTwice reports what WebGPU forbids and our release of wgpu lets pass: a compiler may take it that
// two bindings never overlap.
func (c *command) writesTwice() bool {
	access := &c.kernel.layout.signature
	for i, a := range c.ranges {
		for k, b := range c.ranges[:i] {
			overlap := a.Buffer == b.Buffer && a.Offset < b.Offset+b.Size && b.Offset < a.Offset+a.Size
			if overlap && access[i] == ReadWrite && access[k] == ReadWrite {
				return true
			}
		}
	}
	return false
}

func (d *Device) dispatch(encoder *wgpu.CommandEncoder, c *command) error {
	if skip := d.options.Faults.SkipDispatch; skip != nil && skip(c.kernel.name) {
		return nil
	}
	if c.writesTwice() {
		return errors.New("a dispatch binds the same bytes writable twice")
	}
	key := bindKey{layout: c.kernel.layout, ranges: c.ranges}
	var offsets []uint32
	for i, access := range key.layout.signature {
		if access == Parameters {
			offsets = []uint32{uint32(key.ranges[i].Offset)}
			key.ranges[i].Offset, key.ranges[i].Size = 0, ParameterBytes
		}
	}
	group, err := d.bindGroups.get(d.handle, key)
	if err != nil {
		return err
	}
	pass := encoder.BeginComputePass(nil)
	defer pass.Release()
	pass.SetPipeline(c.kernel.pipeline)
	pass.SetBindGroup(0, group, offsets)
	pass.DispatchWorkgroups(uint32(min(c.workgroups, DispatchRow)), uint32((c.workgroups+DispatchRow-1)/DispatchRow), 1)
	return pass.End()
}
