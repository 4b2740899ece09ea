package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"

	. "github.com/subband-dev/subband/internal/codec/asmgen/emit"
)

// The classic kernels need every register, so they name them.
var (
	decoder, successors = RDI, R14
	mqA, mqC            = R8, R9

	// A decision overwrites these. It takes the number of its context, and gives bit 0 of decision.
	context, decision, state, qe, scratch = RBX, RAX, RCX, R15, RDX
)

func member(name string) Mem { return Field(decoder, "classicDecoder_"+name) }

func mqMember(name string) Mem { return member("mq+mqDecoder_" + name) }

// mqKernel keeps an mqDecoder's registers in the processor's for a whole pass.
type mqKernel struct {
	sites int // the decisions emitted so far
}

func (*mqKernel) enter() {
	Load(Param("d"), decoder)
	LEAQ(symbol("mqSuccessors"), successors)
	MOVQ(mqMember("a"), mqA)
	MOVQ(mqMember("c"), mqC)
}

// leave ends the function. The refills follow it, out of the way of the loops.
func (k *mqKernel) leave() {
	MOVQ(mqA, mqMember("a"))
	MOVQ(mqC, mqMember("c"))
	RET()
	for site := range k.sites {
		refill(site)
	}
}

func siteLabel(name string, site int) string { return fmt.Sprint(name, site) }

// decodeIn is decode in a fixed context.
func (k *mqKernel) decodeIn(number uint32) {
	MOVL(U32(number), context.As32())
	k.decode()
}

// decode is mqDecoder.decode.
func (k *mqKernel) decode() {
	place := member("contexts").Idx(context, 8)
	MOVQ(place, state)
	MOVQ(state, qe)
	ANDQ(I32(-256), qe)
	SUBQ(qe, mqA)
	XORL(decision.As32(), decision.As32())
	CMPQ(mqA, qe)
	SETCS(decision.As8()) // the intervals are exchanged
	MOVQ(mqC, scratch)
	SUBQ(qe, scratch)
	CMOVQCC(scratch, mqC)
	CMOVQCS(qe, mqA)
	SBBL(U8(0), decision.As32()) // odd, or else zero for the more probable symbol

	next := qe
	MOVBLZX(state.As8(), scratch.As32())
	MOVQ(Field(successors, "mqTransitions_mps").Idx(scratch, 8), next)
	CMOVQNE(Field(successors, "mqTransitions_lps").Idx(scratch, 8), next)
	XORL(state.As32(), decision.As32())
	TESTQ(mqA, mqA)
	CMOVQMI(state, next)
	MOVQ(next, place)

	LZCNTQ(mqA, scratch)
	SHLXQ(scratch, mqA, mqA)
	SHLXQ(scratch, mqC, mqC)
	MOVQ(mqC, scratch)
	SHLQ(U8(16), scratch)
	JZ(LabelRef(siteLabel("refill", k.sites)))
	Label(siteLabel("decided", k.sites))
	k.sites++
}

// refill is mqDecoder.refill. It reads no byte without comparing its index with the length.
func refill(site int) {
	here := func(name string) { Label(siteLabel(name, site)) }
	to := func(name string) LabelRef { return LabelRef(siteLabel(name, site)) }
	marker, next, b, previous := state, context, scratch, mqMember("previous")
	length, at := mqMember("data").Offset(8), Mem{Base: qe, Index: next, Scale: 1}

	here("refill")
	TZCNTQ(mqC, marker)
	BLSRQ(mqC, mqC)
	MOVQ(mqMember("data"), at.Base)
	MOVQ(mqMember("next"), next)
	LEAQ(Mem{Base: next, Disp: 8}, scratch)
	CMPQ(scratch, length)
	JA(to("byte"))
	CMPB(previous, U8(0xFF))
	JE(to("byte"))
	VMOVQ(at, X0)
	VPCMPEQB(X1, X1, X1)
	VPCMPEQB(X1, X0, X0)
	VPMOVMSKB(X0, scratch.As32())
	TESTB(U8(0b111111), scratch.As8())
	JNZ(to("byte"))
	MOVQ(at, b)
	BSWAPQ(b)
	SHRQ(U8(15), b)
	ORQ(U8(1), b)
	SUBL(U8(48), marker.As32())
	SHLXQ(marker, b, b)
	ADDQ(b, mqC)
	ADDQ(U8(6), mqMember("next"))
	JMP(to("decided"))

	here("byte")
	CMPL(marker.As32(), U8(8))
	JB(to("mark"))
	CMPQ(next, length)
	JAE(to("fill"))
	MOVBLZX(at, b.As32())
	CMPB(previous, U8(0xFF))
	JNE(to("take"))
	CMPB(b.As8(), U8(0x8F))
	JA(to("fill"))
	CMPB(b.As8(), U8(0x80))
	JB(to("stuffed"))
	CMPL(marker.As32(), U8(48))
	JB(to("mark"))
	here("stuffed")
	INCL(marker.As32())
	here("take")
	MOVB(b.As8(), previous)
	INCQ(next)
	JMP(to("add"))
	here("fill")
	INCQ(mqMember("filler"))
	MOVL(U32(0xFF), b.As32())
	here("add")
	SUBL(U8(8), marker.As32())
	SHLXQ(marker, b, b)
	LEAQ(Mem{Base: mqC, Index: b, Scale: 2}, mqC)
	JMP(to("byte"))

	here("mark")
	BTSQ(marker, mqC)
	MOVQ(next, mqMember("next"))
	JMP(to("decided"))
}
