package execute

import (
	"math/bits"

	"github.com/subband-dev/subband/internal/codec/block"
)

// Where each table starts in the lookup buffer, in words. The shader that uses a table draws its entries.
const (
	lookupVLC            = 0
	lookupNeighbourhoods = lookupVLC + 1024
	lookupMQ             = lookupNeighbourhoods + 512
	lookupWords          = lookupMQ + 2*47
)

func lookupTables() []uint32 {
	words := make([]uint32, lookupWords)
	vlc := block.VLCTable()
	for i := range vlc[0] {
		words[lookupVLC+i] = vlcEntry(vlc[0][i]) | vlcEntry(vlc[1][i])<<16
	}
	for i := range uint32(512) {
		words[lookupNeighbourhoods+i] = zeroContexts(i) | signContext(i)<<16
	}
	for i, state := range block.MQStates() {
		for mps := range uint32(2) {
			afterLPS := 2*uint32(state.NextLPS) + mps
			if state.Switch {
				afterLPS ^= 1
			}
			words[lookupMQ+2*i+int(mps)] = uint32(state.Qe)<<16 | afterLPS<<8 | (2*uint32(state.NextMPS)+mps)<<1 | mps
		}
	}
	return words
}

func vlcEntry(entry uint16) uint32 {
	e := uint32(entry)
	length, offset, rho, ek, e1 := e&7, e>>3&1, e>>4&15, e>>8&15, e>>12
	return length<<13 | offset<<12 | rho<<8 | (rho^e1)<<4 | ek
}

// A sample's neighbours, as bits of the shader's neighbourhood.
const (
	north, south, west, east = 1 << 0, 1 << 2, 1 << 4, 1 << 7
	diagonals                = 1<<3 | 1<<5 | 1<<6 | 1<<8
)

func zeroContexts(significant uint32) (nibbles uint32) {
	count := func(mask uint32) int { return bits.OnesCount32(significant & mask) }
	for o := block.LL; o <= block.HH; o++ {
		nibbles |= uint32(block.ZeroCodingContext(o, count(west|east), count(north|south), count(diagonals))) << (4 * o)
	}
	return nibbles
}

// signContext takes each of the four nearest neighbours' significance, with its sign one bit higher.
func signContext(nearest uint32) uint32 {
	contribution := func(mask uint32) int {
		significant := nearest & mask
		return max(-1, min(1, bits.OnesCount32(significant)-2*bits.OnesCount32(significant&(nearest>>1))))
	}
	context, flip := block.SignContext(contribution(west|east), contribution(north|south))
	if flip {
		context |= 1 << 4
	}
	return uint32(context)
}
