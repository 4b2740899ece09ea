package view

import (
	"context"
	"image"
	"math"
	"slices"

	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/raster"
)

// Look chooses what a picture shows. The zero Look is the default.
type Look struct {
	Bands      []int // one, or red, green and blue
	Frame      int
	Color      container.Color // what three components hold, whatever the file says
	Window     []float64       // low and high, or nil
	AutoWindow bool            // stretch the values, whatever the file says
	Rescale    bool            // windows are in the file's units, not in stored values
	Nodata     raster.Decimal  // a stored value that is empty, in place of the file's own; or "none"
	Partial    bool

	BandNames []string // of a product, in place of Bands
	Stored    bool     // a stack's windows are in stored values
}

// Shown is a look as it is applied, with its defaults filled in.
type Shown struct {
	Bands    []int      `json:"bands"` // without alpha
	Frame    int        `json:"frame"`
	Window   [2]float64 `json:"window"`
	Inverted bool       `json:"inverted"` // the window's low end is white
}

// Shown may have to decode an overview.
func (m *Renderer) Shown(ctx context.Context) (Shown, error) {
	w, err := m.window(ctx)
	w = w.For(m.format)
	low, high := mapRange(m.units, w.Low, w.High)
	switch {
	case w.LUT != nil && m.table == nil:
		low, high = tableSpan(w.LUT, func(stored, value float64) (float64, bool) { return stored, value >= w.Low && value <= w.High })
	case w.LUT == nil && m.table != nil:
		low, high = tableSpan(m.table, func(stored, value float64) (float64, bool) { return value, stored >= w.Low && stored <= w.High })
	}
	shown := Shown{Bands: m.bands, Frame: m.look.Frame, Window: [2]float64{low, high}, Inverted: w.Inverted != (m.units.Scale < 0)}
	if m.meaning.Alpha {
		shown.Bands = m.bands[:len(m.bands)-1]
	}
	return shown, err
}

// tableSpan carries a window across a lookup table, in either direction. It gives the range of what pick takes from the entries.
func tableSpan(table *raster.LUT, pick func(stored, value float64) (float64, bool)) (low, high float64) {
	var picked []float64
	for i, value := range table.Values {
		if v, ok := pick(float64(table.First+i), float64(value)); ok && math.Abs(v) <= math.MaxFloat32 {
			picked = append(picked, v)
		}
	}
	if picked == nil {
		return 0, 0
	}
	return slices.Min(picked), slices.Max(picked)
}

// applyLook settles the bands, their meaning and the window's units.
func (m *Renderer) applyLook() error {
	if err := m.completeForStack(); err != nil {
		return err
	}
	if n := len(m.look.Bands); n != 0 && n != 1 && n != 3 {
		return fault.New(fault.InvalidRequest, "bands names %d bands; name one for grey, or three for red, green and blue", n)
	}
	whole, err := m.selectCrop(image.Rect(0, 0, 1, 1), resolution{})
	if err != nil {
		return err
	}
	m.hasOneGrid = whole.hasOneGrid()
	m.bands = m.look.Bands
	corner, err := m.selectCrop(image.Rect(0, 0, 1, 1), resolution{})
	if err != nil {
		return err
	}
	m.format, m.meaning, m.units = corner.Bands[0].Format, corner.Meaning, plan.Linear{Scale: 1}
	if r := corner.Rescale; m.look.Rescale && r != nil && r.Scale != 0 {
		m.units = *r
	}
	if m.look.Rescale {
		m.table = corner.Table
	}
	// A photograph or a scan says what its colours are. A scene that says RGB holds reflectances, far below its format's top.
	declaresColor := whole.Meaning.Space == raster.RGB || whole.Meaning.ICC != nil
	m.isFinished = declaresColor && whole.Meaning.Geo == nil && !m.format.Signed && m.format.Depth <= 16
	switch len(m.look.Bands) {
	case 0:
		m.takeUsualBands(len(corner.Bands))
	case 1:
		m.meaning.Space, m.meaning.Alpha, m.meaning.Premultiplied = raster.Gray, false, false
	default:
		m.meaning.Space, m.meaning.Alpha, m.meaning.Premultiplied = raster.RGB, false, false
	}
	m.takeBandUnits(corner.Rescales)
	if m.corner, err = m.selectCrop(image.Rect(0, 0, 1, 1), resolution{}); err != nil {
		return err
	}
	m.isCategorical = m.info.Palette || slices.ContainsFunc(m.corner.Bands, func(b plan.Band) bool { return b.Classes() })
	return nil
}

// completeForStack puts a stack's windows in its units, and gives named bands their numbers. A product is shown in true colour, if it has those bands.
func (m *Renderer) completeForStack() error {
	look, has := &m.look, m.info.BandNames
	look.Rescale = look.Rescale || m.info.Members != nil && !look.Stored
	if has != nil && look.Bands == nil && look.BandNames == nil {
		look.BandNames = []string{"B04", "B03", "B02"}
		if slices.ContainsFunc(look.BandNames, func(name string) bool { return !slices.Contains(has, name) }) {
			look.BandNames = has[:1]
		}
	}
	if look.BandNames == nil {
		return nil
	}
	named, err := m.service.engine.Select(m.input, plan.Options{Bands: look.Bands, BandNames: look.BandNames, Partial: look.Partial})
	if err != nil {
		return err
	}
	look.Bands = nil
	for _, band := range named.Bands {
		look.Bands = append(look.Bands, band.Number)
	}
	return nil
}

// takeBandUnits is for a file whose bands have units of their own. One window in those serves all that are shown.
func (m *Renderer) takeBandUnits(rescales []plan.Linear) {
	if !m.look.Rescale || rescales == nil {
		return
	}
	m.units = rescales[m.bands[0]-1]
	toFirst := make([]plan.Linear, len(m.bands))
	for i, band := range m.bands {
		own := rescales[band-1]
		toFirst[i] = plan.Linear{Scale: own.Scale / m.units.Scale, Offset: (own.Offset - m.units.Offset) / m.units.Scale}
		if own != m.units && !m.isAlpha(i) {
			m.toFirst = toFirst
		}
	}
}

func (m *Renderer) takeUsualBands(colors int) {
	if m.meaning.Alpha {
		colors--
	}
	switch {
	case m.meaning.Space == raster.CMYK && colors >= 4:
		m.bands = []int{1, 2, 3, 4}
	case m.meaning.Space != raster.Gray && colors >= 3:
		m.bands, m.meaning.Space = []int{1, 2, 3}, raster.RGB
	default:
		m.bands, m.meaning.Space = []int{1}, raster.Gray
	}
	if m.meaning.Alpha {
		m.bands = append(m.bands, colors+1)
	}
}
