package codestream

import (
	"errors"
	"image"
	"slices"
	"sync"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/storage/source"
)

// Tile is a tile whose headers have been read. It is safe for concurrent use.
type Tile struct {
	Number int
	Rect   image.Rectangle // on the reference grid
	Coding

	stream    *Stream
	offset    int64          // of its first tile-part, for messages
	bytes     int64          // of its tile-parts and packed headers
	bodies    []source.Range // the packets of each tile-part that has some
	packed    []byte         // the packet headers from PPM or PPT
	isPacked  bool
	mayBeCut  bool // the codestream has no EOC
	openEnded bool // the last body ends with the file, and not by its length
	unbounded bool // the last body has no length, and may reach to an EOC within the padding
	searched  bool // it was found by a search, which takes its word for having one tile-part
	parts     tileParts
	warnings  []fault.Warning

	// Precincts and blocks are numbered through the tile: by component, resolution, subband and row.
	firstResolution   []int32 // by component, in starts
	starts            []resolutionStart
	precincts, blocks int

	lock     sync.Mutex
	lengths  packetLengths
	seeker   *seeker
	index    Index
	complete bool // index has every packet
}

type resolutionStart struct{ precinct, block int32 }

func (s *Stream) loadTile(w *readAhead, number int) (*Tile, error) {
	t, err := s.readTile(w, number, false)
	if errors.Is(err, errWrongLayout) {
		t, err = s.readTile(w, number, true)
	}
	if err != nil {
		return nil, err
	}
	if err := t.checkCoding(); err != nil {
		return nil, err
	}
	return t, t.number()
}

// tileReader gathers the tile-part headers of one tile.
type tileReader struct {
	codingReader
	tile *Tile
	ppt  numberedSegments // of the present tile-part
}

func (s *Stream) readTile(w *readAhead, number int, walked bool) (*Tile, error) {
	l, err := s.currentLayout(w, walked)
	if err == nil && l.search != nil {
		err = l.search.find(w, number)
	}
	if err != nil {
		return nil, err
	}
	parts := l.tiles[number]
	t := &Tile{
		Number: number, Rect: s.TileRect(number), stream: s, offset: s.firstPart,
		isPacked: s.packed != nil, mayBeCut: !l.ended, searched: l.search != nil, parts: parts, warnings: slices.Clip(l.warnings),
	}
	if parts.count > 0 {
		t.offset = l.parts[parts.first].Offset
	}
	r := tileReader{tile: t, codingReader: codingReader{size: &s.Size, Coding: s.main}}
	for i, position := int32(0), parts.first; i < parts.count; i, position = i+1, l.parts[position].next {
		if !l.walked {
			if err := l.confirm(w, l.parts[position], i); err != nil {
				return nil, err
			}
		}
		t.unbounded = l.open && int(position) == len(l.parts)-1
		t.openEnded = t.unbounded && !l.ended
		if err := r.readTilePart(w, l.parts[position], int(position)); err != nil {
			return nil, err
		}
	}
	if t.Coding = r.finish(); s.Cut != nil && len(t.bodies) == 0 { // its headers may be half there
		t.Coding, t.packed = s.main, nil
	}
	return t, nil
}

func (r *tileReader) readTilePart(w *readAhead, part tilePart, position int) error {
	t := r.tile
	t.bytes += part.Length
	if all := t.stream.packed; all != nil {
		if position >= len(all) {
			return Malformed(part.Offset, "the PPM marker segments have no packet headers for this tile-part")
		}
		t.packed = append(t.packed, all[position]...)
		t.bytes += int64(len(all[position]))
	}
	if part.Length == sotBytes && !t.openEnded { // some encoders omit SOD from an empty tile-part
		return nil
	}
	end, err := w.readHeader(part.Offset+sotBytes, part.End(), sod, r.visit)
	switch {
	case errors.Is(err, errPastEnd) && t.openEnded && t.stream.Cut != nil:
		return nil
	case errors.Is(err, errPastEnd) && t.openEnded:
		return Truncated("it ends at byte %d, within a header of tile %d", part.End(), t.Number)
	case errors.Is(err, errPastEnd):
		return Malformed(part.Offset, "a header of tile %d runs past the end of its tile-part", t.Number)
	case err != nil:
		return err
	}
	t.packed, r.ppt = r.ppt.appendTo(t.packed), nil
	body := source.Range{Offset: end + 2, Length: part.End() - end - 2}
	if body.Length > 0 {
		t.bodies = append(t.bodies, body)
	}
	t.lengths.endTilePart(body.Length)
	return nil
}

func (r *tileReader) visit(seg segment) error {
	switch {
	case seg.marker == plt:
		r.tile.lengths.add(seg.body)
		return nil
	case seg.marker == ppt && r.tile.stream.packed == nil:
		r.tile.isPacked = true
		return r.ppt.add(seg)
	}
	if known, err := r.read(seg); known {
		return err
	}
	return seg.foreign(&r.tile.warnings)
}

// checkCoding proves what only the merged headers can show.
func (t *Tile) checkCoding() error {
	for c := range t.Styles {
		if s := &t.Styles[c]; !s.hasAllSteps() {
			return Malformed(t.offset, "component %d of tile %d has %d subbands, but quantisation steps for %d",
				c, t.Number, 3*int(s.Levels)+1, len(s.steps))
		}
	}
	if !t.MCT {
		return nil
	}
	components := t.stream.Components
	if len(components) < 3 {
		t.MCT = false
		t.warnings = append(t.warnings, Departure(t.offset, "ignored_mct",
			"the codestream asks for a colour transform with fewer than three components; none was applied"))
		return nil
	}
	for c := 1; c < 3; c++ {
		if components[c].Step != components[0].Step || t.Styles[c].Reversible != t.Styles[0].Reversible {
			return Malformed(t.offset, "tile %d has a colour transform over components of unlike size or wavelet", t.Number)
		}
	}
	return nil
}

// number counts the tile's precincts and blocks, within the budgets.
func (t *Tile) number() error {
	resolutions := 0
	for c := range t.Styles {
		resolutions += int(t.Styles[c].Levels) + 1
	}
	if int64(resolutions) > t.allowance(resolutionBudget) {
		return t.overBudget(resolutionBudget)
	}
	t.firstResolution = make([]int32, len(t.Styles))
	t.starts = make([]resolutionStart, 0, resolutions)
	mostPrecincts, mostBlocks := t.allowance(precinctBudget), t.allowance(blockBudget)
	var res Resolution
	for c := range t.Styles {
		t.firstResolution[c] = int32(len(t.starts))
		for r := range int(t.Styles[c].Levels) + 1 {
			t.starts = append(t.starts, resolutionStart{precinct: int32(t.precincts), block: int32(t.blocks)})
			t.Resolution(c, r, &res)
			if !addArea(&t.precincts, res.precincts, mostPrecincts) {
				return t.overBudget(precinctBudget)
			}
			for i := range res.Subbands() {
				if !addArea(&t.blocks, res.subbands[i].blocks, mostBlocks) {
					return t.overBudget(blockBudget)
				}
			}
		}
	}
	if t.Number == 0 { // Open counts the packets of all tiles by this one's coding
		return nil
	}
	return t.stream.Limits.CheckPackets(t.packets())
}

// addArea adds a grid's cells to *total, unless that would exceed limit. Sides are below 2^32.
func addArea(total *int, grid image.Rectangle, limit int64) bool {
	cells := uint64(grid.Dx()) * uint64(grid.Dy())
	if cells > uint64(limit-int64(*total)) {
		return false
	}
	*total += int(cells)
	return true
}
