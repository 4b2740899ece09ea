//go:build !purego

package cpu

import (
	"golang.org/x/sys/cpu"

	"github.com/subband-dev/subband/internal/query/moments"
)

func fastestKernels() *kernelSet {
	if !cpu.X86.HasAVX2 {
		return &portableKernels
	}
	return &kernelSet{
		wavelet53: withFused(wavelet53, sweep53AVX2),
		wavelet97: withFused(wavelet97, sweep97AVX2),
		integers:  vectorFinishing(finishing{clampIntegersAVX2, invertRCTAVX2}, portableKernels.integers),
		floats:    vectorFinishing(finishing{roundFloatsAVX2, invertICTAVX2}, portableKernels.floats),
		addRow:    vectorAddRow,
	}
}

func withFused(f filter, fused func(s *sweep, state, odd, even *int32)) filter {
	f.fused = fused
	return f
}

// The assembly works on the whole vectors of its first slice, and trusts the others to be as long.
// So the functions here slice those first, and leave what remains of a row to the portable twin.

func vectorFinishing(vector, portable finishing) finishing {
	return finishing{
		one: func(row []int32, r *sampleRange) {
			vector.one(row, r)
			if n := len(row) &^ (lanes - 1); n < len(row) {
				portable.one(row[n:], r)
			}
		},
		three: func(y, cb, cr []int32, r *sampleRanges) {
			vector.three(y, cb[:len(y)], cr[:len(y)], r)
			if n := len(y) &^ (lanes - 1); n < len(y) {
				portable.three(y[n:], cb[n:], cr[n:], r)
			}
		},
	}
}

func vectorAddRow(m *moments.Moments, row []int32) {
	n := len(row) &^ (lanes - 1)
	lowest, highest, sum, squares := reduceAVX2(row)
	// Below this bound neither total has wrapped.
	if peak := max(-int64(lowest), int64(highest)); n == 0 || peak*int64(n) >= 1<<31 {
		addRow(m, row)
		return
	}
	// This is Merge, which costs a short row too much in copies of its argument.
	if m.Count == 0 {
		m.Min, m.Max = int64(lowest), int64(highest)
	}
	m.Count, m.Min, m.Max = m.Count+int64(n), min(m.Min, int64(lowest)), max(m.Max, int64(highest))
	m.Sum, m.Squares = m.Sum.Add(moments.WideOf(int64(sum))), m.Squares.Add(moments.Wide{Low: squares})
	if n < len(row) {
		addRow(m, row[n:])
	}
}

func sweep53AVX2(s *sweep, state, odd, even *int32)
func sweep97AVX2(s *sweep, state, odd, even *int32)
func invertRCTAVX2(y, cb, cr []int32, r *sampleRanges)
func invertICTAVX2(y, cb, cr []int32, r *sampleRanges)
func clampIntegersAVX2(row []int32, r *sampleRange)
func roundFloatsAVX2(row []int32, r *sampleRange)
func reduceAVX2(row []int32) (lowest, highest, sum int32, squares uint64)
