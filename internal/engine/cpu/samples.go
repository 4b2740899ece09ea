package cpu

// runGroup takes a piece of a group from its last wavelet level to its streamed outputs.
func (e *execution) runGroup(w *workspace, p piece) {
	group, left, width := &e.unit.Groups[p.index], p.rect.Min.X, p.rect.Dx()
	for i, c := range group.Components {
		if c.Level >= 0 {
			w.wavelets[i].start(kernels, e.arena, &e.unit.Levels[c.Level], p.rect)
		}
	}
	sinks := make([]sink, len(e.streamed[p.index]))
	for i, output := range e.streamed[p.index] {
		sinks[i] = e.newSink(output)
	}
	var rows [3][]int32
	w.colour.start(group)
	for y := p.rect.Min.Y; y < p.rect.Max.Y; y++ {
		for i := range group.Components {
			if c := &group.Components[i]; c.Level >= 0 {
				rows[i] = w.wavelets[i].nextRow()
			} else {
				rows[i] = e.arena[c.Plane.At(left, y):][:width]
			}
		}
		w.colour.toSamples(&rows)
		for i := range group.Components {
			if c := &group.Components[i]; c.Level >= 0 && e.stored[p.index] {
				copy(e.arena[c.Plane.At(left, y):], rows[i])
			}
		}
		for i := range sinks {
			sinks[i].takeGroupRow(w, left, y, &rows)
		}
	}
	for i := range sinks {
		sinks[i].close()
	}
}
