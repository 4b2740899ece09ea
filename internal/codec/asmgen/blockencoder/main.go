// Command blockencoder writes the assembly of package block's encoder. Each kernel has a portable twin there.
package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"

	. "github.com/subband-dev/subband/internal/codec/asmgen/emit"
)

func main() {
	ConstraintExpr(Builds)
	codeQuads()
	putFields()
	Write()
}

// quadKernel codes eight quads at a time, one in each lane.
type quadKernel struct {
	row, job GPVirtual
	x        GPVirtual  // four times the quad's index
	carry    VecVirtual // lane 0 has rho of the quad before

	values, exponents [4]VecVirtual // by sample
}

func (k *quadKernel) option(name string) Mem { return Field(k.job, "quadRowJob_"+name) }

// exponentList addresses the left or the right exponents of a row of quads, from the present quad on.
func (k *quadKernel) exponentList(row Register, right bool) Mem {
	if right {
		return Field(row, "(4*const_maxQuads+8)").Idx(k.x, 1).Offset(4)
	}
	return Mem{Base: row, Index: k.x, Scale: 1, Disp: 4}
}

func codeQuads() {
	TEXT("codeQuadsAVX2", NOSPLIT, "func(r, job *byte)")
	k := quadKernel{row: Parameter("r"), job: Parameter("job"), x: Value(U32(0)), carry: Zero()}
	top, bottom, above, below := Value(k.option("top")), Value(k.option("bottom")), Value(k.option("above")), Value(k.option("below"))
	codewords, remaining := Value(k.option("codewords")), Value(k.option("width"))

	Label("quads")
	k.load(top, 0)
	k.load(bottom, 1)
	VMOVDQU(k.exponents[1], k.exponentList(below, false))
	VMOVDQU(k.exponents[3], k.exponentList(below, true))
	rho := k.pattern(func(exponent VecVirtual) VecVirtual { return Do(VPCMPGTD, exponent, Every(0)) })
	aboveLeft := Do(VPMAXUD, Read(k.exponentList(above, true).Offset(-4)), k.exponentList(above, false))
	aboveRight := Do(VPMAXUD, Read(k.exponentList(above, true)), k.exponentList(above, false).Offset(4))
	index := Do(Or, Do(VPSLLD, k.context(rho, aboveLeft, aboveRight), U8(8)), Do(VPSLLD, rho, U8(4)))

	several := Do(VPCMPGTD, Do(And, Do(VPSUBD, rho, Every(1)), rho), Every(0))
	kappa := Do(VPSUBD, Do(VPMAXUD, Do(And, Do(VPMAXUD, aboveLeft, aboveRight), several), Every(2)), Every(1))
	bound := kappa
	for _, exponent := range k.exponents {
		bound = Do(VPMAXUD, bound, exponent)
	}
	atBound := k.pattern(func(exponent VecVirtual) VecVirtual { return Do(VPCMPEQD, exponent, bound) })
	index = Do(Or, index, Do(And, atBound, Do(VPCMPGTD, bound, kappa)))
	word := Zero()
	VPGATHERDD(Read(Every(0xFFFFFFFF)), Mem{Base: codewords, Index: index, Scale: 2}, word)
	VMOVDQU(Do(Or, Do(And, word, Every(0xFFFF)), Do(VPSLLD, Do(VPSUBD, bound, kappa), U8(16))), Field(k.row, "quadRow_quads").Idx(k.x, 1))
	k.storeFields(bound, word)

	ADDQ(U8(VectorBytes), k.x)
	SUBQ(U8(2*Lanes), remaining)
	JG(LabelRef("quads"))
	Leave()
}

// load gives the values and exponents of the quads' top or bottom samples.
func (k *quadKernel) load(row Register, y int) {
	from := Mem{Base: row, Index: k.x, Scale: 2}
	left, right := Deinterleave(Read(from), Read(from.Offset(VectorBytes)))
	for x, samples := range []VecVirtual{left, right} {
		magnitude := YMM()
		VPABSD(samples, magnitude)
		VPSRLD(k.option("drop"), magnitude, magnitude)
		odd := Do(VPSUBD, Do(VPADDD, magnitude, magnitude), Every(1))
		k.values[2*x+y] = Do(VPADDD, Do(VPSUBD, odd, Every(1)), Do(VPSRLD, samples, U8(31)))
		// A float's exponent gives the length. Without the bit below the highest, rounding cannot carry into it.
		// An insignificant sample has -1 here, which that turns into 0.
		length := Do(AndNot, Do(VPSRAD, odd, U8(1)), odd)
		VCVTDQ2PS(length, length)
		k.exponents[2*x+y] = Do(VPSUBUSW, Do(VPSRLD, length, U8(23)), Every(126))
	}
}

