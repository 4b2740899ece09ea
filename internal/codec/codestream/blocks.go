package codestream

import (
	"fmt"
	"image"
	"math"

	"github.com/subband-dev/subband/internal/codec/block"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/storage/source"
)

// AllLayers is more than any tile has.
const AllLayers = math.MaxUint16

// The longest segments of an HT block (T.814 7.1.1), and a bound far above any classic block.
const (
	maxCleanupBytes    = 65534
	maxRefinementBytes = 2046
	maxClassicBytes    = 1 << 24
)

// BlockReader describes the blocks of one subband after another, and proves the invariants of block.Coding.
type BlockReader struct {
	// Read appends to these.
	Ranges   []source.Range
	Segments []uint32

	// Lenient drops the coding passes that a block's bit-planes have no room for, where Read would refuse the block.
	// Dropped then describes the first such block.
	Lenient bool
	Dropped []fault.Warning

	index   *Index
	res     *Resolution
	subband *Subband
	layers  int
	planes  int          // Mb, the ROI shift included
	common  block.Coding // what the subband's blocks share
	chain   []piece      // of the present block, the last first
}

// Begin turns to a subband, of which it reads the first layers.
func (r *BlockReader) Begin(index *Index, res *Resolution, subband *Subband, layers int) {
	r.index, r.res, r.subband, r.layers = index, res, subband, layers
	planes, step := res.style.quantiser(r.depth(), res.Number, subband.Orientation)
	r.planes = planes + int(res.style.ROIShift)
	r.common = block.Coding{
		Step: step, Orientation: subband.Orientation, Style: res.style.Modes,
		Planes: uint8(r.planes), ROIShift: res.style.ROIShift,
	}
}

// Release drops the references to the index and to the lists.
func (r *BlockReader) Release() { *r = BlockReader{chain: r.chain} }

func (r *BlockReader) depth() int { return r.index.tile.stream.Components[r.res.Component].Depth }

// Block is a code-block with coded passes.
type Block struct {
	block.Coding
	Corner image.Point // its first sample, in the subband
	Bytes  uint32
}

// Read describes the block in a cell of the code-block grid, and reports whether it has coded passes.
func (r *BlockReader) Read(x, y int, b *Block) (bool, error) {
	state := r.index.blocks[r.subband.blockAt(x, y)]
	r.chain = r.chain[:0]
	for at := state.last; at != 0; {
		p := &r.index.pieces[at-1]
		if p.layer() < r.layers {
			r.chain = append(r.chain, *p)
		}
		at = p.previous
	}
	if len(r.chain) == 0 {
		return false, nil
	}
	size, bounds := r.res.blockSize, &r.subband.Rect
	b.Coding, b.Bytes = r.common, 0
	b.Corner = image.Pt(max(x<<(size.X&63), bounds.Min.X), max(y<<(size.Y&63), bounds.Min.Y))
	b.Width = uint16(min((x+1)<<(size.X&63), bounds.Max.X) - b.Corner.X)
	b.Height = uint16(min((y+1)<<(size.Y&63), bounds.Max.Y) - b.Corner.Y)
	if state.coders == ClassicOnly {
		return r.readClassic(int(state.zeroPlanes), b)
	}
	return true, r.readHT(int(state.zeroPlanes), b)
}

func (r *BlockReader) readClassic(zeroPlanes int, b *Block) (coded bool, err error) {
	passes := r.chain[0].passes()
	if most := 3*(r.planes-zeroPlanes) - 2; passes > most {
		err := r.dropSurplus(b, "has %d zero bit-planes and %d coding passes, more than its %d bit-planes allow", zeroPlanes, passes, r.planes)
		if err != nil || most < 1 {
			return false, err
		}
		passes = most
	}
	if err := r.checkDepth(1+(passes+1)/3, r.planes-max(zeroPlanes, int(b.ROIShift))); err != nil {
		return false, err
	}
	b.Coder, b.Passes, b.Skipped = block.Classic, uint8(passes), uint8(zeroPlanes)
	segmentEnd := 0
	for i := len(r.chain) - 1; i >= 0; i-- {
		p := &r.chain[i]
		if int64(b.Bytes)+int64(p.length) > maxClassicBytes {
			return false, r.damaged(b, "has more than %d bytes", maxClassicBytes)
		}
		if p.passes() > segmentEnd {
			if segmentEnd >= passes {
				break
			}
			segmentEnd += min(block.SegmentPasses(b.Style, segmentEnd), maxPasses)
			r.Segments = append(r.Segments, 0)
		}
		r.Segments[len(r.Segments)-1] += p.length
		r.addBytes(p, b)
	}
	return true, nil
}

