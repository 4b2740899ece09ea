package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"

	. "github.com/subband-dev/subband/internal/codec/asmgen/emit"
)

// unstuff copies 32 bytes at a time to a bit position, as if none were short (of seven bits).
// If one is, it goes on just after that one, a bit further back.
//
// The bits that the byte at the position already has are the top ones of the byte read last. So
// they are not read back: each 64-bit word comes from its own bytes and those one place before.
func unstuff(name string, readVector func(data, lastStart, read Register) (bytes, before, areShort VecVirtual)) {
	TEXT(name, NOSPLIT, "func(out *byte, data []byte, at *struct{ read, position, short uint })")
	out, data, length := Parameter("out"), Base("data"), Load(Param("data").Len(), GP64())
	at := Dereference(Param("at"))
	read, position, short := Load(at.Field("read"), GP64()), Load(at.Field("position"), GP64()), GP64()
	Load(at.Field("short"), short)
	shortMask := YMM() // covers the byte read last, if that was short
	IMUL3Q(U32(0xFF), short, short)
	VMOVQ(short, shortMask.AsX())
	lastStart := Address(Mem{Base: length, Disp: -VectorBytes})

	Label("realign")
	up, down := masked(position, 7), Value(U32(8))
	SUBQ(up, down)
	upShift, downShift := everyQuadword(up), everyQuadword(down)

	Label("next")
	CMPQ(read, lastStart)
	JG(LabelRef("done"))
	bytes, before, areShort := readVector(data, lastStart, read)
	target, shorts := GP64(), GP64()
	before = Do(VPADDB, before, Do(And, before, shortMask))
	MOVQ(position, target)
	SHRQ(U8(3), target)
	VMOVDQU(Do(Or, Do(VPSLLVQ, bytes, upShift), Do(VPSRLVQ, before, downShift)), Mem{Base: out, Index: target, Scale: 1})
	VPMOVMSKB(areShort, shorts.As32())
	TZCNTL(shorts.As32(), shorts.As32())
	JCC(LabelRef("short"))
	ADDQ(U8(VectorBytes), read)
	ADDQ(U32(8*VectorBytes), position)
	VPXOR(shortMask, shortMask, shortMask)
	JMP(LabelRef("next"))

	Label("short")
	LEAQ(Mem{Base: read, Index: shorts, Scale: 1, Disp: 1}, read)
	LEAQ(Mem{Base: position, Index: shorts, Scale: 8, Disp: 7}, position)
	VMOVDQU(Table("firstByte", 0xFF, 0, 0, 0, 0, 0, 0, 0), shortMask)
	JMP(LabelRef("realign"))

	Label("done")
	VMOVQ(shortMask.AsX(), short)
	Store(read, at.Field("read"))
	Store(position, at.Field("position"))
	Store(masked(short, 1), at.Field("short"))
	Leave()
}

func everyQuadword(r Register) VecVirtual {
	v := YMM()
	VMOVQ(r, v.AsX())
	VPBROADCASTQ(v.AsX(), v)
	return v
}

func readForward(data, _, read Register) (bytes, before, areShort VecVirtual) {
	from := Mem{Base: data, Index: read, Scale: 1}
	before = Read(from.Offset(-1))
	return Read(from), before, Do(VPCMPEQB, before, Every(0xFFFFFFFF))
}

func readBackward(data, lastStart, read Register) (bytes, before, areShort VecVirtual) {
	start := Value(lastStart)
	SUBQ(read, start)
	reversed := func(offset int) VecVirtual {
		v := Read(Mem{Base: data, Index: start, Scale: 1, Disp: offset})
		return Do(VPERMQ, Do(VPSHUFB, v, inEachHalf("reversal", 0x0C0D0E0F, 0x08090A0B, 0x04050607, 0x00010203)), U8(0b01_00_11_10))
	}
	bytes, before = reversed(0), reversed(1)
	above8F := Do(VPCMPEQB, Do(VPMAXUB, before, Every(0x90909090)), before)
	sevenOnes := Do(VPCMPEQB, Do(Or, bytes, Every(0x80808080)), Every(0xFFFFFFFF))
	return bytes, before, Do(And, above8F, sevenOnes)
}
