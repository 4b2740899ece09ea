//go:build !purego

package cpu

import (
	"golang.org/x/sys/cpu"

	"github.com/subband-dev/subband/internal/stats"
)

func fastestKernels() *kernelSet {
	if !cpu.X86.HasAVX2 {
		return &portableKernels
	}
	return &kernelSet{
		wavelet53:     vectorFilter(wavelet53, across53AVX2, down53AVX2),
		wavelet97:     vectorFilter(wavelet97, across97AVX2, down97AVX2),
		invertRCT:     vectorColour(invertRCTAVX2, invertRCT),
		invertICT:     vectorColour(invertICTAVX2, invertICT),
		clampIntegers: vectorClamp(clampIntegersAVX2, clampIntegers),
		roundFloats:   vectorClamp(roundFloatsAVX2, roundFloats),
		reduce:        vectorReduce,
	}
}

// The assembly works on the whole vectors of its first slice, and trusts the others to be as long.
// So the functions here slice those first, and leave what remains of a row to the portable twin.

func vectorFilter(
	f filter,
	across func(low, high, out []int32, ahead *[2]*int32),
	down func(state *int32, stride int, low, high, odd, even []int32),
) filter {
	f.across = func(low, high, out []int32, ahead *[2]*int32) { across(low, high[:len(low)], out[:2*len(low)], ahead) }
	f.down = func(state *filterState, low, high, odd, even []int32) {
		n := len(state[0][:len(low)])
		down(&state[0][0], len(state[0]), low, high[:n], odd[:n], even[:n])
	}
	return f
}

func vectorColour(vector, portable func(y, cb, cr []int32)) func(y, cb, cr []int32) {
	return func(y, cb, cr []int32) {
		vector(y, cb[:len(y)], cr[:len(y)])
		if n := len(y) &^ (lanes - 1); n < len(y) {
			portable(y[n:], cb[n:], cr[n:])
		}
	}
}

func vectorClamp(vector, portable func(row []int32, half, shift int32)) func(row []int32, half, shift int32) {
	return func(row []int32, half, shift int32) {
		vector(row, half, shift)
		if n := len(row) &^ (lanes - 1); n < len(row) {
			portable(row[n:], half, shift)
		}
	}
}

func vectorReduce(row []int32) stats.Moments {
	n := len(row) &^ (lanes - 1)
	lowest, highest, sum, squares := reduceAVX2(row)
	// Below this bound neither total has wrapped.
	if peak := max(-int64(lowest), int64(highest)); n == 0 || peak*int64(n) >= 1<<31 {
		return reduceInOrder(row)
	}
	m := stats.Moments{Count: int64(n), Min: int64(lowest), Max: int64(highest), Sum: stats.WideOf(int64(sum)), Squares: stats.Wide{Low: squares}}
	if n < len(row) {
		m.Merge(reduceInOrder(row[n:]))
	}
	return m
}

func across53AVX2(low, high, out []int32, ahead *[2]*int32)
func across97AVX2(low, high, out []int32, ahead *[2]*int32)
func down53AVX2(state *int32, stride int, low, high, odd, even []int32)
func down97AVX2(state *int32, stride int, low, high, odd, even []int32)
func invertRCTAVX2(y, cb, cr []int32)
func invertICTAVX2(y, cb, cr []int32)
func clampIntegersAVX2(row []int32, half, shift int32)
func roundFloatsAVX2(row []int32, half, shift int32)
func reduceAVX2(row []int32) (lowest, highest, sum int32, squares uint64)
