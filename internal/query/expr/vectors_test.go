package expr

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// awkwardFloats are finite or NaN, as operands are, and often equal, zero, tiny or huge.
func awkwardFloats(random *rand.Rand, n int) []float32 {
	special := []float64{0, math.Copysign(0, -1), 1, -1, 3, math.NaN(), math.MaxFloat32, -math.MaxFloat32, math.SmallestNonzeroFloat32}
	floats := make([]float32, n)
	for i := range floats {
		if floats[i] = finiteOrNaN(math.Float32frombits(random.Uint32())); random.IntN(2) == 0 {
			floats[i] = float32(special[random.IntN(len(special))])
		}
	}
	return floats
}

func sameFloat(a, b float32) bool {
	return math.Float32bits(a) == math.Float32bits(b) || math.IsNaN(float64(a)) && math.IsNaN(float64(b))
}

func TestVectorsAgreeWithTheirPortableTwins(t *testing.T) {
	if scaleVectors(make([]float32, 64), 1, 0) == 0 {
		t.Skip("only the portable code runs here")
	}
	random := rand.New(rand.NewPCG(1, 2))
	for n := range 200 {
		a, b, before := awkwardFloats(random, n), awkwardFloats(random, n), awkwardFloats(random, n+8)
		for op := Negate; op <= Where; op++ {
			got, want := slices.Clone(before), slices.Clone(before)
			done := computeVectors(op, got[:n], a, b)
			if compute(op, want[:done], a[:done], b, b); !slices.EqualFunc(got, want, sameFloat) {
				t.Fatalf("operation %d on %v and %v gives %v, want %v", op, a, b, got, want)
			}
		}
		before[0] = float32(math.Inf(n%3 - 1)) // A stored value may be infinite.
		got, want, by := slices.Clone(before), slices.Clone(before), awkwardFloats(random, 2)
		done := scaleVectors(got[:n], by[0], by[1])
		if scale(want[:done], by[0], by[1]); !slices.EqualFunc(got, want, sameFloat) {
			t.Fatalf("%v scaled by %v gives %v, want %v", before, by, got, want)
		}
	}
}
