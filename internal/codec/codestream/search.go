package codestream

import (
	"bytes"
	"errors"
	"image"
	"sync"

	"github.com/subband-dev/subband/internal/storage/source"
)

// Without TLM, each tile-part is found from the one before it, which on a server takes a round trip
// for each. But packets never hold the bytes of SOT (T.800 A.1.1), so a tile can also be found by reading
// where it should lie. That works for the common file whose tiles are in order, with one tile-part each.
const (
	// leastSearchedTiles and leastSearchedTileBytes leave the files that are quick to walk, or to read whole.
	leastSearchedTiles     = 16
	leastSearchedTileBytes = 32 << 10

	mostHops       = 4 // to a tile that is walked to, and not probed for
	mostProbes     = 3 // for one tile
	mostProbeBytes = 4 << 20
	mostInOrder    = 16 // tiles of a region; more would wait too long for each other
)

var sotSignature = []byte{0xFF, 0x90, 0, sotBytes - 2}

// A tileSearch fills in a layout as tiles are asked for.
type tileSearch struct {
	stream *Stream
	layout *layout

	// Neighbouring tiles are asked for at once, and one probe mostly serves them all.
	probing sync.Mutex

	lock   sync.Mutex
	starts []int64 // of each tile, and then of EOC; 0 where not yet known
}

// searchedLayout returns a layout without tile-parts if the codestream suits a search, and otherwise nil.
func (s *Stream) searchedLayout(w *readAhead) (*layout, error) {
	count, end := s.TileCount(), s.extent.End()-2
	if !w.Source.Remote() || s.packed != nil || count < leastSearchedTiles || (end-s.firstPart)/int64(count) < leastSearchedTileBytes {
		return nil, nil
	}
	data, err := w.From(s.firstPart, sotBytes, end)
	if err != nil {
		return nil, err
	}
	if first, ok := readSOT(data); !ok || first.tile != 0 || first.declared != 1 {
		return nil, nil
	}
	if data, err = w.From(end, 2, end+2); err != nil || markerAt(data) != eoc {
		return nil, err
	}
	l := &layout{tiles: make([]tileParts, count), parts: make([]tilePart, count), ended: true}
	l.search = &tileSearch{stream: s, layout: l, starts: make([]int64, count+1)}
	l.search.starts[0], l.search.starts[count] = s.firstPart, end
	return l, nil
}

// SearchInOrder finds the tiles of a small region from first to last, if they have to be searched for. A tile leads on to
// the next but not back, so asking for them in any other order takes more probes.
func (s *Stream) SearchInOrder(src *source.Source, region image.Rectangle) error {
	if !src.Remote() {
		return nil
	}
	var numbers []int
	for number := range s.TilesOver(region.Intersect(s.Image)) {
		if numbers = append(numbers, number); len(numbers) > mostInOrder {
			return nil
		}
	}
	p := newParser(src)
	defer p.release()
	l, err := s.currentLayout(&p.ahead, false)
	for i := 0; i < len(numbers) && err == nil && l.search != nil; i++ {
		if s.tiles[numbers[i]].Load() == nil {
			err = l.search.find(&p.ahead, numbers[i])
		}
	}
	if errors.Is(err, errWrongLayout) { // Tile then walks.
		return nil
	}
	return err
}

// find adds a tile to the layout. It fails with errWrongLayout if the codestream is not as it seemed.
func (t *tileSearch) find(w *readAhead, number int) error {
	for probes := 0; ; {
		before, after := t.neighbours(number)
		if after.offset-before.offset < leastTilePart {
			return errWrongLayout
		}
		if number-before.tile > mostHops && probes < mostProbes {
			if probed, err := t.probeInTurn(w, number, before, after, probes); err != nil {
				return err
			} else if probed {
				probes++
			}
			continue
		}
		data, err := w.From(before.offset, sotBytes, after.offset)
		if err != nil {
			return err
		}
		if !t.add(data, before.offset, before, anchor{before.tile + 1, after.offset}) {
			return errWrongLayout
		}
		if before.tile == number {
			next, _ := t.neighbours(min(number+1, len(t.layout.tiles)-1))
			w.Source.Prefetch(source.Range{Offset: next.offset, Length: sotBytes}) // It is often wanted next.
			return nil
		}
	}
}

