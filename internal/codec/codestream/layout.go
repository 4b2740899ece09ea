package codestream

import (
	"bytes"
	"cmp"
	"errors"
	"slices"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/storage/source"
)

const (
	sotBytes      = 12
	leastTilePart = sotBytes + 2
)

// tilePart is where a tile-part lies, from its SOT marker to the end of its packets.
type tilePart struct {
	source.Range
	tile int32
	next int32 // the tile's next one in layout.parts, or 0
}

// layout tells where the tile-parts are. It is immutable once built, but for the tiles that a search adds.
type layout struct {
	parts    []tilePart // in the file's order
	tiles    []tileParts
	end      int64 // the offset past EOC, if that was walked to
	walked   bool  // each SOT was seen; otherwise this is the word of TLM, or of a search
	ended    bool  // EOC follows the last tile-part
	short    bool  // some tile has fewer tile-parts than it declares
	open     bool  // the last tile-part gives no length
	warnings []fault.Warning
	search   *tileSearch // if set, it must find a tile before that is looked up here
}

type tileParts struct{ first, last, count, declared int32 }

func (t tileParts) miscounted() bool { return t.count != t.declared && t.declared > 0 }

// checkCount refuses a tile that has fewer tile-parts than it declares.
func (t tileParts) checkCount(number int) error {
	if t.count >= t.declared {
		return nil
	}
	return Truncated("tile %d has %d of its %d tile-parts", number, t.count, t.declared)
}

func (l *layout) add(part tilePart) {
	t, position := &l.tiles[part.tile], int32(len(l.parts))
	if t.count == 0 {
		t.first = position
	} else {
		l.parts[t.last].next = position
	}
	t.last = position
	t.count++
	l.parts = append(l.parts, part)
}

// startOfTile holds the fields of SOT (T.800 A.4.2).
type startOfTile struct {
	tile, part, declared int32
	length               int64
}

func readSOT(data []byte) (startOfTile, bool) {
	fields := startOfTile{tile: int32(be16(data[4:])), length: be32(data[6:]), part: int32(data[10]), declared: int32(data[11])}
	return fields, markerAt(data) == sot && be16(data[2:]) == sotBytes-2
}

// findTileParts takes TLM's word, or searches, where a walk would cost a read for each tile-part.
func (s *Stream) findTileParts(w *readAhead) (err error) {
	if !w.Source.InMemory() && s.Cut == nil {
		if s.layout, err = s.listedLayout(w); s.layout == nil && err == nil {
			s.layout, err = s.searchedLayout(w)
		}
	}
	if s.layout == nil && err == nil {
		s.layout, err = s.walk(w)
	}
	if err == nil {
		s.Ended = s.layout.ended
	}
	return err
}

// currentLayout returns the layout, and with walked set, one that rests on neither.
func (s *Stream) currentLayout(w *readAhead, walked bool) (*layout, error) {
	s.layoutLock.Lock()
	defer s.layoutLock.Unlock()
	if walked && !s.layout.walked {
		l, err := s.walk(w)
		if err != nil {
			return nil, err
		}
		s.layout = l
	}
	return s.layout, nil
}

// listTileParts decodes TLM (T.800 A.7.1). It returns nil for one that makes no sense.
func listTileParts(segments numberedSegments, offset int64) []tilePart {
	segments.sort()
	var parts []tilePart
	for _, seg := range segments {
		if len(seg.body) < 2 {
			return nil
		}
		tileBytes, lengthBytes := int(seg.body[1]>>4&3), 2+2*int(seg.body[1]>>6&1)
		if tileBytes == 3 || (len(seg.body)-2)%(tileBytes+lengthBytes) != 0 {
			return nil
		}
		for entry := range slices.Chunk(seg.body[2:], tileBytes+lengthBytes) {
			part := tilePart{tile: int32(len(parts))}
			if tileBytes > 0 {
				part.tile = int32(bigEndian(entry[:tileBytes]))
			}
			part.Range = source.Range{Offset: offset, Length: bigEndian(entry[tileBytes:])}
			parts, offset = append(parts, part), part.End()
		}
	}
	return parts
}

