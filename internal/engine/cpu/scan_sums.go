package cpu

import (
	"math"
	"math/big"
	"math/bits"

	"github.com/subband-dev/subband/internal/query/moments"
	"github.com/subband-dev/subband/internal/query/scan"
)

// sums gathers exact moments. A float is a whole number times a power of two, and each exponent and sign
// has sums of its own, so none is ever rounded. The zero value is empty.
type sums struct {
	narrow moments.Moments // all there is to the Int32 domain
	row    [runPixels]int32

	tally   scan.Tally
	powers  [2 << 11]power // by exponent field, then sign
	touched []int
}

// power holds integers of several words, lowest first.
type power struct {
	count   int64
	sum     [2]uint64
	squares [3]uint64
}

func (s *sums) add(keys []scan.Key, domain scan.Domain) {
	if len(keys) == 0 {
		return
	}
	if domain == scan.Int32 {
		row := s.row[:len(keys)]
		for i, k := range keys {
			row[i] = int32(k ^ 1<<31)
		}
		s.narrow.Merge(reduce(row))
		return
	}
	low, high := keys[0], keys[0]
	for _, k := range keys {
		low, high = min(low, k), max(high, k)
	}
	s.tally.Merge(scan.Tally{Count: int64(len(keys)), Min: low, Max: high})
	switch domain {
	case scan.Float32:
		s.addFloat32s(keys)
	case scan.Float64:
		for _, k := range keys {
			b := bits.RotateLeft64(math.Float64bits(k.Float64()), 1)
			s.addSize(int(b>>53<<1|b&1), b>>1&(1<<52-1)|uint64(oneIf(b>>53 != 0))<<52)
		}
	default:
		zero := domain.Zero()
		for _, k := range keys {
			s.addSize(oneIf(k < zero), uint64(max(k, zero)-min(k, zero)))
		}
	}
}

// addFloat32s spares the words that significands of 24 bits cannot reach.
func (s *sums) addFloat32s(keys []scan.Key) {
	for _, k := range keys {
		b := bits.RotateLeft32(math.Float32bits(k.Float32()), 1)
		size, p := uint64(b>>1&(1<<23-1))|uint64(oneIf(b>>24 != 0))<<23, s.open(int(b>>24<<1|b&1))
		var carry uint64
		p.sum[0] += size
		p.squares[0], carry = bits.Add64(p.squares[0], size*size, 0)
		p.squares[1] += carry
	}
}

func (s *sums) open(index int) *power {
	p := &s.powers[index]
	if p.count++; p.count == 1 {
		s.touched = append(s.touched, index)
	}
	return p
}

func (s *sums) addSize(index int, size uint64) {
	p := s.open(index)
	var carry uint64
	p.sum[0], carry = bits.Add64(p.sum[0], size, 0)
	p.sum[1] += carry
	high, low := bits.Mul64(size, size)
	p.squares[0], carry = bits.Add64(p.squares[0], low, 0)
	p.squares[1], carry = bits.Add64(p.squares[1], high, carry)
	p.squares[2] += carry
}

// take returns the tally, and leaves the sums empty.
func (s *sums) take(domain scan.Domain) scan.Tally {
	t := s.tally
	if s.narrow.Count > 0 {
		t = scan.TallyOf(s.narrow)
	}
	infinite, lowest := -1, -1 // the exponent field of infinity, and the power of two that a field of 0 would stand for
	switch domain {
	case scan.Float32:
		infinite, lowest = 255, -150
	case scan.Float64:
		infinite, lowest = 2047, -1075
	default:
	}
	for _, index := range s.touched {
		p, field, negative := s.powers[index], index/2, index%2 == 1
		s.powers[index] = power{}
		switch sum, exponent := wideInt(p.sum[:]), lowest+max(field, 1); {
		case field == infinite && negative:
			t.NegativeInfinities = p.count
		case field == infinite:
			t.PositiveInfinities = p.count
		default:
			if negative {
				sum.Neg(sum)
			}
			t.Sum, t.Squares = scan.Add(t.Sum, scan.Scaled(sum, exponent)), scan.Add(t.Squares, scan.Scaled(wideInt(p.squares[:]), 2*exponent))
		}
	}
	s.narrow, s.tally, s.touched = moments.Moments{}, scan.Tally{}, s.touched[:0]
	return t
}

func wideInt(words []uint64) *big.Int {
	digits := make([]big.Word, len(words))
	for i, word := range words {
		digits[i] = big.Word(word)
	}
	return new(big.Int).SetBits(digits)
}
