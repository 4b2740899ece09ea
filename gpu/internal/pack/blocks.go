package pack

import (
	"math/bits"

	"github.com/subband-dev/subband/internal/codec/block"
	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/storage/source"
)

const (
	costClasses = 64

	classicHeader = 28 // words that hold the coder between dispatches
	// LeastPatchesAcross is the width that a classic block's scratch is padded to.
	LeastPatchesAcross = 3

	// Ranges at most this far apart are uploaded as one, with the packet header between them.
	bridgedGap = 32
	// Kernels load whole words, a few beyond a block's last byte.
	payloadPadding = 32
)

func bucket(b *plan.Block) Kind {
	switch {
	case b.Coder == block.Classic:
		return Classic
	case b.Passes == 3:
		return MagRef
	case b.Passes == 2:
		return SigProp
	case b.Width > NarrowWidth:
		return WideCleanup
	}
	return Cleanup
}

// blockOrder puts blocks of like cost side by side, the costliest first: a warp takes as long as its
// slowest thread. An HT block's time follows its area, and a classic one's its turns.
func blockOrder(b *plan.Block) int {
	class := bits.Len(uint(b.Width) * uint(b.Height))
	if b.Coder == block.Classic {
		// Four classes for each doubling.
		turns := classicTurns(b) / 16
		octave := bits.Len(uint(turns | 4))
		class = min(4*(octave-3)+turns>>(octave-3)&3, costClasses-1)
	}
	return (int(bucket(b))+1)*costClasses - 1 - class
}

// classicTurns estimates a block's time in the classic kernel: about ten decisions for each byte, and
// two idle turns for each patch in each pass.
func classicTurns(b *plan.Block) int {
	return 10*int(b.Bytes) + 2*int(b.Passes)*classicPatches(b)
}

func classicPatches(b *plan.Block) int {
	return max(ceilDiv(int(b.Width), 4), LeastPatchesAcross) * ceilDiv(int(b.Height), 4)
}

// sortBlocks fills BlockAt, and cuts it into runs that each fit a chunk.
func (p *packer) sortBlocks(limits Limits) error {
	blocks := p.Unit.Blocks
	var next [firstLevelOrder + 1]uint32
	for i := range blocks {
		next[blockOrder(&blocks[i])+1]++
	}
	for order := 1; order < len(next); order++ {
		next[order] += next[order-1]
	}
	p.BlockAt = make([]uint32, len(blocks))
	for i := range blocks {
		order := blockOrder(&blocks[i])
		p.BlockAt[next[order]] = uint32(i)
		next[order]++
	}
	for position, i := range p.BlockAt {
		if err := p.addToRuns(&blocks[i], uint32(position), limits); err != nil {
			return err
		}
	}
	return nil
}

func (p *packer) addToRuns(b *plan.Block, position uint32, limits Limits) error {
	own := Run{
		Kind: bucket(b), Order: uint16(blockOrder(b)), Passes: b.Passes, Descriptor: position * BlockWords, Result: position,
		Count: 1, PayloadBytes: b.Bytes, DescriptorBytes: 4 * BlockWords,
	}
	if own.Kind == Classic {
		p.HasClassic = true
		own.DescriptorBytes += 4 * b.Segments.Count
	}
	if n := len(p.Blocks); n > 0 && p.Blocks[n-1].Order == own.Order && p.Blocks[n-1].Absorb(&own, limits) {
		return nil
	}
	if !new(Run).Absorb(&own, limits) {
		return fault.New(fault.GPUUnsupportedOp,
			"a code-block of %d bytes in tile %d is more than one dispatch may hold; use backend=cpu", b.Bytes, b.Tile)
	}
	p.Blocks = append(p.Blocks, own)
	return nil
}

// Absorb adds other's totals to r's, unless they would pass the limits.
func (r *Run) Absorb(other *Run, limits Limits) bool {
	if int(r.Count)+int(other.Count) > limits.Blocks ||
		int(r.PayloadBytes)+int(other.PayloadBytes) > limits.PayloadBytes ||
		int(r.DescriptorBytes)+int(other.DescriptorBytes) > limits.DescriptorBytes {
		return false
	}
	r.Count += other.Count
	r.PayloadBytes += other.PayloadBytes
	r.DescriptorBytes += other.DescriptorBytes
	r.Passes = max(r.Passes, other.Passes)
	return true
}

// classicSegments is how many of the unit's segment lengths the device needs. An HT block's are in its descriptor.
func (p *packer) classicSegments() int {
	if p.HasClassic {
		return len(p.Unit.Segments)
	}
	return 0
}

// scratchWords follows the layouts drawn in ht_streams.wgsl and classic_scratch.wgsl.
func scratchWords(b *plan.Block) int {
	if b.Coder == block.Classic {
		return classicHeader + roundUp4((2+int(b.Passes)/3)*classicPatches(b))
	}
	columns := ceilDiv(int(b.Width), 4)
	words := roundUp4(columns * ceilDiv(int(b.Height), 2))
	if b.Passes > 1 {
		words += roundUp4(2 * columns * ceilDiv(int(b.Height), 4))
	}
	return words
}

func (p *packer) blockDescriptors() []blockDescriptor {
	return View[blockDescriptor](p.descriptors[:len(p.BlockAt)*int(4*BlockWords)])
}

// placeScratch describes the blocks. Their scratch follows the coefficients, where the wavelet writes later.
func (p *packer) placeScratch() {
	p.scratchEnd = roundUp4(p.Unit.CoefficientWords)
	descriptors := p.blockDescriptors()
	for position, i := range p.BlockAt {
		b := &p.Unit.Blocks[i]
		descriptors[position] = blockDescriptor{
			Offset: b.Offset, Stride: b.Stride, Scratch: uint32(p.scratchEnd), Step: b.Step, Width: b.Width, Height: b.Height,
			Passes: b.Passes, Planes: b.Planes, Skipped: b.Skipped, RoiShift: b.ROIShift,
			Style: uint16(b.Style), Orientation: uint16(b.Orientation),
		}
		p.scratchEnd += scratchWords(b)
	}
}

// layPayloads puts each block's bytes together after the descriptors, and points the descriptors at them.
// Blocks that follow each other in the file share one copy.
func (p *packer) layPayloads(segments uint32) []source.Copy {
	unit := p.Unit
	var copies []source.Copy
	starts := make([]uint32, len(unit.Blocks))
	end := int64(len(p.descriptors))
	for i := range unit.Blocks {
		b := &unit.Blocks[i]
		for k, r := range unit.Ranges[b.Ranges.First:][:b.Ranges.Count] {
			gap := int64(-1)
			if len(copies) > 0 {
				gap = r.Offset - copies[len(copies)-1].From.End()
			}
			if gap == 0 || gap > 0 && gap <= bridgedGap && k == 0 {
				copies[len(copies)-1].From.Length += gap + r.Length
				end += gap
			} else {
				copies = append(copies, source.Copy{From: r, To: end})
			}
			end += r.Length
		}
		starts[i] = uint32(end) - b.Bytes
	}
	p.Bytes = end + payloadPadding

	descriptors := p.blockDescriptors()
	for position, i := range p.BlockAt {
		b, d, own := &unit.Blocks[i], &descriptors[position], uint32(position)*BlockWords
		d.Payload = starts[i] - 4*own
		if b.Coder == block.Classic {
			d.Segments = segments + b.Segments.First - own
		} else {
			d.Cleanup = uint16(unit.Segments[b.Segments.First])
			d.Refinement = uint16(b.Bytes) - d.Cleanup
		}
	}
	return copies
}
