package codestream

import (
	"bufio"
	"image"
	"io"
	"slices"
	"sync"

	"github.com/subband-dev/subband/internal/codec/block"
	"github.com/subband-dev/subband/internal/storage/source"
)

// Writer assembles an HTJ2K codestream of one layer. Blocks come in any order, from any goroutine, and wait in a
// Spool: a packet's header and TLM precede the bytes that they describe. Then come Finish and WriteTo.
type Writer struct {
	Comment string // in ASCII; if set before Finish, it is the main header's last

	stream    Stream // only its Size, Coding and what lifts a tile's budgets
	tiles     []writtenTile
	spool     *Spool
	partBytes int64 // the most in a tile-part, apart from PLT
	layers    int   // the most that any tile had before

	copied []source.Range // the main header's segments that are taken from src
	src    *source.Source

	head []byte // set by Finish: the main header up to the copied segments
	tail []byte // and after them

	lock sync.Mutex // guards the tiles' blocks
}

type writtenTile struct {
	*Tile
	coded  []codedBlock // numbered as in an Index; nil while all are empty
	copied []source.Range
}

// codedBlock is a block.Coded whose bytes are in the spool. With no passes, the block is empty.
type codedBlock struct {
	offset              int64
	cleanup, refinement uint16
	passes, skipped     uint8
}

// Place names a code-block.
type Place struct {
	Tile, Component, Resolution int
	Orientation                 block.Orientation
	Corner                      image.Point // its first sample, in the subband
}

// NewWriter begins a lossless codestream with 64x64 blocks.
func NewWriter(size Size, levels int, colorTransform bool, spool *Spool) (*Writer, error) {
	coding := Coding{Order: RPCL, MCT: colorTransform}
	for c, component := range size.Components {
		style := Style{Transform: Transform{Levels: uint8(levels), Block: Exponents{6, 6}, Reversible: true}}
		for r := range levels + 1 {
			style.precincts[r] = 0xFF
		}
		depth := component.Depth
		if colorTransform && c < 3 {
			depth++ // only the two differences need it, but this way all three share QCD
		}
		style.quantisation = losslessQuantisation(depth, levels)
		coding.Styles = append(coding.Styles, style)
	}
	return newWriter(size, coding, spool, func(int) (Coding, error) { return coding, nil })
}

// losslessQuantisation leaves room for the 5/3 wavelet's largest gains, which are below 3, 5 and 8 for subbands
// with no, one and two high passes, and for its rounding.
func losslessQuantisation(depth, levels int) quantisation {
	if levels == 0 {
		return quantisation{GuardBits: 1, steps: []uint16{uint16(depth) << 11}}
	}
	exponent := uint16(max(depth, 4))
	level := []uint16{(exponent + 1) << 11, (exponent + 1) << 11, (exponent + 2) << 11}
	return quantisation{GuardBits: 2, steps: append([]uint16{exponent << 11}, slices.Repeat(level, levels)...)}
}

// Rewrite begins a codestream with the geometry, quantisation, comments and registration of s. It has the same
// code-blocks, and so takes those of s. src must stay readable until WriteTo returns.
func Rewrite(s *Stream, src *source.Source, spool *Spool) (*Writer, error) {
	w, err := newWriter(s.Size, s.Coding, spool, func(number int) (Coding, error) {
		t, err := s.Tile(src, number)
		if err != nil {
			return Coding{}, err
		}
		return t.Coding, nil
	})
	if err != nil {
		return nil, err
	}
	w.src = src
	return w, s.eachSegment(src, func(l *layout, part int, seg segment) {
		list := &w.copied
		if part != mainHeader {
			list = &w.tiles[l.parts[part].tile].copied
		}
		if seg.marker == com || seg.marker == crg && part == mainHeader {
			*list = append(*list, source.Range{Offset: seg.offset, Length: 4 + int64(len(seg.body))})
		}
	})
}

func newWriter(size Size, main Coding, spool *Spool, codingOf func(tile int) (Coding, error)) (*Writer, error) {
	w := &Writer{spool: spool, partBytes: maxPartBytes, tiles: make([]writtenTile, size.TileCount())}
	w.stream.Size, w.stream.Coding, w.stream.extent.Length = size, main.asHT(), maxFileBytes
	for number := range w.tiles {
		coding, err := codingOf(number)
		if err != nil {
			return nil, err
		}
		w.layers = max(w.layers, coding.Layers)
		t := &Tile{Number: number, Rect: size.TileRect(number), Coding: w.stream.Coding, stream: &w.stream, bytes: maxFileBytes}
		if own := coding.asHT(); !own.equals(&t.Coding) {
			t.Coding = own
		}
		if err := t.number(); err != nil {
			return nil, err
		}
		w.tiles[number].Tile = t
	}
	return w, nil
}

// asHT keeps all that the coefficients and their places depend on.
func (c *Coding) asHT() Coding {
	ht := Coding{Order: c.Order, Layers: 1, MCT: c.MCT && len(c.Styles) >= 3, Styles: slices.Clone(c.Styles)}
	for i := range ht.Styles {
		s := &ht.Styles[i]
		s.Coders, s.Modes = HTOnly, s.Modes&block.Causal
		if s.steps = s.steps[:min(len(s.steps), 3*int(s.Levels)+1)]; s.derived {
			s.steps = s.steps[:1]
		}
	}
	return ht
}

