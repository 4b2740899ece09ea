package codestream

import (
	"image"
	"math"
	"math/bits"
	"slices"

	"github.com/subband-dev/subband/internal/fault"
)

// A tile-part ends before the packet that would take it past either. The count fits 256 PLT segments,
// and the length leaves room for them within the 32 bits of Psot.
const (
	maxPartPackets = 256 * pltEntries
	maxPartBytes   = math.MaxUint32 - 256<<16
)

// pltEntries is the most lengths that a PLT segment is sure to hold.
const pltEntries = (maxSegmentBody - 1) / 5

// packetWriter lays out one tile after another.
type packetWriter struct {
	overrides []byte // the tile's coding parameters, unless they are the main header's
	headers   []byte
	blocks    []codedBlock // those with bytes, in the order of the packets
	packets   []laidPacket
	parts     []laidPart
	withPLT   bool

	progression           progression
	bits                  headerBitWriter
	tree                  tagTree
	inclusion, zeroPlanes []writtenNode
}

type laidPacket struct {
	headerEnd, blockEnd int
	length              int64
}

type laidPart struct {
	packets []laidPacket
	length  int64 // from SOT on
}

func (p *packetWriter) layOut(w *Writer, t *writtenTile) error {
	p.overrides, p.headers, p.blocks, p.packets = p.overrides[:0], p.headers[:0], p.blocks[:0], p.packets[:0]
	if main := &w.stream.Coding; !t.equals(main) {
		p.overrides = t.appendSegments(p.overrides, main)
	}
	p.withPLT = t.precincts > len(t.starts) // otherwise no packet is a smaller part of the tile than a resolution is
	p.progression.tile = t.Tile
	p.progression.list(volume{endComponent: maxComponents, endResolution: maxLevels + 1, order: t.Order})
	var res Resolution
	for _, pr := range p.progression.precincts {
		t.Resolution(int(pr.component), int(pr.resolution), &res)
		p.addPacket(t.coded, &res, image.Pt(int(pr.column), int(pr.row)))
	}
	return p.divide(t, w.partBytes)
}

// divide shares the packets out among as few tile-parts as can hold them.
func (p *packetWriter) divide(t *writtenTile, partBytes int64) error {
	p.parts = p.parts[:0]
	length := leastTilePart + int64(len(p.overrides)) + totalLength(t.copied)
	for rest := p.packets; len(rest) > 0 || len(p.parts) == 0; length = leastTilePart {
		n := 0
		for ; n < min(len(rest), maxPartPackets) && length+rest[n].length <= partBytes; n++ {
			length += rest[n].length
		}
		if n == 0 && len(rest) > 0 || len(p.parts) == math.MaxUint8 {
			return fault.New(fault.TooLarge, "tile %d does not fit in 255 tile-parts of 4 GiB; encode the image with smaller tiles or precincts", t.Number)
		}
		p.parts = append(p.parts, laidPart{rest[:n], length + int64(len(p.appendPLT(nil, rest[:n])))})
		rest = rest[n:]
	}
	return nil
}

// appendPLT lists the lengths of packets (T.800 A.7.3), if the tile is to have them.
func (p *packetWriter) appendPLT(out []byte, packets []laidPacket) []byte {
	if !p.withPLT {
		return out
	}
	number := byte(0)
	for some := range slices.Chunk(packets, pltEntries) {
		body := []byte{number}
		for _, packet := range some {
			for shift := (bits.Len64(uint64(packet.length)) - 1) / 7 * 7; shift > 0; shift -= 7 {
				body = append(body, byte(packet.length>>shift)|0x80)
			}
			body = append(body, byte(packet.length)&0x7F)
		}
		out, number = appendSegment(out, plt, body), number+1
	}
	return out
}

