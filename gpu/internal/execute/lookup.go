package execute

import "github.com/subband-dev/subband/internal/codec/block"

// Where each table starts in the lookup buffer, in words. The shader that uses a table draws its entries.
const (
	lookupVLC            = 0
	lookupNeighbourhoods = lookupVLC + 1024
	lookupMQ             = lookupNeighbourhoods + 512
	lookupOutcomes       = lookupMQ + rawState + 1
	lookupWords          = lookupOutcomes + 2*rawContext
)

func lookupTables() []uint32 {
	words := make([]uint32, lookupWords)
	vlc := block.VLCTable()
	for i := range vlc[0] {
		words[lookupVLC+i] = vlcEntry(vlc[0][i]) | vlcEntry(vlc[1][i])<<16
	}
	fillNeighbourhoods(words[lookupNeighbourhoods:lookupMQ])
	fillMQStates(words[lookupMQ:lookupOutcomes])
	fillOutcomes(words[lookupOutcomes:])
	return words
}

func vlcEntry(entry uint16) uint32 {
	e := uint32(entry)
	length, offset, rho, ek, e1 := e&7, e>>3&1, e>>4&15, e>>8&15, e>>12
	return length<<13 | offset<<12 | rho<<8 | (rho^e1)<<4 | ek
}
