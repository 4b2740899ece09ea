package array

import (
	"image"
	"slices"

	"github.com/subband-dev/subband/internal/storage/source"
)

// Layout tells where the samples of several components lie.
type Layout struct {
	Band          // the first component
	Components    int
	StepComponent int64 // bytes to the same sample of the next component
}

// Interleaved is the layout that holds pixel after pixel.
func Interleaved(t Type, size image.Point, components int) Layout {
	pixel := t.Size() * int64(components)
	return Layout{Band: Band{Type: t, StepX: pixel, StepY: pixel * int64(size.X)}, Components: components, StepComponent: t.Size()}
}

// Planar is the layout that holds component after component.
func Planar(t Type, size image.Point, components int) Layout {
	l := Interleaved(t, size, 1)
	l.Components, l.StepComponent = components, l.StepY*int64(size.Y)
	return l
}

// Transposed swaps the rows and the columns.
func (l Layout) Transposed() Layout {
	l.StepX, l.StepY = l.StepY, l.StepX
	return l
}

// Moved is the layout of the same bytes on a grid where the first sample has the given position.
func (l Layout) Moved(to image.Point) Layout {
	l.Offset = l.At(-to.X, -to.Y)
	return l
}

// Component returns one of them.
func (l *Layout) Component(index int) Band {
	b := l.Band
	b.Offset += int64(index) * l.StepComponent
	return b
}

// Bytes is the shortest range that holds all components of r, which is not empty.
func (l *Layout) Bytes(r image.Rectangle) source.Range {
	span := l.Band.Bytes(r)
	span.Length += int64(l.Components-1) * l.StepComponent
	return span
}

func (l *Layout) isInterleaved() bool { return l.StepComponent < min(l.StepX, l.StepY) }

func transpose(r image.Rectangle) image.Rectangle {
	return image.Rect(r.Min.Y, r.Min.X, r.Max.Y, r.Max.X)
}

// Pieces cuts r into whole lines where they fit: rows, or in Fortran order columns. Towards maxSamples count
// the samples beside r and those of interleaved components, since they lie between the wanted ones.
func (l *Layout) Pieces(r image.Rectangle, components int, maxSamples int64) (pieces []image.Rectangle) {
	if l.byColumns() {
		turned := l.Transposed()
		for _, piece := range turned.Pieces(transpose(r), components, maxSamples) {
			pieces = append(pieces, transpose(piece))
		}
		return pieces
	}
	along, across := l.StepX/l.Type.Size(), l.StepY/l.Type.Size()
	if !l.isInterleaved() {
		along, across = along*int64(components), across*int64(components)
	}
	length := int(min(max(maxSamples/along, 1), int64(r.Dx())))
	lines := int(min(max(maxSamples/across, 1), int64(r.Dy())))
	for y := r.Min.Y; y < r.Max.Y; y += lines {
		for x := r.Min.X; x < r.Max.X; x += length {
			pieces = append(pieces, image.Rect(x, y, x+length, y+lines).Intersect(r))
		}
	}
	return pieces
}

// Block is a rectangle of samples in memory.
type Block struct {
	Layout
	Rect image.Rectangle
	Data []byte
}

// Read fetches the samples of r, and none beside them, from a file that has this layout. It may use *scratch.
// Of components that lie apart, only the listed ones are fetched.
func (l *Layout) Read(src *source.Source, r image.Rectangle, components []int, scratch *[]byte) (Block, error) {
	if src.InMemory() {
		data, err := src.View(source.Range{Length: src.Size()}, nil)
		return Block{Layout: *l, Rect: r, Data: data}, err
	}
	if l.byColumns() {
		turned := l.Transposed()
		block, err := turned.Read(src, transpose(r), components, scratch)
		return Block{Layout: block.Transposed(), Rect: r, Data: block.Data}, err
	}
	packed := Planar(l.Type, r.Size(), l.Components)
	if l.isInterleaved() {
		packed, components = Interleaved(l.Type, r.Size(), l.Components), []int{0}
	}
	packed = packed.Moved(r.Min)
	packed.BigEndian = l.BigEndian
	lines := 1 // in one copy
	if packed.StepY == l.StepY {
		lines = r.Dy()
	}
	var copies []source.Copy
	for _, c := range components {
		from, to := l.Component(c), packed.Component(c)
		for y := r.Min.Y; y < r.Max.Y; y += lines {
			run := source.Range{Offset: from.At(r.Min.X, y), Length: int64(lines) * packed.StepY}
			copies = append(copies, source.Copy{From: run, To: to.At(r.Min.X, y)})
		}
	}
	size := packed.Bytes(r).Length
	*scratch = slices.Grow((*scratch)[:0], int(size))[:size]
	return Block{Layout: packed, Rect: r, Data: *scratch}, src.Gather(*scratch, copies)
}
