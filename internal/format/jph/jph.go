// Package jph writes the boxes around an HTJ2K codestream (T.814 annex D, which builds on T.800 annex I).
package jph

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/subband-dev/subband/internal/codec/codestream"
)

var be = binary.BigEndian

// Start is the signature box and the file type box.
const Start = "\x00\x00\x00\x0CjP  \r\n\x87\n" + "\x00\x00\x00\x14ftypjph \x00\x00\x00\x00jph "

// BoxHeader is what precedes a content of some length.
func BoxHeader(kind string, length int64) []byte {
	if length+8 <= math.MaxUint32 {
		return append(be.AppendUint32(nil, uint32(length+8)), kind...)
	}
	return be.AppendUint64(append(be.AppendUint32(nil, 1), kind...), uint64(length+16))
}

// Box joins some contents into one.
func Box(kind string, contents ...[]byte) []byte {
	content := slices.Concat(contents...)
	return append(BoxHeader(kind, int64(len(content))), content...)
}

// Header is the JP2 header box: what it repeats of SIZ, and then some other boxes.
func Header(size *codestream.Size, colorsKnown bool, others ...[]byte) []byte {
	const variedDepths, jpeg2000 = 255, 7
	var depths, depthsBox []byte
	for _, c := range size.Components {
		depths = append(depths, c.DepthByte())
	}
	depth, unknown := depths[0], byte(1)
	if slices.Min(depths) != slices.Max(depths) {
		depth, depthsBox = variedDepths, Box("bpcc", depths)
	}
	if colorsKnown {
		unknown = 0
	}
	fields := be.AppendUint32(be.AppendUint32(nil, uint32(size.Image.Dy())), uint32(size.Image.Dx()))
	fields = append(be.AppendUint16(fields, uint16(len(depths))), depth, jpeg2000, unknown, 0)
	return Box("jp2h", Box("ihdr", fields), depthsBox, slices.Concat(others...))
}
