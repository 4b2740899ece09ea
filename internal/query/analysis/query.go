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

// Input is a file that a request is about.
type Input struct {
	Name    string // what expressions call it; "" for a request's only image
	ID      string // stands for the content in caches
	Source  *source.Source
	File    *container.File
	Options plan.Options // with several images, the Region is in the pixels of the largest
	Reading Reading      // its unset fields default to the request's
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

// output is a band of the result.
type output struct {
	name string
	axis axis
	// narrow holds every key of a band of up to 16 bits. Otherwise it is nil.
	narrow *scan.Segment
}

// NewQuery checks a request against its images, for statistics or for pixels. It reads no samples.
func NewQuery(o *Options, images []Input, pixels bool) (*Query, error) {
	q := &Query{options: cmp.Or(o, &plain), pixels: pixels}
	formulas, err := q.options.parse()
	if err != nil {
		return nil, err
	}
	if err := q.bind(formulas, images); err != nil {
		return nil, err
	}
	return q, q.addSpans(formulas, images)
}

func (q *Query) bind(f formulas, images []Input) error {
	if err := q.addOperands(images); err != nil {
		return err
	}
	if err := q.addOutputs(f); err != nil {
		return err
	}
	q.groups = slices.DeleteFunc(q.groups, func(g *group) bool { return g.rect().Empty() && !q.pixels })
	for _, g := range q.groups {
		if err := q.addGuards(g); err != nil {
			return err
		}
		if err := cmp.Or(g.gatherImages(), q.planSmears(g)); err != nil {
			return err
		}
	}
	q.applyMasks()
	return nil
}

// HostBytes estimates the memory that the query's zones, counts and statistics will take.
func (q *Query) HostBytes() int64 {
	if q.pixels {
		return 0
	}
	o, bands := q.options, int64(len(q.outputs))
	bytes := bands*targetBytes + min(bands*int64(o.bins()+len(o.Percentiles)), maxNumbers)*2*numberBytes // The pool has them too.
	if o.zoned() {
		bytes = o.ZonedBytes(q.Selection.Region.Size(), len(q.outputs))
	}
	if !o.distributes() {
		return bytes
	}
	// A pass counts each value of a narrow band, or else into about a bin for each pixel.
	const binBytes = 16
	var bins int64
	for _, out := range q.outputs {
		if out.narrow == nil || o.zoned() {
			return bytes + binBytes*min(max(q.Selection.Samples(), 1<<16), scan.MaxBins)
		}
		bins += int64(out.narrow.Bins())
	}
	return bytes + binBytes*min(bins, scan.MaxBins)
}

// PlaceZones finds the pixels of each zone, and so comes once HostBytes are claimed, and before Begin.
func (q *Query) PlaceZones() error {
	if err := q.addZones(); err != nil {
		return err
	}
	return q.checkSize()
}

// Samples counts those that the query has selected, in all its images.
func (q *Query) Samples() (total int64) {
	for _, g := range q.groups {
		for _, im := range g.images {
			total += im.Selection.Samples()
		}
	}
	return total
}

func (q *Query) warn(more ...fault.Warning) { q.Warnings = fault.AddWarnings(q.Warnings, more...) }

func (q *Query) named() bool { return q.largest.Name != "" }

// addOutputs gives each band or expression its value in a group. Only plain bands of one image may differ in size.
func (q *Query) addOutputs(f formulas) error {
	var shown []channel
	if f.expressions == nil && !q.named() {
		for band := range q.Selection.Bands {
			shown = append(shown, q.largest.channel(band))
		}
	} else if f.expressions == nil {
		for _, operand := range q.operands {
			shown = append(shown, operand.channel(0))
		}
	}
	for _, c := range shown {
		if len(q.groups) == 0 || !q.named() && !q.Selection.OneGrid && !q.groups[len(q.groups)-1].grid.sharesGrid(c) {
			q.groups = append(q.groups, &group{grid: c, first: len(q.outputs)})
		}
		if err := q.addBand(q.groups[len(q.groups)-1], cmp.Or(c.operand.Name, c.band().Name), c); err != nil {
			return err
		}
	}
	if f.expressions != nil {
		if q.groups = []*group{{}}; !q.named() && q.largest.Options.Bands != nil {
			q.warn(warning("bands_ignored", "expression takes the place of bands, and calls the file's bands by their own numbers; leave bands out"))
		}
	}
	for _, e := range f.expressions {
		if err := q.addExpression(q.groups[0], e); err != nil {
			return err
		}
	}
	for _, g := range q.groups {
		if err := q.addMask(g, f.mask); err != nil {
			return err
		}
		if g.grid = q.largest.channel(0); !q.named() && len(g.channels) > 0 {
			g.grid = slices.MinFunc(g.channels, func(a, b channel) int { return cmp.Compare(a.pitch().area(), b.pitch().area()) })
		}
	}
	return nil
}

func (q *Query) addBand(g *group, name string, c channel) error {
	value, reading := scan.Value{Input: g.input(c)}, &c.operand.reading
	o := output{name: name, axis: c.axis()}
	if format := c.band().Format; !format.Float && format.Depth <= 16 {
		o.narrow = &scan.Segment{Low: scan.KeyOfInt32(format.Min()), High: scan.KeyOfInt32(format.Max())}
	}
	if table := c.table(); table != nil {
		o = output{name: name, axis: axis{Domain: scan.Float32, Scale: 1, Whole: table.IsWhole()}}
	}
	if c.table() != nil || q.pixels && (reading.masks() || !o.axis.unscaled() || reading.units(c.selection).Rescales != nil && !onlyClasses(c.selection) ||
		c.operand.declared.Any() && !q.isKeptAlpha(c)) {
		var err error
		if value.Program, err = g.bind(c).Program(); err != nil {
			return invalid("%v", err)
		}
	}
	q.outputs, g.values = append(q.outputs, o), append(g.values, value)
	return nil
}

// onlyClasses reports whether all the selected bands are class maps, whose pixels keep their type.
func onlyClasses(s *plan.Selection) bool {
	return !slices.ContainsFunc(s.Bands, func(b plan.Band) bool { return !b.Classes() })
}

func (q *Query) addExpression(g *group, e *expr.Expression) error {
	program, whole, err := q.compile(g, e)
	if err != nil {
		return err
	}
	if len(program) == 1 && program[0].Op == expr.Load && !q.pixels { // a bare name needs no rounding to float32
		return q.addBand(g, e.Text, g.channels[program[0].A])
	}
	q.outputs = append(q.outputs, output{name: e.Text, axis: axis{Domain: scan.Float32, Scale: 1, Whole: whole}})
	g.values = append(g.values, scan.Value{Program: program})
	return nil
}

func (q *Query) addMask(g *group, mask *expr.Expression) error {
	if mask == nil {
		return nil
	}
	program, _, err := q.compile(g, mask)
	for i := range g.values {
		g.values[i].Mask = program
	}
	return err
}

func (q *Query) compile(g *group, e *expr.Expression) (program expr.Program, whole bool, err error) {
	return e.Compile(func(name string) (expr.Binding, error) {
		c, err := q.lookUp(name)
		if err != nil {
			return expr.Binding{}, err
		}
		if format := c.band().Format; format.Depth > 24 && c.domain() != scan.Float32 && (e.Text != name || q.pixels) {
			q.warn(warning("rounded_to_float32", "%.40s has samples of %d bits, and expressions and masks round them to the 24 of float32; "+
				"nodata and valid compare them exactly", name, format.Depth))
		}
		return g.bind(c), nil
	})
}

func (q *Query) checkSize() error {
	o, targets := q.options, len(q.outputs)*(len(q.zones)+1)
	switch each := o.bins() + len(o.Percentiles); {
	case targets > maxTargets:
		return invalid("%d zones of %d bands make more than %d results, which is the limit; ask for fewer zones or bands at a time",
			len(q.zones), len(q.outputs), maxTargets)
	case targets*each > maxNumbers && !q.pixels:
		return invalid("%d results with %d bins and percentiles each make more than %d numbers, which is the limit; "+
			"ask for fewer bins, zones or bands at a time", targets, each, maxNumbers)
	}
	return nil
}
