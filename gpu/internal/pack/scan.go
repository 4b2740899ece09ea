package pack

import (
	"image"
	"math"
	"slices"
	"structs"
	"unsafe"

	"github.com/subband-dev/subband/internal/format/array"
	"github.com/subband-dev/subband/internal/query/expr"
	"github.com/subband-dev/subband/internal/query/scan"
	"github.com/subband-dev/subband/internal/raster"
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

// The results of a workgroup of scan_moments64.wgsl.
const (
	LongHeader     = 7
	LongSumWords   = 64 + 4
	LongTallyWords = LongHeader + 2*LongSumWords + 2*64 + 7
	LongBias       = 16 // is added to exponents, so that the values round 1 share a power

	longPieceShare = 4 // its pieces are this much smaller, as each pixel may take more turns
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
	Wide                                uint32
	Low, High, NodataLow, NodataHigh    [2]uint32
}

type rectDescriptor struct {
	_      structs.HostLayout
	Corner [2]int32
	Size   [2]uint32
}

type segmentDescriptor struct {
	_               structs.HostLayout
	Low, High       [2]uint32
	Shift, FirstBin uint32
}

// pieceDescriptor is one workgroup's share of a target. The first three count words back from it.
type pieceDescriptor struct {
	_                          structs.HostLayout
	Value, Rects, Segments     uint32
	RectCount, SegmentCount    uint32
	Words                      uint32 // of the target's results
	Pixels, Stride, PixelWords uint32
}

func scanDeclarations() string {
	return Constants(map[string]uint32{
		"SCAN_LANES": scanLanes, "FLOAT_TALLY_WORDS": floatTallyWords,
		"UNSIGNED": unsignedNumber, "SIGNED": signedNumber, "FLOAT": floatNumber,
		"LONG_HEADER": LongHeader, "LONG_SUM_WORDS": LongSumWords, "LONG_TALLY_WORDS": LongTallyWords, "LONG_BIAS": LongBias,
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

// ScanLayout is one section of a scan. Its descriptors travel with each batch.
type ScanLayout struct {
	Descriptors []byte
	Pieces      []Piece

	// Outputs tells where each of the section's pieces ends up: in the results, or as a plane in the arena.
	Outputs                             []uint32
	ArenaWords, ResultWords, PixelWords int
}

type scanPacker struct {
	ScanLayout
	descriptors
	scan    *scan.Scan
	section image.Rectangle
	samples []Samples
	values  map[int]uint32
	tables  map[*raster.LUT]uint32
}

// LayScan lays out a section whose inputs' samples take the first arenaWords of its arena.
func LayScan(s *scan.Scan, section *scan.Section, samples []Samples, arenaWords int) *ScanLayout {
	p := scanPacker{scan: s, section: section.Rect, samples: samples, values: map[int]uint32{}, tables: map[*raster.LUT]uint32{}}
	usualBytes := 0
	for _, piece := range section.Pieces {
		usualBytes += len(piece.Rects)*int(unsafe.Sizeof(rectDescriptor{})) + (1+len(piece.Rects)/pieceRects)*int(unsafe.Sizeof(pieceDescriptor{}))
	}
	p.descriptors = make(descriptors, 0, usualBytes+usualBytes/8)
	for _, piece := range section.Pieces {
		target := &s.Targets[piece.Target]
		d := pieceDescriptor{Value: p.value(target.Value), Stride: uint32(section.Rect.Dx())}
		output := uint32(p.ResultWords)
		switch s.Ask {
		case scan.AskMoments:
			d.Words = uint32(tallyWords(s.Domain(target.Value)))
		case scan.AskCounts:
			d.Segments, d.SegmentCount = p.next(), uint32(len(target.Segments))
			d.Words = p.segments(target.Segments)
		case scan.AskPixels:
			output = uint32(arenaWords + p.PixelWords)
			d.Pixels, d.PixelWords = output, uint32(s.Pixels.Bands[piece.Target].SampleBytes()+3)/4
			p.PixelWords += section.Rect.Dx() * section.Rect.Dy() * int(d.PixelWords)
		}
		p.pieces(d, target.Value, piece)
		p.Outputs = append(p.Outputs, output)
	}
	p.Descriptors, p.ArenaWords = p.descriptors, roundUp4(arenaWords+p.PixelWords)
	return &p.ScanLayout
}

func tallyWords(domain scan.Domain) int {
	switch {
	case domain.Bits() == 64:
		return LongTallyWords
	case domain == scan.Float32:
		return floatTallyWords
	}
	return integerTallyWords
}

func long(k scan.Key) [2]uint32 { return [2]uint32{uint32(k), uint32(k >> 32)} }

func (p *scanPacker) segments(segments []scan.Segment) (bins uint32) {
	for _, s := range segments {
		put(&p.descriptors, segmentDescriptor{Low: long(s.Low), High: long(s.High), Shift: uint32(s.Shift), FirstBin: bins})
		bins += uint32(s.Bins())
	}
	return bins
}

// pieces shares a target's rectangles out to workgroups, and gives them their results.
func (p *scanPacker) pieces(d pieceDescriptor, value int, piece scan.Piece) {
	apart := p.scan.Ask == scan.AskMoments && d.Words == LongTallyWords
	shares := piece.Shares(piecePixels, pieceRects)
	if apart {
		shares = piece.Shares(piecePixels/longPieceShare, pieceRects/longPieceShare)
	}
	for rects := range shares {
		own, first := d, p.next()
		for _, rect := range rects {
			put(&p.descriptors, rectDescriptor{Corner: pair(rect.Min.Sub(p.section.Min)), Size: unsignedPair(rect.Size())})
		}
		own.Value, own.Rects, own.Segments, own.RectCount = p.next()-d.Value, p.next()-first, p.next()-d.Segments, uint32(len(rects))
		p.Pieces = append(p.Pieces, Piece{Value: value, Descriptor: put(&p.descriptors, own), Result: uint32(p.ResultWords)})
		if apart {
			p.ResultWords += int(d.Words)
		}
	}
	if !apart {
		p.ResultWords += int(d.Words)
	}
}

// value describes a value once, as Measure reads it: its inputs, then its steps' constants.
func (p *scanPacker) value(index int) uint32 {
	if at, done := p.values[index]; done {
		return at
	}
	v := &p.scan.Values[index]
	for _, step := range slices.Concat(v.Program, v.Mask) {
		if _, done := p.tables[step.Table]; step.Table != nil && !done {
			p.tables[step.Table] = put(&p.descriptors, step.Table.Values...)
		}
	}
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
		r := p.scan.Bounds.Add(image.Pt(step.DX, step.DY)).Sub(p.section.Min)
		return []uint32{near(r.Min.X), near(r.Min.Y), near(r.Max.X), near(r.Max.Y)}
	case expr.Lookup:
		return []uint32{p.next() - p.tables[step.Table], math.Float32bits(float32(step.Table.First)), uint32(len(step.Table.Values) - 1)}
	default:
		return nil
	}
}

// near brings an offset within an i32. No section is wide enough to tell the difference.
func near(offset int) uint32 { return uint32(min(max(offset, -1<<30), 1<<30)) }

func (p *scanPacker) input(index int) inputDescriptor {
	input, samples := &p.scan.Inputs[index], &p.samples[index]
	im, corner := &p.scan.Images[input.Image], samples.Rect.Min
	shift := p.section.Min.Add(im.Phase).Sub(image.Pt(corner.X*im.Repeat.X, corner.Y*im.Repeat.Y))
	d := inputDescriptor{
		Base: uint32(samples.At(corner.X, corner.Y)), Steps: [2]uint32{uint32(samples.StepX), uint32(samples.StepY)},
		Repeat: unsignedPair(im.Repeat), Last: unsignedPair(samples.Rect.Size().Sub(image.Pt(1, 1))), Shift: pair(shift),
		SpareBits: uint32(max(32-8*samples.Type.Size(), 0)), Wide: uint32(input.Domain.Bits() / 64),
		Low: long(input.Low), High: long(input.High),
	}
	if format := samples.Type.Format(); format.Float {
		d.Number = floatNumber
	} else if format.Signed {
		d.Number = signedNumber
	}
	if input.Domain == scan.Int32 || input.Domain == scan.Int64 {
		d.KeyFlip = 1 << 31
	}
	if samples.BigEndian {
		d.Swapped = 1
	}
	nodataLow, nodataHigh := input.NodataKeys()
	d.NodataLow, d.NodataHigh = long(nodataLow), long(nodataHigh)
	return d
}
