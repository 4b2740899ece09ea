package codestream

import (
	"cmp"
	"errors"
	"fmt"
	"image"
	"slices"
	"sync"

	"github.com/subband-dev/subband/internal/storage/source"
)

// parser reads the packets of a tile into an index. Its lists are scratch, kept from tile to tile.
type parser struct {
	ahead       readAhead
	progression progression
	bits        headerBits
	nodes       []tagNode
	trees       []int32 // by precinct: one more than where its nodes start, or 0

	tile        *Tile
	index       Index
	mostPieces  int64
	misnumbered int64 // the offset of the first SOP with a wrong number, or 0

	// The packet being read.
	res       Resolution
	tree      tagTree
	layer     int
	bodyBytes int64
	damage    string // what is wrong with its header
}

var parserPool = sync.Pool{New: func() any { return new(parser) }}

func newParser(src *source.Source) *parser {
	p := parserPool.Get().(*parser)
	p.ahead.Reset(src, readAheadBytes)
	return p
}

// release drops every reference to the file, so that the pool does not keep it alive.
func (p *parser) release() {
	p.ahead.Reset(nil, readAheadBytes)
	p.tile, p.progression.tile, p.res.style = nil, nil, nil
	p.bits, p.index = headerBits{}, Index{}
	parserPool.Put(p)
}

func (p *parser) begin(t *Tile, index Index) {
	p.tile, p.index, p.mostPieces = t, index, t.allowance(pieceBudget)
	p.nodes, p.res.style, p.misnumbered = p.nodes[:0], nil, 0
}

// anyNumber stands for a packet whose place in the sequence is not known.
const anyNumber = -1

// readPacket reads the packet that starts within, and returns the offset past it. *tree is the
// precinct's entry in trees.
func (p *parser) readPacket(pr *precinct, tree *int32, layer, number int, within source.Range) (int64, error) {
	p.layer, p.bodyBytes, p.damage = layer, 0, ""
	firstPiece := len(p.index.pieces)
	whole := firstPiece
	offset, err := p.readFraming(pr, tree, number, within)
	if err == nil && p.damage == "" && offset+p.bodyBytes > within.End() {
		err, whole = errPastEnd, p.placePieces(firstPiece, offset, within.End())
	}
	if t := p.tile; t.stream.Cut != nil && errors.Is(err, errPastEnd) && (t.openEnded || within.Length == 0) {
		p.index.keepPieces(whole)
		return 0, errNoMorePackets
	}
	if err != nil || p.damage != "" {
		return 0, p.packetError(pr, within, err)
	}
	if int64(len(p.index.pieces)) > p.mostPieces {
		return 0, p.tile.overBudget(pieceBudget)
	}
	p.placePieces(firstPiece, offset, within.End())
	return offset + p.bodyBytes, nil
}

// placePieces lays a packet's pieces out from offset on, and returns the position of the first that passes end.
func (p *parser) placePieces(first int, offset, end int64) int {
	for i := first; i < len(p.index.pieces); i++ {
		piece := &p.index.pieces[i]
		piece.place(offset)
		if offset += int64(piece.length); offset > end {
			return i
		}
	}
	return len(p.index.pieces)
}

func (p *parser) packetError(pr *precinct, within source.Range, err error) error {
	t := p.tile
	packet := fmt.Sprintf("the packet of tile %d, component %d, resolution %d, layer %d", t.Number, pr.component, pr.resolution, p.layer)
	switch {
	case errors.Is(err, errPastEnd) && t.openEnded && (within.Length == 0 || within.End() == t.stream.extent.End()):
		return Truncated("it ends at byte %d, within %s", t.stream.extent.End(), packet)
	case errors.Is(err, errPastEnd):
		return Malformed(within.Offset, "%s runs past the end of its tile-part", packet)
	case errors.Is(err, errMarkerInHeader):
		return Malformed(within.Offset, "%s has a marker within its header", packet)
	case err != nil:
		return err
	}
	return Malformed(within.Offset, "%s %s", packet, p.damage)
}

