package execute

import (
	"math/big"
	"slices"

	"github.com/subband-dev/subband/gpu/internal/pack"
	"github.com/subband-dev/subband/internal/query/scan"
)

// tallyOf reads the words that scan_moments.wgsl draws.
func tallyOf(words []uint32, domain scan.Domain) scan.Tally {
	if domain.Bits() == 64 {
		return longTallyOf(words, domain)
	}
	if words[0] == 0 {
		return scan.Tally{}
	}
	t := scan.Tally{
		Count: int64(words[0]), Max: scan.Key(words[1]), Min: scan.Key(^words[2]),
		PositiveInfinities: int64(words[3]), NegativeInfinities: int64(words[4]),
	}
	for power, sums := 0, words[5:]; len(sums) > 0; power, sums = power+1, sums[5:] {
		if domain == scan.Float32 && sums[2]|sums[3]|sums[4] == 0 {
			continue
		}
		m := wideSums(sums)
		exponent := 0
		switch domain {
		case scan.Float32:
			exponent = 8*power - 150
		case scan.Int32:
			m.Count = t.Count
			m = m.Shifted(-1 << 31)
		default:
		}
		t.Sum = scan.Add(t.Sum, scan.Scaled(m.Sum.Big(), exponent))
		t.Squares = scan.Add(t.Squares, scan.Scaled(m.Squares.Big(), 2*exponent))
	}
	return t
}

// longTallyOf adds up the workgroups' results that scan_moments64.wgsl draws.
func longTallyOf(words []uint32, domain scan.Domain) (t scan.Tally) {
	var columns [pack.LongTallyWords - pack.LongHeader]uint64
	for own := range slices.Chunk(words, pack.LongTallyWords) {
		t.Merge(scan.Tally{
			Count: int64(own[0]), PositiveInfinities: int64(own[1]), NegativeInfinities: int64(own[2]),
			Max: scan.Key(own[4])<<32 | scan.Key(own[3]), Min: ^(scan.Key(own[6])<<32 | scan.Key(own[5])),
		})
		for i, word := range own[pack.LongHeader:] {
			columns[i] += uint64(word)
		}
	}
	exponent, sum := 0, joined(columns[:pack.LongSumWords])
	if domain == scan.Float64 {
		exponent = -1075 - pack.LongBias
	}
	t.Sum = scan.Scaled(sum.Sub(sum, joined(columns[pack.LongSumWords:][:pack.LongSumWords])), exponent)
	t.Squares = scan.Scaled(joined(columns[2*pack.LongSumWords:]), 2*exponent)
	return t
}

// joined takes columns that are 32 bits apart, lowest first.
func joined(columns []uint64) *big.Int {
	var total, column big.Int
	for _, c := range slices.Backward(columns) {
		total.Add(total.Lsh(&total, 32), column.SetUint64(c))
	}
	return &total
}
