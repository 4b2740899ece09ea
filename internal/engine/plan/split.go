package plan

// Slice is the selection of some of the bands of a coded file. They are decoded without the others.
func (s *Selection) Slice(first, end int) *Selection {
	if first == 0 && end == len(s.Bands) {
		return s
	}
	slice := *s
	slice.Bands, slice.planes = s.Bands[first:end], nil
	slice.listPlanes()
	slice.listComponents()
	slice.Key = slice.key()
	return &slice
}

// Split cuts a part into about four. One that is a single pixel stays whole.
func (s *Selection) Split(p Part) []Part {
	step, _ := s.sharedStep()
	return s.appendParts(nil, p, step, max(p.Samples/4, 1))
}
