package cpu

import (
	"math"
	"slices"
	"testing"

	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/query/moments"
)

func finish(group plan.Group, row []int32) {
	var c colour
	c.start(&group)
	c.toSamples(&[3][]int32{row})
}

func TestFloatsRoundToEvenAndSaturate(t *testing.T) {
	inf := float32(math.Inf(1))
	values := []float32{0.5, 1.5, -0.5, -1.5, 2.51, 1<<24 + 2, 1e10, -1e10, 1e16, -1e16, 3e38, -3e38, inf, -inf}
	const top = math.MaxInt32
	for c, want := range map[plan.Component][]int32{
		{Depth: 8}:               {128, 130, 128, 126, 131, 255, 255, 0, 255, 0, 255, 0, 255, 0},
		{Depth: 4, Signed: true}: {0, 2, 0, -2, 3, 7, 7, -8, 7, -8, 7, -8, 7, -8},
		{Depth: 31}:              {1 << 30, 1<<30 + 2, 1 << 30, 1<<30 - 2, 1<<30 + 3, 1<<30 + 1<<24 + 2, top, 0, top, 0, top, 0, top, 0},
	} {
		row := make([]int32, len(values))
		copy(floats(row), values)
		finish(plan.Group{Components: []plan.Component{c}}, row)
		if !slices.Equal(row, want) {
			t.Errorf("depth %d: got %v, want %v", c.Depth, row, want)
		}
	}
}

func TestIntegersClampBeforeTheyShift(t *testing.T) {
	row := []int32{math.MinInt32, -1, math.MaxInt32}
	finish(plan.Group{Reversible: true, Components: []plan.Component{{Depth: 31}}}, row)
	if want := []int32{0, 1<<30 - 1, math.MaxInt32}; !slices.Equal(row, want) {
		t.Errorf("got %v, want %v", row, want)
	}
}

func TestReduceIsExactAtEveryDepth(t *testing.T) {
	for depth := 1; depth <= 31; depth++ {
		row := slices.Repeat([]int32{int32(uint32(1)<<depth - 1)}, pieceWidth)
		row[7] = -1 << (depth - 1)
		var want moments.Moments
		for _, sample := range row {
			v := int64(sample)
			want.Merge(moments.Moments{Count: 1, Min: v, Max: v, Sum: moments.WideOf(v), Squares: moments.WideOf(v * v)})
		}
		if got := reduce(row); got != want {
			t.Errorf("depth %d: got %+v, want %+v", depth, got, want)
		}
	}
}
