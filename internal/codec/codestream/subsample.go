package codestream

import "image"

// Subsample puts the codestream on a reference grid that is factor times as fine, so that it can lie beside finer ones.
// By T.800 B.2 to B.6 every tile-component keeps its coordinates, and so its packets. It must come before the stream is shared.
func (s *Stream) Subsample(factor int) {
	s.Image = image.Rectangle{Min: s.Image.Min.Mul(factor), Max: s.Image.Max.Mul(factor)}
	s.TileOrigin, s.TileSize = s.TileOrigin.Mul(factor), s.TileSize.Mul(factor)
	for i := range s.Components {
		s.Components[i].Step = s.Components[i].Step.Mul(factor)
	}
	for number := range s.tiles {
		if t := s.tiles[number].Load(); t != nil {
			t.Rect = s.TileRect(number)
		}
	}
}
