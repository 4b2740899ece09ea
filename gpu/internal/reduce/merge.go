package reduce

import (
	"math"
	"math/big"

	"github.com/subband-dev/subband/internal/query/scan"
)

// Within these bounds a chunk's squares fit float32, and those that underflow are too small to count.
const (
	largestMagnitude = 0x1p54
	smallestRange    = 0x1p-40
)

const (
	keyPositiveInfinity = 0xFF80_0000
	keyNegativeInfinity = 0x007F_FFFF
)

// Merge adds up an array's chunks. It reports false if float32 was too narrow for their sums.
func Merge(partials []Partial) (tally scan.Tally, ok bool) {
	low, high := uint32(math.MaxUint32), uint32(0)
	var finite int64
	var fullest Partial
	for i := range partials {
		p := &partials[i]
		finite += int64(p.Count &^ ran)
		tally.PositiveInfinities += int64(p.PositiveInfinities)
		tally.NegativeInfinities += int64(p.NegativeInfinities)
		low, high = min(low, p.Low), max(high, p.High)
		if p.Count > fullest.Count {
			fullest = *p
		}
	}
	if finite > 0 {
		switch least, greatest := valueOf(low), valueOf(high); {
		case least == greatest:
			tally.Sum, tally.Squares = aboutZero(finite, least, 0, 0)
		case max(-least, greatest) > largestMagnitude || greatest-least < smallestRange:
			return scan.Tally{}, false
		default:
			sum, squares := sumsAbout(float64(fullest.Pivot), partials)
			tally.Sum, tally.Squares = aboutZero(finite, float64(fullest.Pivot), sum, squares)
		}
	}
	if tally.PositiveInfinities > 0 {
		low, high = min(low, keyPositiveInfinity), keyPositiveInfinity
	}
	if tally.NegativeInfinities > 0 {
		low, high = keyNegativeInfinity, max(high, keyNegativeInfinity)
	}
	if tally.Count = finite + tally.PositiveInfinities + tally.NegativeInfinities; tally.Count > 0 {
		tally.Min, tally.Max = scanKey(low), scanKey(high)
	}
	return tally, true
}

func sumsAbout(pivot float64, partials []Partial) (sum, squares float64) {
	for i := range partials {
		p := &partials[i]
		step, own := float64(p.Pivot)-pivot, float64(p.Sum)
		// The conversions forbid fused multiply-adds, whose digits would depend on the processor.
		moved := own + float64(float64(p.Count&^ran)*step)
		sum += moved
		squares += float64(p.Squares) + float64(step*(own+moved))
	}
	return sum, squares
}

// aboutZero turns the sums of deviations from a pivot into those of the values, exactly.
func aboutZero(count int64, pivot, sum, squares float64) (total, totalSquares *big.Float) {
	p, s := big.NewFloat(pivot), big.NewFloat(sum)
	total = scan.Add(s, scan.Multiply(new(big.Float).SetInt64(count), p))
	return total, scan.Add(big.NewFloat(squares), scan.Multiply(p, scan.Add(s, total)))
}

func valueOf(key uint32) float64 { return float64(scan.Key(key).Float32()) }

// scanKey takes -0 as +0.
func scanKey(key uint32) scan.Key { return scan.KeyOfFloat32(scan.Key(key).Float32()) }