func bigEndian(data []byte) (value int64) {
	for _, b := range data {
		value = value<<8 | int64(b)
	}
	return value
}

// listedLayout returns TLM's layout if that has every tile and leads to EOC, and otherwise nil.
func (s *Stream) listedLayout(w *readAhead) (*layout, error) {
	if len(s.listed) < s.TileCount() {
		return nil, nil
	}
	l := &layout{tiles: make([]tileParts, s.TileCount()), parts: make([]tilePart, 0, len(s.listed)), ended: true}
	for _, part := range s.listed {
		if int(part.tile) >= len(l.tiles) || part.Length < leastTilePart || part.End()+2 > s.extent.End() {
			return nil, nil
		}
		l.add(part)
	}
	data, err := w.From(l.parts[len(l.parts)-1].End(), 2, s.extent.End())
	if err != nil || markerAt(data) != eoc || slices.Contains(l.tiles, tileParts{}) {
		return nil, err
	}
	return l, nil
}

// walk follows the SOT marker segments to EOC.
func (s *Stream) walk(w *readAhead) (*layout, error) {
	l := &layout{tiles: make([]tileParts, s.TileCount()), walked: true}
	end := s.extent.End()
	for offset := s.firstPart; !l.ended && !l.open && offset+2 <= end; {
		data, err := w.From(offset, min(sotBytes, end-offset), end)
		if err != nil {
			return nil, err
		}
		switch m := markerAt(data); {
		case m == eoc:
			l.ended, l.end = true, offset+2
		case m == com:
			if offset, err = s.skipComment(l, offset, data); err != nil {
				return nil, err
			}
		case m != sot:
			if padded, err := w.isPadding(offset, end); !padded {
				return nil, cmp.Or(err, Malformed(offset, "a tile-part is followed by %v instead of SOT or EOC", m))
			}
			offset = end
		case len(data) < sotBytes && s.Cut != nil:
			offset = end
		case len(data) < sotBytes:
			return nil, Truncated("it ends at byte %d, within the header of a tile-part", end)
		default:
			if offset, err = s.walkTilePart(w, l, offset, data); err != nil {
				return nil, err
			}
		}
	}
	if s.Cut != nil {
		return l, nil
	}
	if s.tlmOffset > 0 && !l.matches(s.listed) {
		l.warnings = append(l.warnings, Departure(s.tlmOffset, "wrong_tlm", "the TLM marker segment disagrees with the tile-parts and was ignored"))
	}
	return l, l.checkComplete(&s.Size)
}

// skipComment passes a COM marker segment that follows a tile-part, where T.800 A.2 allows none.
func (s *Stream) skipComment(l *layout, offset int64, data []byte) (next int64, err error) {
	end := s.extent.End()
	if len(data) < 4 || offset+2+int64(be16(data[2:])) > end {
		if s.Cut != nil {
			return end, nil
		}
		return 0, Truncated("it ends at byte %d, within a comment", end)
	}
	l.warnings = fault.AddWarnings(l.warnings, misplacedComment(offset))
	return offset + 2 + int64(be16(data[2:])), nil
}

func misplacedComment(offset int64) fault.Warning {
	return Departure(offset, "misplaced_comment", "the comment at byte %d stands outside any header, and was skipped", offset)
}

