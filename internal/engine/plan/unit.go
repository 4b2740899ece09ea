// Package plan turns an indexed file and a request into plain data that either backend can run.
package plan

import (
	"fmt"
	"image"

	"github.com/subband-dev/subband/internal/codec/block"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/storage/source"
)

// Unit is the work for one Part. It does not change while it is in use, and runs in an arena of 32-bit words:
//
//	0              CoefficientWords            InnerWords                  Words
//	| subbands, from Blocks | outputs of inner Levels | outputs of last Levels |
//
// Blocks run first, then Levels, Groups and Outputs. No two planes overlap.
type Unit struct {
	CoefficientWords, InnerWords, Words int

	// Sparse is set when Blocks leave some coefficients unwritten. Those are zero.
	Sparse bool

	// Blocks holds only blocks with coded passes, in the order of their packets' bodies where that is cheap.
	Blocks   []Block
	Ranges   []source.Range
	Segments []uint32

	Levels  []Synthesis // in an order that can be run
	Groups  []Group
	Outputs []Output

	Warnings   []fault.Warning
	Codestream string // for messages: which of the file's, such as "frame 3"; empty for a plain file
}

// Span is a run of elements in one of a Unit's lists.
type Span struct{ First, Count uint32 }

// Block is a code-block. It is decoded whole, so the plane of its subband covers it.
type Block struct {
	block.Coding
	Offset, Stride uint32 // in the arena, in words
	Ranges         Span   // joined, these are its coded bytes; none is empty
	Segments       Span   // the lengths that divide those bytes
	Bytes          uint32

	// Where it lies, for messages. X and Y are its first sample's, in its subband.
	Tile, Component uint16
	Resolution      uint8
	X, Y            uint32
}

// Plane is a rectangle of values in the arena, row after row without padding. Rect is on the
// standard's grid for that subband, resolution or component, and may be empty.
type Plane struct {
	Offset int
	Rect   image.Rectangle
}

// At is the arena position of the value at (x, y).
func (p Plane) At(x, y int) int {
	return p.Offset + (y-p.Rect.Min.Y)*p.Rect.Dx() + x - p.Rect.Min.X
}

// Synthesis is one inverse wavelet step (T.800 F.3.2) of one tile-component. Out is never empty.
//
// Position (x, y) of the interleaved signal is value (x/2, y/2) of In[x%2+2*(y%2)]. The signal is
// mirrored about the edges of Bounds. In covers every position of Bounds that Out depends on:
// at least those within 2 (5/3) or 4 (9/7) of Out.Rect.
type Synthesis struct {
	Reversible bool            // 5/3 on int32; otherwise 9/7 on float32
	Height     int             // the levels of this tile-component that run after it: 0 for the last
	Bounds     image.Rectangle // the whole resolution
	In         [4]Plane        // by block.Orientation
	Out        Plane
}

// Group turns reconstructed values into int32 samples, in place: it inverts the colour transform
// if it has three components, then rounds (half to even), shifts and clamps each (T.800 annex G).
// The components are all reversible (RCT) or all not (ICT).
type Group struct {
	Reversible bool
	Rect       image.Rectangle // the samples wanted: never empty, and within every Plane
	Components []Component     // one or three
}

// Component is one member of a Group.
type Component struct {
	// Plane is the Out of Levels[Level], whose Rect is the group's.
	// With no wavelet step, Level is -1 and Plane is the LL subband.
	Plane  Plane
	Level  int
	Depth  int // 1 to 31
	Signed bool
}

// Output gives a rectangle of one band of the result. A band may have several in a unit, or none.
type Output struct {
	Band    int             // index in Selection.Bands
	Rect    image.Rectangle // never empty; on the band's grid, within its Band.Rect
	Origin  image.Point     // where the codestream's own grid starts on the band's; not zero in a slide
	Mapping Mapping
	Taps    []Tap   // three (Y, Cb, Cr) for the YCC mappings, otherwise one
	Palette []int32 // the column that the Palette mapping looks up; the index is clamped to it
}

// Local is Rect on the codestream's own grid, which Groups and Taps use.
func (o *Output) Local() image.Rectangle { return o.Rect.Sub(o.Origin) }

// Tap reads a component's samples. Position (x, y) of the Output's Local takes sample
// ((x<<Pick)/Repeat.X, (y<<Pick)/Repeat.Y), clamped to the Group's Rect.
type Tap struct {
	Group, Component int // Unit.Groups[Group].Components[Component]
	Repeat           image.Point
	Pick             int // the reduction that is made by picking samples, and not by the wavelet
}

// Resamples reports whether the tap's grid differs from its output's.
func (t Tap) Resamples() bool { return t.Repeat != image.Pt(1, 1) || t.Pick > 0 }

// Mapping tells how an Output's value follows from its taps.
type Mapping uint8

// The YCC mappings need three unsigned taps of the band's depth, which is at most 16.
const (
	Direct Mapping = iota
	Palette
	RedOfYCC
	GreenOfYCC
	BlueOfYCC
)

// YCCWeights gives a YCC mapping's weights of Cb and Cr in units of 2^-YCCShift (IEC 61966-2-1 Amd 1).
// With half = 2^(depth-1), the value is Y + (cb*(Cb-half) + cr*(Cr-half) + 2^(YCCShift-1)) >> YCCShift,
// clamped. Integers keep the backends' digits equal, and at 16 bits the sum still fits an int32.
func (m Mapping) YCCWeights() (cb, cr int32) {
	switch m {
	case RedOfYCC:
		return 0, 45941
	case GreenOfYCC:
		return -11277, -23401
	case BlueOfYCC:
		return 58065, 0
	default:
		return 0, 0
	}
}

// YCCShift is the number of fraction bits in YCCWeights.
const YCCShift = 15

// BlockError describes a block whose status is one of damage.
func (u *Unit) BlockError(index int, status block.Status) error {
	b := &u.Blocks[index]
	where := fmt.Sprintf("tile %d, component %d, resolution %d, code-block at (%d, %d) of subband %s",
		b.Tile, b.Component, b.Resolution, b.X, b.Y, [...]string{"LL", "HL", "LH", "HH"}[b.Orientation])
	if u.Codestream != "" {
		where = "in " + u.Codestream + ", " + where
	}
	damage := &fault.Error{Code: fault.Malformed, Detail: fmt.Sprintf("%s: %v; the file is damaged, so fetch or encode it again", where, status)}
	if b.Ranges.Count > 0 {
		damage.Offset = u.Ranges[b.Ranges.First].Offset
	}
	return damage
}
