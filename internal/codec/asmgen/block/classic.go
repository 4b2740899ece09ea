package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"

	. "github.com/subband-dev/subband/internal/codec/asmgen/emit"
)

// These are as in package block, whose type patch draws the layout of the bits.
const (
	patchBytes  = 48
	patchWidth  = 8
	columnBits  = 6
	firstSample = columnBits + 1

	usedBits    = 1<<(10*columnBits) - 1
	everyColumn = usedBits / (1<<columnBits - 1)
	innerBits   = 0b011110 * everyColumn &^ (63 | 63<<(9*columnBits))

	firstRefinementAlone = 14
	runLengthContext     = 17
	uniformContext       = 18
)

var patch, significant, negative, todo, sample = RSI, R10, R11, R12, R13

func inPatch(name string) Mem { return Field(patch, "patch_"+name) }

// passKernel runs a coding pass over the patches from first to last.
type passKernel struct{ mqKernel }

// pass emits eachPatch, which may leave a patch early by jumping to "skip".
func pass(name string, eachPatch func(*passKernel)) {
	TEXT(name, NOSPLIT, "func(d, first, last *byte)")
	k := new(passKernel)
	k.enter()
	Load(Param("first"), patch)
	Label("patch")
	eachPatch(k)
	Label("skip")
	ADDQ(U8(patchBytes), patch)
	CMPQ(patch, Load(Param("last"), scratch))
	JBE(LabelRef("patch"))
	k.leave()
}

func (k *passKernel) propagate() {
	open := AllocLocal(8)
	MOVQ(inPatch("significant"), significant)
	ANDNQ(inPatch("inside"), significant, state)
	neighboursOf(significant, todo)
	ANDQ(state, todo)
	MOVQ(todo, inPatch("visited"))
	JZ(LabelRef("skip"))
	SHRQ(U8(firstSample), todo)
	MOVQ(state, open)
	MOVQ(inPatch("negative"), negative)

	Label("sample")
	TZCNTQ(todo, sample)
	BLSRQ(todo, todo)
	k.decodeSignificance()
	JZ(LabelRef("more"))
	k.decodeSign()
	MOVL(U32(0b111_000100_000000), scratch.As32()) // the neighbours that come later
	SHLXQ(sample, scratch, scratch)
	ANDQ(open, scratch)
	ORQ(scratch, inPatch("visited"))
	SHRQ(U8(firstSample), scratch)
	ORQ(scratch, todo)
	Label("more")
	TESTQ(todo, todo)
	JNZ(LabelRef("sample"))
	share()
}

func (k *passKernel) refine() {
	// Each of these two sets adds one to the context of its samples.
	notAlone, later := negative, significant
	MOVQ(inPatch("visited"), todo)
	ANDNQ(inPatch("inside"), todo, todo)
	MOVQ(inPatch("significant"), significant)
	ANDQ(significant, todo)
	JZ(LabelRef("skip"))
	neighboursOf(significant, notAlone)
	MOVQ(inPatch("refined"), later)
	ORQ(later, notAlone)
	ORQ(todo, inPatch("refined"))
	for _, set := range []Register{todo, notAlone, later} {
		SHRQ(U8(firstSample), set)
	}

	Label("sample")
	TZCNTQ(todo, sample)
	MOVL(U32(firstRefinementAlone), context.As32())
	for _, set := range []Register{notAlone, later} {
		BTQ(sample, set)
		ADCL(U8(0), context.As32())
	}
	k.decode()
	value, step := valueOfSample(), state.As32()
	MOVL(member("half"), step)
	NEGL(step)
	SHLL(U8(31), decision.As32())
	XORL(value, decision.As32())
	CMOVLMI(member("half"), step)
	ADDL(step, value)
	BLSRQ(todo, todo)
	JNZ(LabelRef("sample"))
}

func (k *passKernel) cleanUp() {
	MOVQ(inPatch("significant"), significant)
	MOVQ(inPatch("visited"), todo)
	ORQ(significant, todo)
	ANDNQ(inPatch("inside"), todo, todo)
	JZ(LabelRef("skip"))
	skipEmptyPatch()
	SHRQ(U8(firstSample), todo)
	MOVQ(inPatch("negative"), negative)

	Label("sample")
	TZCNTQ(todo, sample)
	SHRXQ(sample, significant, scratch)
	ANDL(U32(1<<(3*columnBits)-1), scratch.As32())
	SHRXQ(sample, todo, state)
	NOTL(state.As32())
	ANDL(U8(15), state.As32())
	ORL(state.As32(), scratch.As32())
	JZ(LabelRef("run"))
	BLSRQ(todo, todo)
	k.decodeSignificance()
	JZ(LabelRef("more"))
	Label("sign")
	k.decodeSign()
	JMP(LabelRef("more"))

	Label("broken")
	for _, weight := range []uint8{2, 1} {
		k.decodeIn(uniformContext)
		ANDL(U8(1), decision.As32())
		LEAL(Mem{Base: sample, Index: decision, Scale: weight}, sample.As32())
	}
	keepInTodo(^1)
	JMP(LabelRef("sign"))

	Label("run")
	k.decodeIn(runLengthContext)
	TESTB(U8(1), decision.As8())
	JNZ(LabelRef("broken"))
	keepInTodo(^15)
	Label("more")
	TESTQ(todo, todo)
	JNZ(LabelRef("sample"))
	CMPQ(significant, inPatch("significant"))
	JE(LabelRef("skip"))
	share()
}

