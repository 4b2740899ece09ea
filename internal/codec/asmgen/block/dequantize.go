package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"

	. "github.com/subband-dev/subband/internal/codec/asmgen/emit"
)

// dequantize scales rows of whole vectors, which follow each other in from.
func dequantize(name string, scale func(v, down, factor VecVirtual) VecVirtual) {
	TEXT(name, NOSPLIT, "func(from, to *int32, stride, width, height int, down, factor uint32)")
	from, to, stride, width, rows := Parameter("from"), Parameter("to"), Parameter("stride"), Parameter("width"), Parameter("height")
	down, factor := Spread(Load(Param("down"), GP32())), Spread(Load(Param("factor"), GP32()))
	Label("row")
	x := Value(U32(0))
	Label("vector")
	VMOVDQU(scale(Read(Mem{Base: from}), down, factor), Mem{Base: to, Index: x, Scale: 4})
	ADDQ(U8(VectorBytes), from)
	ADDQ(U8(Lanes), x)
	CMPQ(x, width)
	JB(LabelRef("vector"))
	LEAQ(Mem{Base: to, Index: stride, Scale: 4}, to)
	DECQ(rows)
	JNZ(LabelRef("row"))
	Leave()
}

func scaleIntegers(v, down, factor VecVirtual) VecVirtual {
	magnitude := YMM()
	VPABSD(v, magnitude)
	return Do(Fixed(VPSIGND), Do(VPSLLVD, Do(VPSRLVD, magnitude, down), factor), v)
}

func scaleFloats(v, _, factor VecVirtual) VecVirtual {
	VCVTDQ2PS(v, v)
	return Do(VMULPS, v, factor)
}
