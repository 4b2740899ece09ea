package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"

	. "github.com/subband-dev/subband/internal/codec/asmgen/emit"
)

// A 32-bit load at any bit position gives 25 bits. Eight quads are narrow if each column's two
// samples come from one such load, and no bound is above narrowBound.
const fetchBits = 25

// magSgnKernel decodes eight quads at a time, one in each lane. Only their positions in the
// stream depend on each other, and those are a running sum of what is known beforehand.
//
//	quads      | q0          | q1          | ..   32 bits each
//	lengths    | m0 m1 m2 m3 | m0 m1 m2 m3 | ..   a byte for each sample
//	top row    | s0    s2    | s0    s2    | ..   narrow quads only: 16 bits for each sample,
//	bottom row | s1    s3    | s1    s3    | ..   already in the order of the output
type magSgnKernel struct {
	floats      bool
	h, job      GPVirtual
	x           GPVirtual // four times the quad's index
	quads       GPVirtual
	top, bottom GPVirtual
	remaining   GPVirtual  // the columns from here to the end of the row
	position    VecVirtual // in every lane
	carry       VecVirtual // lane 0 has the value at the bottom right of the quad before

	samples [2][2]VecVirtual // by row, then the first eight and the next
}

func (k *magSgnKernel) option(name string) Mem { return Field(k.job, "magSgnJob_"+name) }

func (k *magSgnKernel) inEveryLane(name string) VecVirtual { return Broadcast(k.option(name)) }

func (k *magSgnKernel) above() Mem { return Field(k.h, "htDecoder_above").Idx(k.x, 1) }

func magSgn(name string, floats bool) {
	TEXT(name, NOSPLIT, "func(h, job *byte) (done bool)")
	k := magSgnKernel{floats: floats, h: Parameter("h"), job: Parameter("job"), position: Zero()}
	k.samples = [2][2]VecVirtual{{YMM(), YMM()}, {YMM(), YMM()}}
	k.quads, k.top = Address(Field(k.h, "htDecoder_quads").Offset(4)), Value(k.option("out"))
	rows, stride := Value(k.option("height")), Value(k.option("stride"))

	Label("row")
	k.bottom = Address(Mem{Base: k.top, Index: stride, Scale: 4})
	CMPQ(rows, U8(1))
	CMOVQEQ(k.top, k.bottom) // a row that the block lacks goes where the top row then overwrites it
	k.x, k.remaining, k.carry = Value(U32(0)), Value(k.option("width")), Zero()

	Label("quads")
	k.decodeQuads()
	k.storeSamples()
	ADDQ(U8(VectorBytes), k.x)
	SUBQ(U8(2*Lanes), k.remaining)
	JG(LabelRef("quads"))

	VMOVD(k.carry.AsX(), k.above())
	LEAQ(Mem{Base: k.quads, Index: Value(Field(k.h, "htDecoder_quadStride")), Scale: 4}, k.quads)
	LEAQ(Mem{Base: k.top, Index: stride, Scale: 8}, k.top)
	SUBQ(U8(2), rows)
	JG(LabelRef("row"))
	Store(Value(U32(1)).As8(), Return("done"))
	Leave()

	Label("refuse")
	Store(Value(U32(0)).As8(), Return("done"))
	Leave()
}

// within is a mask of the lanes whose columns, counted from the current one, lie inside the block.
func (k *magSgnKernel) within(columns Mem) VecVirtual {
	return Do(VPCMPGTD, Spread(k.remaining.As32()), columns)
}

