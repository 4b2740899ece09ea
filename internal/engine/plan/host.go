package plan

import (
	"image"
	"slices"

	"github.com/subband-dev/subband/internal/codec/codestream"
	"github.com/subband-dev/subband/internal/format/container"
)

// OnHost reports whether the host reads or decompresses the cells. Their parts go to ReadPart, and have no Plan.
func (s *Selection) OnHost() bool { return s.level.OnHost() }

// InPlace reports whether the bands lie in the file as they are, where their Array says. Scans then need no parts.
func (s *Selection) InPlace() bool { return s.Bands[0].Array != nil }

// HostSectionSamples is a size for Areas that suits a core's caches, and yet cuts no compressed cell.
func (s *Selection) HostSectionSamples() int64 {
	samples := int64(1 << 20)
	for _, frame := range s.Frames {
		if cell, compressed := s.level.HostGrid(frame); compressed {
			samples = max(samples, area(image.Rectangle{Max: s.withinArea(cell)})*int64(len(s.Bands)))
		}
	}
	return samples
}

func (s *Selection) withinArea(size image.Point) image.Point {
	return image.Pt(min(size.X, s.area.Dx()), min(size.Y, s.area.Dy()))
}

// levelFor returns the level to read, and how often it has been halved from the one that was asked for. Cells on the host
// have no resolutions of their own, so an overview stands in, unless its blending would invent values.
func levelFor(f *container.File, o Options, frame int) (overview *container.Level, halvings int) {
	base := f.LevelOf(o.Level, frame)
	if !base.OnHost() || o.Pick || base.Channels(false).Channels[0].Palette != nil {
		return base, 0
	}
	overview = base
	baseX, baseY := base.Downsample()
	for i := o.Level + 1; i < len(f.Levels); i++ {
		l := &f.Levels[i]
		x, y := l.Downsample()
		for k := halvings + 1; k <= min(o.Reduce, base.MostPicking()); k++ {
			if factor := float64(int(1) << k); x == baseX*factor && y == baseY*factor && l.StandsFor(base) {
				overview, halvings = l, k
			}
		}
	}
	return overview, halvings
}

// placeHostBands checks the reduction, and gives each band its rectangle.
func (s *Selection) placeHostBands() error {
	switch most := s.file.Levels[s.Level].MostReduction(unitStep); {
	case s.subject != Samples: // it follows its image's reduction
	case s.Reduce != 0 && s.file.IsArray():
		return invalid("reduce is %d; an array has no lower resolutions, so it must be 0", s.Reduce)
	case s.Reduce < 0 || s.Reduce > most:
		return invalid("reduce is %d; for this file it must be from 0 to %d", s.Reduce, most)
	}
	layout, inPlace := s.level.InPlace()
	inPlace = inPlace && s.pick == 0 &&
		!slices.ContainsFunc(s.Bands, func(b Band) bool { return b.channel.Conversion != container.AsStored })
	for i := range s.Bands {
		b := &s.Bands[i]
		b.Rect = s.picked(s.area)
		if inPlace {
			b.Array = new(layout.Component(b.channel.Components()[0]))
		}
	}
	return nil
}

// picked maps a rectangle of the level to the samples that are picked from it.
func (s *Selection) picked(r image.Rectangle) image.Rectangle {
	return codestream.Scale(r, unitStep, s.pick)
}

// hostAreas joins whole cells up to maxSamples, and cuts a larger cell into runs of rows.
func (s *Selection) hostAreas(maxSamples int64) (areas []Area) {
	if s.area.Empty() { // a narrow region may fall between an overview's samples
		return nil
	}
	if maxSamples <= 0 {
		maxSamples = area(s.area) * int64(len(s.Bands))
	}
	add := func(frame int, r image.Rectangle) {
		if rect := s.picked(r); !rect.Empty() {
			areas = append(areas, Area{Frame: frame, Rect: rect})
		}
	}
	if layout, _ := s.level.InPlace(); s.InPlace() {
		for _, piece := range layout.Pieces(s.area, len(s.Bands), maxSamples) {
			add(0, piece)
		}
		return areas
	}
	pixels := int(max(maxSamples/int64(len(s.Bands)), 1))
	for i, frame := range s.Frames {
		cell, _ := s.level.HostGrid(frame)
		used := s.withinArea(cell)
		across := min(max(pixels/(used.X*used.Y), 1), s.area.Dx()/cell.X+2)
		width := min(across*cell.X, s.area.Dx())
		group := image.Pt(across*cell.X, min(max(pixels/(width*used.Y), 1), s.area.Dy()/cell.Y+2)*cell.Y)
		corner := image.Pt(s.area.Min.X/cell.X*cell.X, s.area.Min.Y/cell.Y*cell.Y)
		eachPiece(image.Rectangle{Min: corner, Max: s.area.Max}, group, func(cells image.Rectangle) {
			cells = cells.Intersect(s.area)
			width := min(cells.Dx(), pixels)
			eachPiece(cells, image.Pt(width, pixels/width), func(piece image.Rectangle) { add(i, piece) })
		})
	}
	return areas
}

// eachPiece cuts a rectangle into pieces of at most that size, in row order.
func eachPiece(r image.Rectangle, size image.Point, visit func(image.Rectangle)) {
	for y := r.Min.Y; y < r.Max.Y; y += size.Y {
		for x := r.Min.X; x < r.Max.X; x += size.X {
			visit(image.Rect(x, y, x+size.X, y+size.Y).Intersect(r))
		}
	}
}

func (s *Selection) hostParts() (parts []Part) {
	for _, w := range s.hostAreas(s.HostSectionSamples()) {
		parts = append(parts, s.coverOnHost(w)...)
	}
	return parts
}

// coverOnHost gives a part for each cell that holds a picked sample.
func (s *Selection) coverOnHost(w Area) (parts []Part) {
	within := s.lift(w.Rect, unitStep).Intersect(s.area)
	for _, plane := range s.planes {
		for cell, share := range s.level.HostCellsOver(s.Frames[w.Frame], plane, within) {
			if !s.picked(share).Empty() {
				samples := area(share) * int64(len(s.Bands)/len(s.planes))
				parts = append(parts, Part{Frame: w.Frame, Plane: plane, Cell: cell, Rect: share, Samples: samples})
			}
		}
	}
	return parts
}