// dropSurplus notes a block with too many passes, or returns the error if the reader is not lenient.
func (r *BlockReader) dropSurplus(b *Block, format string, args ...any) error {
	if !r.Lenient {
		return r.damaged(b, format+" (partial=true decodes those that fit)", args...)
	}
	if r.Dropped == nil {
		r.Dropped = []fault.Warning{{Code: "surplus_passes", Detail: r.name(b) + " " + fmt.Sprintf(format, args...) +
			"; the surplus was dropped there and in any other such block, so samples may be wrong"}}
	}
	return nil
}

// readHT takes the last HT set whose cleanup pass has bytes. A block's first piece is such a pass.
func (r *BlockReader) readHT(zeroPlanes int, b *Block) error {
	at := 0
	for r.chain[at].length == 0 || r.chain[at].passes()%3 != 1 {
		at++
	}
	cleanup := &r.chain[at]
	if cleanup.length < 2 || cleanup.length > maxCleanupBytes {
		return r.damaged(b, "has an HT cleanup segment of %d bytes", cleanup.length)
	}
	r.Segments = append(r.Segments, cleanup.length)
	r.addBytes(cleanup, b)
	b.Coder, b.Passes = block.HT, 1
	skipped := zeroPlanes + cleanup.passes()/3
	if at > 0 && skipped+1 == r.planes && r.chain[at-1].length > 0 {
		if err := r.dropSurplus(b, "has HT refinement passes below the last of its %d bit-planes", r.planes); err != nil {
			return err
		}
	} else if at > 0 {
		if err := r.readRefinement(at, b); err != nil {
			return err
		}
	}
	coded := skipped + min(int(b.Passes), 2)
	if coded > r.planes {
		return r.damaged(b, "codes bit-plane %d of %d", coded, r.planes)
	}
	b.Skipped = uint8(skipped)
	return r.checkDepth(coded, r.planes-int(b.ROIShift))
}

func (r *BlockReader) readRefinement(cleanupAt int, b *Block) error {
	cleanup := &r.chain[cleanupAt]
	passes, length := 1, int64(0)
	for i := cleanupAt - 1; i >= 0; i-- {
		p := &r.chain[i]
		if inSet := p.passes() - cleanup.passes() + 1; inSet <= 3 {
			passes, length = inSet, length+int64(p.length)
			r.addBytes(p, b)
		} else if p.length > 0 {
			return r.damaged(b, "has HT refinement bytes after an empty cleanup pass")
		}
	}
	if length > maxRefinementBytes {
		return r.damaged(b, "has an HT refinement segment of %d bytes", length)
	}
	if length > 0 {
		b.Passes = uint8(passes)
		r.Segments = append(r.Segments, uint32(length))
	}
	return nil
}

func (r *BlockReader) addBytes(p *piece, b *Block) {
	if p.length == 0 {
		return
	}
	if last := len(r.Ranges) - 1; b.Bytes > 0 && r.Ranges[last].End() == p.offset() {
		r.Ranges[last].Length += int64(p.length)
	} else {
		r.Ranges = append(r.Ranges, source.Range{Offset: p.offset(), Length: int64(p.length)})
	}
	b.Bytes += p.length
}

// checkDepth refuses a block whose coded bit-planes, or whose integer coefficients, overflow the decoders' words.
func (r *BlockReader) checkDepth(coded, magnitude int) error {
	if r.common.Step == 0 {
		coded = max(coded, magnitude)
	}
	if r.planes > math.MaxUint8 {
		coded = r.planes
	}
	if coded <= block.MaxBits {
		return nil
	}
	return Unsupported("coefficients of %d bits in component %d, whose depth is %d bits (the most is %d bits a coefficient)",
		coded, r.res.Component, r.depth(), block.MaxBits)
}

func (r *BlockReader) name(b *Block) string {
	return fmt.Sprintf("tile %d, component %d, resolution %d: the code-block at (%d, %d) of subband %s",
		r.index.tile.Number, r.res.Component, r.res.Number, b.Corner.X, b.Corner.Y, [...]string{"LL", "HL", "LH", "HH"}[b.Orientation])
}

func (r *BlockReader) damaged(b *Block, format string, args ...any) error {
	return Malformed(r.chain[0].offset(), "%s %s", r.name(b), fmt.Sprintf(format, args...))
}
