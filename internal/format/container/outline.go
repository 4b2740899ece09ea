package container

import (
	"slices"
	"sync"

	"github.com/subband-dev/subband/internal/storage/source"
)

// Opening a codestream reads its end, which in a zip may mean inflating all of it. So a product knows such a band by its outline,
// which is what its head tells, until the band is used.

// Outline opens the head of a plain JPEG 2000 file whose source is streamed. It returns nil for any other, and if the head does not tell enough.
func Outline(src *source.Source, limits Limits) *File {
	head, err := src.Head()
	if err != nil || head == src {
		return nil
	}
	f, err := OpenAs(head, limits, Hints{Partial: true})
	if err != nil || f.Levels[0].Model.Stream == nil || f.Levels[0].others != nil {
		return nil
	}
	if boxes, _ := TopBoxes(head); boxes != nil && f.Geo == nil { // Its place may follow the codestream.
		return nil
	}
	f.Cut, f.warnings, f.Levels[0].Model.Cut = nil, nil, nil
	return f
}

// lateMember is all of a member that was outlined, once it has been needed.
type lateMember struct {
	step int // by which it is subsampled

	mu     sync.Mutex
	opened *member
}

// wholeMember gives a member that can be decoded.
func (f *File) wholeMember(src *source.Source, m *member) (*member, error) {
	late := m.late
	if late == nil {
		return m, nil
	}
	late.mu.Lock()
	defer late.mu.Unlock()
	if late.opened != nil {
		return late.opened, nil
	}
	whole := new(member)
	if err := f.openMember(src, whole, m.number, m.coded.name, false); err != nil {
		return nil, m.coded.Locate(err)
	}
	whole.coded.Stream.Subsample(late.step)
	whole.coded.Warnings = whole.coded.locateAll(slices.Clone(whole.warnings))
	late.opened = whole
	return whole, nil
}
