package container

import (
	"fmt"
	"image"
	"iter"
	"math"
	"math/bits"
	"unsafe"

	"github.com/subband-dev/subband/internal/codec/codestream"
	"github.com/subband-dev/subband/internal/storage/source"
)

// Level is the image at one size. Each of its frames has one plane or more, and each plane is a grid of cells.
// A cell is a codestream, or else samples that the host reads or decompresses. Cells of the border reach beyond the image.
// Most files have one plane, with all the components. Others keep each band, or each channel of a microscope, in its own.
type Level struct {
	Image  image.Rectangle // on the level's reference grid
	Frames int
	// Model is the first codestream, whose components all the others share. On the host it has no Stream.
	Model Codestream
	// Mask is nil, or one band of the same size that is 0 where this level is empty: a TIFF's internal mask.
	// It has as many frames as the level, and is read from the same source.
	Mask *Level

	file   *File
	number int // among the file's
	planes int
	lossy  bool             // as Emptiness.Lossy, for one kind of a series' slices
	size   *codestream.Size // has the components of one plane
	header *header          // says what they mean

	cellSize, cells  image.Point
	fullSize         image.Point // of level 0
	stored, declared ChannelMap
	others           *cellTable // nil if Model is all there is
	host             *hostCells // nil if the cells are codestreams
}

// Cell names one of a level's. Its Number counts in row order.
type Cell struct{ Frame, Plane, Number int }

func (l *Level) setSingle(rect image.Rectangle) {
	l.planes = 1
	l.Image, l.Frames, l.cellSize, l.cells, l.fullSize = rect, 1, rect.Max, image.Pt(1, 1), rect.Size()
}

func (l *Level) setGrid(size, cellSize image.Point) {
	l.planes = 1
	l.Image, l.cellSize, l.fullSize = image.Rectangle{Max: size}, cellSize, size
	l.cells = image.Pt((size.X-1)/cellSize.X+1, (size.Y-1)/cellSize.Y+1)
}

// Channels gives the components as stored, or what the container makes of them. Callers must not change it.
func (l *Level) Channels(raw bool) *ChannelMap {
	if raw {
		return &l.stored
	}
	return &l.declared
}

func (l *Level) cellCount() int { return l.cells.X * l.cells.Y }

// Codestreams counts the cells of all frames and planes.
func (l *Level) Codestreams() int { return l.Frames * l.planes * l.cellCount() }

// cellsOfFrame yields the cells of all planes that a rectangle within the image touches.
func (l *Level) cellsOfFrame(frame int, r image.Rectangle) iter.Seq[Cell] {
	return func(yield func(Cell) bool) {
		for plane := range l.planes {
			grid := l
			if l.OnHost() {
				grid = new(l.page(frame, plane).grid(l))
			}
			for number := range grid.CellsOver(r) {
				if !yield(Cell{frame, plane, number}) {
					return
				}
			}
		}
	}
}

// place is where a cell lies in the file, for a level that has a table of them.
func (l *Level) place(c Cell) source.Range {
	if l.OnHost() {
		return l.page(c.Frame, c.Plane).places[c.Number]
	}
	return l.others.places[l.indexOf(c)]
}

// nameOf tells a cell from the file's others, for messages.
func (l *Level) nameOf(c Cell) string {
	switch {
	case !l.file.tiled && l.OnHost() && l.Frames == 1:
		return ""
	case !l.file.tiled:
		return fmt.Sprintf("frame %d", c.Frame)
	}
	name := fmt.Sprintf("tile %d of level %d", c.Number, l.number)
	if l.Frames > 1 {
		name += fmt.Sprintf(", frame %d", c.Frame)
	}
	if l.planes > 1 {
		name += fmt.Sprintf(", plane %d", c.Plane)
	}
	return name
}

// Origin is where the reference grid of a cell's codestream starts on the level's.
func (l *Level) Origin(cell int) image.Point {
	return image.Pt(cell%l.cells.X*l.cellSize.X, cell/l.cells.X*l.cellSize.Y)
}

// CellRect is the part of the image in a cell.
func (l *Level) CellRect(cell int) image.Rectangle {
	return image.Rectangle{Max: l.cellSize}.Add(l.Origin(cell)).Intersect(l.Image)
}

// CellsOver yields the cells that a rectangle within the image touches, in row order.
func (l *Level) CellsOver(r image.Rectangle) iter.Seq[int] {
	return func(yield func(int) bool) {
		if r.Empty() {
			return
		}
		for row := r.Min.Y / l.cellSize.Y; row*l.cellSize.Y < r.Max.Y; row++ {
			for column := r.Min.X / l.cellSize.X; column*l.cellSize.X < r.Max.X; column++ {
				if !yield(row*l.cells.X + column) {
					return
				}
			}
		}
	}
}