// addPacket codes a precinct's only packet (T.800 B.10).
func (p *packetWriter) addPacket(coded []codedBlock, res *Resolution, precinct image.Point) {
	start, firstBlock := len(p.headers), len(p.blocks)
	p.bits = headerBitWriter{data: p.headers}
	p.bits.put(1, 1)
	for i := range res.Subbands() {
		if cells := res.blocksOfPrecinct(&res.subbands[i], precinct); !cells.Empty() && coded != nil {
			p.addSubband(coded, &res.subbands[i], cells)
		}
	}
	if p.headers = p.bits.finish(); len(p.blocks) == firstBlock {
		p.headers = append(p.headers[:start], 0)
	}
	length := int64(len(p.headers) - start)
	for _, b := range p.blocks[firstBlock:] {
		length += int64(b.cleanup) + int64(b.refinement)
	}
	p.packets = append(p.packets, laidPacket{len(p.headers), len(p.blocks), length})
}

func (p *packetWriter) addSubband(coded []codedBlock, s *Subband, cells image.Rectangle) {
	row := func(y int) []codedBlock { return coded[s.blockAt(cells.Min.X, cells.Min.Y+y):][:cells.Dx()] }
	p.tree.shape(cells.Dx(), cells.Dy())
	p.inclusion, p.zeroPlanes = unknownNodes(p.inclusion, p.tree.size), unknownNodes(p.zeroPlanes, p.tree.size)
	for y := range cells.Dy() {
		for x, b := range row(y) {
			if b.passes > 0 {
				p.tree.set(p.inclusion, x, y, 0)
				p.tree.set(p.zeroPlanes, x, y, b.skipped)
			}
		}
	}
	for y := range cells.Dy() {
		for x, b := range row(y) {
			if p.tree.encode(&p.bits, p.inclusion, x, y, 1); b.passes > 0 {
				p.tree.encode(&p.bits, p.zeroPlanes, x, y, math.MaxUint8)
				p.addLengths(b)
				p.blocks = append(p.blocks, b)
			}
		}
	}
}

// addLengths codes the count of passes (T.800 table B.4), Lblock, and the lengths of an HT set (T.814 B.2).
func (p *packetWriter) addLengths(b codedBlock) {
	count := [...]struct{ code, length int }{1: {0, 1}, 2: {0b10, 2}, 3: {0b1100, 4}}[b.passes]
	p.bits.put(count.code, count.length)
	forMagRef := int(b.passes / 3) // a length for two passes has one more bit
	lengthBits := max(3, bits.Len16(b.cleanup), bits.Len16(b.refinement)-forMagRef)
	p.bits.put(1<<(lengthBits-2)-2, lengthBits-2)
	p.bits.put(int(b.cleanup), lengthBits)
	if b.passes > 1 {
		p.bits.put(int(b.refinement), lengthBits+forMagRef)
	}
}

// writtenNode is a node of a tag tree, with what a reader knows of it so far.
type writtenNode struct {
	value, bound uint8
	known        bool
}

func unknownNodes(nodes []writtenNode, count int) []writtenNode {
	nodes = zeroed(nodes, count)
	for i := range nodes {
		nodes[i].value = math.MaxUint8
	}
	return nodes
}

// set lowers leaf (x, y) and the nodes above it to a value.
func (t *tagTree) set(nodes []writtenNode, x, y int, value uint8) {
	for level := range t.top + 1 {
		node := &nodes[t.at(level, x, y)]
		node.value = min(node.value, value)
	}
}

// encode is the inverse of decode.
func (t *tagTree) encode(out *headerBitWriter, nodes []writtenNode, x, y int, limit uint8) {
	bound := uint8(0)
	for level := t.top; level >= 0; level-- {
		node := &nodes[t.at(level, x, y)]
		for bound = max(bound, node.bound); bound < min(node.value, limit); bound++ {
			out.put(0, 1)
		}
		if node.bound = bound; bound < limit && !node.known {
			out.put(1, 1)
			node.known = true
		}
	}
}

// headerBitWriter is the inverse of headerBits.
type headerBitWriter struct {
	data           []byte
	pending, count int // count includes a stuffed bit
}

func (b *headerBitWriter) put(value, length int) {
	b.pending, b.count = b.pending<<length|value, b.count+length
	for b.count >= 8 {
		b.count -= 8
		next := byte(b.pending >> b.count)
		b.data, b.pending = append(b.data, next), b.pending&(1<<b.count-1)
		b.count += int(flag(next == 0xFF))
	}
}

func (b *headerBitWriter) finish() []byte {
	if b.count > 0 {
		b.put(0, 8-b.count)
	}
	return b.data
}