// indexByWalking is for a tile that a search found, and that lacks packets. They may lie in tile-parts that it did not declare.
func (t *Tile) indexByWalking(p *parser) (Index, error) {
	if _, err := t.stream.currentLayout(&p.ahead, true); err != nil {
		return Index{}, err
	}
	walked, err := t.stream.loadTile(&p.ahead, t.Number)
	if err != nil {
		return Index{}, err
	}
	index, err := walked.Index(p.ahead.Source, nil)
	if err == nil {
		t.index, t.complete = index, true
	}
	return index, err
}

// An anchor is a tile whose start is known.
type anchor struct {
	tile   int
	offset int64
}

// neighbours returns the last anchor up to a tile, and the first after it.
func (t *tileSearch) neighbours(number int) (before, after anchor) {
	t.lock.Lock()
	defer t.lock.Unlock()
	low, high := number, number+1
	for t.starts[low] == 0 {
		low--
	}
	for t.starts[high] == 0 {
		high++
	}
	return anchor{low, t.starts[low]}, anchor{high, t.starts[high]}
}

// add notes the tile-part at an offset, if data begins with the SOT of a whole tile that fits between two anchors.
func (t *tileSearch) add(data []byte, offset int64, from, to anchor) bool {
	if len(data) < sotBytes {
		return false
	}
	start, ok := readSOT(data)
	number, end := int(start.tile), offset+start.length
	if !ok || number < from.tile || number >= to.tile || start.part != 0 || start.declared != 1 || start.length < leastTilePart || end > to.offset {
		return false
	}
	t.lock.Lock()
	defer t.lock.Unlock()
	if !t.fits(number, offset) || !t.fits(number+1, end) {
		return false
	}
	if t.starts[number], t.starts[number+1] = offset, end; t.layout.tiles[number].count == 0 {
		t.layout.parts[number] = tilePart{Range: source.Range{Offset: offset, Length: start.length}, tile: start.tile}
		t.layout.tiles[number] = tileParts{first: start.tile, last: start.tile, count: 1, declared: 1}
	}
	return true
}

func (t *tileSearch) fits(number int, offset int64) bool {
	return t.starts[number] == 0 || t.starts[number] == offset
}

// probeInTurn waits for the probes of others, and then does nothing if they have moved the anchors.
func (t *tileSearch) probeInTurn(w *readAhead, number int, before, after anchor, attempt int) (probed bool, err error) {
	t.probing.Lock()
	defer t.probing.Unlock()
	if nowBefore, nowAfter := t.neighbours(number); nowBefore != before || nowAfter != after {
		return false, nil
	}
	return true, t.probe(w, number, before, after, attempt)
}

// probe reads about where a tile should begin, and adds the tiles that do begin there.
// Each further attempt reads more widely.
func (t *tileSearch) probe(w *readAhead, number int, before, after anchor, attempt int) error {
	// A tile's bytes are taken to go by its area, and to stray by an eighth for each tile from an anchor.
	typical := (after.offset - before.offset) / int64(after.tile-before.tile)
	reach := typical * int64(min(number-before.tile, after.tile-number)) / 8 << attempt
	if wholeTile := typical * 9 / 16; reach > wholeTile {
		// Some tile begins within this reach. An earlier one leads on to the one wanted, and a later one does not.
		reach, number = wholeTile, number-1-attempt
	}
	share := t.area(before.tile, number) / t.area(before.tile, after.tile)
	middle := before.offset + int64(share*float64(after.offset-before.offset))
	from, to := max(middle-reach, before.offset), min(middle+reach, after.offset)
	if to <= from || to-from > mostProbeBytes {
		return nil
	}
	probed := source.Range{Offset: from, Length: to - from}
	w.Source.Prefetch(probed) // so that it is not taken for reading in order, which fetches ahead
	data, err := w.Source.View(probed, nil)
	for at := 0; err == nil; at += len(sotSignature) {
		skipped := bytes.Index(data[at:], sotSignature)
		if skipped < 0 {
			break
		}
		at += skipped
		t.add(data[at:], from+int64(at), before, after)
	}
	return err
}

// area counts the pixels of the tiles from first up to end.
func (t *tileSearch) area(first, end int) (pixels float64) {
	for number := first; number < end; number++ {
		size := t.stream.TileRect(number).Size()
		pixels += float64(size.X) * float64(size.Y)
	}
	return pixels
}
