// Command block writes the assembly of package block. Each kernel has a portable twin there, which
// says what it computes, and a caller that proves its bounds.
package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"

	. "github.com/subband-dev/subband/internal/codec/asmgen/emit"
)

func main() {
	ConstraintExpr(Builds)
	unstuff("unstuffForwardAVX2", readForward)
	unstuff("unstuffBackwardAVX2", readBackward)
	vlcRow("decodeRowAVX2", 1)
	vlcRow("decodeRowOfTwoAVX2", 2)
	magSgn("magSgnIntegersAVX2", false)
	magSgn("magSgnFloatsAVX2", true)
	pass("propagateAVX2", (*passKernel).propagate)
	pass("refineAVX2", (*passKernel).refine)
	pass("cleanUpAVX2", (*passKernel).cleanUp)
	dequantize("dequantizeIntegersAVX2", scaleIntegers)
	dequantize("dequantizeFloatsAVX2", scaleFloats)
	Write()
}

func symbol(name string) Mem { return NewDataAddr(Symbol{Name: "·" + name}, 0) }

func global(name string) GPVirtual { return Address(symbol(name)) }

// masked returns a new register with some of the low 31 bits of another.
func masked(from Register, mask uint32) GPVirtual {
	r := Value(from)
	ANDL(U32(mask), r.As32())
	return r
}

// inEachHalf is a table for the byte shuffle, which works on each half of a vector by itself.
func inEachHalf(name string, a, b, c, d uint32) Mem { return Table(name, a, b, c, d, a, b, c, d) }
