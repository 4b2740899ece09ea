package scan

import (
	"cmp"
	"image"
	"iter"
	"slices"

	"github.com/subband-dev/subband/internal/storage/source"
)

// Run is a range of an array's file, and the inputs whose samples lie in it.
type Run struct {
	source.Range
	Inputs []int
}

// Runs gives the bytes that hold a rectangle of an array's inputs. Interleaved bands share a run.
func (s *Scan) Runs(index int, rect image.Rectangle) (runs []Run) {
	var each []Run
	for i, input := range s.Inputs {
		if input.Image == index {
			each = append(each, Run{s.Images[index].Selection.Bands[input.Band].Array.Bytes(rect), []int{i}})
		}
	}
	slices.SortFunc(each, func(a, b Run) int { return cmp.Compare(a.Offset, b.Offset) })
	for _, run := range each {
		if len(runs) == 0 || run.Offset > runs[len(runs)-1].End() {
			runs = append(runs, run)
			continue
		}
		last := &runs[len(runs)-1]
		last.Length, last.Inputs = max(last.Length, run.End()-last.Offset), append(last.Inputs, run.Inputs...)
	}
	return runs
}

// Shares cuts a piece into lists of at most so many pixels and rectangles. A list lasts until the next.
func (p Piece) Shares(maxPixels, maxRects int) iter.Seq[[]image.Rectangle] {
	return func(yield func([]image.Rectangle) bool) {
		share, pixels := make([]image.Rectangle, 0, min(len(p.Rects), maxRects)), 0
		for _, rect := range p.Rects {
			width := min(rect.Dx(), maxPixels)
			for y := rect.Min.Y; y < rect.Max.Y; y += maxPixels / width {
				for x := rect.Min.X; x < rect.Max.X; x += width {
					part := image.Rect(x, y, x+width, y+maxPixels/width).Intersect(rect)
					if pixels+part.Dx()*part.Dy() > maxPixels || len(share) == maxRects {
						if !yield(share) {
							return
						}
						share, pixels = share[:0], 0
					}
					share, pixels = append(share, part), pixels+part.Dx()*part.Dy()
				}
			}
		}
		yield(share)
	}
}