// keepInTodo drops the samples before this one, and those from it on that a mask lacks.
func keepInTodo(mask int32) {
	MOVQ(I32(mask), scratch)
	SHLXQ(sample, scratch, scratch)
	ANDQ(scratch, todo)
}

// skipEmptyPatch is mqDecoder.skipZeros for a whole patch with nothing significant in or round it.
func skipEmptyPatch() {
	drop, a, c := state, scratch, qe
	MOVQ(U64(innerBits), scratch)
	XORQ(todo, scratch)
	ORQ(significant, scratch)
	JNZ(LabelRef("columns"))
	MOVQ(member("contexts").Offset(8*runLengthContext), drop)
	TESTQ(drop, Quadwords("largeOrOne", 7<<61|1)) // eight times so large a Qe would overflow
	JNZ(LabelRef("columns"))
	ANDQ(I32(-256), drop)
	IMUL3Q(U8(patchWidth), drop, drop)
	MOVQ(mqC, c)
	SUBQ(drop, c)
	JCS(LabelRef("columns"))
	MOVQ(mqA, a)
	SUBQ(drop, a)
	JCS(LabelRef("columns"))
	JPL(LabelRef("columns"))
	MOVQ(a, mqA)
	MOVQ(c, mqC)
	JMP(LabelRef("skip"))
	Label("columns")
}

// neighboursOf gives the samples that have a neighbour in a set. It is right for the inner bits.
func neighboursOf(set, result Register) {
	column, moved := scratch, qe
	LEAQ(Mem{Base: set, Index: set, Scale: 1}, result)
	RORXQ(U8(1), set, moved)
	ORQ(moved, result)
	MOVQ(set, column)
	ORQ(result, column)
	for _, turn := range []uint8{columnBits, 64 - columnBits} {
		RORXQ(U8(turn), column, moved)
		ORQ(moved, result)
	}
}

// lookUpFolded sets context to a table's entry for the neighbourhood in scratch.
func lookUpFolded(table Register) {
	RORXL(U8(9), scratch.As32(), context.As32())
	ORL(scratch.As32(), context.As32())
	ANDL(U32(511), context.As32())
	MOVBLZX(Mem{Base: table, Index: context, Scale: 1}, context.As32())
}

// decodeSignificance sets the zero flag if the sample stays insignificant.
func (k *passKernel) decodeSignificance() {
	SHRXQ(sample, significant, scratch)
	ANDL(U32(0b111_000101_000111), scratch.As32())
	MOVQ(member("zeroContexts"), state)
	lookUpFolded(state)
	k.decode()
	TESTB(U8(1), decision.As8())
}

// decodeSign makes the sample significant.
func (k *passKernel) decodeSign() {
	const straightBits = 0b010_000101_000010
	flip := AllocLocal(8)
	SHRXQ(sample, significant, scratch)
	ANDL(U32(straightBits), scratch.As32())
	SHRXQ(sample, negative, state)
	ANDL(U32(straightBits), state.As32())
	SHRL(U8(1), state.As32())
	ORL(state.As32(), scratch.As32())
	LEAQ(symbol("signContexts"), state)
	lookUpFolded(state)
	MOVL(context.As32(), flip)
	SHRL(U8(1), context.As32())
	k.decode()

	XORL(flip, decision.As32())
	ANDL(U8(1), decision.As32())
	LEAL(Mem{Base: sample, Disp: firstSample}, state.As32())
	BTSQ(state, significant)
	SHLXQ(state, decision, state)
	ORQ(state, negative)
	IMUL3L(I8(-6), decision.As32(), decision.As32())
	ADDL(U8(3), decision.As32())
	IMULL(member("half"), decision.As32())
	MOVL(decision.As32(), valueOfSample())
}

// valueOfSample is classicDecoder.value, with the same mask that keeps it within the block's array.
func valueOfSample() Mem {
	MOVWLZX(member("offsets").Idx(sample, 2), context.As32())
	ADDL(inPatch("origin"), context.As32())
	ANDL(U32(4095), context.As32())
	MOVQ(member("halves"), scratch)
	return Mem{Base: scratch, Index: context, Scale: 4}
}

// share is classicDecoder.share. The two words lie side by side, so a vector takes both.
func share() {
	both, row, part := X2, X3, X4
	across := func(centre Register) {
		merge := func(place int, bits Register) {
			to := Field(centre, "patch_significant").Offset(place * patchBytes)
			VPOR(to, bits, part)
			VMOVDQU(part, to)
		}
		merge(0, row)
		VPSLLQ(U8(patchWidth*columnBits), row, part)
		VPAND(Quadwords("usedBits", usedBits), part, part)
		merge(-1, part)
		VPSRLQ(U8(patchWidth*columnBits), row, part)
		merge(1, part)
	}
	VMOVQ(significant, both)
	VPINSRQ(U8(1), negative, both, both)
	VPAND(Quadwords("innerBits", innerBits), both, row)
	across(patch)

	MOVQ(member("patchStride"), scratch)
	IMUL3Q(U8(patchBytes), scratch, scratch)
	LEAQ(Mem{Base: patch, Index: scratch, Scale: 1}, state)
	VPAND(Quadwords("bottomRow", innerBits&(everyColumn<<4)), both, row)
	VPSRLQ(U8(4), row, row)
	across(state)

	CMPB(member("causal"), U8(0))
	JNE(LabelRef("skip"))
	MOVQ(patch, state)
	SUBQ(scratch, state)
	VPAND(Quadwords("topRow", innerBits&(everyColumn<<1)), both, row)
	VPSLLQ(U8(4), row, row)
	across(state)
}
