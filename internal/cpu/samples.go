package cpu

import (
	"math"

	"github.com/subband-dev/subband/internal/plan"
)

// runGroup takes a piece of a group from its last wavelet level to its streamed outputs.
func (e *execution) runGroup(w *workspace, p piece) {
	group, left, width := &e.unit.Groups[p.index], p.rect.Min.X, p.rect.Dx()
	for i, c := range group.Components {
		if c.Level >= 0 {
			w.wavelets[i].start(e.arena, &e.unit.Levels[c.Level], p.rect)
		}
	}
	sinks := make([]sink, len(e.streamed[p.index]))
	for i, output := range e.streamed[p.index] {
		sinks[i] = e.newSink(output)
	}
	var rows [3][]int32
	for y := p.rect.Min.Y; y < p.rect.Max.Y; y++ {
		for i := range group.Components {
			if c := &group.Components[i]; c.Level >= 0 {
				rows[i] = w.wavelets[i].nextRow()
			} else {
				rows[i] = e.arena[c.Plane.At(left, y):][:width]
			}
		}
		toSamples(group, &rows)
		for i := range group.Components {
			if c := &group.Components[i]; c.Level >= 0 && e.stored[p.index] {
				copy(e.arena[c.Plane.At(left, y):], rows[i])
			}
		}
		for i := range sinks {
			sinks[i].takeGroupRow(w, left, y, &rows)
		}
	}
	for i := range sinks {
		sinks[i].close()
	}
}

// toSamples turns a row of each component into samples, in place (T.800 annex G).
func toSamples(group *plan.Group, rows *[3][]int32) {
	if len(group.Components) == 3 {
		if group.Reversible {
			kernels.invertRCT(rows[0], rows[1], rows[2])
		} else {
			kernels.invertICT(rows[0], rows[1], rows[2])
		}
	}
	for i := range group.Components {
		c := &group.Components[i]
		half := int32(1) << (c.Depth - 1)
		shift := half
		if c.Signed {
			shift = 0
		}
		if group.Reversible {
			kernels.clampIntegers(rows[i], half, shift)
		} else {
			kernels.roundFloats(rows[i], half, shift)
		}
	}
}

func invertRCT(y, cb, cr []int32) {
	cb, cr = cb[:len(y)], cr[:len(y)]
	for x, luma := range y {
		blue, red := cb[x], cr[x]
		green := luma - (blue+red)>>2
		y[x], cb[x], cr[x] = red+green, green, blue+green
	}
}

func invertICT(yWords, cbWords, crWords []int32) {
	y := floats(yWords)
	cb, cr := floats(cbWords)[:len(y)], floats(crWords)[:len(y)]
	for x, luma := range y {
		blue, red := cb[x], cr[x]
		y[x], cb[x], cr[x] = luma+times(red, 1.402), luma-times(blue, 0.34413)-times(red, 0.71414), luma+times(blue, 1.772)
	}
}

// clampIntegers limits values to the range from -half to half-1, and adds shift.
func clampIntegers(row []int32, half, shift int32) {
	for x, v := range row {
		row[x] = min(max(v, -half), half-1) + shift
	}
}

// roundFloats is clampIntegers for floats, which it rounds half to even. NaN gives the lowest value.
//
// Adding rounder leaves the nearest integer in a float64's low bits. Beyond that range the bits
// still keep to the right side of it, so huge values saturate, which a conversion would not ensure.
func roundFloats(row []int32, half, shift int32) {
	const rounder = 3 << 51
	zero := int64(math.Float64bits(rounder))
	lowest, highest := zero-int64(half), zero+int64(half)-1
	values := floats(row)
	for x, v := range values {
		rounded := int64(math.Float64bits(float64(v) + rounder))
		if math.IsNaN(float64(v)) {
			rounded = lowest // whatever its sign, which differs between processors
		}
		row[x] = int32(min(max(rounded, lowest), highest)) + shift
	}
}
