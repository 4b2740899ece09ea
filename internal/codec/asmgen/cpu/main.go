// Command cpu writes the assembly of package cpu. Each kernel has a portable twin there, which
// says what it computes, and does its float operations in the same order.
package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"

	. "github.com/subband-dev/subband/internal/codec/asmgen/emit"
)

func main() {
	ConstraintExpr(Builds)
	sweep("sweep53AVX2", filter53)
	sweep("sweep97AVX2", filter97)
	finish("clampIntegersAVX2", unchanged, nil)
	finish("roundFloatsAVX2", round, nil)
	finish("invertRCTAVX2", unchanged, invertRCT)
	finish("invertICTAVX2", round, invertICT)
	reduce()
	Write()
}

// eachVector runs body for each whole vector of a slice parameter, with the index of its first word.
func eachVector(slice string, body func(x Register)) {
	x, end := GP64(), Load(Param(slice).Len(), GP64())
	XORQ(x, x)
	ANDQ(I8(-Lanes), end)
	JZ(LabelRef("done"))
	Label("next")
	body(x)
	ADDQ(U8(Lanes), x)
	CMPQ(x, end)
	JB(LabelRef("next"))
	Label("done")
}

func word(base, x Register) Mem { return Mem{Base: base, Index: x, Scale: 4} }

func times(v VecVirtual, factor float32) VecVirtual { return Do(VMULPS, v, EveryFloat(factor)) }