func (s *Stream) walkTilePart(w *readAhead, l *layout, offset int64, data []byte) (next int64, err error) {
	start, ok := readSOT(data)
	switch {
	case !ok || start.length > 0 && start.length < sotBytes:
		return 0, Malformed(offset, "the SOT marker segment gives an impossible length")
	case int(start.tile) >= len(l.tiles):
		return 0, Malformed(offset, "a tile-part belongs to tile %d, and there are %d tiles", start.tile, len(l.tiles))
	case start.part != l.tiles[start.tile].count%256:
		return 0, Malformed(offset, "tile %d has tile-part %d where %d should be", start.tile, start.part, l.tiles[start.tile].count)
	case offset+start.length > s.extent.End() && s.Cut != nil:
		l.open, start.length = true, s.extent.End()-offset
	case offset+start.length > s.extent.End():
		return 0, Truncated("tile-part %d of tile %d lacks %d of its %d bytes",
			start.part, start.tile, offset+start.length-s.extent.End(), start.length)
	}
	part := tilePart{tile: start.tile, Range: source.Range{Offset: offset, Length: start.length}}
	if start.length == 0 {
		l.open = true
		if next, l.ended, err = s.findEOC(w, offset+sotBytes); err != nil {
			return 0, err
		}
		part.Length, l.end = next-offset, next+2
	}
	l.add(part)
	l.tiles[start.tile].declared = max(l.tiles[start.tile].declared, start.declared)
	return part.End(), nil
}

// findEOC returns where a tile-part without a length ends: at the last EOC, which padding may
// follow, or else with the codestream. Coded bytes never look like EOC, but SOP's number can.
func (s *Stream) findEOC(w *readAhead, from int64) (end int64, found bool, err error) {
	end = s.extent.End()
	for _, reach := range [...]int64{readAheadBytes, longestPadding} {
		start := max(from, end-reach)
		tail, err := w.From(start, end-start, end)
		if err != nil {
			return 0, false, err
		}
		at := bytes.LastIndex(tail, []byte{0xFF, 0xD9})
		if at >= 0 && !bytes.Contains(tail[max(at-5, 0):at], []byte{0xFF, 0x91, 0, 4}) {
			return start + int64(at), true, nil
		}
	}
	return end, false, nil
}

func (l *layout) matches(listed []tilePart) bool {
	return slices.EqualFunc(l.parts, listed, func(a, b tilePart) bool { return a.Range == b.Range && a.tile == b.tile })
}

func (l *layout) checkComplete(size *Size) error {
	missing, firstMissing := 0, 0
	for number, t := range l.tiles {
		switch {
		case t.count == 0 && !size.hasSamples(number): // some encoders write nothing for such a tile
		case t.count == 0:
			if missing++; missing == 1 {
				firstMissing = number
			}
		case t.count < t.declared && !l.ended:
			return t.checkCount(number)
		case t.miscounted():
			l.short = l.short || t.count < t.declared
			l.warnings = fault.AddWarnings(l.warnings, l.miscount(number))
		}
	}
	if missing > 0 {
		return Truncated("%d of its %d tiles are missing, the first being tile %d", missing, len(l.tiles), firstMissing)
	}
	return nil
}

// hasSamples is false for a tile that lies between the samples of every component.
func (s *Size) hasSamples(tile int) bool {
	rect := s.TileRect(tile)
	return slices.ContainsFunc(s.Components, func(c Component) bool { return !Scale(rect, c.Step, 0).Empty() })
}

func (l *layout) miscount(number int) fault.Warning {
	t, code := l.tiles[number], "extra_tile_parts"
	if t.count < t.declared {
		code = "fewer_tile_parts"
	}
	return Departure(l.parts[t.last].Offset, code,
		"tile %d has %d tile-parts and declares %d; all were read", number, t.count, t.declared)
}

// errWrongLayout stands for a tile-part that is not where TLM or a search has it.
var errWrongLayout = errors.New("the tile-parts must be walked")

// confirm checks one of TLM's tile-parts against its SOT. Only a declared count proves that TLM omits none.
func (l *layout) confirm(w *readAhead, part tilePart, position int32) error {
	data, err := w.From(part.Offset, sotBytes, part.End())
	if err != nil {
		return err
	}
	start, ok := readSOT(data)
	counted := start.declared == l.tiles[part.tile].count || start.declared == 0 && part.next != 0
	if !ok || !counted || start.tile != part.tile || start.part != position || start.length != part.Length {
		return errWrongLayout
	}
	return nil
}
