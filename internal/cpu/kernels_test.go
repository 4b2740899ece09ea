package cpu

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// randomWords gives integers, or floats that are never NaN, of every size for some seeds.
func randomWords(r *rand.Rand, n int, asFloats bool) []int32 {
	words, shift, wild := make([]int32, n), r.IntN(32), r.IntN(4) == 0
	for i := range words {
		v := int32(r.Uint32())
		switch f := math.Float32frombits(uint32(v)); {
		case !asFloats:
			words[i] = v >> shift
		case !wild:
			floats(words)[i] = float32(v>>shift) / 4
		case math.IsNaN(float64(f)):
			floats(words)[i] = float32(math.Inf(int(v)))
		default:
			words[i] = v
		}
	}
	return words
}

// agree runs both sets of kernels on the same rows, which have guard words round them, and on the
// same state. It wants the same bits everywhere.
func agree(t *testing.T, r *rand.Rand, name string, asFloats bool, lengths []int, run func(*kernelSet, *filterState, [][]int32)) {
	t.Helper()
	const margin = 2*lanes + 1
	size := margin
	for _, n := range lengths {
		size += n + margin
	}
	start, startState := randomWords(r, size, asFloats), new(filterState)
	for i := range startState {
		copy(startState[i][:], randomWords(r, min(lengths[0]+margin, rowRoom), asFloats))
	}
	outcome := func(k *kernelSet) ([]int32, filterState) {
		memory, state, at := slices.Clone(start), *startState, margin
		var rows [][]int32
		for _, n := range lengths {
			rows, at = append(rows, memory[at:at+n:at+n]), at+n+margin
		}
		run(k, &state, rows)
		return memory, state
	}
	want, wantState := outcome(&portableKernels)
	if got, state := outcome(kernels); !slices.Equal(got, want) || state != wantState {
		t.Fatalf("%s of %d words differs from its portable twin", name, lengths[0])
	}
}

func kernelsAgree(t *testing.T, seed uint64, length uint16) {
	r, n := rand.New(rand.NewPCG(seed, 7)), 1+int(length)%pieceWidth
	whole, half, shift := wholeVectors(n), int32(1)<<r.IntN(31), r.Int32()
	for _, irreversible := range []bool{false, true} {
		pick := func(k *kernelSet) (*filter, func(y, cb, cr []int32), func([]int32, int32, int32)) {
			if irreversible {
				return &k.wavelet97, k.invertICT, k.roundFloats
			}
			return &k.wavelet53, k.invertRCT, k.clampIntegers
		}
		agree(t, r, "across", irreversible, []int{whole, whole, 2 * whole}, func(k *kernelSet, _ *filterState, rows [][]int32) {
			f, _, _ := pick(k)
			f.across(rows[0], rows[1], rows[2], new([2]*int32))
		})
		agree(t, r, "down", irreversible, []int{whole, whole, whole, whole}, func(k *kernelSet, state *filterState, rows [][]int32) {
			f, _, _ := pick(k)
			f.down(state, rows[0], rows[1], rows[2], rows[3])
		})
		agree(t, r, "colour", irreversible, []int{n, n, n}, func(k *kernelSet, _ *filterState, rows [][]int32) {
			_, invert, _ := pick(k)
			invert(rows[0], rows[1], rows[2])
		})
		// Integers, seen as floats, have NaNs of both signs among them.
		agree(t, r, "clamp", irreversible && seed%2 == 0, []int{n}, func(k *kernelSet, _ *filterState, rows [][]int32) {
			_, _, clamp := pick(k)
			clamp(rows[0], half, shift)
		})
	}
	row := randomWords(r, n+lanes, false)[:n]
	if got, want := kernels.reduce(row), reduceInOrder(row); got != want {
		t.Fatalf("the moments of %v are %+v, want %+v", row, got, want)
	}
}

func needVectorKernels(t testing.TB) {
	if kernels == &portableKernels {
		t.Skip("only the portable kernels run here")
	}
}

func TestKernelsAgreeWithTheirPortableTwins(t *testing.T) {
	needVectorKernels(t)
	for seed := range uint64(1000) {
		kernelsAgree(t, seed, uint16(seed%41+seed%19/18*(pieceWidth-41)))
	}
}

func FuzzKernels(f *testing.F) {
	needVectorKernels(f)
	f.Add(uint64(1), uint16(pieceWidth-1))
	f.Fuzz(kernelsAgree)
}
