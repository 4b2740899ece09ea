// Command lossless writes the assembly of package lossless. Each kernel has a portable twin there.
package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"

	. "github.com/subband-dev/subband/internal/codec/asmgen/emit"
)

func main() {
	ConstraintExpr(Builds)
	widen("widen8AVX2", VPMOVZXBD, 1)
	widen("widen16AVX2", VPMOVZXWD, 2)
	overRows("rctAVX2", func(red, green, blue Mem) {
		r, g, b := Read(red), Read(green), Read(blue)
		VMOVDQU(Do(VPSRAD, Do(VPADDD, Do(VPADDD, r, b), Do(VPADDD, g, g)), U8(2)), red)
		VMOVDQU(Do(VPSUBD, b, g), green)
		VMOVDQU(Do(VPSUBD, r, g), blue)
	})
	overRows("predictAVX2", func(odd, before, after Mem) {
		VMOVDQU(Do(VPSUBD, Read(odd), Do(VPSRAD, Do(VPADDD, Read(before), after), U8(1))), odd)
	})
	overRows("updateAVX2", func(even, before, after Mem) {
		VMOVDQU(Do(VPADDD, Do(VPSRAD, Do(VPADDD, Do(VPADDD, Read(before), after), Every(2)), U8(2)), even), even)
	})
	overRows("splitAVX2", func(even, odd, row Mem) {
		row.Scale *= 2
		evens, odds := Deinterleave(Read(row), Read(row.Offset(VectorBytes)))
		VMOVDQU(evens, even)
		VMOVDQU(odds, odd)
	})
	Write()
}

// eachVector runs body for the vectors of a slice parameter, with the index of each one's first word.
func eachVector(slice string, body func(x Register)) {
	x, length := Value(U32(0)), Load(Param(slice).Len(), GP64())
	Label("vector")
	body(x)
	ADDQ(U8(Lanes), x)
	CMPQ(x, length)
	JB(LabelRef("vector"))
	Leave()
}

func words(base, x Register) Mem { return Mem{Base: base, Index: x, Scale: 4} }

func overRows(name string, body func(a, b, c Mem)) {
	TEXT(name, NOSPLIT, "func(a, b, c []int32)")
	a, b, c := Base("a"), Base("b"), Base("c")
	eachVector("a", func(x Register) { body(words(a, x), words(b, x), words(c, x)) })
}

func widen(name string, extend func(...Op), sampleBytes uint8) {
	TEXT(name, NOSPLIT, "func(row []int32, data []byte, flip, shift int32)")
	row, data := Base("row"), Base("data")
	flip, shift := Spread(Load(Param("flip"), GP32())), Spread(Load(Param("shift"), GP32()))
	eachVector("row", func(x Register) {
		samples := YMM()
		extend(Mem{Base: data, Index: x, Scale: sampleBytes}, samples)
		VMOVDQU(Do(VPSUBD, Do(Fixed(VPXOR), samples, flip), shift), words(row, x))
	})
}
