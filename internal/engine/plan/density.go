package plan

import "github.com/subband-dev/subband/internal/codec/codestream"

// ClassicDensity estimates the bytes of classic blocks for each sample, from the size of the whole file.
// It is 0 for HT files, whose decoding time hardly depends on their bytes, and for cells on the host.
func (s *Selection) ClassicDensity(fileBytes int64) float64 {
	if s.OnHost() || s.model.Coders == codestream.HTOnly {
		return 0
	}
	full := &s.file.Levels[0]
	return float64(fileBytes) / (float64(area(full.Image)) * float64(full.Frames) * float64(len(full.Channels(true).Channels)))
}