func (k *magSgnKernel) decodeQuads() {
	q := Read(Mem{Base: k.quads, Index: k.x, Scale: 1})
	CMPQ(k.remaining, U8(2*Lanes))
	JGE(LabelRef("inside"))
	VPAND(k.within(Table("quadColumns", 0, 2, 4, 6, 8, 10, 12, 14)), q, q)
	Label("inside")
	VPTEST(Every(0xF0), q)
	JZ(LabelRef("empty"))

	bound := k.bound(q)
	lengths := Do(And, Do(VPADDB, everyByte(bound, 0), hasBits(VPCMPEQB, everyByte(q, 1), 0x08040201)), hasBits(VPCMPEQB, everyByte(q, 0), 0x80402010))
	columns := Do(VPMADDUBSW, lengths, Every(0x01010101))
	start := k.advance(Do(VPMADDWD, columns, Every(0x00010001)))
	unusual := Do(Or, Do(VPCMPGTD, bound, k.inEveryLane("narrowBound")), Do(VPCMPGTW, columns, Every(fetchBits*0x00010001)))
	VPTEST(unusual, unusual)
	JNZ(LabelRef("wide"))
	k.narrowQuads(q, lengths, start, Do(VPADDD, start, Do(And, columns, Every(0xFFFF))))
	JMP(LabelRef("store"))

	Label("wide")
	tooLarge := Do(VPCMPGTD, bound, k.inEveryLane("maxBound"))
	VPTEST(tooLarge, tooLarge)
	JNZ(LabelRef("refuse"))
	k.wideQuads(q, lengths, start)
	JMP(LabelRef("store"))

	Label("empty")
	k.leaveForNextRow(Zero(), Zero())
	for _, row := range k.samples {
		for _, v := range row {
			VPXOR(v, v, v)
		}
	}
	Label("store")
}

// bound is U. A float's exponent gives the length of the values above, which have at most 24 bits.
func (k *magSgnKernel) bound(q VecVirtual) VecVirtual {
	rho := Do(And, Do(VPSRLD, q, U8(4)), Every(15))
	several := Do(VPCMPGTD, Do(And, Do(VPSUBD, rho, Every(1)), rho), Zero())
	above := Do(Or, Do(And, Do(Or, Read(k.above()), k.above().Offset(4)), several), Every(2))
	VCVTDQ2PS(above, above)
	return Do(VPADDD, Do(VPSRLD, above, U8(23)), Do(VPSUBD, Do(VPSRLD, q, U8(16)), Every(127)))
}

// advance returns where each quad's bits start, given how many it has.
func (k *magSgnKernel) advance(counts VecVirtual) VecVirtual {
	ends := Do(VPADDD, counts, Do(Fixed(VPSLLDQ), counts, U8(4)))
	ends = Do(VPADDD, ends, Do(Fixed(VPSLLDQ), ends, U8(8)))
	lowerHalf := Do(VPSHUFD, ends, U8(0xFF))
	VPERM2I128(U8(0x08), lowerHalf, lowerHalf, lowerHalf)
	ends = Do(VPADDD, Do(VPADDD, ends, lowerHalf), k.position)
	VPERMD(ends, Read(Every(7)), k.position)
	return Do(VPSUBD, ends, counts)
}

// fetch is bitStream.peek in each lane. No position can take it past the stream's end.
func (k *magSgnKernel) fetch(position VecVirtual) VecVirtual {
	at := Do(VPMINUD, Do(VPSRLD, position, U8(3)), k.inEveryLane("streamEnd"))
	bits, all := Zero(), Read(Every(0xFFFFFFFF))
	VPGATHERDD(all, Field(k.h, "(htDecoder_stream+bitStream_bytes)").Idx(at, 1), bits)
	return Do(VPSRLVD, bits, Do(And, position, Every(7)))
}

func (k *magSgnKernel) narrowQuads(q, lengths, leftStart, rightStart VecVirtual) {
	left, right := k.fetch(leftStart), k.fetch(rightStart)
	patterns := shuffle(q, 0x01000100)
	for y, row := range k.samples {
		if y == 1 {
			left, right = Do(VPSRLVD, left, oneByte(lengths, 0)), Do(VPSRLVD, right, oneByte(lengths, 2))
		}
		bits := YMM()
		VPBLENDW(U8(0b10101010), Do(VPSLLD, right, U8(16)), left, bits)
		// 2^length comes a byte at a time: a negative index gives zero.
		indices := Do(VPSUBB, shuffle(lengths, 0x02020000+0x01010101*uint32(y)), Every(0x08000800))
		limit := Do(VPSHUFB, Read(inEachHalf("powers", 0x08040201, 0x80402010, 0, 0)), indices)
		known := Do(And, limit, hasBits(VPCMPEQW, patterns, 0x40001000<<y))
		v := Do(Or, Do(And, bits, Do(VPSUBW, limit, Every(0x00010001))), known)
		if y == 1 {
			k.leaveForNextRow(Do(And, v, Every(0xFFFF)), Do(VPSRLD, v, U8(16)))
		}
		magnitude := Do(VPADDW, Do(Or, v, Every(0x00010001)), Every(0x00020002))
		if !k.floats {
			VPSRLW(k.option("down"), magnitude, magnitude)
		}
		signed, upper := Do(Fixed(VPSIGNW), magnitude, Do(Or, Do(VPSLLW, v, U8(15)), Do(And, patterns, Every(0x00400010<<y)))), XMM()
		VEXTRACTI128(U8(1), signed, upper)
		VPMOVSXWD(signed.AsX(), row[0])
		VPMOVSXWD(upper, row[1])
	}
}

