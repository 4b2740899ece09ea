//go:build !purego

package lossless

import "golang.org/x/sys/cpu"

// The assembly takes one or more whole vectors of its first slice, and trusts the others to be long enough.
// So the functions here slice those first, and leave what remains of a row to the portable twin.

const lanes = 8

func fastestKernels() *kernelSet {
	if !cpu.X86.HasAVX2 {
		return &portableKernels
	}
	return &kernelSet{
		widen8: widening(widen8AVX2, widen8, 1), widen16: widening(widen16AVX2, widen16, 2),
		rct: overRows(rctAVX2, rct, 1), predict: overRows(predictAVX2, predict, 1), update: overRows(updateAVX2, update, 1),
		split: overRows(splitAVX2, split, 2),
	}
}

func widening(vector, portable func([]int32, []byte, int32, int32), sampleBytes int) func([]int32, []byte, int32, int32) {
	return func(row []int32, data []byte, flip, shift int32) {
		n := len(row) &^ (lanes - 1)
		if n > 0 {
			vector(row[:n], data[:n*sampleBytes], flip, shift)
		}
		portable(row[n:], data[n*sampleBytes:], flip, shift)
	}
}

// overRows serves a kernel whose third slice is so many times as long as the others.
func overRows(vector, portable func(a, b, c []int32), times int) func(a, b, c []int32) {
	return func(a, b, c []int32) {
		n := len(a) &^ (lanes - 1)
		if n > 0 {
			vector(a[:n], b[:n], c[:n*times])
		}
		if n < len(a) {
			portable(a[n:], b[n:], c[n*times:])
		}
	}
}

func widen8AVX2(row []int32, data []byte, flip, shift int32)
func widen16AVX2(row []int32, data []byte, flip, shift int32)
func rctAVX2(a, b, c []int32)
func predictAVX2(a, b, c []int32)
func updateAVX2(a, b, c []int32)
func splitAVX2(a, b, c []int32)