// pattern has a bit for each sample whose exponent passes a test.
func (k *quadKernel) pattern(test func(exponent VecVirtual) VecVirtual) VecVirtual {
	bits := Do(And, test(k.exponents[0]), Every(1))
	for j := 1; j < 4; j++ {
		bits = Do(Or, bits, Do(And, test(k.exponents[j]), Every(1<<j)))
	}
	return bits
}

func (k *quadKernel) context(rho, aboveLeft, aboveRight VecVirtual) VecVirtual {
	rotated, left := Do(VPERMD, Read(Table("rotation", 7, 0, 1, 2, 3, 4, 5, 6)), rho), YMM()
	VPBLENDD(U8(1), k.carry, rotated, left)
	VMOVDQA(rotated, k.carry)
	context := Do(Or, Do(VPMINUD, aboveLeft, Every(1)), Do(VPSLLD, Do(VPMINUD, aboveRight, Every(1)), U8(2)))
	VPOR(Do(VPMINUD, Do(And, left, Every(12)), Every(2)), context, context)
	CMPB(k.option("firstRow"), U8(0))
	JE(LabelRef("context"))
	VPOR(Do(And, left, Every(1)), Do(VPSRLD, left, U8(1)), context)
	Label("context")
	return context
}

// storeFields joins the bits of each column's two samples.
func (k *quadKernel) storeFields(bound, word VecVirtual) {
	var fields [2][2]VecVirtual // by column: those of quads 0, 1, 4 and 5, and those of the others
	for x := range fields {
		var lengths, bits [2]VecVirtual
		for y := range 2 {
			j := 2*x + y
			known := Do(And, Do(VPSRLD, word, U8(j)), Every(1))
			lengths[y] = Do(Fixed(VPSIGND), Do(VPSUBD, bound, known), k.exponents[j])
			bits[y] = Do(AndNot, Do(VPSLLVD, Read(Every(0xFFFFFFFF)), lengths[y]), k.values[j])
		}
		low := Do(Or, bits[0], Do(VPSLLVD, bits[1], lengths[0]))
		spilled := Do(And, Do(VPSRLVD, bits[1], Do(VPSUBD, Read(Every(32)), lengths[0])), Every(0xFFFFFF))
		high := Do(Or, spilled, Do(VPSLLD, Do(VPADDD, lengths[0], lengths[1]), U8(24)))
		fields[x] = [2]VecVirtual{Do(VPUNPCKLDQ, low, high), Do(VPUNPCKHDQ, low, high)}
	}
	const quadBytes = 16
	to := Field(k.row, "quadRow_fields").Idx(k.x, 4)
	for q := range 4 {
		unpack := []func(...Op){VPUNPCKLQDQ, VPUNPCKHQDQ}[q%2]
		both := Do(unpack, fields[0][q/2], fields[1][q/2])
		VMOVDQU(both.AsX(), to.Offset(q*quadBytes))
		VEXTRACTI128(U8(1), both, to.Offset((q+4)*quadBytes))
	}
}

func putFields() {
	TEXT("putFieldsBMI2", NOSPLIT, "func(out *byte, fields []uint64, w *struct{ pending uint64; position uint })")
	out, fields, remaining := Parameter("out"), Base("fields"), Load(Param("fields").Len(), GP64())
	w := Dereference(Param("w"))
	pending, count := Load(w.Field("pending"), GP64()), Load(w.Field("position"), GP64())
	at, valueBits := Value(count), Value(U32(56))
	SHRQ(U8(3), at)
	ANDQ(U8(7), count)

	Label("fields")
	for i := range 2 {
		value, length := GP64(), GP64()
		BZHIQ(valueBits, Mem{Base: fields, Disp: 8 * i}, value)
		MOVBQZX(Mem{Base: fields, Disp: 8*i + 7}, length)
		SHLXQ(count, value, value)
		ORQ(value, pending)
		MOVQ(pending, Mem{Base: out, Index: at, Scale: 1})
		ADDQ(count, length)
		MOVQ(length, count)
		ANDQ(U8(7), count)
		ANDQ(U8(56), length)
		SHRXQ(length, pending, pending)
		SHRQ(U8(3), length)
		ADDQ(length, at)
	}
	ADDQ(U8(16), fields)
	SUBQ(U8(2), remaining)
	JG(LabelRef("fields"))

	Store(pending, w.Field("pending"))
	Store(Address(Mem{Base: count, Index: at, Scale: 8}), w.Field("position"))
	RET()
}
