package pack

import (
	"image"
	"math"
	"structs"
	"unsafe"

	"github.com/subband-dev/subband/internal/array"
	"github.com/subband-dev/subband/internal/expr"
	"github.com/subband-dev/subband/internal/scan"
)

// The shape of a scan's work. A piece is large beside the bins that its workgroup has to publish,
// and its loops stay within lavapipe's limit.
const (
	scanLanes   = 256
	piecePixels = 128 << 10
	pieceRects  = 256

	// A tally has five words of counts and keys, and five for the sums of each power (scan_moments.wgsl).
	integerTallyWords = 5 + 5
	floatTallyWords   = 5 + 5*32
)

// How an input's bits are read.
const (
	unsignedNumber = iota
	signedNumber
	floatNumber
)

// inputDescriptor reads position p at Base + dot(min(max(p+Shift, 0)/Repeat, Last), Steps) bytes into the scan's arena.
type inputDescriptor struct {
	_                                   structs.HostLayout
	Base                                uint32
	Steps, Repeat, Last                 [2]uint32
	Shift                               [2]int32
	Number, SpareBits, Swapped, KeyFlip uint32
	Low, High, Nodata, HasNodata        uint32
}

type rectDescriptor struct {
	_      structs.HostLayout
	Corner [2]int32
	Size   [2]uint32
}

type segmentDescriptor struct {
	_                          structs.HostLayout
	Low, High, Shift, FirstBin uint32
}

// pieceDescriptor is one workgroup's share of a target. The first three count words back from it.
type pieceDescriptor struct {
	_                       structs.HostLayout
	Value, Rects, Segments  uint32
	RectCount, SegmentCount uint32
	Words                   uint32 // of the target's results
	Pixels, Stride          uint32
}

func scanDeclarations() string {
	return Constants(map[string]uint32{
		"SCAN_LANES": scanLanes, "FLOAT_TALLY_WORDS": floatTallyWords, "SIGNED": signedNumber, "FLOAT": floatNumber,
		"RECT_WORDS": uint32(unsafe.Sizeof(rectDescriptor{}) / 4), "SEGMENT_WORDS": uint32(unsafe.Sizeof(segmentDescriptor{}) / 4),
	}) + declare[inputDescriptor]() + declare[rectDescriptor]() + declare[segmentDescriptor]() + declare[pieceDescriptor]()
}

// Samples tells where an input's samples lie in a scan's arena: as an array's do in its file.
type Samples struct {
	array.Band
	Rect image.Rectangle // those that are there
}

// Piece is a workgroup of a scan.
type Piece struct {
	Value              int
	Descriptor, Result uint32 // in words from the start of the layout's descriptors, and of its results
}

// ScanLayout is one window of a scan. Its descriptors travel with each batch.
type ScanLayout struct {
	Descriptors []byte
	Pieces      []Piece

	// Outputs tells where each of the window's pieces ends up: in the results, or as a plane in the arena.
	Outputs                             []uint32
	ArenaWords, ResultWords, PixelWords int
}

type scanPacker struct {
	ScanLayout
	descriptors
	scan    *scan.Scan
	window  image.Rectangle
	samples []Samples
	values  map[int]uint32
}

// LayScan lays out a window whose inputs' samples take the first arenaWords of its arena.
func LayScan(s *scan.Scan, w *scan.Window, samples []Samples, arenaWords int) *ScanLayout {
	p := scanPacker{scan: s, window: w.Rect, samples: samples, values: map[int]uint32{}}
	for _, piece := range w.Pieces {
		target := &s.Targets[piece.Target]
		d := pieceDescriptor{Value: p.value(target.Value), Stride: uint32(w.Rect.Dx())}
		output := uint32(p.ResultWords)
		switch s.Ask {
		case scan.AskMoments:
			d.Words = uint32(tallyWords(s.Domain(target.Value)))
		case scan.AskCounts:
			d.Segments, d.SegmentCount = p.next(), uint32(len(target.Segments))
			d.Words = p.segments(target.Segments)
		case scan.AskPixels:
			output = uint32(arenaWords + p.PixelWords)
			d.Pixels = output
			p.PixelWords += w.Rect.Dx() * w.Rect.Dy()
		}
		if s.Ask != scan.AskCounts || d.Words > 0 {
			p.pieces(d, target.Value, piece.Rects)
		}
		p.Outputs = append(p.Outputs, output)
		p.ResultWords += int(d.Words)
	}
	p.Descriptors, p.ArenaWords = p.descriptors, roundUp4(arenaWords+p.PixelWords)
	return &p.ScanLayout
}