func (k *magSgnKernel) wideQuads(q, lengths, position VecVirtual) {
	var v, signed [4]VecVirtual
	for j := range v {
		length := oneByte(lengths, j)
		limit := Do(VPSLLVD, Read(Every(1)), length)
		known := Do(And, limit, hasBits(VPCMPEQD, q, 0x1000<<j))
		v[j] = Do(Or, Do(And, k.fetch(position), Do(VPSUBD, limit, Every(1))), known)
		if j < 3 {
			position = Do(VPADDD, position, length)
		}
		magnitude := Do(VPADDD, Do(Or, v[j], Every(1)), Every(2))
		if !k.floats {
			VPSRLD(k.option("down"), magnitude, magnitude)
		}
		signed[j] = Do(Fixed(VPSIGND), magnitude, Do(Or, Do(VPSLLD, v[j], U8(31)), Do(And, q, Every(0x10<<j))))
	}
	k.leaveForNextRow(v[1], v[3])
	for y, row := range k.samples {
		first, second := Interleave(signed[y], signed[2+y])
		VMOVDQA(first, row[0])
		VMOVDQA(second, row[1])
	}
}

// leaveForNextRow keeps what kappa needs of the quads' bottom values: see decodeMagSgn.
func (k *magSgnKernel) leaveForNextRow(left, right VecVirtual) {
	rotated, before := Do(VPERMD, Read(Table("rotation", 7, 0, 1, 2, 3, 4, 5, 6)), right), YMM()
	VPBLENDD(U8(1), k.carry, rotated, before)
	VMOVDQA(rotated, k.carry)
	VMOVDQU(Do(Or, before, left), k.above())
}

func (k *magSgnKernel) storeSamples() {
	factor, width := k.inEveryLane("factor"), Value(k.option("width"))
	rows := [2]Mem{{Base: k.top, Index: k.x, Scale: 2}, {Base: k.bottom, Index: k.x, Scale: 2}}
	each := func(do func(v VecVirtual, half int, to Mem)) {
		for _, y := range []int{1, 0} {
			for half, v := range k.samples[y] {
				do(v, half, rows[y].Offset(half*VectorBytes))
			}
		}
	}
	each(func(v VecVirtual, _ int, _ Mem) {
		if k.floats {
			VCVTDQ2PS(v, v)
			VMULPS(factor, v, v)
		} else {
			VPSLLVD(factor, v, v)
		}
	})
	for _, row := range rows {
		PREFETCHT1(Mem{Base: Address(row), Index: width, Scale: 4}) // for the block to the right, which is most often next
	}
	CMPQ(k.remaining, U8(2*Lanes))
	JGE(LabelRef("whole"))
	masks := [2]VecVirtual{k.within(Table("firstColumns", 0, 1, 2, 3, 4, 5, 6, 7)), k.within(Table("nextColumns", 8, 9, 10, 11, 12, 13, 14, 15))}
	each(func(v VecVirtual, half int, to Mem) { VPMASKMOVD(v, masks[half], to) })
	JMP(LabelRef("stored"))
	Label("whole")
	each(func(v VecVirtual, _ int, to Mem) { VMOVDQU(v, to) })
	Label("stored")
}

// hasBits gives a mask of the elements that have the bits of a pattern, which repeats in each lane.
func hasBits(equal func(...Op), v VecVirtual, pattern uint32) VecVirtual {
	return Do(equal, Do(And, v, Every(pattern)), Every(pattern))
}

// shuffle rearranges the bytes of each lane. Each byte of order names one, or is 0x80 for zero.
func shuffle(v VecVirtual, order uint32) VecVirtual {
	const lane = 0x04040404
	return Do(VPSHUFB, v, inEachHalf(fmt.Sprintf("order%X", order), order, order+lane, order+2*lane, order+3*lane))
}

func everyByte(v VecVirtual, i int) VecVirtual { return shuffle(v, uint32(i)*0x01010101) }

func oneByte(v VecVirtual, i int) VecVirtual { return shuffle(v, 0x80808000+uint32(i)) }
