package gpu

import (
	"fmt"
	"image"
	"sync/atomic"

	"github.com/subband-dev/subband/gpu/internal/logical"
	"github.com/subband-dev/subband/gpu/shard"
	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/storage/source"
)

// decoded is a section's samples of one image that the device or the host has to decode. A scan with Kept
// copies them from the arena to a slot afterwards, and the request's later scans copy them back instead.
type decoded struct {
	image  int
	needed plan.Area
	fixed  bool // its place in the arena is laid out beforehand, so only a slot of the same rectangle will do

	at, words int // in the section's arena
	form      sampleForm

	// These last for one attempt.
	kept *keptSamples // that an earlier scan left, or that this one is to write
	loan *shard.Loan  // of kept
	read bool         // from kept, so that nothing is decoded
}

// sampleForm decides how an image's samples lie in memory.
type sampleForm struct {
	rect   image.Rectangle
	halves bool // a coded image has 16 bits a sample, which halves a scan's traffic
}

// keptSamples implements scan.KeptSamples.
type keptSamples struct {
	sampleForm
	slots *shard.Manager
	array shard.Array
}

func (k *keptSamples) Bounds() image.Rectangle { return k.rect }
func (k *keptSamples) Free()                   { k.slots.Drop(k.array) }

// keptSlots numbers the slots of kept samples.
var keptSlots atomic.Int64

// findKept looks up what an earlier scan has kept. The slot may have been evicted since.
func (s *section) findKept(d *decoded) *keptSamples {
	kept, found := s.Kept.Find(&s.Images[d.image], d.needed).(*keptSamples)
	if !found || d.fixed && kept.rect != d.needed.Rect {
		return nil
	}
	return kept
}

// borrowKept pins the kept samples that are still on the session's device.
func (s *section) borrowKept(slots *shard.Manager, session *logical.Session) {
	for _, d := range s.decoded {
		if d.kept = s.findKept(d); d.kept != nil {
			d.loan, _ = slots.Borrow(session, d.kept.array, d.kept.array.Data) // without them, it decodes
		}
		d.read = d.loan != nil
	}
}

// copyKept lists the copies from the slots of kept samples, and to new slots for those that should be kept.
// Samples that find no room are decoded again by the next scan.
func (s *section) copyKept(slots *shard.Manager, session *logical.Session) {
	s.Keeps = nil
	for _, d := range s.decoded {
		switch {
		case d.read:
			s.Copies = appendCopies(s.Copies, d.loan, 0, d.at)
		case s.Kept != nil && d.kept == nil:
			slot := shard.Array{ID: fmt.Sprint("kept ", keptSlots.Add(1)), Data: source.Range{Length: 4 * int64(d.words)}}
			if loan, err := slots.Reserve(session, slot); err == nil {
				d.kept, d.loan = &keptSamples{d.form, slots, slot}, loan
				s.Keeps = appendCopies(s.Keeps, loan, 0, d.at)
			}
		}
	}
}

// keep is called once the section has run without an error, and before its loans are returned.
func (s *section) keep() {
	for _, d := range s.decoded {
		if d.loan != nil && !d.read {
			d.loan.Written()
			s.Kept.Add(&s.Images[d.image], d.needed.Frame, d.kept)
		}
	}
}

func (s *section) returnKept() {
	for _, d := range s.decoded {
		if d.loan != nil {
			d.loan.Release()
			d.loan = nil
		}
	}
}
