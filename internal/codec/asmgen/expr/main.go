// Command expr writes the assembly of package expr. Each kernel does the float operations of its portable twin there, in the same order.
package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"

	. "github.com/subband-dev/subband/internal/codec/asmgen/emit"
)

// The predicates of VCMPPS. Only notEqual holds for NaN.
const equal, less, lessOrEqual, notEqual = 0, 1, 2, 4

func main() {
	ConstraintExpr(Builds)
	arithmetic("addAVX2", VADDPS)
	arithmetic("subtractAVX2", VSUBPS)
	arithmetic("multiplyAVX2", VMULPS)
	arithmetic("divideAVX2", VDIVPS)
	comparison("lessAVX2", less)
	comparison("lessOrEqualAVX2", lessOrEqual)
	comparison("equalAVX2", equal)
	comparison("notEqualAVX2", notEqual)
	logic("andAVX2", And)
	logic("orAVX2", Or)
	scale()
	Write()
}

func binary(name string, compute func(a, b VecVirtual) VecVirtual) {
	TEXT(name, NOSPLIT, "func(dst, a, b []float32)")
	dst, a, b := Base("dst"), Base("a"), Base("b")
	EachVector("dst", func(x Register) { VMOVUPS(compute(Read(Word(a, x)), Read(Word(b, x))), Word(dst, x)) })
	Leave()
}

func arithmetic(name string, instruction func(...Op)) {
	binary(name, func(a, b VecVirtual) VecVirtual { return finiteOrNaN(Do(instruction, a, b)) })
}

func comparison(name string, predicate U8) {
	binary(name, func(a, b VecVirtual) VecVirtual { return truthOf(compare(predicate, a, b), a, b) })
}

func logic(name string, instruction func(...Op)) {
	binary(name, func(a, b VecVirtual) VecVirtual {
		return truthOf(Do(instruction, compare(notEqual, a, EveryFloat(0)), compare(notEqual, b, EveryFloat(0))), a, b)
	})
}

func scale() {
	TEXT("scaleAVX2", NOSPLIT, "func(row []float32, factor, offset float32)")
	row, factor, offset := Base("row"), YMM(), YMM()
	VBROADCASTSS(Load(Param("factor"), XMM()), factor)
	VBROADCASTSS(Load(Param("offset"), XMM()), offset)
	EachVector("row", func(x Register) {
		VMOVUPS(finiteOrNaN(Do(VADDPS, Do(VMULPS, factor, Word(row, x)), offset)), Word(row, x))
	})
	Leave()
}

func compare(predicate U8, a VecVirtual, b Op) VecVirtual {
	is := YMM()
	VCMPPS(predicate, b, a, is)
	return is
}

func timesZero(v VecVirtual) VecVirtual { return Do(VMULPS, v, EveryFloat(0)) }

func finiteOrNaN(v VecVirtual) VecVirtual { return Do(VADDPS, v, timesZero(v)) }

func truthOf(is, a, b VecVirtual) VecVirtual {
	invalid := Do(And, Do(VADDPS, timesZero(a), timesZero(b)), Every(1<<31-1))
	return Do(VADDPS, Do(And, is, EveryFloat(1)), invalid)
}
