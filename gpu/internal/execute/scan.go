package execute

import (
	"image"
	"slices"

	"github.com/subband-dev/subband/gpu/internal/device"
	"github.com/subband-dev/subband/gpu/internal/pack"
	"github.com/subband-dev/subband/internal/parallel"
	"github.com/subband-dev/subband/internal/scan"
)

// Scan is a window of a scan in a batch. Its samples are in its arena by the time that it runs:
// members decode them into it, and those of arrays are copied there.
type Scan struct {
	*scan.Scan
	Window  *scan.Window
	Layout  *pack.ScanLayout
	Kernels []*device.Spec // by value, from ScanKernels
	Copies  []Copy

	// Run sets one of these, by the window's pieces, or stores pixels.
	Tallies []scan.Tally
	Counts  [][]uint32

	arena, results, download int
	descriptors              int64 // in bytes from the start of the tables
}

// Copy brings resident bytes to a word of a scan's arena.
type Copy struct {
	From device.Range
	To   int
}

// Planes is where a member's bands go: a plane of int32 each, one after the other, in a scan's arena.
type Planes struct {
	Scan   *Scan
	Origin int // in words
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

// ScanKernels returns a kernel for each of the scan's values. Values of one shape share theirs.
func ScanKernels(s *scan.Scan) []*device.Spec {
	stage := [...]string{scan.AskMoments: "scan_moments", scan.AskCounts: "scan_counts", scan.AskPixels: "scan_pixels"}[s.Ask]
	specs := make([]*device.Spec, len(s.Values))
	for i := range s.Values {
		specs[i] = scanSpec(stage, &s.Values[i])
	}
	return specs
}

func (s *Scan) collect(download []uint32) {
	results, outputs := download[s.results:][:s.Layout.ResultWords], s.Layout.Outputs
	s.Tallies, s.Counts = nil, nil
	if s.Ask == scan.AskCounts {
		results = slices.Clone(results)
	}
	for i, piece := range s.Window.Pieces {
		if s.Ask == scan.AskPixels {
			s.storePixels(piece, download[s.download+int(outputs[i]-outputs[0]):])
			continue
		}
		own := results[outputs[i]:]
		if i+1 < len(outputs) {
			own = results[outputs[i]:outputs[i+1]]
		}
		if s.Ask == scan.AskCounts {
			s.Counts = append(s.Counts, own)
		} else {
			s.Tallies = append(s.Tallies, tallyOf(own, s.Domain(s.Targets[piece.Target].Value)))
		}
	}
}

// tallyOf reads the words that scan_moments.wgsl draws.
func tallyOf(words []uint32, domain scan.Domain) scan.Tally {
	if words[0] == 0 {
		return scan.Tally{}
	}
	t := scan.Tally{
		Count: int64(words[0]), Max: scan.Key(words[1]), Min: scan.Key(^words[2]),
		PositiveInfinities: int64(words[3]), NegativeInfinities: int64(words[4]),
	}
	for power, sums := 0, words[5:]; len(sums) > 0; power, sums = power+1, sums[5:] {
		if domain == scan.Float32 && sums[2]|sums[3]|sums[4] == 0 {
			continue
		}
		m := wideSums(sums)
		exponent := 0
		switch domain {
		case scan.Float32:
			exponent = 8*power - 150
		case scan.Int32:
			m.Count = t.Count
			m = m.Shifted(-1 << 31)
		default:
		}
		t.Sum = scan.Add(t.Sum, scan.Scaled(m.Sum.Big(), exponent))
		t.Squares = scan.Add(t.Squares, scan.Scaled(m.Squares.Big(), 2*exponent))
	}
	return t
}

// storePixels narrows the words of a window's plane to the band's type.
func (s *Scan) storePixels(piece scan.Piece, plane []uint32) {
	band, window := &s.Pixels.Bands[piece.Target], s.Window.Rect
	size := band.SampleBytes()
	for _, rect := range piece.Rects {
		eachRow(rect, func(y int) {
			words := plane[(y-window.Min.Y)*window.Dx()+rect.Min.X-window.Min.X:][:rect.Dx()]
			to := band.Bytes(rect.Min.X-s.Origin.X, y-s.Origin.Y, rect.Dx())
			if size == 4 {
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
