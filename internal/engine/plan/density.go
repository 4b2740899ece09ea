package plan

import "github.com/subband-dev/subband/internal/codec/codestream"

// ClassicDensity estimates the bytes of classic blocks for each sample, from the size of the whole file.
// It is 0 for HT files and arrays, whose decoding time hardly depends on their bytes.
func (s *Selection) ClassicDensity(fileBytes int64) float64 {
	if s.IsArray() || s.model.Coders == codestream.HTOnly {
		return 0
	}
	full := &s.file.Levels[0]
	return float64(fileBytes) / (float64(area(full.Image)) * float64(full.Frames) * float64(len(s.model.Components)))
}
