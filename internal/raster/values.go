package raster

import (
	"encoding/binary"
	"math"
)

// Range gives the lowest and the highest value of every format. That of floats is taken to be 0 to 1.
func (f Format) Range() (low, high float64) {
	span := math.Ldexp(1, f.Depth)
	switch {
	case f.Float:
		return 0, 1
	case f.Signed:
		return -span / 2, span/2 - 1
	}
	return 0, span - 1
}

// Values is Row for every format. Integers beyond 2^53 are rounded.
func (b *Band) Values(x, y int, values []float64) {
	data, size := b.Bytes(x, y, len(values)), b.SampleBytes()
	if size == 1 && !b.Signed { // the commonest, which the loop below would slow down
		for i := range values {
			values[i] = float64(data[i])
		}
		return
	}
	for i := range values {
		var bits uint64
		switch size {
		case 1:
			bits = uint64(data[i])
		case 2:
			bits = uint64(binary.LittleEndian.Uint16(data[2*i:]))
		case 4:
			bits = uint64(binary.LittleEndian.Uint32(data[4*i:]))
		default:
			bits = binary.LittleEndian.Uint64(data[8*i:])
		}
		switch spare := 64 - 8*size; {
		case b.Float:
			values[i] = FloatOf(bits, size)
		case b.Signed:
			values[i] = float64(int64(bits) << spare >> spare)
		default:
			values[i] = float64(bits)
		}
	}
}

// FloatOf gives the value of an IEEE 754 float of 2, 4 or 8 bytes.
func FloatOf(bits uint64, size int) float64 {
	switch size {
	case 8:
		return math.Float64frombits(bits)
	case 4:
		return float64(math.Float32frombits(uint32(bits)))
	}
	// Moved into a float32's fields, a half has only the wrong bias, or else is not finite.
	single := uint32(bits&0x8000)<<16 | uint32(bits&0x7FFF)<<13
	if bits&0x7C00 == 0x7C00 {
		single |= 0xFF << 23
	}
	return float64(math.Float32frombits(single)) * 0x1p112
}