func tallyWords(domain scan.Domain) int {
	if domain == scan.Float32 {
		return floatTallyWords
	}
	return integerTallyWords
}

func (p *scanPacker) segments(segments []scan.Segment) (bins uint32) {
	for _, s := range segments {
		put(&p.descriptors, segmentDescriptor{Low: uint32(s.Low), High: uint32(min(s.High, math.MaxUint32)), Shift: uint32(s.Shift), FirstBin: bins})
		bins += uint32(s.Bins())
	}
	return bins
}

// pieces shares a target's rectangles out to workgroups.
func (p *scanPacker) pieces(d pieceDescriptor, value int, rects []image.Rectangle) {
	pixels, first := 0, p.next()
	finish := func() {
		own := d
		own.Value, own.Rects, own.Segments = p.next()-d.Value, p.next()-first, p.next()-d.Segments
		p.Pieces = append(p.Pieces, Piece{Value: value, Descriptor: put(&p.descriptors, own), Result: uint32(p.ResultWords)})
		pixels, first, d.RectCount = 0, p.next(), 0
	}
	for _, rect := range rects {
		width := min(rect.Dx(), piecePixels)
		for y := rect.Min.Y; y < rect.Max.Y; y += piecePixels / width {
			for x := rect.Min.X; x < rect.Max.X; x += width {
				part := image.Rect(x, y, x+width, y+piecePixels/width).Intersect(rect)
				if pixels+part.Dx()*part.Dy() > piecePixels || d.RectCount == pieceRects {
					finish()
				}
				put(&p.descriptors, rectDescriptor{Corner: pair(part.Min.Sub(p.window.Min)), Size: unsignedPair(part.Size())})
				pixels, d.RectCount = pixels+part.Dx()*part.Dy(), d.RectCount+1
			}
		}
	}
	finish()
}

// value describes a value once, as Measure reads it: its inputs, then its steps' constants.
func (p *scanPacker) value(index int) uint32 {
	if at, done := p.values[index]; done {
		return at
	}
	v := &p.scan.Values[index]
	p.values[index] = p.next()
	for _, input := range inputsOf(v) {
		put(&p.descriptors, p.input(input))
	}
	for _, program := range []expr.Program{v.Program, v.Mask} {
		for _, step := range program {
			put(&p.descriptors, p.constants(step)...)
		}
	}
	return p.values[index]
}

// constants gives as many words as formulas says.
func (p *scanPacker) constants(step expr.Step) []uint32 {
	switch step.Op {
	case expr.Constant:
		return []uint32{math.Float32bits(step.Value)}
	case expr.Load:
		return []uint32{near(step.DX), near(step.DY), math.Float32bits(step.Value), math.Float32bits(step.Offset)}
	case expr.Inside:
		r := p.scan.Bounds.Add(image.Pt(step.DX, step.DY)).Sub(p.window.Min)
		return []uint32{near(r.Min.X), near(r.Min.Y), near(r.Max.X), near(r.Max.Y)}
	default:
		return nil
	}
}

// near brings an offset within an i32. No window is wide enough to tell the difference.
func near(offset int) uint32 { return uint32(min(max(offset, -1<<30), 1<<30)) }

func (p *scanPacker) input(index int) inputDescriptor {
	input, samples := &p.scan.Inputs[index], &p.samples[index]
	im, corner := &p.scan.Images[input.Image], samples.Rect.Min
	shift := p.window.Min.Add(im.Phase).Sub(image.Pt(corner.X*im.Repeat.X, corner.Y*im.Repeat.Y))
	d := inputDescriptor{
		Base: uint32(samples.At(corner.X, corner.Y)), Steps: [2]uint32{uint32(samples.StepX), uint32(samples.StepY)},
		Repeat: unsignedPair(im.Repeat), Last: unsignedPair(samples.Rect.Size().Sub(image.Pt(1, 1))), Shift: pair(shift),
		SpareBits: uint32(32 - 8*samples.Type.Size()),
		Low:       uint32(input.Low), High: uint32(min(input.High, math.MaxUint32)), Nodata: uint32(input.Nodata),
	}
	if input.Low > math.MaxUint32 {
		d.Low, d.High = 1, 0
	}
	switch samples.Type {
	case array.Float16, array.Float32:
		d.Number = floatNumber
	case array.Int8, array.Int16, array.Int32:
		d.Number = signedNumber
	default:
	}
	if input.Domain == scan.Int32 {
		d.KeyFlip = 1 << 31
	}
	if samples.BigEndian {
		d.Swapped = 1
	}
	if input.HasNodata {
		d.HasNodata = 1
	}
	return d
}
