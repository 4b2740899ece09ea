package analysis

import (
	"math"
	"testing"

	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/query/moments"
)

func TestMeanAndVarianceAreExactAtAnyCount(t *testing.T) {
	selection := &plan.Selection{Bands: make([]plan.Band, 1)}
	for _, test := range []struct {
		samples        []int64
		mean, variance float64
	}{
		{[]int64{65535}, 65535, 0},
		{[]int64{60000, 60001}, 60000.5, 0.25},
		{[]int64{math.MaxInt32, math.MaxInt32 - 1}, math.MaxInt32 - 0.5, 0.25},
		{[]int64{-1, 0, 0}, -1.0 / 3, 2.0 / 9},
		{[]int64{-1 << 30, 1 << 30}, 0, 1 << 60},
	} {
		var m moments.Moments
		for _, v := range test.samples {
			m.Merge(moments.Moments{Count: 1, Min: v, Max: v, Sum: moments.WideOf(v), Squares: moments.WideOf(v * v)})
		}
		for ; m.Count < 1<<61; m.Merge(m) {
			b := FromMoments(nil, selection, []moments.Moments{m}).Statistics().Bands[0]
			if b.Mean.Float64() != test.mean || b.Var.Float64() != test.variance || *b.SumExact != m.Sum.Big().String() {
				t.Fatalf("%d of %v: mean %v, variance %v and sum %v", m.Count, test.samples, b.Mean, b.Var, *b.SumExact)
			}
		}
	}
}