// MostReduction is how often a grid with the given step can be halved while every cell still
// starts on a sample. It is negative if they do not even at full size. Samples on the host can be picked anywhere.
func (l *Level) MostReduction(step image.Point) int {
	if l.OnHost() {
		return l.MostPicking()
	}
	along := func(cells, size, step int) int {
		switch {
		case cells == 1:
			return math.MaxInt
		case size%step != 0:
			return -1
		}
		return bits.TrailingZeros(uint(size / step))
	}
	return min(along(l.cells.X, l.cellSize.X, step.X), along(l.cells.Y, l.cellSize.Y, step.Y))
}

// Downsample gives the full-resolution pixels to one of this level, across and down.
func (l *Level) Downsample() (x, y float64) {
	fullX, ownX := shrinkage(l.fullSize.X, l.Image.Dx())
	fullY, ownY := shrinkage(l.fullSize.Y, l.Image.Dy())
	return float64(fullX) / float64(ownX), float64(fullY) / float64(ownY)
}

// shrinkage is the ratio of two lengths: a whole factor if one explains them but for rounding.
// A small level fits several, so a power of two is tried first.
func shrinkage(full, own int) (numerator, denominator int) {
	ratio := float64(full) / float64(own)
	for _, factor := range [...]int{1 << int(math.Round(math.Log2(max(ratio, 1)))), max(int(math.Round(ratio)), 1)} {
		if own == full/factor || own == (full-1)/factor+1 {
			return factor, 1
		}
	}
	return full, own
}

// Place maps a rectangle of full-resolution pixels within the image to the level's reference grid.
// Every edge rounds up, as it does for a reduction, so rectangles that abut still do.
func (l *Level) Place(r image.Rectangle) image.Rectangle {
	size := l.Image.Size()
	if size == l.fullSize {
		return r.Add(l.Image.Min)
	}
	edge := func(at, full, own int) int {
		if at >= full {
			return own
		}
		numerator, denominator := shrinkage(full, own)
		return min((at*denominator+numerator-1)/numerator, own)
	}
	corner := func(p image.Point) image.Point {
		return image.Pt(edge(p.X, l.fullSize.X, size.X), edge(p.Y, l.fullSize.Y, size.Y))
	}
	return image.Rectangle{Min: corner(r.Min), Max: corner(r.Max)}
}

// PlaceUncropped is Place on a grid that goes on beyond the image, so that a rectangle's size does not change at the border.
func (l *Level) PlaceUncropped(r image.Rectangle) image.Rectangle {
	edge := func(at, full, own int) int {
		numerator, denominator := shrinkage(full, own)
		if at < 0 {
			return at * denominator / numerator
		}
		return (at*denominator + numerator - 1) / numerator
	}
	corner := func(p image.Point) image.Point {
		return image.Pt(edge(p.X, l.fullSize.X, l.Image.Dx()), edge(p.Y, l.fullSize.Y, l.Image.Dy()))
	}
	return image.Rectangle{Min: corner(r.Min), Max: corner(r.Max)}.Add(l.Image.Min)
}

// Lift is the inverse of Place.
func (l *Level) Lift(r image.Rectangle) image.Rectangle {
	size := l.Image.Size()
	edge := func(at, full, own int) int {
		if at >= own {
			return full
		}
		numerator, denominator := shrinkage(full, own)
		return at * numerator / denominator
	}
	corner := func(p image.Point) image.Point {
		return image.Pt(edge(p.X, l.fullSize.X, size.X), edge(p.Y, l.fullSize.Y, size.Y))
	}
	return image.Rectangle{Min: corner(r.Min.Sub(l.Image.Min)), Max: corner(r.Max.Sub(l.Image.Min))}
}

func (l *Level) hostBytes() int64 {
	const perChannel = int64(unsafe.Sizeof(Channel{}))
	size := int64(unsafe.Sizeof(*l)) + perChannel*int64(len(l.stored.Channels)+len(l.declared.Channels)) + l.Model.hostBytes()
	counted := map[*int32]bool{}
	for i := range l.declared.Channels {
		if palette := l.declared.Channels[i].Palette; palette != nil && !counted[&palette[0]] {
			size, counted[&palette[0]] = size+4*int64(len(palette)), true
		}
	}
	if l.Mask != nil {
		size += l.Mask.hostBytes()
	}
	if l.OnHost() {
		size += l.host.hostBytes()
	}
	if l.others != nil {
		size += l.others.hostBytes()
	}
	return size
}
