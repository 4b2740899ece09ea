package execute

import (
	"math/bits"

	"github.com/subband-dev/subband/gpu/internal/pack"
	"github.com/subband-dev/subband/internal/codec/block"
)

// The lowest context of each kind of decision (T.800 tables D.1 to D.7), which also names its step.
const (
	zeroContext       = 0
	signContext       = 9
	refinementContext = 14
	refinedContext    = 16 // for a sample that was refined before
	runContext        = 17
	highRowContext    = 18 // the two bits of the row at which a run ends
	lowRowContext     = 19
	rawContext        = 20
)

const (
	rawState = 2 * 47 // follows the standard's states

	// Where the fields after the four orientations' lie in an entry of the neighbourhoods.
	signField       = 20
	refinementField = 25

	// A window of neighbours times fold has them all in its top nine bits.
	fold = 1<<29 | 1<<18 | 1<<7
)

func classicConstants() string {
	return pack.Constants(map[string]uint32{
		"ZERO_CONTEXT": zeroContext, "SIGN_CONTEXT": signContext, "REFINEMENT_CONTEXT": refinementContext, "REFINED_CONTEXT": refinedContext,
		"RUN_CONTEXT": runContext, "HIGH_ROW_CONTEXT": highRowContext, "LOW_ROW_CONTEXT": lowRowContext, "RAW_CONTEXT": rawContext,
		"RAW_STATE": rawState, "SIGN_FIELD": signField, "REFINEMENT_FIELD": refinementField, "FOLD": fold,
		"LEAST_PATCHES_ACROSS": pack.LeastPatchesAcross,
	})
}

func fillMQStates(table []uint32) {
	entry := func(qe, afterLPS, afterMPS, mps uint32) uint32 { return qe<<16 | mps<<15 | afterLPS<<8 | afterMPS }
	for i, state := range block.MQStates() {
		for mps := range uint32(2) {
			afterLPS := 2*uint32(state.NextLPS) + mps
			if state.Switch {
				afterLPS ^= 1
			}
			table[2*i+int(mps)] = entry(uint32(state.Qe), afterLPS, 2*uint32(state.NextMPS)+mps, mps)
		}
	}
	table[rawState] = entry(0x4000, rawState, rawState, 1)
}

// fillOutcomes writes the state machine of the three passes (T.800 figure D.3).
func fillOutcomes(table []uint32) {
	type outcome struct{ rowsDone, next, bit uint32 }
	for step, outcomes := range map[int][2]outcome{
		zeroContext:       {{0b1, zeroContext, 0}, {0, signContext, 0}},
		signContext:       {{0b1, zeroContext, 0}, {0b1, zeroContext, 1}},
		refinementContext: {{0b1, refinementContext, 0}, {0b1, refinementContext, 1}},
		refinedContext:    {{0b1, refinementContext, 0}, {0b1, refinementContext, 1}},
		runContext:        {{0b1111, zeroContext, 0}, {0, highRowContext, 0}},
		highRowContext:    {{0, lowRowContext, 0}, {0b11, lowRowContext, 0}},
		lowRowContext:     {{0, signContext, 0}, {0b1, signContext, 0}},
	} {
		for decision, o := range outcomes {
			table[2*step+decision] = o.bit<<31 | o.next<<4 | o.rowsDone
		}
	}
}

// A sample's neighbours, as bits of a folded window.
const (
	east, north, south, west = 1 << 1, 1 << 3, 1 << 5, 1 << 7
	diagonals                = 1<<0 | 1<<2 | 1<<6 | 1<<8
)

func fillNeighbourhoods(table []uint32) {
	for i := range uint32(len(table)) {
		count := func(mask uint32) int { return bits.OnesCount32(i & mask) }
		for o := block.LL; o <= block.HH; o++ {
			table[i] |= uint32(block.ZeroCodingContext(o, count(west|east), count(north|south), count(diagonals))) << (5 * o)
		}
		table[i] |= signEntry(i)<<signField | (refinementContext+min(i, 1))<<refinementField
	}
}

// signEntry takes each of the four nearest neighbours' significance, with its sign one bit higher.
func signEntry(nearest uint32) uint32 {
	contribution := func(mask uint32) int {
		significant := nearest & mask
		return max(-1, min(1, bits.OnesCount32(significant)-2*bits.OnesCount32(significant&(nearest>>1))))
	}
	context, flip := block.SignContext(contribution(west|east), contribution(north|south))
	if flip {
		return uint32(context) + 16
	}
	return uint32(context)
}
