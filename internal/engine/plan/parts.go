package plan

import (
	"image"
	"math"
	"slices"

	"github.com/subband-dev/subband/internal/codec/codestream"
	"github.com/subband-dev/subband/internal/format/container"
)

// Part is a piece of a selection that is planned and run by itself.
type Part struct {
	Frame   int             // index in Selection.Frames
	Plane   int             // of the frame
	Cell    int             // of the plane, in row order
	Tile    int             // of that codestream
	Rect    image.Rectangle // on the reference grid, within the tile
	Samples int64           // component samples that it reconstructs, margins aside

	clip image.Rectangle // on the bands' grids; unless it is empty, Outputs stay within it
}

// Area is a rectangle of one frame, for selections whose bands all have the same Rect.
type Area struct {
	Frame int             // index in Selection.Frames
	Rect  image.Rectangle // on the grid of Bands[0]
}

var unitStep = image.Pt(1, 1)

// Parts cuts the selection into tiles, and a tile above maxSamples into squarish pieces.
// The Outputs of one frame's parts cover each Band.Rect exactly once. It reads nothing. On the host, a part is a cell.
func (s *Selection) Parts(maxSamples int64) (parts []Part) {
	if s.OnHost() {
		return s.hostParts()
	}
	step, _ := s.sharedStep()
	s.eachTile(s.area, func(p Part) { parts = s.appendParts(parts, p, step, maxSamples) })
	return inEveryFrame(parts, len(s.Frames), func(p *Part) *int { return &p.Frame })
}

func inEveryFrame[T any](first []T, frames int, frameOf func(*T) *int) []T {
	if frames == 1 {
		return first
	}
	all := slices.Repeat(first, frames)
	for i := range all {
		*frameOf(&all[i]) = i / len(first)
	}
	return all
}

// Areas covers the bands' Rect once for each frame: along the file's tiles as Parts does,
// or on the host in runs of cells or of the file's bytes.
func (s *Selection) Areas(maxSamples int64) (areas []Area) {
	if s.OnHost() {
		return s.hostAreas(maxSamples)
	}
	if maxSamples > 0 { // an area has a part in each plane
		maxSamples = max(maxSamples/int64(len(s.planes)), 1)
	}
	parts := s.Parts(maxSamples)
	areas = make([]Area, 0, len(parts))
	for _, p := range parts {
		if rect := s.bandRect(0, p); !rect.Empty() {
			areas = append(areas, Area{Frame: p.Frame, Rect: rect})
		}
	}
	return areas
}

// Cover lists the parts whose Outputs give exactly w.Rect of every band. For one of Areas(n),
// that is the Part that Parts(n) has.
func (s *Selection) Cover(w Area) (parts []Part) {
	if s.OnHost() {
		return s.coverOnHost(w)
	}
	step, shared := s.sharedStep()
	within, clip := s.lift(w.Rect, step).Intersect(s.area), image.Rectangle{}
	if !shared && !w.Rect.Empty() { // unlike grids whose rectangles happen to agree
		within, clip = s.area, w.Rect
	}
	s.eachTile(within, func(p Part) {
		p.Frame, p.clip = w.Frame, clip
		parts = s.appendParts(parts, p, step, 0)
	})
	return parts
}

// sharedStep gives the step of the bands' grid, or that of the reference grid if they have several.
func (s *Selection) sharedStep() (step image.Point, shared bool) {
	step = s.Bands[0].channel.Step
	for i := range s.Bands {
		if s.Bands[i].channel.Step != step {
			return unitStep, false
		}
	}
	return step, true
}

// lift maps a rectangle of a reduced grid to the reference grid.
func (s *Selection) lift(r image.Rectangle, step image.Point) image.Rectangle {
	x, y := step.X<<s.halvings(), step.Y<<s.halvings()
	return image.Rect(r.Min.X*x, r.Min.Y*y, r.Max.X*x, r.Max.Y*y)
}

