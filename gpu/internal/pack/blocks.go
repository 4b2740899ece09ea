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
	bridgedGap = 256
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

func hasClassic(unit *plan.Unit) bool {
	for i := range unit.Blocks {
		if unit.Blocks[i].Coder == block.Classic {
			return true
		}
	}
	return false
}

// layBlocks describes the blocks, with their bytes after all descriptors. Their scratch follows the
// coefficients, where the wavelet writes later. segments is the word address of the classic segments' lengths.
func (p *packer) layBlocks(segments uint32, limits Limits) error {
	unit := p.unit
	if err := p.placeBlocks(limits); err != nil {
		return err
	}
	p.Bytes, p.scratchEnd = int64(len(p.descriptors)), roundUp4(unit.CoefficientWords)
	descriptors := View[blockDescriptor](p.descriptors)
	for i, position := range p.Positions {
		b, d, own := &unit.Blocks[i], &descriptors[position], position*BlockWords
		d.Offset, d.Stride, d.Step, d.Width, d.Height = b.Offset, b.Stride, b.Step, b.Width, b.Height
		d.Passes, d.Planes, d.Skipped, d.RoiShift = b.Passes, b.Planes, b.Skipped, b.ROIShift
		d.Style, d.Orientation = uint16(b.Style), uint16(b.Orientation)
		d.Payload, d.Scratch = p.addPayload(b)-4*own, uint32(p.scratchEnd)
		p.scratchEnd += scratchWords(b)
		if b.Coder == block.Classic {
			d.Segments = segments + b.Segments.First - own
		} else {
			d.Cleanup = uint16(unit.Segments[b.Segments.First])
			d.Refinement = uint16(b.Bytes) - d.Cleanup
		}
	}
	p.Bytes += payloadPadding
	return nil
}

// placeBlocks gives the blocks of each order consecutive positions, in runs that each fit a chunk.
func (p *packer) placeBlocks(limits Limits) error {
	blocks := p.unit.Blocks
	var orders [firstLevelOrder]struct {
		blocks uint32
		runs   uint32 // one more than the index of its latest, or 0
	}
	p.Positions = make([]uint32, len(blocks))
	used := 0
	for i := range blocks {
		order := blockOrder(&blocks[i])
		p.Positions[i] = uint32(order) // for now
		if orders[order].blocks++; orders[order].blocks == 1 {
			used++
		}
	}
	p.Blocks = make([]Run, 0, used)
	var placed uint32
	for i, order := range p.Positions {
		b, o := &blocks[i], &orders[order]
		descriptorBytes := 4 * BlockWords
		if b.Coder == block.Classic {
			descriptorBytes += 4 * b.Segments.Count
		}
		if o.runs == 0 {
			o.runs, placed = p.startRun(b, order, placed), placed+o.blocks
		}
		run := &p.Blocks[o.runs-1]
		if p.Positions[i] = run.Result + run.Count; run.Absorb(1, b.Bytes, descriptorBytes, b.Passes, limits) {
			continue
		}
		if o.runs = p.startRun(b, order, p.Positions[i]); !p.Blocks[o.runs-1].Absorb(1, b.Bytes, descriptorBytes, b.Passes, limits) {
			return fault.New(fault.GPUUnsupportedOp,
				"a code-block of %d bytes in tile %d is more than one dispatch may hold; use backend=cpu", b.Bytes, b.Tile)
		}
	}
	return nil
}

// startRun adds an empty run for blocks like b, and returns the number of runs.
func (p *packer) startRun(b *plan.Block, order, position uint32) uint32 {
	p.Blocks = append(p.Blocks, Run{Kind: bucket(b), Order: uint16(order), Descriptor: position * BlockWords, Result: position})
	return uint32(len(p.Blocks))
}

// Absorb adds some blocks to r's totals, unless they would pass the limits.
func (r *Run) Absorb(count, payloadBytes, descriptorBytes uint32, passes uint8, limits Limits) bool {
	if int(r.Count)+int(count) > limits.Blocks ||
		int(r.PayloadBytes)+int(payloadBytes) > limits.PayloadBytes ||
		int(r.DescriptorBytes)+int(descriptorBytes) > limits.DescriptorBytes {
		return false
	}
	r.Count += count
	r.PayloadBytes += payloadBytes
	r.DescriptorBytes += descriptorBytes
	r.Passes = max(r.Passes, passes)
	return true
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

// addPayload puts a block's bytes together at the end of the content, and returns where they start.
// Blocks that follow each other in the file share one copy.
func (p *packer) addPayload(b *plan.Block) uint32 {
	for k, r := range p.unit.Ranges[b.Ranges.First:][:b.Ranges.Count] {
		gap := int64(-1)
		if len(p.copies) > 0 {
			gap = r.Offset - p.copies[len(p.copies)-1].From.End()
		}
		if gap == 0 || gap > 0 && gap <= bridgedGap && k == 0 {
			p.copies[len(p.copies)-1].From.Length += gap + r.Length
			p.Bytes += gap
		} else {
			p.copies = append(p.copies, source.Copy{From: r, To: p.Bytes})
		}
		p.Bytes += r.Length
	}
	return uint32(p.Bytes) - b.Bytes
}
