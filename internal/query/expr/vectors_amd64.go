//go:build !purego

package expr

import "golang.org/x/sys/cpu"

//go:generate go run -C ../../codec/asmgen ./expr -out ../../query/expr/vectors_amd64.s

const lanes = 8 // floats in a vector

var vectorKernels = [Where + 1]func(dst, a, b []float32){
	Add: addAVX2, Subtract: subtractAVX2, Multiply: multiplyAVX2, Divide: divideAVX2,
	Less: lessAVX2, LessOrEqual: lessOrEqualAVX2, Equal: equalAVX2, NotEqual: notEqualAVX2, And: andAVX2, Or: orAVX2,
}

// computeVectors is compute for the whole vectors of dst, and returns how many floats it did.
func computeVectors(op Op, dst, a, b []float32) int {
	if !cpu.X86.HasAVX2 || vectorKernels[op] == nil {
		return 0
	}
	vectorKernels[op](dst, a[:len(dst)], b[:len(dst)])
	return len(dst) &^ (lanes - 1)
}

// scaleVectors is scale in the same way.
func scaleVectors(row []float32, factor, offset float32) int {
	if !cpu.X86.HasAVX2 {
		return 0
	}
	scaleAVX2(row, factor, offset)
	return len(row) &^ (lanes - 1)
}

func addAVX2(dst, a, b []float32)
func subtractAVX2(dst, a, b []float32)
func multiplyAVX2(dst, a, b []float32)
func divideAVX2(dst, a, b []float32)
func lessAVX2(dst, a, b []float32)
func lessOrEqualAVX2(dst, a, b []float32)
func equalAVX2(dst, a, b []float32)
func notEqualAVX2(dst, a, b []float32)
func andAVX2(dst, a, b []float32)
func orAVX2(dst, a, b []float32)
func scaleAVX2(row []float32, factor, offset float32)
