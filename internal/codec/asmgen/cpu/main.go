// Command cpu writes the assembly of package cpu. Each kernel has a portable twin there, which
// says what it computes, and does its float operations in the same order.
package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/reg"

	. "github.com/subband-dev/subband/internal/codec/asmgen/emit"
)

func main() {
	ConstraintExpr(Builds)
	sweep("sweep53AVX2", filter53)
	sweep("sweep97AVX2", filter97)
	finish("clampIntegersAVX2", unchanged, nil)
	finish("roundFloatsAVX2", round, nil)
	finish("invertRCTAVX2", unchanged, invertRCT)
	finish("invertICTAVX2", round, invertICT)
	reduce()
	Write()
}

func times(v VecVirtual, factor float32) VecVirtual { return Do(VMULPS, v, EveryFloat(factor)) }
