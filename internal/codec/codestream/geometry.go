package codestream

import (
	"image"

	"github.com/subband-dev/subband/internal/codec/block"
)

// Resolution is the geometry of one resolution of a tile-component (T.800 B.5 to B.7).
// It takes a few shifts to work out, so the index does not keep it.
type Resolution struct {
	Component, Number int
	Rect              image.Rectangle

	style         *Style
	precinctSize  Exponents
	precincts     image.Rectangle // cells of the precinct grid
	firstPrecinct int
	blockSize     Exponents
	perPrecinct   Exponents // blocks of one subband in a precinct
	subbands      [3]Subband
}

// Subband is the geometry of a subband.
type Subband struct {
	Orientation block.Orientation
	Rect        image.Rectangle

	blocks     image.Rectangle // cells of the code-block grid
	firstBlock int
}

// Resolution fills res. Resolution 0 is the coarsest.
func (t *Tile) Resolution(component, number int, res *Resolution) {
	start := t.locate(component, number, res)
	inSubband := res.precinctSize
	if number > 0 {
		inSubband.X--
		inSubband.Y--
	}
	res.blockSize = Exponents{X: min(res.style.Block.X, inSubband.X), Y: min(res.style.Block.Y, inSubband.Y)}
	res.perPrecinct = Exponents{X: inSubband.X - res.blockSize.X, Y: inSubband.Y - res.blockSize.Y}
	first := int(start.block)
	for i := range res.Subbands() {
		s := &res.subbands[i]
		s.Orientation, s.Rect = block.LL, res.Rect
		if number > 0 {
			s.Orientation = block.Orientation(i + 1)
			s.Rect = Split(res.Rect, s.Orientation)
		}
		s.blocks, s.firstBlock = res.blockSize.cells(s.Rect), first
		first += s.blocks.Dx() * s.blocks.Dy()
	}
}

// locate fills res as far as its precincts.
func (t *Tile) locate(component, number int, res *Resolution) resolutionStart {
	start := t.starts[int(t.firstResolution[component])+number]
	res.Component, res.Number, res.style = component, number, &t.Styles[component]
	res.Rect = Scale(t.Rect, t.stream.Components[component].Step, int(res.style.Levels)-number)
	res.precinctSize = res.style.Precinct(number)
	res.precincts, res.firstPrecinct = res.precinctSize.cells(res.Rect), int(start.precinct)
	return start
}

// Subbands lists LL for resolution 0, and HL, LH and HH for the others.
func (r *Resolution) Subbands() []Subband {
	if r.Number == 0 {
		return r.subbands[:1]
	}
	return r.subbands[:]
}

// BlocksOver returns the cells of the code-block grid that a rectangle of a subband touches.
func (r *Resolution) BlocksOver(rect image.Rectangle) image.Rectangle { return r.blockSize.cells(rect) }

// Cover returns the samples of a subband in some cells of the code-block grid.
func (r *Resolution) Cover(s *Subband, cells image.Rectangle) image.Rectangle {
	return r.blockSize.extent(cells).Intersect(s.Rect)
}

// precinctAt numbers a cell of the precinct grid within the tile.
func (r *Resolution) precinctAt(x, y int) int {
	return r.firstPrecinct + (y-r.precincts.Min.Y)*r.precincts.Dx() + x - r.precincts.Min.X
}

// blocksOfPrecinct returns the cells of the code-block grid that a precinct has in a subband.
func (r *Resolution) blocksOfPrecinct(s *Subband, precinct image.Point) image.Rectangle {
	return r.perPrecinct.extent(image.Rectangle{Min: precinct, Max: precinct.Add(image.Pt(1, 1))}).Intersect(s.blocks)
}

// blockAt numbers a cell of the code-block grid within the tile.
func (s *Subband) blockAt(x, y int) int {
	return s.firstBlock + (y-s.blocks.Min.Y)*s.blocks.Dx() + x - s.blocks.Min.X
}

// Split returns the part of one subband in a rectangle of its resolution: a low pass has the
// even positions, and a high pass the odd ones. It may be empty along one axis alone.
func Split(r image.Rectangle, o block.Orientation) image.Rectangle {
	x, y := 1-int(o&1), 1-int(o>>1)
	return image.Rectangle{
		Min: image.Pt((r.Min.X+x)>>1, (r.Min.Y+y)>>1),
		Max: image.Pt((r.Max.X+x)>>1, (r.Max.Y+y)>>1),
	}
}

// cells returns the cells that r touches in a grid of this size, anchored at the origin.
func (e Exponents) cells(r image.Rectangle) image.Rectangle {
	if r.Empty() {
		return image.Rectangle{}
	}
	return image.Rectangle{
		Min: image.Pt(r.Min.X>>(e.X&63), r.Min.Y>>(e.Y&63)),
		Max: image.Pt(ceilShift(r.Max.X, e.X), ceilShift(r.Max.Y, e.Y)),
	}
}

// extent is the inverse of cells.
func (e Exponents) extent(cells image.Rectangle) image.Rectangle {
	x, y := e.X&63, e.Y&63
	return image.Rectangle{Min: image.Pt(cells.Min.X<<x, cells.Min.Y<<y), Max: image.Pt(cells.Max.X<<x, cells.Max.Y<<y)}
}
