package moments

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
)

func wideOfBig(v *big.Int) Wide {
	low := new(big.Int).And(v, new(big.Int).SetUint64(math.MaxUint64))
	return Wide{High: uint64(new(big.Int).Rsh(v, 64).Int64()), Low: low.Uint64()}
}

// exactly computes moments with big integers.
func exactly(samples []int64) Moments {
	if len(samples) == 0 {
		return Moments{}
	}
	sum, squares := new(big.Int), new(big.Int)
	for _, v := range samples {
		sum.Add(sum, big.NewInt(v))
		squares.Add(squares, new(big.Int).Mul(big.NewInt(v), big.NewInt(v)))
	}
	return Moments{int64(len(samples)), slices.Min(samples), slices.Max(samples), wideOfBig(sum), wideOfBig(squares)}
}

func randomSamples(r *rand.Rand) []int64 {
	samples, bias := make([]int64, r.IntN(100)), int64(r.Int32())*int64(r.IntN(3)-1)
	for i := range samples {
		samples[i] = bias + int64(r.Int32())
	}
	return samples
}

func TestWideMatchesBigIntegers(t *testing.T) {
	for want, w := range map[string]Wide{
		"0":                     WideOf(0),
		"-1":                    WideOf(-1),
		"-9223372036854775809":  WideOf(math.MinInt64).Add(WideOf(-1)),
		"18446744073709551616":  Wide{Low: math.MaxUint64}.Add(WideOf(1)),
		"-27670116110564327421": WideOf(math.MaxInt64).times(-3),
	} {
		if got := w.Big().String(); got != want || wideOfBig(w.Big()) != w {
			t.Errorf("%+v is %s, and back %+v; want %s", w, got, wideOfBig(w.Big()), want)
		}
	}
}

func TestMergeInAnyOrder(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		groups := [][]int64{randomSamples(r), nil, randomSamples(r), randomSamples(r)}
		var got Moments
		for _, i := range r.Perm(len(groups)) {
			got.Merge(exactly(groups[i]))
		}
		if want := exactly(slices.Concat(groups...)); got != want {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	}
}

func TestShifted(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 1))
	for range 500 {
		samples, offset := randomSamples(r), int64(int32(r.Uint32()))
		got := exactly(samples).Shifted(offset)
		for i := range samples {
			samples[i] += offset
		}
		if want := exactly(samples); got != want {
			t.Fatalf("by %d: got %+v, want %+v", offset, got, want)
		}
	}
}
