package cpu

import (
	"image"
	"unsafe"

	"github.com/subband-dev/subband/internal/format/array"
	"github.com/subband-dev/subband/internal/query/scan"
)

// The moments of a band of up to 16 bits, which are the commonest request, need no keys of 64.

// isNarrow reports whether a value is such a band, whose samples follow each other as the grid's pixels do.
func (w *section) isNarrow(v *scan.Value) bool {
	if v.Program != nil || v.Mask != nil {
		return false
	}
	p, input := &w.planes[v.Input], &w.Inputs[v.Input]
	return input.Image == 0 && w.Images[0].Repeat == image.Pt(1, 1) && w.Images[0].Phase == image.Point{} &&
		p.Type <= array.Uint16 && p.StepX == p.Type.Size() && !p.BigEndian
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

var wideners = [...]func([]int32, []byte){array.Int8: widen[int8], array.Uint8: widen[uint8], array.Int16: widen[int16], array.Uint16: widen[uint16]}

func widen[T int8 | uint8 | int16 | uint16](dst []int32, data []byte) {
	for i, sample := range unsafe.Slice((*T)(unsafe.Pointer(&data[0])), len(dst)) {
		dst[i] = int32(sample)
	}
}
