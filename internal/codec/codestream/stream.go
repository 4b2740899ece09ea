// Package codestream parses the markers and packet headers of a JPEG 2000 codestream (T.800 annexes
// A and B, with the additions of T.814), and gives an index of its code-blocks.
//
// Sizes are proved here, once. Tiles are read when first asked for and then kept.
package codestream

import (
	"errors"
	"math/bits"
	"sync"
	"sync/atomic"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/storage/source"
)

// Stream is an opened codestream. It is safe for concurrent use, and does not keep its source:
// every call must be given one with the same bytes.
type Stream struct {
	Size
	Coding   Coding // the main header's, or the tile's when there is only one
	Coders   Coders // those of all components
	Limits   Limits
	Warnings []fault.Warning // what Open found
	Ended    bool            // EOC is there
	Cut      error           // what OpenCut was told

	main      Coding
	extent    source.Range
	firstPart int64
	packed    [][]byte   // from PPM, by tile-part
	listed    []tilePart // from TLM
	tlmOffset int64      // 0 without TLM
	hasCAP    bool

	layoutLock sync.Mutex
	layout     *layout
	tiles      []atomic.Pointer[Tile]
}

// Open reads the main header of the codestream that fills extent, and finds its tile-parts.
func Open(src *source.Source, extent source.Range, limits Limits) (*Stream, error) {
	return OpenCut(src, extent, limits, nil)
}

// OpenCut opens a codestream that Open found to be cut short. The contributions to code-blocks
// that are there in full are read, and all others count as empty. The main header must be whole.
func OpenCut(src *source.Source, extent source.Range, limits Limits, cut error) (*Stream, error) {
	if extent.End() >= maxFileBytes {
		return nil, fault.New(fault.TooLarge, "the file is larger than the limit of 1 TiB; split the image")
	}
	p := newParser(src)
	defer p.release()
	s := &Stream{Limits: limits, extent: extent, Cut: cut}
	if err := s.readMainHeader(&p.ahead); err != nil {
		return nil, err
	}
	if err := s.checkTileComponents(); err != nil {
		return nil, err
	}
	if err := s.findTileParts(&p.ahead); err != nil {
		return nil, err
	}
	s.tiles = make([]atomic.Pointer[Tile], s.TileCount())
	first, err := s.loadTile(&p.ahead, 0)
	if err != nil {
		return nil, err
	}
	s.tiles[0].Store(first)
	if err := limits.CheckPackets(s.Packets()); err != nil {
		return nil, err
	}
	s.summarise(first)
	if cut == nil && (!s.Ended || s.layout.short) { // only the packets can tell a lost EOC, or a wrong count, from a cut
		if _, err := s.Verify(src); err != nil {
			return nil, err
		}
	}
	if cut == nil && !s.Ended {
		s.Warnings = append(s.Warnings, Departure(extent.End(), "missing_eoc", "the codestream has every packet, but no EOC marker"))
	}
	return s, nil
}

func (s *Stream) summarise(first *Tile) {
	s.Warnings = fault.AddWarnings(s.Warnings, s.layout.warnings...)
	s.Coding = s.main
	if s.TileCount() == 1 {
		s.Coding = first.Coding
	}
	for i := range s.Coding.Styles {
		s.Coders |= s.Coding.Styles[i].Coders | first.Styles[i].Coders
	}
}

// Tile returns a tile, whose headers it reads the first time.
func (s *Stream) Tile(src *source.Source, number int) (*Tile, error) {
	return s.tile(src, number, true)
}

func (s *Stream) tile(src *source.Source, number int, keep bool) (*Tile, error) {
	if t := s.tiles[number].Load(); t != nil {
		return t, nil
	}
	p := newParser(src)
	defer p.release()
	t, err := s.loadTile(&p.ahead, number)
	if err != nil || !keep {
		return t, err
	}
	s.tiles[number].CompareAndSwap(nil, t)
	return s.tiles[number].Load(), nil
}

// mainReader gathers the main header.
type mainReader struct {
	codingReader
	stream *Stream
	ppm    numberedSegments
	tlm    numberedSegments
}

func (s *Stream) readMainHeader(w *readAhead) error {
	r := mainReader{stream: s, codingReader: codingReader{size: &s.Size}}
	err := r.readAll(w)
	if errors.Is(err, errPastEnd) {
		return Truncated("it ends at byte %d, within the main header", s.extent.End())
	}
	if err != nil {
		return err
	}
	if !r.hasCOD || !r.hasQCD {
		return Malformed(s.firstPart, "the main header lacks its COD or its QCD marker segment")
	}
	s.main = r.finish()
	if len(r.tlm) > 0 {
		s.tlmOffset, s.listed = r.tlm[0].offset, listTileParts(r.tlm, s.firstPart)
	}
	s.packed, err = splitPackedHeaders(r.ppm)
	return err
}

func (r *mainReader) readAll(w *readAhead) error {
	s := r.stream
	data, err := w.From(s.extent.Offset, 4, s.extent.End())
	if err != nil {
		return err
	}
	if markerAt(data) != soc || markerAt(data[2:]) != siz {
		return Malformed(s.extent.Offset, "the codestream does not begin with the markers SOC and SIZ")
	}
	s.firstPart, err = w.readHeader(s.extent.Offset+2, s.extent.End(), sot, r.visit)
	return err
}

func (r *mainReader) visit(seg segment) error {
	s := r.stream
	switch {
	case seg.marker == siz && s.Components == nil:
		err := s.read(seg, s.Limits)
		r.Styles, r.ownsStyles = make([]Style, len(s.Components)), true
		return err
	case seg.marker == capabilities:
		s.hasCAP = true
		return readCapabilities(seg)
	case seg.marker == ppm:
		return r.ppm.add(seg)
	case seg.marker == tlm:
		return r.tlm.add(seg)
	}
	if known, err := r.read(seg); known {
		return err
	}
	return seg.foreign(&s.Warnings)
}

// readCapabilities refuses what CAP demands beyond Part 15. The promises in Ccap15 are not
// relied on: COD and the packet headers tell the same.
func readCapabilities(seg segment) error {
	if len(seg.body) < 4 {
		return seg.badLength()
	}
	const part15 = 1 << (32 - 15)
	parts := uint32(be32(seg.body))
	if len(seg.body) != 4+2*bits.OnesCount32(parts) {
		return seg.badLength()
	}
	if others := parts &^ part15; others != 0 {
		return Unsupported("Part %d capabilities (CAP)", bits.LeadingZeros32(others)+1)
	}
	return nil
}
