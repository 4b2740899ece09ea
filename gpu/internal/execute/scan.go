package execute

import (
	"image"
	"slices"

	"github.com/subband-dev/subband/gpu/internal/device"
	"github.com/subband-dev/subband/gpu/internal/pack"
	"github.com/subband-dev/subband/internal/parallel"
	"github.com/subband-dev/subband/internal/query/scan"
)

// Scan is a section of a scan in a batch. Its samples are in its arena by the time that it runs:
// members decode them into it, and those of arrays are copied there.
type Scan struct {
	*scan.Scan
	Section *scan.Section
	Layout  *pack.ScanLayout
	Kernels []*device.Spec // by value, from ScanKernels
	Copies  []Copy         // into its arena, before the batch
	Keeps   []Copy         // out of it, afterwards

	// Run sets one of these, by the section's pieces, or stores pixels. Sections of one scan with the same targets
	// count into one set of bins, which the first of them gets.
	Tallies []scan.Tally
	Counts  [][]int64

	arena, results, download int
	countsElsewhere          bool  // in the bins of an earlier section of its scan
	descriptors              int64 // in bytes from the start of the tables
}

// Copy pairs a range of the heap with a word of a scan's arena.
type Copy struct {
	Heap  device.Range
	Arena int
}

// Planes is where a member's bands go: a plane each, one after the other, in a scan's arena. All of it counts words.
// A word holds one sample if Stride is a multiple of 4, and two if it is 2 more.
type Planes struct {
	Scan   *Scan
	Origin int
	Rect   image.Rectangle
	Stride int
}

// Size returns what the scan takes, its members aside.
func (s *Scan) Size() Size {
	return Size{
		Arena:   4 * int64(s.Layout.ArenaWords),
		Tasks:   taskBytes*int64(len(s.Layout.Pieces)) + int64(len(s.Layout.Descriptors)),
		Results: 4 * int64(s.Layout.ResultWords),
	}
}

// countsLike reports whether two sections' bins mean the same. No arena holds enough pixels to overflow a bin.
func (s *Scan) countsLike(other *Scan) bool {
	return s.Ask == scan.AskCounts && s.Scan == other.Scan &&
		slices.EqualFunc(s.Section.Pieces, other.Section.Pieces, func(a, b scan.Piece) bool { return a.Target == b.Target })
}

func (s *Scan) collect(download []uint32) {
	results, outputs := download[s.results:][:s.Layout.ResultWords], s.Layout.Outputs
	s.Tallies, s.Counts = nil, nil
	if s.countsElsewhere {
		return
	}
	pieces := s.Section.Pieces
	switch s.Ask {
	case scan.AskPixels:
		for i, piece := range pieces {
			s.storePixels(piece, download[s.download+int(outputs[i]-outputs[0]):])
		}
		return
	case scan.AskCounts:
		s.Counts = make([][]int64, len(pieces))
	case scan.AskMoments:
		s.Tallies = make([]scan.Tally, len(pieces))
	}
	const piecesAtOnce = 128
	parallel.Spans(len(pieces), piecesAtOnce, func(first, end int) {
		for i := first; i < end; i++ {
			own := results[outputs[i]:]
			if i+1 < len(outputs) {
				own = results[outputs[i]:outputs[i+1]]
			}
			if s.Ask == scan.AskCounts {
				s.Counts[i] = scan.AddCounts(nil, own)
			} else {
				s.Tallies[i] = tallyOf(own, s.Domain(s.Targets[pieces[i].Target].Value))
			}
		}
	})
}

// storePixels narrows the words of a section's plane to the band's type.
func (s *Scan) storePixels(piece scan.Piece, plane []uint32) {
	band, section := &s.Pixels.Bands[piece.Target], s.Section.Rect
	size := band.SampleBytes()
	each := (size + 3) / 4
	for _, rect := range piece.Rects {
		eachRow(rect, func(y int) {
			words := plane[each*((y-section.Min.Y)*section.Dx()+rect.Min.X-section.Min.X):][:each*rect.Dx()]
			to := band.Bytes(rect.Min.X-s.Origin.X, y-s.Origin.Y, rect.Dx())
			if size >= 4 {
				copy(to, pack.View[byte](words))
				return
			}
			for i, word := range words {
				to[size*i+size-1], to[size*i] = byte(word>>8), byte(word)
			}
		})
	}
}

// One goroutine copies about this many samples at a time.
const copiedSamples = 1 << 18

func eachRow(rect image.Rectangle, do func(y int)) {
	step := copiedSamples/rect.Dx() + 1
	parallel.For((rect.Dy()+step-1)/step, func(piece int) {
		for y := rect.Min.Y + piece*step; y < min(rect.Min.Y+(piece+1)*step, rect.Max.Y); y++ {
			do(y)
		}
	})
}
