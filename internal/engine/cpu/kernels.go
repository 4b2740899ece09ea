package cpu

import "github.com/subband-dev/subband/internal/query/moments"

//go:generate go run -C ../../codec/asmgen ./cpu -out ../../engine/cpu/kernels_amd64.s

// lanes counts the words of a vector.
const lanes = 8

func wholeVectors(words int) int { return (words + lanes - 1) &^ (lanes - 1) }

// kernelSet holds the loops that touch every sample. All sets give the same bits.
type kernelSet struct {
	wavelet53, wavelet97 filter
	integers, floats     finishing
	addRow               func(m *moments.Moments, row []int32)
}

var portableKernels = kernelSet{
	wavelet53: wavelet53, wavelet97: wavelet97,
	integers: finishingOf(invertRCT, clampIntegers), floats: finishingOf(invertICT, roundFloats),
	addRow: addRow,
}

// kernels is the fastest set that this processor can run.
var kernels = fastestKernels()
