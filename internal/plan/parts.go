package plan

import (
	"image"
	"math"

	"github.com/subband-dev/subband/internal/codestream"
)

// Part is a piece of a selection that is planned and run by itself.
type Part struct {
	Tile    int
	Window  image.Rectangle // on the reference grid, within the tile
	Samples int64           // component samples that it reconstructs, margins aside
}

// Parts cuts the selection into tiles, and a tile above maxSamples into squarish windows.
// The Outputs of all parts cover each Band.Rect exactly once. It reads nothing.
func (s *Selection) Parts(maxSamples int64) []Part {
	first, last := s.stream.TileAt(s.area.Min), s.stream.TileAt(s.area.Max.Sub(image.Pt(1, 1)))
	parts := make([]Part, 0, (last.X-first.X+1)*(last.Y-first.Y+1))
	for row := first.Y; row <= last.Y; row++ {
		for column := first.X; column <= last.X; column++ {
			tile := row*s.stream.Tiles.X + column
			parts = s.appendParts(parts, tile, s.stream.TileRect(tile).Intersect(s.area), maxSamples)
		}
	}
	return parts
}

// appendParts cuts a window between pixels of the reduced image, until each piece is small enough or one pixel.
func (s *Selection) appendParts(parts []Part, tile int, window image.Rectangle, maxSamples int64) []Part {
	if !s.hasOutput(window) {
		return parts
	}
	samples, pixels := s.samplesIn(window), codestream.Scale(window, image.Pt(1, 1), s.Reduce)
	if samples <= maxSamples || maxSamples <= 0 || area(pixels) == 1 {
		return append(parts, Part{Tile: tile, Window: window, Samples: samples})
	}
	size := pieceSize(pixels.Size(), float64(maxSamples)/float64(samples))
	for y := pixels.Min.Y; y < pixels.Max.Y; y += size.Y {
		for x := pixels.Min.X; x < pixels.Max.X; x += size.X {
			piece := image.Rect(x<<s.Reduce, y<<s.Reduce, (x+size.X)<<s.Reduce, (y+size.Y)<<s.Reduce)
			parts = s.appendParts(parts, tile, piece.Intersect(window), maxSamples)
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

func (s *Selection) hasOutput(window image.Rectangle) bool {
	for i := range s.Bands {
		if !codestream.Scale(window, s.Bands[i].channel.Step, s.Reduce).Empty() {
			return true
		}
	}
	return false
}

func (s *Selection) samplesIn(window image.Rectangle) (total int64) {
	for _, c := range s.components {
		total += area(codestream.Scale(window, s.stream.Components[c].Step, s.Reduce))
	}
	return total
}