func (c *Coding) equals(other *Coding) bool {
	return c.Order == other.Order && c.MCT == other.MCT && slices.EqualFunc(c.Styles, other.Styles, func(a, b Style) bool {
		return a.Transform == b.Transform && a.sharesQuantisation(&b) && a.ROIShift == b.ROIShift
	})
}

// MergedLayers is the most layers that any tile of a rewritten codestream had.
func (w *Writer) MergedLayers() int { return w.layers }

// Size is the image's geometry.
func (w *Writer) Size() *Size { return &w.stream.Size }

// Tile gives a tile's geometry.
func (w *Writer) Tile(number int) *Tile { return w.tiles[number].Tile }

// Planes gives a subband's magnitude bit-planes Mb, the ROI shift included.
func (r *Resolution) Planes(o block.Orientation) int {
	planes, _ := r.style.quantiser(0, r.Number, o)
	return planes + int(r.style.ROIShift)
}

// Put keeps a block. One that is never put is empty, and one that is put twice must be the same both times.
func (w *Writer) Put(at Place, coded block.Coded) error {
	if len(coded.Data) == 0 {
		return nil
	}
	t := &w.tiles[at.Tile]
	var res Resolution
	t.Resolution(at.Component, at.Resolution, &res)
	subband := &res.subbands[max(int(at.Orientation)-1, 0)]
	number := subband.blockAt(at.Corner.X>>res.blockSize.X, at.Corner.Y>>res.blockSize.Y)

	w.lock.Lock()
	defer w.lock.Unlock()
	if t.coded == nil {
		t.coded = make([]codedBlock, t.blocks)
	}
	if t.coded[number].passes > 0 {
		return nil
	}
	offset, err := w.spool.add(coded.Data)
	t.coded[number] = codedBlock{offset, uint16(coded.Cleanup), uint16(len(coded.Data) - coded.Cleanup), coded.Passes, coded.Skipped}
	return err
}

// Finish follows the last Put, and returns the length of the codestream.
func (w *Writer) Finish() (length int64, err error) {
	var parts []tilePart
	var p packetWriter
	for i := range w.tiles {
		if err := p.layOut(w, &w.tiles[i]); err != nil {
			return 0, err
		}
		for _, part := range p.parts {
			parts = append(parts, tilePart{tile: int32(i), Range: source.Range{Length: part.length}})
			length += part.length
		}
	}
	if w.Comment != "" {
		w.tail = appendSegment(nil, com, append(append16(nil, latinText), w.Comment...))
	}
	w.head, w.tail = w.appendMainHeader(nil), appendTLM(w.tail, parts)
	return int64(len(w.head)+len(w.tail)) + totalLength(w.copied) + length + 2, nil
}

func totalLength(ranges []source.Range) (length int64) {
	for _, r := range ranges {
		length += r.Length
	}
	return length
}

// WriteTo writes the finished codestream.
func (w *Writer) WriteTo(to io.Writer) (int64, error) {
	out := output{buffered: bufio.NewWriterSize(to, 256<<10)}
	out.write(w.head)
	out.copy(w.src, w.copied)
	out.write(w.tail)
	var p packetWriter
	for i := 0; i < len(w.tiles) && out.err == nil; i++ {
		// Laying a tile out once more costs less than keeping the headers of all.
		if out.err = p.layOut(w, &w.tiles[i]); out.err == nil {
			w.writeTile(&out, &w.tiles[i], &p)
		}
	}
	out.write(appendMarker(nil, eoc))
	if out.err == nil {
		out.err = out.buffered.Flush()
	}
	return out.written, out.err
}

func (w *Writer) writeTile(out *output, t *writtenTile, p *packetWriter) {
	var previous laidPacket
	for i, part := range p.parts {
		out.write(appendSOT(nil, startOfTile{tile: int32(t.Number), part: int32(i), declared: int32(len(p.parts)), length: part.length}))
		if i == 0 {
			out.write(p.overrides)
			out.copy(w.src, t.copied)
		}
		out.write(appendMarker(p.appendPLT(nil, part.packets), sod))
		for _, packet := range part.packets {
			out.write(p.headers[previous.headerEnd:packet.headerEnd])
			for _, b := range p.blocks[previous.blockEnd:packet.blockEnd] {
				out.writeRead(w.spool.read(b.offset, int(b.cleanup)+int(b.refinement)))
			}
			previous = packet
		}
	}
}

// output remembers the first error, after which it writes nothing.
type output struct {
	buffered *bufio.Writer
	written  int64
	err      error
}

func (o *output) write(data []byte) { o.writeRead(data, nil) }

// writeRead takes the results of a read.
func (o *output) writeRead(data []byte, err error) {
	if o.err != nil {
		return
	}
	if o.err = err; err == nil {
		_, o.err = o.buffered.Write(data)
		o.written += int64(len(data))
	}
}

func (o *output) copy(src *source.Source, ranges []source.Range) {
	for _, r := range ranges {
		o.writeRead(src.View(r, nil))
	}
}
