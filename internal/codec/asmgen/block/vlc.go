package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"

	. "github.com/subband-dev/subband/internal/codec/asmgen/emit"
)

// vlcBlock is the state of one of the blocks, whose htDecoders follow each other in memory.
type vlcBlock struct {
	index                     int
	position, melSymbol, left GPVirtual
}

func (b *vlcBlock) field(base Register, name string) Mem {
	return Field(base, fmt.Sprintf("(%d*htDecoder__size+htDecoder_%s)", b.index, name))
}

type vlcKernel struct {
	h, table, uCodes GPVirtual
	at               GPVirtual // h, plus the offset of the current quad within quads
}

// vlcRow decodes a later row of quads in each of so many blocks of one size. A codeword must be
// looked up before the next one can be found; a second block gives the core work in the meantime.
func vlcRow(name string, count int) {
	TEXT(name, NOSPLIT, "func(h *byte, first uint)")
	k := vlcKernel{h: Parameter("h"), table: global("vlcTable"), uCodes: global("uCodes")}
	ADDQ(U32(2*1024), k.table)
	k.at = Address(Mem{Base: k.h, Index: Parameter("first"), Scale: 4})
	lastQuad := AllocLocal(8)
	MOVQ(Address(Mem{Base: k.at, Index: Value(Field(k.h, "htDecoder_quadWidth")), Scale: 4, Disp: -4}), lastQuad)
	blocks := make([]vlcBlock, count)
	for i := range blocks {
		blocks[i].index = i
	}
	k.storeContextsFromAbove(blocks, lastQuad)
	for i := range blocks {
		b := &blocks[i]
		b.position, b.melSymbol, b.left = Value(b.field(k.h, "vlcPosition")), Value(b.field(k.h, "melSymbol")), Value(U32(0))
	}
	step := func(quads int) {
		for i := range blocks {
			k.pair(&blocks[i], quads)
		}
		ADDQ(U8(8), k.at)
	}

	JMP(LabelRef("more"))
	Label("pair")
	step(2)
	Label("more")
	CMPQ(k.at, lastQuad)
	JB(LabelRef("pair"))
	JA(LabelRef("done"))
	step(1)

	Label("done")
	for _, b := range blocks {
		MOVL(U32(0), b.field(k.at, "quads")) // the border
		MOVQ(b.position, b.field(k.h, "vlcPosition"))
		MOVQ(b.melSymbol, b.field(k.h, "melSymbol"))
	}
	Leave()
}

// storeContextsFromAbove puts in each quad's place the part of its context, times 128, that comes
// from the row above. It writes whole vectors, so also over what follows the row.
func (k *vlcKernel) storeContextsFromAbove(blocks []vlcBlock, lastQuad Mem) {
	at, up := Value(k.at), Value(Field(k.h, "htDecoder_quadStride"))
	NEGQ(up)
	Label("contexts")
	for _, b := range blocks {
		above := b.field(at, "quads").Idx(up, 4)
		edge := func(offset int) VecVirtual {
			return Do(And, Do(Or, Do(VPSLLD, Read(above.Offset(offset)), U8(2)), above.Offset(offset-4)), Every(0x80))
		}
		VMOVDQU(Do(Or, edge(0), Do(VPSLLD, edge(4), U8(2))), b.field(at, "quads"))
	}
	ADDQ(U8(VectorBytes), at)
	CMPQ(at, lastQuad)
	JBE(LabelRef("contexts"))
}

// pair decodes two quads, or one and its absent partner. It takes at most 30 bits.
func (k *vlcKernel) pair(b *vlcBlock, quads int) {
	next, place := Value(b.position), b.field(k.at, "quads")
	SHRQ(U8(3), next)
	SHRXQ(masked(b.position, 7), b.field(k.h, "stream+bitStream_bytes").Idx(next, 1), next)

	first := GP64()
	k.codeword(b, place, next, b.left, first)
	if quads == 2 {
		k.codeword(b, place.Offset(4), next, first, b.left)
	} else {
		XORL(b.left.As32(), b.left.As32())
	}
	both := GP64()
	RORXQ(U8(32), b.left, both)
	ORQ(first, both)

	const uOff = 8
	code := Address(Mem{Base: masked(first, uOff), Index: masked(b.left, uOff), Scale: 2})
	LEAQ(Mem{Base: masked(next, 63), Index: code, Scale: 8}, code)
	SHLQ(U8(5), code) // the size of a uCode
	entry := func(name string) Mem { return Field(k.uCodes, "uCode_"+name).Idx(code, 1) }
	ADDQ(entry("length"), b.position)
	MOVWLZX(next.As16(), next.As32())
	IMULQ(entry("spread"), next)
	ANDQ(entry("masks"), next)
	ADDQ(entry("bases"), next)
	ORQ(both, next)
	MOVQ(next, place)
}

// codeword looks up quad q, and drops its bits from next.
func (k *vlcKernel) codeword(b *vlcBlock, fromAbove Mem, next, left, q GPVirtual) {
	const quadRight, quadLength = 0xC0, 7
	context := GP64()
	MOVL(fromAbove, context.As32())
	withLeft := Address(Mem{Base: context, Disp: 0x100})
	TESTB(U8(quadRight), left.As8())
	CMOVQNE(withLeft, context)

	index := masked(next, 127)
	ORQ(context, index)
	MOVWLZX(Mem{Base: k.table, Index: index, Scale: 2}, q.As32())

	keep := GP32()
	MOVBLSX(b.field(k.h, "mel+melDecoder_symbols").Idx(b.melSymbol, 1), keep)
	CMPQ(context, U8(1))
	CMOVLCC(q.As32(), keep)
	ADCQ(U8(0), b.melSymbol)
	ANDL(keep, q.As32())

	length := masked(q, quadLength)
	SHRXQ(length, next, next)
	ADDQ(length, b.position)
}
