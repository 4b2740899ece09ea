package codestream

import (
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/source"
)

// keptByVerify is the largest index that Verify leaves behind. A larger one is dropped tile by tile.
const keptByVerify = 64 << 20

// Verify reads every tile-part header and packet header, trusting neither TLM nor PLT, and checks
// every block's description. It returns the warnings that it met.
func (s *Stream) Verify(src *source.File) ([]fault.Warning, error) {
	p := newParser(src)
	l, err := s.currentLayout(&p.window, true)
	p.release()
	if err != nil {
		return nil, err
	}
	warnings := fault.AddWarnings(nil, l.warnings...)
	keep := s.HostBytes() <= keptByVerify
	var reader BlockReader
	for number := range s.tiles {
		t, err := s.tile(src, number, keep)
		if err != nil {
			return nil, err
		}
		index, err := t.Index(src, nil)
		if err != nil {
			return nil, err
		}
		if err := reader.readTile(&index); err != nil {
			return nil, err
		}
		warnings = fault.AddWarnings(warnings, index.Warnings...)
	}
	return warnings, nil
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
