package analysis

import (
	"math"
	"math/big"

	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/query/scan"
)

// mask sets the keys at which the channel's input is masked.
func (c channel) mask(in *scan.Input) {
	depth := c.band().Depth
	keysOf := func(v container.Values) (first, last scan.Key, found bool) {
		if math.IsNaN(v.Low.Float64()) {
			return 0, 0, false
		}
		first, last = keysBetween(in.Domain, depth, Number(v.Low), Number(v.High))
		return first, last, first <= last
	}
	in.Low, in.High = in.Domain.Range()
	if valid := c.operand.reading.Valid; valid != nil && c.role == measured {
		in.Low, in.High = keysBetween(in.Domain, depth, valid[0], valid[1])
	}
	if mapped := c.operand.reading.units(c.selection).Mapped; mapped != nil && c.role == measured {
		first, last := keysBetween(in.Domain, depth, Float(mapped[0]), Float(mapped[1]))
		in.Low, in.High = max(in.Low, first), min(in.High, last)
	}
	if first, _, found := keysOf(c.saturated()); found {
		in.High = min(in.High, first-1)
	}
	first, last, found := keysOf(c.nodata())
	in.Nodata, in.NodataSpan, in.HasNodata = first, last-first, found
}

// keysBetween gives the first and last key of the values from low to high. If there are none, first is above last.
func keysBetween(d scan.Domain, depth int, low, high Number) (first, last scan.Key) {
	compare := func(k scan.Key, bound *big.Float) int {
		switch {
		case d.IsFloat():
			return big.NewFloat(d.Value(k)).Cmp(bound)
		case d == scan.Uint64:
			return new(big.Float).SetUint64(uint64(k)).Cmp(bound)
		}
		return exact(int64(k - d.Zero())).Cmp(bound)
	}
	from, to := low.asStored(d, depth), high.asStored(d, depth)
	lowest, highest := d.Range()
	first = firstKey(lowest, highest, func(k scan.Key) bool { return compare(k, from) >= 0 })
	if compare(first, from) < 0 || compare(first, to) > 0 {
		return 1, 0
	}
	if last = highest; compare(last, to) > 0 {
		last = firstKey(first, highest, func(k scan.Key) bool { return compare(k, to) > 0 }) - 1
	}
	if d.IsFloat() && first == d.Zero()-1 { // no sample has the key of -0
		first++
	}
	return first, last
}

// asStored rounds a number as a float of that depth would have been, so that 0.1 matches a float32's 0.1.
// One that is too large for the type stays as it is, and so does not match infinity.
func (n Number) asStored(d scan.Domain, depth int) *big.Float {
	if whole, ok := new(big.Int).SetString(string(n), 10); ok && !d.IsFloat() {
		return new(big.Float).SetInt(whole)
	}
	v := n.Float64()
	switch single := float64(float32(v)); {
	case d != scan.Float32 || !finite(single):
	case depth == 16:
		unit := math.Ldexp(1, max(math.Ilogb(v), -14)-10)
		v = math.RoundToEven(v/unit) * unit
	default:
		v = single
	}
	return big.NewFloat(v)
}
