package cpu

import (
	"math"

	"github.com/subband-dev/subband/internal/engine/plan"
)

// sampleRange is what a component's values are limited to, and what is then added.
type sampleRange struct{ lowest, highest, shift int32 }

type sampleRanges [3]sampleRange

func rangeOf(depth int, signed bool) sampleRange {
	half := int32(1) << (depth - 1)
	if signed {
		return sampleRange{-half, half - 1, 0}
	}
	return sampleRange{-half, half - 1, half}
}

// finishing turns rows of reconstructed values into samples, in place (T.800 annex G).
type finishing struct {
	one   func(row []int32, r *sampleRange)
	three func(y, cb, cr []int32, r *sampleRanges) // inverts the colour transform first
}

// colour is the finishing of a group.
type colour struct {
	*finishing
	ranges     sampleRanges
	components int
}

func (c *colour) start(group *plan.Group) {
	if c.finishing, c.components = &kernels.floats, len(group.Components); group.Reversible {
		c.finishing = &kernels.integers
	}
	for i, component := range group.Components {
		c.ranges[i] = rangeOf(component.Depth, component.Signed)
	}
}

func (c *colour) toSamples(rows *[3][]int32) {
	if c.components == 3 {
		c.three(rows[0], rows[1], rows[2], &c.ranges)
	} else {
		c.one(rows[0], &c.ranges[0])
	}
}

func finishingOf(invert func(y, cb, cr []int32), one func([]int32, *sampleRange)) finishing {
	return finishing{one, func(y, cb, cr []int32, r *sampleRanges) {
		invert(y, cb, cr)
		for i, row := range [3][]int32{y, cb, cr} {
			one(row[:len(y)], &r[i])
		}
	}}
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

func clampIntegers(row []int32, r *sampleRange) {
	lowest, highest, shift := r.lowest, r.highest, r.shift
	for x, v := range row {
		row[x] = min(max(v, lowest), highest) + shift
	}
}

// roundFloats is clampIntegers for floats, which it rounds half to even. NaN gives the lowest value.
//
// Adding rounder leaves the nearest integer in a float64's low bits. Beyond that range the bits
// still keep to the right side of it, so huge values saturate, which a conversion would not ensure.
func roundFloats(row []int32, r *sampleRange) {
	const rounder = 3 << 51
	zero := int64(math.Float64bits(rounder))
	lowest, highest, shift := zero+int64(r.lowest), zero+int64(r.highest), r.shift
	values := floats(row)
	for x, v := range values {
		rounded := int64(math.Float64bits(float64(v) + rounder))
		if math.IsNaN(float64(v)) {
			rounded = lowest // whatever its sign, which differs between processors
		}
		row[x] = int32(min(max(rounded, lowest), highest)) + shift
	}
}
