package codestream

import (
	"bytes"
	"errors"
	"image"
	"slices"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/storage/source"
)

// Index tells where the coded bytes of a tile's blocks lie. The blocks that it was asked for
// never change, so it can be read without a lock.
type Index struct {
	Warnings []fault.Warning

	tile      *Tile
	blocks    []blockState
	pieces    []piece
	lost      int64 // the packets that a cut took, whole or in part
	endsEarly bool  // the tile's data ended before its packets did
}

// blockState is what the packet headers have said of a block.
type blockState struct {
	last       uint32 // one more than the position of its last piece, or 0
	passes     uint8
	zeroPlanes uint8
	lengthBits uint8  // Lblock
	coders     Coders // Mixed until the block has chosen
}

// piece is what one packet adds to one codeword segment of a block.
type piece struct {
	packed   uint64 // offset<<24 | layer<<8 | the block's passes with this piece
	length   uint32
	previous uint32 // as blockState.last
}

func newPiece(layer int, passes uint8, length, previous uint32) piece {
	return piece{packed: uint64(layer)<<8 | uint64(passes), length: length, previous: previous}
}

func (p *piece) place(offset int64) { p.packed |= uint64(offset) << 24 }
func (p *piece) offset() int64      { return int64(p.packed >> 24) }
func (p *piece) layer() int         { return int(uint16(p.packed >> 8)) }
func (p *piece) passes() int        { return int(uint8(p.packed)) }

// keepPieces forgets all but the first pieces.
func (x *Index) keepPieces(count int) {
	for i := range x.blocks {
		for b := &x.blocks[i]; int(b.last) > count; {
			b.last = x.pieces[b.last-1].previous
		}
	}
	x.pieces = x.pieces[:count]
}

// Want is a rectangle of a resolution whose blocks are needed.
type Want struct {
	Component, Resolution int
	Rect                  image.Rectangle
}

// prefetchedPacketBytes is the mean size up to which a server sends a packet sooner than it answers a request for the next header.
const prefetchedPacketBytes = 256 << 10

// Index returns an index that has at least the wanted blocks; nil wants all. It reads only the
// packet headers that it has not read before, and with PLT only those of the wanted precincts.
func (t *Tile) Index(src *source.Source, wants []Want) (Index, error) {
	t.lock.Lock()
	defer t.lock.Unlock()
	if t.complete {
		return t.index, nil
	}
	p := newParser(src)
	defer p.release()
	if t.worthSeeking(src, wants) {
		err := t.seek(p, wants)
		if err == nil || fault.CodeOf(err) == "" && !errors.Is(err, errWrongPLT) {
			return t.index, err
		}
		// The walk tells whether PLT or the packet is at fault.
		t.lengths.distrusted = true
	}
	t.seeker = nil
	if src.Remote() && float64(t.bytes) <= t.packets()*prefetchedPacketBytes {
		src.Prefetch(slices.Clone(t.bodies)...)
	}
	if err := p.walkTile(t); err != nil {
		return Index{}, err
	}
	if t.searched && p.index.endsEarly {
		return t.indexByWalking(p)
	}
	t.index, t.complete, t.lengths = p.index, true, packetLengths{}
	return t.index, nil
}

func (t *Tile) emptyIndex(pieces int) Index {
	return Index{tile: t, Warnings: slices.Clip(t.warnings), blocks: make([]blockState, t.blocks), pieces: make([]piece, 0, pieces)}
}

// walker reads all the packets of a tile in order.
type walker struct {
	*parser
	rest     source.Range   // of the present tile-part
	bodies   []source.Range // those after it
	padded   int            // as in progression
	packets  int            // those read, with the surplus ones
	surplus  int
	wrongPLT bool
}

// walkTile reads a tile's packets as the standard has them or, if they then make no sense, as OpenJPEG may have written them.
func (p *parser) walkTile(t *Tile) error {
	err := (&walker{parser: p}).walk(t)
	if fault.CodeOf(err) != fault.Malformed {
		return err
	}
	w := walker{parser: p, padded: t.paddedPrecincts()}
	if w.padded == 0 || w.walk(t) != nil || w.packets-w.surplus < int(t.packets()) && t.stream.Cut == nil {
		return err
	}
	w.warn(t.offset, "surplus_packets", "tile %d has %d empty packets for resolutions without samples; they were skipped", t.Number, w.surplus)
	return nil
}

func (w *walker) walk(t *Tile) error {
	w.begin(t, t.emptyIndex(int(min(int64(t.blocks), t.bytes/2))))
	w.trees, w.bodies = zeroed(w.trees, t.precincts), t.bodies
	w.rest.Offset = t.offset
	w.bits.openPacked(t.packed)
	err := w.progression.run(t, w.padded, w.visit)
	early := errors.Is(err, errNoMorePackets)
	if err != nil && !early {
		return err
	}
	w.index.endsEarly = early
	if lost := int64(t.packets()) - int64(w.packets-w.surplus); lost > 0 && t.stream.Cut != nil {
		w.index.lost = lost
		return nil
	}
	if err := w.checkPackets(early); err != nil {
		return err
	}
	return w.checkLeftover()
}

