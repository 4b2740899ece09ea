package scan

import (
	"image"
	"sync"

	"github.com/subband-dev/subband/internal/engine/plan"
)

// Kept lists the decoded samples that one backend holds for a request's later scans, which then need not
// decode them again. The backend keeps what fits its budget. It is safe for concurrent use.
type Kept struct {
	mu     sync.Mutex
	frames map[keptFrame][]KeptSamples
}

type keptFrame struct {
	selection *plan.Selection
	frame     int
}

// KeptSamples is a rectangle of all of an operand's bands, in a backend's own form.
type KeptSamples interface {
	Bounds() image.Rectangle
	Free()
}

// Add takes samples of one frame, until Free.
func (k *Kept) Add(im *Operand, frame int, samples KeptSamples) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.frames == nil {
		k.frames = map[keptFrame][]KeptSamples{}
	}
	key := keptFrame{im.Selection, frame}
	k.frames[key] = append(k.frames[key], samples)
}

// Find returns samples that cover the area, or nil. A later scan may need less of a section than the first did.
func (k *Kept) Find(im *Operand, area plan.Area) KeptSamples {
	if k == nil {
		return nil
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, samples := range k.frames[keptFrame{im.Selection, area.Frame}] {
		if area.Rect.In(samples.Bounds()) {
			return samples
		}
	}
	return nil
}

// Free gives all samples back. No scan may be using them.
func (k *Kept) Free() {
	if k == nil {
		return
	}
	for _, frame := range k.frames {
		for _, samples := range frame {
			samples.Free()
		}
	}
	k.frames = nil
}
