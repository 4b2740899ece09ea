package block

import (
	"math"
	"math/bits"
)

// dequantize turns halves into coefficients (T.800 E.1.1.2 and H.1), given how many of the block's
// bit-planes, the skipped ones included, its passes reached.
//
// Halves count in units of half the deepest of those planes. A significant sample lies at the
// midpoint of what its bits leave open, so its lowest 1 is just below its last decoded bit.
func dequantize(c *Coding, planes int, halves, out grid, vectors bool) {
	if vectors && c.ROIShift == 0 && vectorDequantize(c, scalingOf(c, planes), halves, out) {
		return
	}
	missing := int(c.Planes) - planes
	scale := halfStep(c, missing)
	for y := range int(c.Height) {
		from, to := halves.row(y, int(c.Width)), out.row(y, int(c.Width))
		switch {
		case c.ROIShift != 0:
			dequantizeROI(c, missing, from, to)
		case c.Step != 0:
			scaleToFloats(from, to, scale)
		case missing == 0:
			dropHalves(from, to)
		default:
			shiftLeft(from, to, missing-1)
		}
	}
}

// scaling is what dequantize does to every half of a block without an ROI, in the terms of the
// assembly. The zero value leaves halves as they are.
type scaling struct {
	floats bool
	down   uint32 // integers: the magnitude's shift to the right
	factor uint32 // integers: the shift to the left. Floats: the bits of halfStep
}

func scalingOf(c *Coding, planes int) scaling {
	switch missing := int(c.Planes) - planes; {
	case c.Step != 0:
		return scaling{floats: true, factor: math.Float32bits(halfStep(c, missing))}
	case missing == 0:
		return scaling{down: 1}
	default:
		return scaling{factor: uint32(missing - 1)}
	}
}

// halfStep is the value of one half, when so many bit-planes are missing below it.
func halfStep(c *Coding, missing int) float32 {
	return float32(min(math.Ldexp(float64(c.Step), missing-1), math.MaxFloat32))
}

func scaleToFloats(from, to []int32, scale float32) {
	to = to[:len(from)]
	for x, v := range from {
		to[x] = int32(math.Float32bits(float32(v) * scale))
	}
}

func dropHalves(from, to []int32) {
	to = to[:len(from)]
	for x, v := range from {
		to[x] = v / 2
	}
}

func shiftLeft(from, to []int32, shift int) {
	to = to[:len(from)]
	factor := int32(1) << shift
	for x, v := range from {
		to[x] = v * factor
	}
}

// dequantizeROI scales down the samples that reach 2^ROIShift: those are the region's.
func dequantizeROI(c *Coding, missing int, from, to []int32) {
	shift := int(c.ROIShift)
	regionMissing, surplus := max(missing-shift, 0), max(shift-missing, 0)
	backgroundScale, regionScale := halfStep(c, missing), halfStep(c, regionMissing)
	for x, v := range from {
		negative := v >> 31 & 1
		magnitude, below, scale := uint32(withSign(v, negative)), missing, backgroundScale
		if magnitude != 0 && bits.Len32(magnitude)+missing > shift+1 {
			// Dropping decoded bits moves the midpoint to the lowest bit that stays.
			midpoint := min(magnitude&(1<<surplus-1), 1)
			magnitude, below, scale = magnitude>>surplus|midpoint, regionMissing, regionScale
		}
		if c.Step == 0 {
			to[x] = withSign(int32(uint64(magnitude)<<below>>1), negative)
		} else {
			to[x] = int32(math.Float32bits(float32(magnitude)*scale)) | negative<<31
		}
	}
}