// eachTile visits each tile's share of a rectangle of the reference grid, codestream by codestream.
func (s *Selection) eachTile(within image.Rectangle, visit func(Part)) {
	inEachPlane := func(p Part) {
		for _, p.Plane = range s.planes {
			visit(p)
		}
	}
	for cell := range s.level.CellsOver(within) {
		origin := s.level.Origin(cell)
		share := within.Intersect(s.level.CellRect(cell)).Sub(origin)
		if s.subject == Coverage || !share.In(s.model.Image) { // the model may be a short tile of the border
			inEachPlane(Part{Cell: cell, Rect: share.Add(origin)})
			continue
		}
		for tile := range s.model.TilesOver(share) {
			inEachPlane(Part{Cell: cell, Tile: tile, Rect: s.model.TileRect(tile).Intersect(share).Add(origin)})
		}
	}
}

// appendParts cuts a part between samples of a reduced grid, until each piece is small enough or one sample.
func (s *Selection) appendParts(parts []Part, p Part, step image.Point, maxSamples int64) []Part {
	if !s.hasOutput(p) {
		return parts
	}
	pixels := codestream.Scale(p.Rect, step, s.Reduce)
	onGrid := s.lift(pixels, step).Intersect(p.Rect)
	p.Rect, p.Samples = onGrid, s.samplesIn(onGrid)
	if p.Samples <= maxSamples || maxSamples <= 0 || area(pixels) == 1 {
		return append(parts, p)
	}
	size := pieceSize(pixels.Size(), float64(maxSamples)/float64(p.Samples))
	for y := pixels.Min.Y; y < pixels.Max.Y; y += size.Y {
		for x := pixels.Min.X; x < pixels.Max.X; x += size.X {
			p.Rect = s.lift(image.Rect(x, y, x+size.X, y+size.Y), step).Intersect(onGrid)
			parts = s.appendParts(parts, p, step, maxSamples)
		}
	}
	return parts
}

// pieceSize divides a size evenly into squarish pieces, each at most the given share of it, which is below 1.
func pieceSize(size image.Point, share float64) image.Point {
	most := max(min(share*float64(size.X)*float64(size.Y), float64(size.X)*float64(size.Y)-1), 1)
	width := evenly(size.X, max(math.Sqrt(most), most/float64(size.Y)))
	return image.Pt(width, evenly(size.Y, most/float64(width)))
}

// evenly returns the length of the fewest equal pieces that are no longer than most.
func evenly(length int, most float64) int {
	longest := int(min(max(most, 1), float64(length)))
	pieces := (length + longest - 1) / longest
	return (length + pieces - 1) / pieces
}

// bandRect is a part's share of a band.
func (s *Selection) bandRect(band int, p Part) image.Rectangle {
	if s.Bands[band].channel.Plane != p.Plane {
		return image.Rectangle{}
	}
	rect := codestream.Scale(p.Rect, s.Bands[band].channel.Step, s.Reduce)
	if !p.clip.Empty() {
		return rect.Intersect(p.clip)
	}
	return rect
}

func (s *Selection) hasOutput(p Part) bool {
	for i := range s.Bands {
		if !s.bandRect(i, p).Empty() {
			return true
		}
	}
	return false
}

func (s *Selection) samplesIn(onGrid image.Rectangle) (total int64) {
	for _, c := range s.components {
		total += area(codestream.Scale(onGrid, s.model.Components[c].Step, s.dropped()))
	}
	return total
}

// halvings is how often the bands' grid is halved from that of the level which is read. That may be an overview.
func (s *Selection) halvings() int {
	if s.OnHost() {
		return s.pick
	}
	return s.Reduce
}

func (s *Selection) cellOf(p Part) container.Cell {
	return container.Cell{Frame: s.Frames[p.Frame], Plane: p.Plane, Number: p.Cell}
}

// dropped is how many resolution levels are not decoded.
func (s *Selection) dropped() int { return s.Reduce - s.pick }

// DecodedPerPixel is about how many samples are decoded for each pixel of the bands.
func (s *Selection) DecodedPerPixel() float64 { return math.Ldexp(float64(len(s.Bands)), 2*s.pick) }
