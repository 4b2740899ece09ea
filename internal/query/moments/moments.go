// Package moments keeps exact moments of integer samples, which merge in any order.
package moments

import (
	"math/big"
	"math/bits"
)

// Wide is a 128-bit two's complement integer.
type Wide struct{ High, Low uint64 }

// WideOf widens v.
func WideOf(v int64) Wide { return Wide{High: uint64(v >> 63), Low: uint64(v)} }

// Add returns w+v.
func (w Wide) Add(v Wide) Wide {
	low, carry := bits.Add64(w.Low, v.Low, 0)
	return Wide{High: w.High + v.High + carry, Low: low}
}

func (w Wide) times(factor int64) Wide {
	v := WideOf(factor)
	high, low := bits.Mul64(w.Low, v.Low)
	return Wide{High: high + w.High*v.Low + w.Low*v.High, Low: low}
}

// Big returns w as a big.Int.
func (w Wide) Big() *big.Int {
	v := big.NewInt(int64(w.High))
	return v.Add(v.Lsh(v, 64), new(big.Int).SetUint64(w.Low))
}

// Moments describes a population; the zero value is the empty one. Squares of 32-bit samples
// cannot overflow before Count does.
type Moments struct {
	Count        int64
	Min, Max     int64
	Sum, Squares Wide
}

// Merge adds the population of other.
func (m *Moments) Merge(other Moments) {
	if other.Count == 0 {
		return
	}
	if m.Count == 0 {
		*m = other
		return
	}
	m.Count += other.Count
	m.Min, m.Max = min(m.Min, other.Min), max(m.Max, other.Max)
	m.Sum, m.Squares = m.Sum.Add(other.Sum), m.Squares.Add(other.Squares)
}

// Shifted returns the moments of the population with offset added to each sample.
func (m Moments) Shifted(offset int64) Moments {
	if m.Count == 0 || offset == 0 {
		return m
	}
	added := WideOf(m.Count).times(offset)
	m.Squares = m.Squares.Add(m.Sum.times(2 * offset)).Add(added.times(offset))
	m.Sum = m.Sum.Add(added)
	m.Min, m.Max = m.Min+offset, m.Max+offset
	return m
}
