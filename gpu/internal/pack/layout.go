// Package pack lays a plan out for the device: descriptors and coded bytes in one range, and the runs
// of work that refer to them. It touches no device itself.
//
//	| blocks, grouped by bucket and cost | classic segments' lengths | levels | groups | palettes, outputs | coded bytes |
package pack

import (
	"unsafe"

	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/storage/source"
)

// The shape of the kernels' work.
const (
	Lanes      = 64 // threads in a workgroup, unless it is a single warp
	TallyWords = 8  // of results, for the moments of one output

	// NarrowWidth bounds the blocks of the Cleanup bucket. Its kernel then needs half the workgroup
	// memory, so that more workgroups run at once.
	NarrowWidth = 128

	stripRows = 32   // that a thread of a wavelet kernel makes; at most 64, or its sums overflow
	span      = 4096 // values that a workgroup of the later stages takes
)

// Limits bounds a chunk: the blocks of one dispatch.
type Limits struct{ Blocks, PayloadBytes, DescriptorBytes int }

// Kind is a bucket of blocks, or a later stage.
type Kind uint8

// The kinds, in the order that they run in.
const (
	Cleanup     Kind = iota
	WideCleanup      // of blocks wider than NarrowWidth
	SigProp
	MagRef
	Classic
	Level53
	Level97
	Fused53
	Fused97
	FusedColour53
	FusedColour97
	FusedPlanes53
	FusedPlanes97
	FusedColourPlanes53
	FusedColourPlanes97
	Samples53
	Samples97
	Reduce
	Pixels
	Planes
)

// IsBucket reports whether the kind's tasks are blocks. Those of the others are workgroups.
func (k Kind) IsBucket() bool { return k <= Classic }

// FillsPlanes reports whether the kind's tasks store samples for a scan.
func (k Kind) FillsPlanes() bool {
	return k >= FusedPlanes53 && k <= FusedColourPlanes97 || k == Planes
}

// Run is a series of tasks: blocks whose descriptors and statuses follow each other,
// or the workgroups that share one descriptor.
type Run struct {
	Kind   Kind
	Passes uint8  // the most that one of its blocks has
	Order  uint16 // below Orders. Runs go in ascending order, and later stages of equal Order are independent

	Descriptor uint32 // in words from the start of the layout
	Result     uint32 // in words from the start of the unit's results
	Count      uint32

	PayloadBytes, DescriptorBytes uint32 // of its blocks
}

// BlockWords is the distance between the descriptors of a run of blocks.
const BlockWords = uint32(unsafe.Sizeof(blockDescriptor{}) / 4)

// A tile-component has at most 32 levels, each of either wavelet.
const (
	firstLevelOrder = (int(Classic) + 1) * costClasses
	firstLateOrder  = firstLevelOrder + 2*32
	// Orders bounds Run.Order.
	Orders = firstLateOrder + int(Planes) + 1
)

// Layout is immutable. A unit's results are a status for each block, in the layout's order, then tallies.
type Layout struct {
	// These are all that it keeps of its unit, whose lists of blocks and levels would take several times the rest.
	Outputs      []plan.Output
	Warnings     []fault.Warning
	ClearedWords int // of coefficients, if the blocks leave some unwritten

	Bytes int64

	Blocks                  []Run
	Moments, Pixels, Planes Program
	HasClassic              bool

	// Positions gives the place of each of the unit's blocks among the descriptors and the statuses.
	Positions []uint32
}

// Program is what follows the blocks, for one use of the samples.
type Program struct {
	Runs                    []Run
	Workgroups              int
	ArenaWords, ResultWords int

	// Outputs tells where each of the unit's ends up: a tally in the results, or rows in the arena.
	Outputs []uint32
	// The rows of all outputs lie together.
	FirstPixelWord, PixelWords int
}

// HostBytes estimates the memory that the layout holds.
func (l *Layout) HostBytes() int64 {
	runs := len(l.Blocks) + len(l.Moments.Runs) + len(l.Pixels.Runs) + len(l.Planes.Runs)
	words := len(l.Positions) + 2*len(l.Outputs)
	kept := plan.Unit{Outputs: l.Outputs}
	return kept.HostBytes() + int64(unsafe.Sizeof(*l)) + int64(runs)*int64(unsafe.Sizeof(Run{})) + 4*int64(words)
}

// Content is what has to be uploaded for a Layout.
type Content struct {
	Descriptors []byte        // go first
	Copies      []source.Copy // of the file's bytes, to follow them
}

// Lay lays out a unit of the selection that has these bands.
func Lay(unit *plan.Unit, bands []plan.Band, limits Limits) (*Layout, Content, error) {
	p := packer{Layout: &Layout{Outputs: unit.Outputs, Warnings: unit.Warnings}, unit: unit, bands: bands}
	if unit.Sparse {
		p.ClearedWords = unit.CoefficientWords
	}
	p.descriptors = make([]byte, len(unit.Blocks)*int(4*BlockWords), descriptorBytes(unit))
	segments := p.next()
	// An HT block's segments are in its descriptor.
	if p.HasClassic = hasClassic(unit); p.HasClassic {
		put(&p.descriptors, unit.Segments...)
	}
	p.layStages()
	if err := p.layBlocks(segments, limits); err != nil {
		return nil, Content{}, err
	}
	for _, program := range [...]*Program{&p.Pixels, &p.Moments, &p.Planes} {
		program.ArenaWords = roundUp4(max(program.ArenaWords, p.scratchEnd))
	}
	return p.Layout, Content{Descriptors: p.descriptors, Copies: p.copies}, nil
}

type packer struct {
	*Layout
	descriptors
	unit       *plan.Unit
	bands      []plan.Band
	copies     []source.Copy
	scratchEnd int
}

func descriptorBytes(unit *plan.Unit) int {
	return len(unit.Blocks)*int(4*BlockWords) + 4*len(unit.Segments) +
		len(unit.Levels)*int(unsafe.Sizeof(levelDescriptor{})) +
		len(unit.Groups)*int(unsafe.Sizeof(groupDescriptor{})) +
		len(unit.Outputs)*int(unsafe.Sizeof(outputDescriptor{}))
}

// descriptors is a growing run of them.
type descriptors []byte

// next is the word address of the next descriptor.
func (d descriptors) next() uint32 { return uint32(len(d) / 4) }

// put appends values, and returns the word address of the first.
func put[T any](d *descriptors, values ...T) uint32 {
	at := d.next()
	*d = append(*d, View[byte](values)...)
	return at
}

// View gives the memory of a slice as one of another type, without pointers and no more strictly aligned.
func View[To, From any](values []From) []To {
	var from From
	var to To
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(values))), uintptr(len(values))*unsafe.Sizeof(from)/unsafe.Sizeof(to))
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

func roundUp4(n int) int { return (n + 3) &^ 3 }
