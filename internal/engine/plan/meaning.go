package plan

import (
	"image"
	"slices"

	"github.com/subband-dev/subband/internal/codec/codestream"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/raster"
)

// Grid tells where a band's samples lie among the full-resolution pixels, counted from the first:
// sample (x, y) of its grid starts at (x*stepX - origin.X, y*stepY - origin.Y), and is a step wide and high.
func (s *Selection) Grid(band int) (origin image.Point, stepX, stepY float64) {
	step := s.Bands[band].channel.Step
	stepX, stepY = s.level.Downsample()
	return s.level.Image.Min, stepX * float64(step.X<<s.halvings()), stepY * float64(step.Y<<s.halvings())
}

// OnGrid maps a rectangle of full-resolution pixels to a band's grid, as a Region is mapped, and crops it to the band's Rect.
func (s *Selection) OnGrid(band int, r image.Rectangle) image.Rectangle {
	b := &s.Bands[band]
	return codestream.Scale(s.level.Place(r.Intersect(s.Region)), b.channel.Step, s.halvings()).Intersect(b.Rect)
}

// Locate says in m where the grid's selected samples lie on the Earth, and how dense they are.
func (g BandGrid) Locate(m *raster.Meaning) {
	s := g.selection
	m.Geo = s.file.Geo.Part(s.file.Levels[0].Image.Size(), codestream.Scale(s.level.Image, g.step(), s.halvings()), g.Rect())
	_, stepX, stepY := s.Grid(g.band)
	m.ResolutionX, m.ResolutionY = s.density[0]/stepX, s.density[1]/stepY
}

// describe keeps what still holds of the selected bands, frames and pixels.
func (s *Selection) describe(channels *container.ChannelMap) {
	m, all := &s.Meaning, channels.Channels
	*m = channels.Meaning
	whole := len(s.Bands) >= channels.Colors
	for i := 0; whole && i < channels.Colors; i++ {
		whole = s.Bands[i].channel == &all[i]
	}
	if !whole {
		m.Space, m.ICC, m.Lab = raster.Unknown, nil, nil
	}
	if len(s.Bands) == 1 || s.Bands[len(s.Bands)-1].channel != &all[len(all)-1] {
		m.Alpha, m.Premultiplied = false, false
	}
	s.density = [2]float64{m.ResolutionX, m.ResolutionY}
	s.BandGrid(0).Locate(m)
	s.describeValues()
	m.Rescales = s.bandRescales()
	m.Nodata = s.sharedNodata()
	m.NeedsMask = s.needsMask()
	if channels == s.level.Channels(true) {
		m.Shading = raster.Shading{}
	}
}

// bandRescales gives one for each selected band, or nil if none would change a value.
func (s *Selection) bandRescales() []raster.Rescale {
	if s.subject != Samples || s.Rescale == nil && s.Rescales == nil {
		return nil
	}
	identity := raster.Rescale{Scale: 1}
	rescales := slices.Repeat([]raster.Rescale{identity}, len(s.Bands))
	for i := range rescales {
		if number := s.Bands[i].Number; number <= len(s.Rescales) {
			rescales[i] = raster.Rescale(s.Rescales[number-1])
		} else if s.Rescale != nil {
			rescales[i] = raster.Rescale(*s.Rescale)
		}
	}
	if !slices.ContainsFunc(rescales, func(r raster.Rescale) bool { return r != identity }) {
		return nil
	}
	return rescales
}

// RescaleVaries is the code of the warning that the selected frames have different units.
const RescaleVaries = "rescale_varies"

func (s *Selection) describeValues() {
	first := s.file.Display(s.Frames[0])
	s.Units, s.Meaning.Shading = first.Units, first.StoredShading(s.Meaning.Shading)
	for _, frame := range s.Frames[1:] {
		other := &s.file.Display(frame).Units
		s.RescaleVaries = s.RescaleVaries || !other.Equal(&first.Units)
		if other.Unit != first.Unit {
			s.Unit = ""
		}
	}
	if s.RescaleVaries {
		s.Units = container.Units{Unit: s.Unit}
		s.Warnings = fault.AddWarnings(s.Warnings, fault.Warning{Code: RescaleVaries,
			Detail: "the frames have different rescales, so their stored values do not compare; use rescale=true, or one frame at a time"})
	}
}
