package analysis

import (
	"cmp"
	"slices"

	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/query/expr"
	"github.com/subband-dev/subband/internal/query/scan"
	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/storage/source"
)

// Input is a file that a question is about.
type Input struct {
	Name    string // what expressions call it; "" for a question's only image
	ID      string // stands for the content in caches
	Source  *source.Source
	File    *container.File
	Options plan.Options // with several images, the Region is in the pixels of the largest
	Reading Reading      // what it leaves open is the question's
}

// Query is a request's options, checked against its images. It serves one Evaluation at a time.
type Query struct {
	Selection *plan.Selection // of the largest image, as its options ask
	Warnings  []fault.Warning
	Allocator raster.Allocator // of its pixels; the caller may set it before Begin

	options  *Options
	applied  *Applied
	pixels   bool
	operands []*operand
	largest  *operand
	outputs  []output
	groups   []*group
	zones    []Zone        // without their Bands
	smears   []smearSample // to take before any other scan
	spans    []*Query      // nil if all frames are read alike
}

// output is a band of the answer.
type output struct {
	name string
	axis axis
	// narrow holds every key of a band of up to 16 bits. Otherwise it is nil.
	narrow *scan.Segment
}

// NewQuery checks a question against its images, for statistics or for pixels. It reads no samples.
func NewQuery(q *Options, images []Input, pixels bool) (*Query, error) {
	s := &Query{options: cmp.Or(q, &plain), pixels: pixels}
	formulas, err := s.options.parse()
	if err != nil {
		return nil, err
	}
	if err := s.bind(formulas, images); err != nil {
		return nil, err
	}
	return s, s.addSpans(formulas, images)
}

func (s *Query) bind(f formulas, images []Input) error {
	if err := s.addOperands(images); err != nil {
		return err
	}
	if err := s.addOutputs(f); err != nil {
		return err
	}
	s.groups = slices.DeleteFunc(s.groups, func(g *group) bool { return g.rect().Empty() && !s.pixels })
	for _, g := range s.groups {
		if err := s.addGuards(g); err != nil {
			return err
		}
		if err := cmp.Or(g.gatherImages(), s.planSmears(g)); err != nil {
			return err
		}
	}
	s.applyMasks()
	return nil
}

// HostBytes estimates the memory that the query's zones, counts and statistics will take.
func (s *Query) HostBytes() int64 {
	if s.pixels {
		return 0
	}
	q, bands := s.options, int64(len(s.outputs))
	bytes := bands*targetBytes + min(bands*int64(q.bins()+len(q.Percentiles)), maxNumbers)*2*numberBytes // The pool has them too.
	if q.zoned() {
		bytes = q.ZonedBytes(s.Selection.Region.Size(), len(s.outputs))
	}
	if !q.distributes() {
		return bytes
	}
	// A pass counts each value of a narrow band, or else into about a bin for each pixel.
	const binBytes = 16
	var bins int64
	for _, o := range s.outputs {
		if o.narrow == nil || q.zoned() {
			return bytes + binBytes*min(max(s.Selection.Samples(), 1<<16), scan.MaxBins)
		}
		bins += int64(o.narrow.Bins())
	}
	return bytes + binBytes*min(bins, scan.MaxBins)
}

// PlaceZones finds the pixels of each zone, and so comes once HostBytes are claimed, and before Begin.
func (s *Query) PlaceZones() error {
	if err := s.addZones(); err != nil {
		return err
	}
	return s.checkSize()
}

// Samples counts those that the query has selected, in all its images.
func (s *Query) Samples() (total int64) {
	for _, g := range s.groups {
		for _, im := range g.images {
			total += im.Selection.Samples()
		}
	}
	return total
}

func (s *Query) warn(more ...fault.Warning) { s.Warnings = fault.AddWarnings(s.Warnings, more...) }

func (s *Query) named() bool { return s.largest.Name != "" }