// readFraming reads SOP, the header and EPH, and returns where the body starts.
func (p *parser) readFraming(pr *precinct, tree *int32, number int, within source.Range) (int64, error) {
	offset, err := p.skipSOP(number, within)
	if err != nil || p.damage != "" {
		return 0, err
	}
	in := &p.bits
	if !p.tile.isPacked {
		in.open(&p.ahead, offset, within.End())
	}
	if in.bit() == 1 {
		p.readHeader(pr, tree)
	}
	if p.damage != "" {
		return 0, in.err
	}
	in.align()
	if p.tile.EPH && marker(in.byte())<<8|marker(in.byte()) != eph {
		p.damage = "lacks the EPH marker after its header"
	}
	if !p.tile.isPacked {
		offset = in.offset()
	}
	return offset, in.err
}

// skipSOP passes the SOP marker segment that any packet may have (T.800 A.8.1).
func (p *parser) skipSOP(number int, within source.Range) (int64, error) {
	const sopBytes = 6
	if within.Length < 2 || p.tile.isPacked && !p.tile.SOP {
		return within.Offset, nil
	}
	data, err := p.ahead.From(within.Offset, min(sopBytes, within.Length), within.End())
	switch {
	case err != nil || markerAt(data) != sop:
		return within.Offset, err
	case len(data) < sopBytes:
		return 0, errPastEnd
	case be16(data[2:]) != sopBytes-2:
		p.damage = "has an SOP marker segment of the wrong length"
	case number != anyNumber && be16(data[4:]) != number&0xFFFF:
		p.misnumbered = cmp.Or(p.misnumbered, within.Offset)
	}
	return within.Offset + sopBytes, nil
}

// readHeader reads the header of a packet that is not empty (T.800 B.10).
func (p *parser) readHeader(pr *precinct, tree *int32) {
	res := &p.res
	if res.style == nil || res.Component != int(pr.component) || res.Number != int(pr.resolution) {
		p.tile.Resolution(int(pr.component), int(pr.resolution), res)
	}
	fresh := *tree == 0
	if fresh {
		*tree = int32(len(p.nodes)) + 1
	}
	first := int(*tree) - 1
	for i := range res.Subbands() {
		s := &res.subbands[i]
		cells := res.blocksOfPrecinct(s, image.Pt(int(pr.column), int(pr.row)))
		if cells.Empty() || p.failed() {
			continue
		}
		p.tree.shape(cells.Dx(), cells.Dy())
		size := p.tree.size
		if fresh {
			p.nodes = slices.Grow(p.nodes, 2*size)[:first+2*size]
			clear(p.nodes[first:])
		}
		p.readSubband(s, cells, p.nodes[first:][:size], p.nodes[first+size:][:size])
		first += 2 * size
	}
	if fresh && p.layer == p.tile.Layers-1 {
		p.nodes = p.nodes[:*tree-1]
	}
}

func (p *parser) failed() bool { return p.damage != "" || p.bits.err != nil }

// readSubband reads what a header says of some blocks. It jumps over those that a node of the
// inclusion tree rules out together, so that the time follows the header's length.
func (p *parser) readSubband(s *Subband, cells image.Rectangle, inclusion, zeroPlanes []tagNode) {
	for y := 0; y < cells.Dy(); {
		row := p.index.blocks[s.blockAt(cells.Min.X, cells.Min.Y+y):][:cells.Dx()]
		lowest := p.tree.top
		for x := 0; x < len(row); {
			b, level, included := &row[x], 0, false
			if b.passes > 0 {
				included = p.bits.bit() == 1
			} else {
				level, included = p.readFirstInclusion(b, inclusion, zeroPlanes, x, y)
			}
			if included {
				p.readContribution(b)
			}
			if p.failed() {
				return
			}
			lowest = min(lowest, level)
			x = (x>>(level&15) + 1) << (level & 15)
		}
		y = (y>>(lowest&15) + 1) << (lowest & 15)
	}
}

func (p *parser) readFirstInclusion(b *blockState, inclusion, zeroPlanes []tagNode, x, y int) (level int, included bool) {
	limit := uint32(p.layer) + 1
	if first, level := p.tree.decode(&p.bits, inclusion, x, y, limit); first >= limit {
		return level, false
	}
	const tooMany = 256
	zeros, _ := p.tree.decode(&p.bits, zeroPlanes, x, y, tooMany)
	if zeros == tooMany {
		p.damage = "gives a code-block more than 255 zero bit-planes"
		return 0, false
	}
	*b = blockState{zeroPlanes: uint8(zeros), lengthBits: 3, coders: p.res.style.Coders}
	return 0, true
}
