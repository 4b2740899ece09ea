// Package scan describes one pass over pixels, as plain data that either backend can run. Masks, zones,
// band maths, histograms and percentiles all come down to such passes.
package scan

import (
	"image"

	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/query/expr"
	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/storage/source"
)

// Scan is immutable while it runs. Its grid is that of Images[0]'s bands, in the coordinates of their Rect.
// It visits every frame of Images[0], and the same frame of the other images.
type Scan struct {
	Bounds image.Rectangle // the whole image on the grid, for expr.Inside
	Images []Operand
	Inputs []Input
	Values []Value
	Zones  []Zone

	Ask     Ask
	Targets []Target

	// For AskPixels, each target stores its value at position p to p - Origin of its own band of Pixels.
	// The band is float32 for a Value with a Program or a Mask, with NaN for what is left out;
	// otherwise it has the input's format, and the input's masks are not applied.
	Pixels *raster.Image
	Origin image.Point

	// Kept, if set, is shared by scans of the same images that run one after another on one backend.
	Kept *Kept
}

// Operand is a selection of one file, coded or an array. Its bands all have one Rect, which is not empty.
// Position p of the grid takes sample floor((p+Phase)/Repeat), clamped to that Rect.
type Operand struct {
	ID            string // stands for the content in caches; without one, nothing is kept
	Source        *source.Source
	Selection     *plan.Selection
	Repeat, Phase image.Point
}

// Input is a band of an image. A stored value is masked if it is NaN, or its key is outside Low to High
// (inclusive), or with HasNodata within Nodata to Nodata+NodataSpan.
type Input struct {
	Image, Band        int // Images[Image].Selection.Bands[Band]
	Domain             Domain
	Low, High          Key
	Nodata, NodataSpan Key
	HasNodata          bool
}

// NodataKeys gives the first and the last of them. If there are none, the first is above the last.
func (in *Input) NodataKeys() (first, last Key) {
	if !in.HasNodata {
		return 1, 0
	}
	return in.Nodata, in.Nodata + in.NodataSpan
}

// Value is what is measured at a pixel: the stored value of an input, or with a Program its result,
// in the Float32 domain. A pixel is left out where that is masked or invalid, or Mask is invalid or false.
type Value struct {
	Input         int
	Program, Mask expr.Program
}

// Zone is a set of pixels, as rectangles on the grid that do not overlap, are not empty,
// lie within Images[0]'s bands, and are sorted by their top edge.
type Zone []image.Rectangle

// Ask tells what a scan gathers for each target.
type Ask uint8

// The three kinds of pass.
const (
	AskMoments Ask = iota
	AskCounts
	AskPixels
)

// MaxBins is the most that one scan counts into.
const MaxBins = 4 << 20

// Target is one value over one zone.
type Target struct {
	Value, Zone int
	// Segments, at least one for AskCounts, ascend and do not overlap. Their bins, one segment's after another's,
	// are the target's. A key in no segment is not counted.
	Segments []Segment
}

// Segment counts a key from Low to High (inclusive) in its bin (key-Low) >> Shift.
// A Shift as large as the domain's bits makes one bin of it.
type Segment struct {
	Low, High Key
	Shift     uint8
}

// Bins is how many the segment has.
func (s Segment) Bins() int { return int((s.High-s.Low)>>s.Shift) + 1 }

// Bins is how many the target has.
func (t Target) Bins() (bins int) {
	for _, s := range t.Segments {
		bins += s.Bins()
	}
	return bins
}

// Totals is what a scan gathers, by target.
type Totals struct {
	Tallies []Tally   // for AskMoments
	Counts  [][]int64 // for AskCounts; nil for a target without pixels
}

// NewTotals returns those of a scan that has seen no pixel yet.
func (s *Scan) NewTotals() (r Totals) {
	switch s.Ask {
	case AskMoments:
		r.Tallies = make([]Tally, len(s.Targets))
	case AskCounts:
		r.Counts = make([][]int64, len(s.Targets))
	case AskPixels:
	}
	return r
}

// AddCounts adds more to total, which may be nil, and returns it.
func AddCounts[N uint32 | int64](total []int64, more []N) []int64 {
	if total == nil {
		total = make([]int64, len(more))
	}
	for bin, count := range more {
		total[bin] += int64(count)
	}
	return total
}
