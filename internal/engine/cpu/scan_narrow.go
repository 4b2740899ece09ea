package cpu

import (
	"image"
	"unsafe"

	"github.com/subband-dev/subband/internal/format/array"
	"github.com/subband-dev/subband/internal/query/scan"
)

// The samples of a band of up to 16 bits, which are the commonest, need no keys of 64.

// isNarrow reports whether the samples are such, and follow each other.
func (p *plane) isNarrow() bool {
	return p.Type <= array.Uint16 && p.StepX == p.Type.Size() && !p.BigEndian
}

// isNarrow reports whether a value is such a band, whose samples follow each other as the grid's pixels do.
func (w *section) isNarrow(v *scan.Value) bool {
	if v.Program != nil || v.Mask != nil {
		return false
	}
	p, input := &w.planes[v.Input], &w.Inputs[v.Input]
	return input.Image == 0 && w.Images[0].Repeat == image.Pt(1, 1) && w.Images[0].Phase == image.Point{} && p.isNarrow()
}

// addNarrow adds those of the run's samples that count to the sums.
func (m *meter) addNarrow(v *scan.Value, n int) {
	p, input, row := &m.w.planes[v.Input], &m.w.Inputs[v.Input], m.sums.row[:n]
	wideners[p.Type](row, p.data[p.At(m.at.X, m.at.Y):][:int64(n)*p.StepX])
	if !keepsAll(input) {
		s, kept := sieveOf(input), 0
		for _, sample := range row {
			row[kept] = sample
			kept += s.keeps(scan.KeyOfInt32(sample))
		}
		row = row[:kept]
	}
	if len(row) > 0 {
		kernels.addRow(&m.sums.narrow, row)
	}
}

// loadNarrow is Load where each pixel of the run has a sample of its own, and otherwise reports false.
func (m *meter) loadNarrow(dst []float32, input int, at image.Point) bool {
	p, in := &m.w.planes[input], &m.w.Inputs[input]
	if !p.isNarrow() {
		return false
	}
	im := &m.w.Images[in.Image]
	first, last := im.SampleAt(at), im.SampleAt(at.Add(image.Pt(len(dst)-1, 0)))
	if last.X-first.X+1 != len(dst) {
		return false
	}
	floatWideners[p.Type](dst, p.data[p.At(first.X, first.Y):][:int64(len(dst))*p.StepX])
	if s := sieveOf(in); !keepsAll(in) {
		for i, v := range dst {
			if s.keeps(scan.KeyOfInt32(int32(v))) == 0 {
				dst[i] = notANumber
			}
		}
	}
	return true
}

var wideners, floatWideners = widenersTo[int32](), widenersTo[float32]()

func widenersTo[W int32 | float32]() [array.Uint16 + 1]func([]W, []byte) {
	return [...]func([]W, []byte){array.Int8: widen[int8, W], array.Uint8: widen[uint8, W], array.Int16: widen[int16, W], array.Uint16: widen[uint16, W]}
}

func widen[T int8 | uint8 | int16 | uint16, W int32 | float32](dst []W, data []byte) {
	for i, sample := range unsafe.Slice((*T)(unsafe.Pointer(&data[0])), len(dst)) {
		dst[i] = W(sample)
	}
}
