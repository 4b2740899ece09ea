// Package block decodes code-blocks: HT (T.814) and classic (T.800 annexes C and D).
package block

// Coder tells how a block's bytes are coded.
type Coder uint8

// The two block coders.
const (
	HT Coder = iota
	Classic
)

// Orientation is a subband's filtering, horizontal first.
type Orientation uint8

// Bit 0 is set for a horizontal high pass, and bit 1 for a vertical one.
const (
	LL Orientation = iota
	HL
	LH
	HH
)

// Style is the code-block style byte of COD and COC (T.800 table A.19), less the HT bits.
type Style uint8

// The mode switches. Only Causal affects an HT block.
const (
	Bypass Style = 1 << iota
	Reset
	TerminateAll
	Causal
	Predictable
	SegmentationSymbols
)

// MaxBits is the most magnitude bits that a block may decode, and that a reversible coefficient may have.
const MaxBits = 30

// Coding is all that a decoder needs besides the bytes and the lengths of their segments.
//
// The parser proves these, so decoders rely on them:
//   - 1 <= Width, Height <= 1024, and the block lies within a nominal one of at most 4096 samples.
//   - HT: 1 <= Passes <= 3; Skipped+min(Passes, 2) is at most Planes and at most MaxBits. The segments
//     are the cleanup (2 to 65534 bytes) and, if Passes > 1, the refinement (1 to 2046 bytes).
//   - Classic: Passes >= 1, and the 1+(Passes+1)/3 planes that they touch number at most Planes-Skipped
//     and at most MaxBits. There is a segment for each that Style implies for Passes; one may be empty.
//   - With Step 0, no value of a conforming stream needs more than MaxBits bits.
type Coding struct {
	// Step is the quantiser's step (T.800 E.1.1), and coefficients are float32.
	// It is 0 on the reversible path, where they are int32.
	Step          float32
	Width, Height uint16
	Coder         Coder
	Orientation   Orientation
	Style         Style
	Passes        uint8
	Planes        uint8 // Mb, the ROI shift included
	Skipped       uint8 // classic: the zero bit-planes; HT: those plus the planes of placeholder passes
	ROIShift      uint8
}

// Status is the outcome of decoding one block. The shaders write the same values.
type Status uint32

// NeverRan is zero, so that a cleared status buffer cannot pass for success.
const (
	NeverRan Status = iota
	OK
	BadSuffixLength
	BadExponent
	SampleOutside
	BadSegmentationSymbol
	Interrupted
)

// Damaged reports whether the coded bytes are at fault, and not the device.
func (s Status) Damaged() bool { return s >= BadSuffixLength && s <= BadSegmentationSymbol }

func (s Status) String() string {
	switch s {
	case NeverRan:
		return "it was never decoded"
	case OK:
		return "it decoded"
	case BadSuffixLength:
		return "its cleanup segment gives an impossible suffix length"
	case BadExponent:
		return "it codes a magnitude beyond its bit-planes"
	case SampleOutside:
		return "it codes a sample outside itself"
	case BadSegmentationSymbol:
		return "a segmentation symbol is wrong"
	case Interrupted:
		return "the device ended its decoding early"
	}
	return "its status is unknown"
}
