package codestream

import (
	"errors"
	"iter"
	"math"

	"github.com/subband-dev/subband/internal/storage/source"
)

// packetLengths holds what a tile's PLT marker segments say (T.800 A.7.3). Those of one tile-part
// may describe the packets of a later one.
type packetLengths struct {
	list           []uint32
	pending        int64 // the length being read
	listed, actual int64 // the bytes of packets, by the list and by the tile-parts
	inTilePart     bool  // the present tile-part has PLT
	gaps           bool  // some tile-part with packets has none
	distrusted     bool  // seeking by the list failed
}

func (l *packetLengths) add(body []byte) {
	l.inTilePart = true
	for _, b := range body[min(1, len(body)):] {
		l.pending = min(l.pending<<7|int64(b&0x7F), math.MaxUint32)
		if b < 0x80 {
			l.list = append(l.list, uint32(l.pending))
			l.listed, l.pending = l.listed+l.pending, 0
		}
	}
}

func (l *packetLengths) endTilePart(bodyBytes int64) {
	l.gaps = l.gaps || bodyBytes > 0 && !l.inTilePart
	l.actual, l.inTilePart = l.actual+bodyBytes, false
}

// contradict reports whether the list is meant to cover the tile, and gives a packet another length.
func (l *packetLengths) contradict(packet int, length int64) bool {
	if l.gaps && l.listed < l.actual {
		return false
	}
	return packet >= len(l.list) || int64(l.list[packet]) != length
}

// errWrongPLT stands for a packet that is not where PLT says.
var errWrongPLT = errors.New("PLT is wrong")

// seeker finds the packets of single precincts.
type seeker struct {
	packets []source.Range // by precinct, then layer
	done    []bool         // by precinct
}

// worthSeeking reports whether PLT covers the tile and would spare reads from storage.
func (t *Tile) worthSeeking(src *source.Source, wants []Want) bool {
	l := &t.lengths
	if wants == nil || l.listed != l.actual || l.distrusted || t.isPacked ||
		int64(len(l.list)) != int64(t.precincts)*int64(t.Layers) || src.InMemory() || t.stream.Cut != nil {
		return false
	}
	wanted := 0
	var res Resolution
	for _, want := range wants {
		t.locate(want.Component, want.Resolution, &res)
		cells := res.precinctSize.cells(want.Rect)
		wanted += cells.Dx() * cells.Dy()
	}
	return wanted < t.precincts
}

// seek adds the wanted precincts to the tile's index.
func (t *Tile) seek(p *parser, wants []Want) error {
	if t.seeker == nil {
		s, err := t.newSeeker(p)
		if err != nil {
			return err
		}
		t.seeker, t.index = s, t.emptyIndex(0)
	}
	p.begin(t, t.index)
	if src := p.ahead.Source; src.Remote() {
		var packets []source.Range
		for pr := range t.precinctsOf(wants) {
			packets = append(packets, t.seeker.packetsOf(pr, t.Layers)...)
		}
		src.Prefetch(packets...)
	}
	for pr := range t.precinctsOf(wants) {
		if err := t.seeker.readPrecinct(p, pr); err != nil {
			t.seeker = nil // a precinct may be half read
			return err
		}
	}
	t.index = p.index
	return nil
}

func (t *Tile) newSeeker(p *parser) (*seeker, error) {
	s := &seeker{packets: make([]source.Range, len(t.lengths.list)), done: make([]bool, t.precincts)}
	w := walker{bodies: t.bodies}
	err := p.progression.run(t, 0, func(pr *precinct, layer int) error {
		length := int64(t.lengths.list[w.packets])
		if !w.advance() || length == 0 || length > w.rest.Length {
			return errWrongPLT
		}
		s.packets[int(pr.number)*t.Layers+layer] = source.Range{Offset: w.rest.Offset, Length: length}
		w.skip(length)
		w.packets++
		return nil
	})
	if err == nil && w.packets < len(s.packets) {
		err = errWrongPLT
	}
	return s, err
}

// precinctsOf yields the wanted precincts. Each lasts until the next.
func (t *Tile) precinctsOf(wants []Want) iter.Seq[*precinct] {
	return func(yield func(*precinct) bool) {
		var res Resolution
		for _, want := range wants {
			t.locate(want.Component, want.Resolution, &res)
			cells := res.precinctSize.cells(want.Rect)
			pr := precinct{component: uint16(want.Component), resolution: uint8(want.Resolution)}
			for row := cells.Min.Y; row < cells.Max.Y; row++ {
				for column := cells.Min.X; column < cells.Max.X; column++ {
					pr.number, pr.column, pr.row = int32(res.precinctAt(column, row)), uint32(column), uint32(row)
					if !yield(&pr) {
						return
					}
				}
			}
		}
	}
}

func (s *seeker) packetsOf(pr *precinct, layers int) []source.Range {
	return s.packets[int(pr.number)*layers:][:layers]
}

func (s *seeker) readPrecinct(p *parser, pr *precinct) error {
	if s.done[pr.number] {
		return nil
	}
	s.done[pr.number], p.nodes = true, p.nodes[:0]
	var tree int32
	for layer, packet := range s.packetsOf(pr, p.tile.Layers) {
		end, err := p.readPacket(pr, &tree, layer, anyNumber, packet)
		if err != nil {
			return err
		}
		// Half of all bytes read as an empty packet, but encoders pad a real one with zeros.
		if end != packet.End() || p.bits.padding != 0 {
			return errWrongPLT
		}
	}
	return nil
}
