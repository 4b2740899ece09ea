package container

import (
	"cmp"
	"fmt"
	"image"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/subband-dev/subband/internal/codec/codestream"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/storage/source"
)

// cellTable knows where a level's codestreams lie, and keeps some of them open.
type cellTable struct {
	file       *File
	level      int
	places     []source.Range // by frame, then plane, then cell; empty for one that is left out
	itemised   bool           // a place is a run of DICOM items, and not the bytes themselves
	sameMCT    bool           // the colour mapping rests on whether the model has a colour transform
	modelColor colorSpace     // what the boxes around the model say, if it has any

	model     int // which of places
	slotBytes int64
	slots     []atomic.Pointer[openCell] // codestream n has slot n % len(slots)
}

type openCell struct {
	Codestream
	number int
}

// openCellBytes bounds the open codestreams of a level. A slide's tile takes microseconds to open again.
const openCellBytes = 8 << 20

// stock gives a level its table of cells, and opens the first codestream as the model, whose boxes it returns.
func (l *Level) stock(src *source.Source, s *cellTable) (*boxes, error) {
	l.file, l.number = s.file, s.level
	l.others, s.model = s, slices.IndexFunc(s.places, func(r source.Range) bool { return r.Length > 0 })
	if s.model < 0 {
		return nil, fault.New(fault.Malformed, "level %d of the file has no tile with any bytes; fetch or write it again", s.level)
	}
	var b boxes
	if err := l.open(src, s.model, &l.Model, &b); err != nil {
		return nil, err
	}
	l.size = &l.Model.Stream.Size
	s.file.warn(l.Model.Warnings...)
	if err := s.file.tolerate(l.Model.Cut); err != nil {
		return nil, err
	}
	if len(s.places) > 1 {
		const slack = 4 << 10 // the model may be a blank corner
		s.slotBytes = 2*l.Model.hostBytes() + slack
		s.slots = make([]atomic.Pointer[openCell], min(int64(len(s.places)), max(openCellBytes/s.slotBytes, 2)))
	}
	return &b, nil
}

// checkGrid proves that the model can stand for every cell, and that the level keeps to the limits.
func (l *Level) checkGrid() error {
	if err := l.checkCell(l.others.model, &l.Model); err != nil {
		return l.Model.Locate(err)
	}
	samples := 0.0
	for i, c := range l.Model.Stream.Components {
		if l.MostReduction(c.Step) < 0 {
			return codestream.Unsupported("tiles of %dx%d, which the subsampling of component %d does not divide", l.cellSize.X, l.cellSize.Y, i)
		}
		size := codestream.Scale(l.Image, c.Step, 0).Size()
		samples += float64(size.X) * float64(size.Y) * float64(l.Frames) * float64(l.planes)
	}
	limits, count := l.others.file.limits, float64(l.Codestreams())
	return cmp.Or(limits.CheckComponents(float64(l.planes)*float64(len(l.Model.Stream.Components))),
		limits.CheckSamples(samples), limits.CheckTiles(count*float64(l.Model.Stream.TileCount())),
		limits.CheckPackets(count*l.Model.Stream.Packets()))
}

func (l *Level) indexOf(c Cell) int { return (c.Frame*l.planes+c.Plane)*l.cellCount() + c.Number }

// cellAt is the inverse of indexOf. Until a level has its grid, each frame is one cell.
func (l *Level) cellAt(index int) Cell {
	cells, planes := max(l.cellCount(), 1), max(l.planes, 1)
	return Cell{Frame: index / cells / planes, Plane: index / cells % planes, Number: index % cells}
}

// Codestream returns the codestream of a cell, and opens it if need be.
func (l *Level) Codestream(src *source.Source, cell Cell) (*Codestream, error) {
	if l.file.IsStack() {
		m, err := l.file.wholeMember(src, l.memberOf(cell))
		if err != nil {
			return nil, err
		}
		return &m.coded, nil
	}
	s, number := l.others, l.indexOf(cell)
	if s == nil || number == s.model {
		return &l.Model, nil
	}
	slot := &s.slots[number%len(s.slots)]
	if kept := slot.Load(); kept != nil && kept.number == number {
		return &kept.Codestream, nil
	}
	c := &openCell{number: number}
	err := l.open(src, number, &c.Codestream, new(boxes))
	switch {
	case s.file.partial && fault.CodeOf(err) == fault.Truncated: // too little is there to decode any of it
		c.Stream, c.Cut, c.Warnings = nil, err, []fault.Warning{codestream.Partial(err)}
	case err != nil:
		return nil, err
	case c.Stream != nil:
		if err := l.checkCell(number, &c.Codestream); err != nil {
			return nil, c.Locate(err)
		}
	}
	if c.hostBytes() <= s.slotBytes {
		slot.Store(c)
	}
	return &c.Codestream, nil
}

func (l *Level) open(src *source.Source, number int, c *Codestream, b *boxes) (err error) {
	s := l.others
	c.name = l.nameOf(l.cellAt(number))
	extent := s.places[number]
	if extent.Length == 0 {
		if !s.file.Empty.OmittedIsFill {
			c.Warnings = []fault.Warning{missingTile(c.name)}
		}
		return nil
	}
	if extent.Offset >= src.Size() {
		return c.Locate(codestream.Truncated("it ends at byte %d, before any of the codestream", src.Size()))
	}
	extent.Length = min(extent.Length, src.Size()-extent.Offset)
	if s.itemised {
		if extent, err = c.joinItems(src, extent); err != nil {
			return c.Locate(err)
		}
	}
	return c.Locate(c.open(c.Source(src), extent, s.file, b))
}

func missingTile(name string) fault.Warning {
	return fault.Warning{Code: "missing_tiles", Detail: "the file leaves out " + name + ", and maybe others; their samples read as 0, and are left out of statistics"}
}

// checkCell proves that a codestream has the model's components, and fills its cell.
func (l *Level) checkCell(number int, c *Codestream) error {
	s, model, cell := l.others, l.Model.Stream, number%l.cellCount()
	got, want := c.Stream.Image, l.CellRect(cell).Sub(l.Origin(cell))
	switch {
	case !slices.Equal(c.Stream.Components, model.Components):
		return codestream.Unsupported("components whose number, depth, sign or subsampling differs from that of %s", l.Model.name)
	case s.sameMCT && c.Stream.Coding.MCT != model.Coding.MCT:
		return codestream.Unsupported("a colour transform in only some of its YCbCr codestreams")
	case s.file.tiled && got.Min != image.Point{}:
		return codestream.Unsupported("an image offset in the codestream of a tile")
	case !want.In(got) || got.Max.X > l.cellSize.X || got.Max.Y > l.cellSize.Y || got.Min != want.Min:
		size := l.cellSize.Sub(want.Min)
		return &fault.Error{Code: fault.Malformed, Detail: fmt.Sprintf("the codestream is %dx%d where %dx%d should be; "+
			"the file is damaged, so fetch or encode it again", got.Dx(), got.Dy(), size.X, size.Y)}
	}
	return nil
}

func (s *cellTable) hostBytes() int64 {
	return int64(cap(s.places))*int64(unsafe.Sizeof(source.Range{})) + int64(len(s.slots))*(s.slotBytes+8)
}
