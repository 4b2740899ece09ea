package pack

import "structs"

// These types are copied to the device as they lie in memory, and the shaders' declarations are
// generated from them. Arena positions count words from the start of the unit's arena.

// blockDescriptor is a code-block.
type blockDescriptor struct {
	_                                 structs.HostLayout
	Offset, Stride                    uint32
	Scratch                           uint32 // a multiple of 4
	Payload                           uint32 // bytes from this descriptor on to the coded ones
	Segments                          uint32 // classic: words from this descriptor on to the segments' lengths
	Step                              float32
	Width, Height                     uint16
	Cleanup, Refinement               uint16 // HT: the segments' lengths
	Passes, Planes, Skipped, RoiShift uint8
	Style, Orientation                uint16
}

// levelDescriptor is a wavelet step, in coordinates from an even corner at or just before its output.
type levelDescriptor struct {
	_              structs.HostLayout
	Bases, Strides [4]uint32 // by subband; a base is where the corner would be, and may wrap below zero
	Low, Length    [2]int32  // the part of the signal that is read
	Start, End     [2]int32  // the output
	Out, OutStride uint32
}

const noBand = 1<<32 - 1

// groupDescriptor is one component, or the three of a colour transform.
type groupDescriptor struct {
	_                         structs.HostLayout
	Levels                    [3]uint32 // words from this descriptor back to each last level's
	Bases, Strides, Depths    [3]uint32
	Lowest                    [3]int32
	Width, Height, Components uint32
	Bands                     [3]uint32 // that each component is, or noBand
	Corner                    [2]uint32 // its last levels', on the bands' grid
}

// tapDescriptor maps an output's position p to sample clamp(((p<<Pick)+Phase)/Repeat + Shift, 0, Last) of a component.
type tapDescriptor struct {
	_                  structs.HostLayout
	Base, Stride, Pick uint32
	Repeat, Phase      [2]uint32
	Shift, Last        [2]int32
}

// outputDescriptor is a rectangle of a band.
type outputDescriptor struct {
	_                      structs.HostLayout
	First, Cb, Cr          tapDescriptor
	Weights                [2]int32
	Palette, PaletteLength uint32 // words from this descriptor back to the entries
	Width, Height, Depth   uint32
	Lowest                 int32
	Pixels, SampleBytes    uint32
	Band                   uint32
	Corner                 [2]uint32 // on the band's grid
}

// Declarations returns the WGSL for the descriptors, their loaders, and the constants of their layout.
func Declarations() string {
	return Constants(map[string]uint32{
		"LANES": Lanes, "STRIP_ROWS": stripRows, "SPAN": span, "TALLY_WORDS": TallyWords, "CLASSIC_HEADER": classicHeader,
		"NO_BAND": noBand,
	}) + declare[tapDescriptor]() + declare[blockDescriptor]() + declare[levelDescriptor]() +
		declare[groupDescriptor]() + declare[outputDescriptor]() + scanDeclarations()
}
