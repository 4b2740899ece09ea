// Command block writes the assembly of package block. Each kernel has a portable twin there, which
// says what it computes, and a caller that proves its bounds.
package main

import (
	"bytes"
	"flag"
	"log"
	"os"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"

	. "github.com/subband-dev/subband/internal/asmgen/emit"
)

func main() {
	ConstraintExpr(Builds)
	unstuff("unstuffForwardAVX2", readForward)
	unstuff("unstuffBackwardAVX2", readBackward)
	vlcRow("decodeRowAVX2", 1)
	vlcRow("decodeRowOfTwoAVX2", 2)
	magSgn("magSgnIntegersAVX2", false)
	magSgn("magSgnFloatsAVX2", true)
	Generate()
	if err := includeOffsets(flag.Lookup("out").Value.String()); err != nil {
		log.Fatal(err)
	}
}

// includeOffsets adds a line for which avo has no call.
func includeOffsets(path string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return os.WriteFile(path, bytes.Replace(text, []byte("#include"), []byte("#include \"go_asm.h\"\n#include"), 1), 0o644)
}

// field addresses memory by an expression in the names of go_asm.h, in which the compiler gives
// the offset of each field as type_field. So the assembly follows a change to a struct.
func field(base Register, offset string) Mem { return Mem{Symbol: Symbol{Name: offset}, Base: base} }

func global(name string) GPVirtual { return address(NewDataAddr(Symbol{Name: "·" + name}, 0)) }

func address(m Mem) GPVirtual {
	r := GP64()
	LEAQ(m, r)
	return r
}

// value returns a new register with the contents of a register or of 64 bits of memory.
func value(from Op) GPVirtual {
	r := GP64()
	MOVQ(from, r)
	return r
}

// masked returns a new register with some of the low 31 bits of another.
func masked(from Register, mask uint32) GPVirtual {
	r := value(from)
	ANDL(U32(mask), r.As32())
	return r
}

func parameter(name string) GPVirtual {
	r := GP64()
	Load(Param(name), r)
	return r
}

// inEachHalf is a table for the byte shuffle, which works on each half of a vector by itself.
func inEachHalf(name string, a, b, c, d uint32) Mem { return Table(name, a, b, c, d, a, b, c, d) }
