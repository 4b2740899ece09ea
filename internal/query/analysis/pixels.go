package analysis

import (
	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/format/array"
	"github.com/subband-dev/subband/internal/query/expr"
	"github.com/subband-dev/subband/internal/query/scan"
	"github.com/subband-dev/subband/internal/raster"
)

// Shapes describes the bands of a query's pixels. They have no Data.
func (q *Query) Shapes() *raster.Image {
	var bands []raster.Band
	for _, g := range q.groups {
		for _, v := range g.values {
			band := raster.Band{Format: array.Float32.Format(), Width: g.rect().Dx(), Height: g.rect().Dy()}
			if v.Program == nil && v.Mask == nil {
				band.Format = g.channels[v.Input].band().Format
			}
			bands = append(bands, band)
		}
	}
	return &raster.Image{Meaning: q.meaning(), Bands: bands}
}

// Grid is that of the query's pixels. It is false if their bands lie on several.
func (q *Query) Grid() (plan.BandGrid, bool) {
	c := q.groups[0].grid
	return c.selection.BandGrid(c.index), len(q.groups) == 1
}

func (e *Evaluation) beginPixels() {
	e.Pixels = e.query.Shapes().Allocate(e.query.Allocator)
	for _, g := range e.query.groups {
		s := g.newScan(scan.AskPixels)
		s.Pixels, s.Origin = &raster.Image{Bands: e.Pixels.Bands[g.first:][:len(g.values)]}, g.rect().Min
		for i := range g.values {
			s.Targets = append(s.Targets, g.target(i))
		}
		e.steps = append(e.steps, step{s, func(scan.Totals) error { return nil }})
	}
}

// meaning keeps what the file says that still holds of the computed pixels.
func (q *Query) meaning() raster.Meaning {
	m := q.Selection.Meaning
	if q.named() || q.options.Expression != "" {
		m = raster.Meaning{}
	}
	grid, _ := q.Grid()
	grid.Locate(&m)
	m.Nodata = q.nodataOfPixels()
	reading := &q.largest.reading
	m.NeedsMask = m.NeedsMask && q.options.keepsDeclaredNodata(reading) && !q.options.computes(reading)
	if reading.scales() {
		m.Rescales = nil
	}
	if q.options.View != NoView && q.largest.declared.Any() {
		m.Unmasked = q.unmaskedFormat()
	}
	if a := q.outputs[0].axis; !a.unscaled() {
		m.ICC, m.Shading = nil, m.Scaled(a.Scale, a.Offset)
	} else if table := q.largest.channel(0).table(); table != nil {
		m.ICC, m.Shading = nil, m.Through(table)
	}
	return m
}

// unmaskedFormat is the format that the first band would have if it kept its empty pixels.
func (q *Query) unmaskedFormat() raster.Format {
	if q.options.computes(&q.largest.reading) || !q.outputs[0].axis.unscaled() || q.largest.channel(0).table() != nil {
		return array.Float32.Format()
	}
	return q.groups[0].channels[0].band().Format
}

// nodataOfPixels gives the value that the file's declared one has become. For a view, that is before it is masked.
func (q *Query) nodataOfPixels() raster.Decimal {
	u, declared, program := q.largest, q.Selection.Meaning.Nodata, q.groups[0].values[0].Program
	switch {
	case q.options.computes(&u.reading):
		return raster.NaN
	case declared == "" || q.named() || !q.options.keepsDeclaredNodata(&u.reading):
		return ""
	case program == nil:
		return declared
	}
	scaled := new(expr.Evaluator).Run(program, 1, constantSource(declared.Float64()))
	return raster.DecimalOf(float64(scaled[0]))
}

// constantSource is an expr.Source whose every input has one value.
type constantSource float32

func (v constantSource) Load(dst []float32, _, _, _ int) { dst[0] = float32(v) }
func (v constantSource) Inside(dst []float32, _, _ int)  { dst[0] = 1 }
