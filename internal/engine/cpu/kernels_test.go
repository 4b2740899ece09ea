package cpu

import (
	"image"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/query/moments"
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

// agree runs both sets of kernels on the same rows, which have guard words round them. It wants
// the same bits everywhere.
func agree(t *testing.T, r *rand.Rand, name string, asFloats bool, lengths []int, run func(*kernelSet, [][]int32)) {
	t.Helper()
	const margin = 2*lanes + 1
	size := margin
	for _, n := range lengths {
		size += n + margin
	}
	start := randomWords(r, size, asFloats)
	outcome := func(k *kernelSet) []int32 {
		memory, at := slices.Clone(start), margin
		var rows [][]int32
		for _, n := range lengths {
			rows, at = append(rows, memory[at:at+n:at+n]), at+n+margin
		}
		run(k, rows)
		return memory
	}
	if !slices.Equal(outcome(kernels), outcome(&portableKernels)) {
		t.Fatalf("%s of %d words differs from its portable twin", name, lengths[0])
	}
}

// waveletsAgree runs a level whose subbands have other words between them. The two runs differ in
// those, so that reading one would show.
func waveletsAgree(t *testing.T, r *rand.Rand, width int, irreversible bool) {
	t.Helper()
	corner := image.Pt(r.IntN(8), r.IntN(8))
	level := plan.Synthesis{Reversible: !irreversible, Bounds: image.Rect(0, 0, width, 1+r.IntN(12)).Add(corner)}
	if level.Out.Rect = level.Bounds; r.IntN(2) == 0 {
		level.Out.Rect = randomWindow(r, level.Bounds)
	}
	var memory [2][]int32
	for o := range level.In {
		rect := neededOf(&level, o)
		values, gap := randomWords(r, rect.Dx()*rect.Dy(), irreversible), r.IntN(2)*lanes
		level.In[o] = plan.Plane{Offset: len(memory[0]) + gap, Rect: rect}
		for i := range memory {
			memory[i] = slices.Concat(memory[i], randomWords(r, gap, false), values)
		}
	}
	var got, want wavelet
	got.start(kernels, memory[0], &level, level.Out.Rect)
	want.start(&portableKernels, memory[1], &level, level.Out.Rect)
	// Which NaN comes of two depends on the order of the operands.
	same := func(a, b int32) bool { return a == b || irreversible && isNaN(a) && isNaN(b) }
	for y := range level.Out.Rect.Dy() {
		if !slices.EqualFunc(got.nextRow(), want.nextRow(), same) {
			t.Fatalf("%+v: row %d differs from its portable twin", level, y)
		}
	}
}

func isNaN(word int32) bool { return math.IsNaN(float64(math.Float32frombits(uint32(word)))) }

func kernelsAgree(t *testing.T, seed uint64, length uint16) {
	r, n := rand.New(rand.NewPCG(seed, 7)), 1+int(length)%pieceWidth
	var ranges sampleRanges
	for i := range ranges {
		ranges[i] = rangeOf(1+r.IntN(31), r.IntN(2) == 0)
	}
	for _, irreversible := range []bool{false, true} {
		waveletsAgree(t, r, n, irreversible)
		pick := func(k *kernelSet) *finishing {
			if irreversible {
				return &k.floats
			}
			return &k.integers
		}
		// Integers, seen as floats, have NaNs of both signs among them.
		asFloats := irreversible && seed%2 == 0
		agree(t, r, "three", asFloats, []int{n, n, n}, func(k *kernelSet, rows [][]int32) { pick(k).three(rows[0], rows[1], rows[2], &ranges) })
		agree(t, r, "one", asFloats, []int{n}, func(k *kernelSet, rows [][]int32) { pick(k).one(rows[0], &ranges[0]) })
	}
	var got, want moments.Moments
	for range 3 {
		row := randomWords(r, n+lanes, false)[:n]
		kernels.addRow(&got, row)
		if addRow(&want, row); got != want {
			t.Fatalf("after %v the moments are %+v, want %+v", row, got, want)
		}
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
