package codestream

import "github.com/subband-dev/subband/internal/storage/source"

// Lost reports whether a cut has left a tile no coded bytes at all. Such a tile decodes to mid-range.
func (s *Stream) Lost(src *source.Source, number int) (bool, error) {
	if s.Cut == nil {
		return false, nil
	}
	t, err := s.Tile(src, number)
	if err != nil {
		return false, err
	}
	index, err := t.Index(src, nil)
	return index.lost > 0 && len(index.pieces) == 0, err
}
