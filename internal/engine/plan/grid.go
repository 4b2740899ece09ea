package plan

import (
	"image"

	"github.com/subband-dev/subband/internal/codec/codestream"
)

// BandGrid maps full-resolution pixels to the samples of one of a selection's bands.
type BandGrid struct {
	selection *Selection
	band      int
}

// BandGrid returns the grid of one of the selected bands.
func (s *Selection) BandGrid(band int) BandGrid { return BandGrid{s, band} }

// Rect is the selected part of the grid.
func (g BandGrid) Rect() image.Rectangle { return g.selection.Bands[g.band].Rect }

func (g BandGrid) step() image.Point { return g.selection.Bands[g.band].channel.Step }

// Equal reports whether two bands of one image and level have their samples in the same places.
func (g BandGrid) Equal(other BandGrid) bool { return g.step() == other.step() }

// Place maps a rectangle as a Region is mapped, but on a grid that goes on beyond the image.
func (g BandGrid) Place(r image.Rectangle) image.Rectangle {
	r, step := g.selection.level.PlaceUncropped(r), g.step()
	r = image.Rect(ceilDiv(r.Min.X, step.X), ceilDiv(r.Min.Y, step.Y), ceilDiv(r.Max.X, step.X), ceilDiv(r.Max.Y, step.Y))
	return codestream.Scale(r, unitStep, g.selection.halvings())
}

// ceilDiv takes a numerator of either sign.
func ceilDiv(a, b int) int {
	if a < 0 {
		return a / b
	}
	return (a + b - 1) / b
}

// TileAt gives the tile, or the compressed cell, that holds a pixel of the image. Both are in full-resolution pixels.
func (g BandGrid) TileAt(pixel image.Point) image.Rectangle {
	s, level := g.selection, g.selection.level
	p := level.Place(image.Rectangle{Min: pixel, Max: pixel}).Min
	p = image.Pt(min(p.X, level.Image.Max.X-1), min(p.Y, level.Image.Max.Y-1))
	tile := level.Image
	if !s.OnHost() {
		for cell := range level.CellsOver(image.Rectangle{Min: p, Max: p.Add(unitStep)}) {
			tile = level.CellRect(cell)
			if origin := level.Origin(cell); p.Sub(origin).In(s.model.Image) {
				at := s.model.TileAt(p.Sub(origin))
				tile = tile.Intersect(s.model.TileRect(at.Y*s.model.Tiles.X + at.X).Add(origin))
			}
		}
	} else if size, compressed := level.HostGrid(s.Frames[0]); compressed {
		tile = image.Rectangle{Max: size}.Add(image.Pt(p.X-p.X%size.X, p.Y-p.Y%size.Y))
	}
	return level.Lift(tile)
}
