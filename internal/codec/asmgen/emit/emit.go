// Package emit holds what the generators of AVX2 assembly share.
//
// As in Go's assembler, an instruction's operands run from source to destination, so that
// VPSUBD(a, b, c) is c = b - a. Do hides that: it takes them in the order of the formula.
package emit

import (
	"bytes"
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"regexp"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// Lanes counts the 32-bit words of a vector.
const Lanes = 8

// VectorBytes is the size of a vector.
const VectorBytes = 4 * Lanes

// Builds selects the builds that have the assembly.
const Builds = "amd64,!purego"

// Do returns a new vector that holds "a instruction b". Only b may be memory or a constant.
func Do(instruction func(...Op), a, b Op) VecVirtual {
	result := YMM()
	instruction(b, a, result)
	return result
}

// Fixed adapts for Do an instruction that avo gives exactly three operands.
func Fixed(instruction func(a, b, c Op)) func(...Op) {
	return func(ops ...Op) { instruction(ops[0], ops[1], ops[2]) }
}

// And, Or and AndNot (which is ^a & b) are the bitwise instructions, for Do.
var And, Or, AndNot = Fixed(VPAND), Fixed(VPOR), Fixed(VPANDN)

// Read loads a vector.
func Read(from Mem) VecVirtual {
	v := YMM()
	VMOVDQU(from, v)
	return v
}

// Zero returns a new vector of zeros.
func Zero() VecVirtual {
	v := YMM()
	VPXOR(v, v, v)
	return v
}

// Spread returns a vector with a 32-bit register in every lane.
func Spread(r Register) VecVirtual {
	v := YMM()
	VMOVD(r, v.AsX())
	VPBROADCASTD(v.AsX(), v)
	return v
}

// Broadcast returns a vector with 32 bits of memory in every lane.
func Broadcast(from Mem) VecVirtual {
	v := YMM()
	VPBROADCASTD(from, v)
	return v
}

var constants = map[string]Mem{}

// Table is constant data with a name.
func Table(name string, words ...uint32) Mem {
	if _, known := constants[name]; !known {
		constants[name] = GLOBL(name, RODATA|NOPTR)
		for i := 0; i < len(words); i += 2 {
			DATA(4*i, U64(uint64(words[i])|uint64(words[i+1])<<32))
		}
	}
	return constants[name]
}

// Every is a constant vector with one word in every lane.
func Every(w uint32) Mem { return Table(fmt.Sprintf("every%X", w), w, w, w, w, w, w, w, w) }

// Quadwords is a constant that has 64 bits twice.
func Quadwords(name string, q uint64) Mem {
	return Table(name, uint32(q), uint32(q>>32), uint32(q), uint32(q>>32))
}

// EveryFloat is Every for a float.
func EveryFloat(f float32) Mem { return Every(math.Float32bits(f)) }

// Base loads the address of a slice parameter's first element.
func Base(name string) Register { return Load(Param(name).Base(), GP64()) }

// EachVector runs body for each whole vector of a slice parameter, with the index of its first word.
func EachVector(slice string, body func(x Register)) {
	x, end := GP64(), Load(Param(slice).Len(), GP64())
	XORQ(x, x)
	ANDQ(I8(-Lanes), end)
	JZ(LabelRef("done"))
	Label("next")
	body(x)
	ADDQ(U8(Lanes), x)
	CMPQ(x, end)
	JB(LabelRef("next"))
	Label("done")
}

// Word addresses word x of a slice.
func Word(base, x Register) Mem { return Mem{Base: base, Index: x, Scale: 4} }

// Interleave gives a0 b0 a1 b1 a2 b2 a3 b3, and then the same of lanes 4 to 7.
func Interleave(a, b VecVirtual) (first, second VecVirtual) {
	low, high := Do(VPUNPCKLDQ, a, b), Do(VPUNPCKHDQ, a, b)
	first, second = YMM(), YMM()
	VINSERTI128(U8(1), high.AsX(), low, first)
	VPERM2I128(U8(0x31), high, low, second)
	return first, second
}

// Deinterleave is the inverse of Interleave.
func Deinterleave(first, second VecVirtual) (a, b VecVirtual) {
	pick := func(lanes U8) VecVirtual {
		v := YMM()
		VSHUFPS(lanes, second, first, v)
		return Do(VPERMQ, v, U8(0b11_01_10_00))
	}
	return pick(0b10_00_10_00), pick(0b11_01_11_01)
}

// Leave ends a function that has used vectors.
func Leave() {
	VZEROUPPER()
	RET()
}

// Field addresses memory by an expression in the names of go_asm.h, in which the compiler gives
// the offset of each field as type_field. So the assembly follows a change to a struct.
func Field(base Register, offset string) Mem { return Mem{Symbol: Symbol{Name: offset}, Base: base} }

// Address returns a new register that points to m.
func Address(m Mem) GPVirtual {
	r := GP64()
	LEAQ(m, r)
	return r
}

// Value returns a new register with a constant, or the contents of a register or of 64 bits of memory.
func Value(from Op) GPVirtual {
	r := GP64()
	MOVQ(from, r)
	return r
}

// Parameter returns a new register with a parameter of 64 bits.
func Parameter(name string) GPVirtual {
	r := GP64()
	Load(Param(name), r)
	return r
}

// beyondAVX2 matches the registers that only AVX-512 has, which avo hands out too.
var beyondAVX2 = regexp.MustCompile(`\b[XY](1[6-9]|[23]\d)\b`)

// Write writes the file that the flag -out names, and includes go_asm.h, for which avo has no call.
func Write() {
	Generate()
	path := flag.Lookup("out").Value.String()
	text, err := os.ReadFile(path)
	if name := beyondAVX2.Find(text); name != nil {
		log.Fatalf("%s: a kernel ran out of registers and uses %s", path, name)
	}
	if err == nil {
		err = os.WriteFile(path, bytes.Replace(text, []byte("#include"), []byte("#include \"go_asm.h\"\n#include"), 1), 0o644)
	}
	if err != nil {
		log.Fatal(err)
	}
}
