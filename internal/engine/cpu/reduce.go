package cpu

import (
	"math/bits"

	"github.com/subband-dev/subband/internal/query/moments"
)

// reduce gives the exact moments of a row, which is not empty.
func reduce(row []int32) (m moments.Moments) {
	kernels.addRow(&m, row)
	return m
}

func addRow(m *moments.Moments, row []int32) { m.Merge(reduceInOrder(row)) }

func reduceInOrder(row []int32) moments.Moments {
	lowest, highest := int64(row[0]), int64(row[0])
	var sum int64
	var low, high uint64 // the sum of squares
	for _, sample := range row {
		v := int64(sample)
		lowest, highest, sum = min(lowest, v), max(highest, v), sum+v
		var carry uint64
		low, carry = bits.Add64(low, uint64(v*v), 0)
		high, _ = bits.Add64(high, 0, carry)
	}
	return moments.Moments{Count: int64(len(row)), Min: lowest, Max: highest, Sum: moments.WideOf(sum), Squares: moments.Wide{High: high, Low: low}}
}
