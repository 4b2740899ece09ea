package scan

import (
	"math/big"

	"github.com/subband-dev/subband/internal/query/moments"
)

// exactBits holds any sum of squares of scaled float64s without rounding. A big.Float stores only the bits in use.
const exactBits = 9000

// Tally is the exact moments of a population in any domain, so tallies merge in any order.
// The zero value is the empty one. Its sums are never changed in place, so it may be copied.
type Tally struct {
	Count    int64 // infinities included
	Min, Max Key

	PositiveInfinities, NegativeInfinities int64

	// Of the finite values themselves, not of their keys. Nil is 0.
	Sum, Squares *big.Float
}

// TallyOf converts moments, in the Int32 domain.
func TallyOf(m moments.Moments) Tally {
	return Tally{
		Count: m.Count, Min: KeyOfInt32(int32(m.Min)), Max: KeyOfInt32(int32(m.Max)),
		Sum: Scaled(m.Sum.Big(), 0), Squares: Scaled(m.Squares.Big(), 0),
	}
}

// Scaled returns n * 2^exponent.
func Scaled(n *big.Int, exponent int) *big.Float {
	f := new(big.Float).SetPrec(exactBits).SetInt(n)
	return f.SetMantExp(f, exponent)
}

// Add returns a+b exactly. Nil is 0.
func Add(a, b *big.Float) *big.Float {
	if a == nil {
		return b
	}
	if b == nil {
		return a
	}
	return new(big.Float).SetPrec(exactBits).Add(a, b)
}

// Merge adds the population of other.
func (t *Tally) Merge(other Tally) {
	if other.Count == 0 {
		return
	}
	if t.Count == 0 {
		*t = other
		return
	}
	t.Count += other.Count
	t.Min, t.Max = min(t.Min, other.Min), max(t.Max, other.Max)
	t.PositiveInfinities += other.PositiveInfinities
	t.NegativeInfinities += other.NegativeInfinities
	t.Sum, t.Squares = Add(t.Sum, other.Sum), Add(t.Squares, other.Squares)
}

// Multiply returns a*b exactly. Nil is 0.
func Multiply(a, b *big.Float) *big.Float {
	if a == nil || b == nil {
		return nil
	}
	return new(big.Float).SetPrec(exactBits).Mul(a, b)
}
