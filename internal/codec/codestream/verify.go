package codestream

import (
	"slices"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/storage/source"
)

// keptByVerify is the largest index that Verify leaves behind. A larger one is dropped tile by tile.
const keptByVerify = 64 << 20

// Verify reads every tile-part header and packet header, trusting neither TLM nor PLT, and checks
// every block's description. It returns the warnings that it met.
func (s *Stream) Verify(src *source.Source) ([]fault.Warning, error) {
	l, err := s.walkedLayout(src)
	if err != nil {
		return nil, err
	}
	warnings := fault.AddWarnings(nil, l.warnings...)
	bytes := s.HostBytes()
	if claim := s.Limits.ClaimIndex; claim != nil {
		defer claim(bytes)()
	}
	keep := bytes <= keptByVerify
	var reader BlockReader
	for number := range s.tiles {
		index, err := s.verifyTile(src, number, keep, &reader)
		if err != nil {
			return nil, err
		}
		warnings = fault.AddWarnings(warnings, index.Warnings...)
	}
	return warnings, nil
}

// Departures lists those of the main header and of the tile-parts' order, with the ones that earn no warning.
func (s *Stream) Departures(src *source.Source) ([]fault.Warning, error) {
	l, err := s.walkedLayout(src)
	if err != nil {
		return nil, err
	}
	broken, err := s.checkSegments(src)
	if err != nil {
		return nil, err
	}
	found := slices.Concat(s.Warnings, l.warnings, broken)
	for number, t := range l.tiles {
		if t.miscounted() && (s.Cut == nil || t.count > t.declared) {
			found = append(found, l.miscount(number))
		}
	}
	if s.Coders != ClassicOnly && (!s.hasCAP || !s.DeclaresHT()) { // T.814 A.2 and A.3
		found = append(found, Departure(s.extent.Offset+2, "undeclared_ht", "the codestream has HT code-blocks, but SIZ and CAP do not both declare them"))
	}
	return found, nil
}

// Padding gives the bytes after EOC. Departures must have been called.
func (s *Stream) Padding() source.Range {
	s.layoutLock.Lock()
	defer s.layoutLock.Unlock()
	if l := s.layout; l.ended && len(l.parts) > 0 {
		return source.Range{Offset: l.end, Length: s.extent.End() - l.end}
	}
	return source.Range{}
}

// VerifyTile is Verify for one tile, after Departures. A tile that a cut has reached is an error.
func (s *Stream) VerifyTile(src *source.Source, number int) ([]fault.Warning, error) {
	index, err := s.verifyTile(src, number, false, new(BlockReader))
	if err == nil && index.lost > 0 {
		err = Truncated("tile %d lacks %d of its %.0f packets", number, index.lost, index.tile.packets())
	}
	return index.Warnings, err
}

func (s *Stream) walkedLayout(src *source.Source) (*layout, error) {
	p := newParser(src)
	defer p.release()
	return s.currentLayout(&p.ahead, true)
}

func (s *Stream) verifyTile(src *source.Source, number int, keep bool, reader *BlockReader) (Index, error) {
	t, err := s.tile(src, number, keep)
	if err != nil {
		return Index{}, err
	}
	index, err := t.Index(src, nil)
	if err != nil {
		return Index{}, err
	}
	return index, reader.readTile(&index)
}

func (r *BlockReader) readTile(index *Index) error {
	var res Resolution
	for c := range index.tile.Styles {
		for number := range int(index.tile.Styles[c].Levels) + 1 {
			index.tile.Resolution(c, number, &res)
			for i := range res.Subbands() {
				r.Begin(index, &res, &res.subbands[i], AllLayers)
				if err := r.readSubband(); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (r *BlockReader) readSubband() error {
	var b Block
	cells := r.subband.blocks
	for y := cells.Min.Y; y < cells.Max.Y; y++ {
		for x := cells.Min.X; x < cells.Max.X; x++ {
			r.Ranges, r.Segments = r.Ranges[:0], r.Segments[:0]
			if _, err := r.Read(x, y, &b); err != nil {
				return err
			}
		}
	}
	return nil
}
