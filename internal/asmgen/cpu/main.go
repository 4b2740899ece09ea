// Command cpu writes the assembly of package cpu. Each kernel has a portable twin there, which
// says what it computes, and does its float operations in the same order.
package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"

	. "github.com/subband-dev/subband/internal/asmgen/emit"
)

func main() {
	ConstraintExpr(Builds)
	across("across53AVX2", 2, lift53)
	across("across97AVX2", 4, lift97)
	down("down53AVX2", 2, lift53)
	down("down97AVX2", 4, lift97)
	colour("invertRCTAVX2", invertRCT)
	colour("invertICTAVX2", invertICT)
	clamp("clampIntegersAVX2", func(v VecVirtual) VecVirtual { return v })
	clamp("roundFloatsAVX2", round)
	reduce()
	Generate()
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
