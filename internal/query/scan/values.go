package scan

import "math"

// KeyOfInt32 is v's key in the Int32 domain.
func KeyOfInt32(v int32) Key { return Key(uint32(v) ^ 1<<31) }

// KeyOfFloat32 is v's key in the Float32 domain.
func KeyOfFloat32(v float32) Key {
	if v == 0 {
		return 1 << 31
	}
	bits := math.Float32bits(v)
	return Key(bits ^ (uint32(int32(bits)>>31) | 1<<31))
}

// KeyOfFloat64 is v's key in the Float64 domain.
func KeyOfFloat64(v float64) Key {
	if v == 0 {
		return 1 << 63
	}
	bits := math.Float64bits(v)
	return Key(bits ^ (uint64(int64(bits)>>63) | 1<<63))
}

// Float32 is the value of a key of that domain.
func (k Key) Float32() float32 {
	return math.Float32frombits(uint32(k) ^ (uint32(^int32(k)>>31) | 1<<31))
}

// Float64 is the value of a key of that domain.
func (k Key) Float64() float64 {
	return math.Float64frombits(uint64(k) ^ (uint64(^int64(k)>>63) | 1<<63))
}

// IsFloat tells the floating-point domains from the integers.
func (d Domain) IsFloat() bool { return d == Float32 || d == Float64 }

// Zero is the key of 0. An integer is its key less this.
func (d Domain) Zero() Key {
	if d == Uint32 || d == Uint64 {
		return 0
	}
	return 1 << (d.Bits() - 1)
}

// Range gives the keys of the domain's lowest and highest values. Those of NaNs lie outside it.
func (d Domain) Range() (low, high Key) {
	if d.IsFloat() {
		return d.KeyOfFloat(math.Inf(-1)), d.KeyOfFloat(math.Inf(1))
	}
	return 0, math.MaxUint64 >> (64 - d.Bits())
}

// KeyOfFloat is the key of the value nearest to v, in a floating-point domain.
func (d Domain) KeyOfFloat(v float64) Key {
	if d == Float32 {
		return KeyOfFloat32(float32(v))
	}
	return KeyOfFloat64(v)
}

// Value is what a key stands for. Only 64-bit integers are rounded.
func (d Domain) Value(k Key) float64 {
	switch d {
	case Float32:
		return float64(k.Float32())
	case Float64:
		return k.Float64()
	case Uint64:
		return float64(k)
	}
	return float64(int64(k - d.Zero()))
}
