package plan

import (
	"sync"
	"unsafe"

	"github.com/subband-dev/subband/internal/codec/codestream"
	"github.com/subband-dev/subband/internal/storage/source"
)

// builder makes a Unit in three stages: the Outputs and the samples that they need (outputs.go),
// the extents of subbands that give those samples (extents.go), and their blocks (blocks.go).
// Its lists are scratch, kept from unit to unit.
type builder struct {
	*Selection
	stream *codestream.Stream // the part's
	src    *source.Source     // which has that codestream in one piece
	unit   *Unit

	needs   []need // one for each of the unit's Groups
	needAt  map[needKey]int
	extents []extent
	wants   []codestream.Want
	index   codestream.Index
	reader  codestream.BlockReader

	taps                      []Tap // the unit's, not yet given out
	inner, last, coefficients arenaRegion
	cells                     int // blocks that the extents touch
}

var builderPool = sync.Pool{New: func() any { return &builder{needAt: map[needKey]int{}} }}

// Plan gives the work for a part. It reads the headers that are not yet indexed, and nothing else.
// It is safe for concurrent use, also on parts of one tile.
func (s *Selection) Plan(src *source.Source, p Part) (*Unit, error) {
	return s.PlanOver(new(Unit), src, p)
}

// PlanOver is Plan with the memory of a unit that nothing uses any more, but for its Outputs and Warnings.
func (s *Selection) PlanOver(spent *Unit, src *source.Source, p Part) (*Unit, error) {
	if s.subject == Coverage {
		return s.coverageUnit(src, p)
	}
	c, err := s.level.Codestream(src, s.cellOf(p))
	switch {
	case err != nil:
		return nil, err
	case c.Cut != nil && !s.partial:
		return nil, c.Cut
	case c.Stream == nil:
		return s.blankUnit(p, c)
	}
	b := builderPool.Get().(*builder)
	defer b.release()
	b.Selection, b.stream, b.src, b.unit = s, c.Stream, c.Source(src), spent
	*spent = Unit{Blocks: spent.Blocks[:0], Ranges: spent.Ranges[:0], Segments: spent.Segments[:0], Levels: spent.Levels[:0]}
	if err := b.build(p); err != nil {
		return nil, c.Locate(err)
	}
	b.unit.placeIn(c)
	return b.unit, nil
}

func (b *builder) build(p Part) error {
	if err := b.addOutputs(p); err != nil {
		return err
	}
	if err := b.addGroups(); err != nil {
		return err
	}
	return b.addBlocks()
}

// release drops every reference to the file, so that the pool does not keep it alive.
func (b *builder) release() {
	clear(b.needs)
	clear(b.needAt)
	clear(b.extents)
	b.reader.Release()
	*b = builder{needs: b.needs[:0], needAt: b.needAt, extents: b.extents[:0], wants: b.wants, reader: b.reader}
	builderPool.Put(b)
}

// HostBytes is the memory that the unit holds. Palettes belong to the file.
func (u *Unit) HostBytes() int64 {
	size := int64(unsafe.Sizeof(*u)) + bytesOf(u.Blocks) + bytesOf(u.Ranges) + bytesOf(u.Segments) +
		bytesOf(u.Levels) + bytesOf(u.Groups) + bytesOf(u.Outputs)
	for i := range u.Groups {
		size += bytesOf(u.Groups[i].Components)
	}
	for i := range u.Outputs {
		size += bytesOf(u.Outputs[i].Taps)
	}
	return size
}

func bytesOf[T any](list []T) int64 {
	var element T
	return int64(cap(list)) * int64(unsafe.Sizeof(element))
}
