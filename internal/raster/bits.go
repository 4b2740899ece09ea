package raster

import (
	"math"
	"strconv"
)

// BitsOf returns the sample of this format that has a value, with its sign extended. It is 0 if there is none.
func (f Format) BitsOf(d Decimal) uint64 {
	switch v := d.Float64(); {
	case d == "":
		return 0
	case f.Float && f.Depth == 64:
		return math.Float64bits(v)
	case f.Float && f.Depth == 32:
		return uint64(math.Float32bits(float32(v)))
	case f.Float: // the inverse of FloatOf
		single := math.Float32bits(float32(v * 0x1p-112))
		return uint64(single>>16&0x8000 | single>>13&0x7FFF)
	case f.Signed:
		if n, err := strconv.ParseInt(string(d), 10, f.Depth); err == nil {
			return uint64(n)
		}
	default:
		if n, err := strconv.ParseUint(string(d), 10, f.Depth); err == nil {
			return n
		}
	}
	return 0
}
