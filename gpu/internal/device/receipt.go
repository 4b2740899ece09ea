package device

import (
	"encoding/binary"
	"errors"
	"time"

	"github.com/cogentcore/webgpu/wgpu"
)

// A receipt proves that a submission ran. Metal reports an aborted command buffer as complete, and the
// buffers that it should have written then hold an earlier submission's bytes. So each submission copies
// a number into its receipt, and no buffer is mapped until all receipts up to its last use are checked.
// That covers uploads too, which nothing waits for.
//
// wgpu makes a separate command buffer of each dispatch, and of each run of copies. The number is copied
// twice, with the copies before the first dispatch and with those at the end. Kernels report for themselves.
//
//	| number | number | timestamps, if the device keeps them |
type receipt struct {
	buffer *Buffer
	number uint32 // from 1 to lastNumber, and never what the buffer held before
	timed  []string

	submitted time.Time
	done      func(Timing)
}

const (
	lastNumber   = 255
	numbersBytes = 8
)

// Timing bounds how long a submission ran, by the host's clock. The two are close unless polling was held up.
type Timing struct{ AtLeast, AtMost time.Duration }

// receipts is a device's record of its submissions. The device's lock guards it.
type receipts struct {
	numbers            *Buffer // word i holds i
	pending, spare     []*receipt
	submitted, checked int64 // counts of submissions

	polled                time.Time
	endedAfter, endedThen time.Time // the bounds of the last checked submission's end
}

// newReceipt returns an unmapped receipt with a new number.
func (d *Device) newReceipt() (*receipt, error) {
	if d.receipts.numbers == nil {
		if err := d.writeNumbers(); err != nil {
			return nil, err
		}
	}
	r := new(receipt)
	if n := len(d.receipts.spare); n > 0 {
		r, d.receipts.spare = d.receipts.spare[n-1], d.receipts.spare[:n-1]
	} else {
		var err error
		if r.buffer, err = d.newBuffer(Download, usageFlags[Download], numbersBytes+timestampsBytes); err != nil {
			return nil, err
		}
	}
	r.number, r.timed = r.number%lastNumber+1, r.timed[:0]
	return r, r.buffer.unmap()
}

func (d *Device) writeNumbers() error {
	var words []byte
	for number := range uint32(lastNumber + 1) {
		words = binary.LittleEndian.AppendUint32(words, number)
	}
	numbers, err := d.newBuffer(private, wgpu.BufferUsageCopySrc|wgpu.BufferUsageCopyDst, int64(len(words)))
	if err != nil {
		return err
	}
	d.receipts.numbers = numbers
	err = d.queue.WriteBuffer(numbers.handle, 0, words)
	d.queue.Submit() // A write that is never submitted keeps the device alive for good.
	return err
}

// sign encodes the copy of the receipt's number into its first or second word.
func (d *Device) sign(encoder *wgpu.CommandEncoder, r *receipt, word uint64) error {
	return encoder.CopyBufferToBuffer(d.receipts.numbers.handle, 4*uint64(r.number), r.buffer.handle, 4*word, 4)
}

// await is called once the receipt's submission is queued.
func (d *Device) await(r *receipt, done func(Timing)) {
	r.submitted, r.done = time.Now(), done
	r.buffer.status.request(r.buffer.handle, wgpu.MapModeRead, r.buffer.size)
	d.receipts.pending = append(d.receipts.pending, r)
	d.receipts.submitted++
}

// poll checks the receipts of the submissions that have ended, and reports whether none is left running.
func (d *Device) poll() (idle bool) {
	all := &d.receipts
	previous := all.polled
	all.polled = time.Now()
	idle = d.handle.Poll(false, nil)
	for len(all.pending) > 0 && !all.pending[0].buffer.status.pending() {
		r := all.pending[0]
		all.pending, all.spare = all.pending[1:], append(all.spare, r)
		if err := d.check(r); err != nil {
			d.fail(err)
			break
		}
		all.checked++
		endedAfter, now := later(previous, r.submitted), time.Now()
		if r.done != nil {
			r.done(Timing{
				AtLeast: max(endedAfter.Sub(later(r.submitted, all.endedThen)), 0),
				AtMost:  now.Sub(later(r.submitted, all.endedAfter)),
			})
		}
		all.endedAfter, all.endedThen = endedAfter, now
	}
	return idle
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// ErrAborted reports a submission that ended without having run.
var ErrAborted = errors.New("the device dropped work that it had been given")

func (d *Device) check(r *receipt) error {
	if !r.buffer.status.succeeded() {
		return ErrLost
	}
	data := r.buffer.handle.GetMappedRange(0, uint(r.buffer.size))
	r.buffer.mapped = data
	if binary.LittleEndian.Uint32(data) != r.number || binary.LittleEndian.Uint32(data[4:]) != r.number {
		return ErrAborted
	}
	d.clock.add(r.timed, data[numbersBytes:])
	return nil
}