// checkPackets judges the packets that were read; early tells that the data ended before the progression.
func (w *walker) checkPackets(early bool) error {
	t := w.tile
	total := int64(t.packets())
	switch {
	case t.parts.count < t.parts.declared && int64(w.packets) < total:
		return t.parts.checkCount(t.Number)
	case t.mayBeCut && int64(w.packets) < total:
		return Truncated("tile %d has %d of its %d packets, and the EOC marker is missing", t.Number, w.packets, total)
	case early && w.misnumbered > 0:
		return Malformed(w.misnumbered, "tile %d lacks packets, and the numbers in its SOP marker segments show that they are not the last", t.Number)
	case w.misnumbered > 0:
		w.warn(w.misnumbered, "wrong_sop_numbers", "the SOP marker segments of tile %d number its packets wrongly; the packets were read in order", t.Number)
	case early:
		w.warn(w.rest.Offset, "missing_packets", "tile %d ends after %d of its %d packets; the rest count as empty", t.Number, w.packets, total)
	}
	if w.wrongPLT && !t.isPacked {
		w.warn(t.offset, "wrong_plt", "the PLT marker segments of tile %d disagree with its packets and were ignored", t.Number)
	}
	return nil
}

func (w *walker) warn(offset int64, code, format string, args ...any) {
	w.index.Warnings = append(w.index.Warnings, Departure(offset, code, format, args...))
}

// advance reports whether any bytes of packets are left.
func (w *walker) advance() bool {
	if w.rest.Length == 0 && len(w.bodies) > 0 {
		w.rest, w.bodies = w.bodies[0], w.bodies[1:]
	}
	return w.rest.Length > 0
}

func (w *walker) skip(n int64) { w.rest.Offset, w.rest.Length = w.rest.Offset+n, w.rest.Length-n }

func (w *walker) visit(pr *precinct, layer int) error {
	more := w.advance()
	if w.tile.isPacked {
		more = w.bits.offset() < w.bits.end
	}
	if !more {
		return errNoMorePackets
	}
	var noTree int32
	tree, isSurplus := &noTree, int(pr.number) >= len(w.trees)
	if isSurplus {
		w.surplus++
	} else {
		tree = &w.trees[pr.number]
	}
	end, err := w.readPacket(pr, tree, layer, w.packets, w.rest)
	if err != nil {
		return err
	}
	if isSurplus && w.bits.padding != 0 {
		return Malformed(w.rest.Offset, "a surplus packet is not empty")
	}
	length := end - w.rest.Offset
	w.wrongPLT = w.wrongPLT || w.tile.lengths.contradict(w.packets, length)
	w.skip(length)
	w.packets++
	return nil
}

// checkLeftover refuses bytes after the last packet, which show that the headers were misread.
// A few zeros pass as alignment. Many do not: packets that were overwritten by zeros read as empty.
func (w *walker) checkLeftover() error {
	const longestAlignment = 16
	t := w.tile
	if t.isPacked && w.bits.offset() < w.bits.end {
		return Malformed(t.offset, "tile %d has %d bytes of packed packet headers after its last packet", t.Number, w.bits.end-w.bits.offset())
	}
	if !w.advance() {
		return nil
	}
	if len(w.bodies) == 0 && t.openEnded {
		if padded, err := w.ahead.isPadding(w.rest.Offset, w.rest.End()); padded || err != nil {
			return err
		}
	}
	if len(w.bodies) == 0 {
		data, err := w.ahead.From(w.rest.Offset, min(w.rest.Length, longestAlignment+1), w.rest.End())
		switch {
		case err != nil:
			return err
		case t.unbounded && len(data) >= 2 && markerAt(data) == eoc:
			return nil
		case len(data) >= 4 && markerAt(data) == com && 2+int64(be16(data[2:])) == w.rest.Length:
			w.index.Warnings = fault.AddWarnings(w.index.Warnings, misplacedComment(w.rest.Offset))
			return nil
		case t.openEnded && (string(data) == "\xFF" || string(data) == "\x00"): // half of EOC, or DICOM's even length
			return nil
		case !t.mayBeCut && len(data) <= longestAlignment && len(bytes.Trim(data, "\x00")) == 0:
			w.warn(w.rest.Offset, "padded_tile", "tile %d has %d zeros after its last packet", t.Number, len(data))
			return nil
		}
	}
	return Malformed(w.rest.Offset, "tile %d has %d bytes after its last packet, so its headers do not describe its data", t.Number, w.rest.Length)
}