// addOutputs gives each band or expression its value in a group. Only plain bands of one image may differ in size.
func (s *Query) addOutputs(f formulas) error {
	var shown []channel
	if f.expressions == nil && !s.named() {
		for band := range s.Selection.Bands {
			shown = append(shown, s.largest.channel(band))
		}
	} else if f.expressions == nil {
		for _, operand := range s.operands {
			shown = append(shown, operand.channel(0))
		}
	}
	for _, c := range shown {
		if len(s.groups) == 0 || !s.named() && !s.groups[len(s.groups)-1].grid.sharesGrid(c) {
			s.groups = append(s.groups, &group{grid: c, first: len(s.outputs)})
		}
		if err := s.addBand(s.groups[len(s.groups)-1], cmp.Or(c.operand.Name, c.band().Name), c); err != nil {
			return err
		}
	}
	if f.expressions != nil {
		if s.groups = []*group{{}}; !s.named() && s.largest.Options.Bands != nil {
			s.warn(warning("bands_ignored", "expression takes the place of bands, and calls the file's bands by their own numbers; leave bands out"))
		}
	}
	for _, e := range f.expressions {
		if err := s.addExpression(s.groups[0], e); err != nil {
			return err
		}
	}
	for _, g := range s.groups {
		if err := s.addMask(g, f.mask); err != nil {
			return err
		}
		if g.grid = s.largest.channel(0); !s.named() && len(g.channels) > 0 {
			g.grid = slices.MinFunc(g.channels, func(a, b channel) int { return cmp.Compare(a.pitch().area(), b.pitch().area()) })
		}
	}
	return nil
}

func (s *Query) addBand(g *group, name string, c channel) error {
	value, reading := scan.Value{Input: g.input(c)}, &c.operand.reading
	o := output{name: name, axis: c.axis()}
	if format := c.band().Format; !format.Float && format.Depth <= 16 {
		o.narrow = &scan.Segment{Low: scan.KeyOfInt32(format.Min()), High: scan.KeyOfInt32(format.Max())}
	}
	if table := c.table(); table != nil {
		o = output{name: name, axis: axis{Domain: scan.Float32, Scale: 1, Whole: table.IsWhole()}}
	}
	if c.table() != nil || s.pixels && (reading.masks() || !o.axis.unscaled() || reading.units(c.selection).Rescales != nil ||
		c.operand.declared.Any() && !s.isKeptAlpha(c)) {
		var err error
		if value.Program, err = g.bind(c).Program(); err != nil {
			return invalid("%v", err)
		}
	}
	s.outputs, g.values = append(s.outputs, o), append(g.values, value)
	return nil
}

func (s *Query) addExpression(g *group, e *expr.Expression) error {
	program, whole, err := s.compile(g, e)
	if err != nil {
		return err
	}
	if len(program) == 1 && program[0].Op == expr.Load && !s.pixels { // a bare name needs no rounding to float32
		return s.addBand(g, e.Text, g.channels[program[0].A])
	}
	s.outputs = append(s.outputs, output{name: e.Text, axis: axis{Domain: scan.Float32, Scale: 1, Whole: whole}})
	g.values = append(g.values, scan.Value{Program: program})
	return nil
}

func (s *Query) addMask(g *group, mask *expr.Expression) error {
	if mask == nil {
		return nil
	}
	program, _, err := s.compile(g, mask)
	for i := range g.values {
		g.values[i].Mask = program
	}
	return err
}

func (s *Query) compile(g *group, e *expr.Expression) (program expr.Program, whole bool, err error) {
	return e.Compile(func(name string) (expr.Binding, error) {
		c, err := s.lookUp(name)
		if err != nil {
			return expr.Binding{}, err
		}
		if format := c.band().Format; format.Depth > 24 && c.domain() != scan.Float32 && (e.Text != name || s.pixels) {
			s.warn(warning("rounded_to_float32", "%.40s has samples of %d bits, and expressions and masks round them to the 24 of float32; "+
				"nodata and valid compare them exactly", name, format.Depth))
		}
		return g.bind(c), nil
	})
}

func (s *Query) checkSize() error {
	q, targets := s.options, len(s.outputs)*(len(s.zones)+1)
	switch each := q.bins() + len(q.Percentiles); {
	case targets > maxTargets:
		return invalid("%d zones of %d bands make more than %d results, which is the limit; ask for fewer zones or bands at a time",
			len(s.zones), len(s.outputs), maxTargets)
	case targets*each > maxNumbers && !s.pixels:
		return invalid("%d results with %d bins and percentiles each make more than %d numbers, which is the limit; "+
			"ask for fewer bins, zones or bands at a time", targets, each, maxNumbers)
	}
	return nil
}
