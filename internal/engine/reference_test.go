package engine_test

import (
	"fmt"
	"image"
	"math"
	"math/big"
	"slices"
	"strconv"

	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/query/analysis"
	"github.com/subband-dev/subband/internal/raster"
)

// This file is the slow and obvious way to every answer: list the values, sort them, and apply the definitions.

// pixel gives a band's value at an offset from the pixel in hand: NaN if it is masked, and outside the picture.
type pixel struct {
	*trial
	image.Point
}

func (p pixel) inside(dx, dy int) bool { return p.Add(image.Pt(dx, dy)).In(p.whole()) }

func (p pixel) stored(band, dx, dy int) float64 {
	if !p.inside(dx, dy) {
		return nan
	}
	v := p.scene.bands[band][(p.Y+dy)*p.scene.width+p.X+dx]
	if r := p.Valid; v == p.Nodata.Float64() || r != nil && (v < r[0].Float64() || v > r[1].Float64()) {
		return nan
	}
	return v
}

func (p pixel) at(band, dx, dy int) float32 {
	scale, offset := p.scaling()
	return defined(float32(float32(p.stored(min(band, len(p.scene.bands)-1), dx, dy))*float32(scale)) + float32(offset))
}

func (p pixel) first() float32 { return p.at(0, 0, 0) }
func (p pixel) last() float32  { return p.at(len(p.scene.bands)-1, 0, 0) }

func (p pixel) shifted(dx, dy int, fill float32) float32 {
	if !p.inside(-dx, -dy) {
		return fill
	}
	return p.at(0, -dx, -dy)
}

func defined(v float32) float32 {
	if math.IsInf(float64(v), 0) {
		return float32(nan)
	}
	return v
}

// truth is NaN if an operand is.
func truth(holds bool, operands ...float32) float32 {
	if slices.ContainsFunc(operands, func(v float32) bool { return v != v }) {
		return float32(nan)
	}
	return map[bool]float32{true: 1}[holds]
}

// formula is an expression and its meaning. In its text, $ stands for the last band.
type formula struct {
	text  string
	value func(pixel) float32
}

// trial is a request, in terms that the reference can answer.
type trial struct {
	scene *scene
	analysis.Options
	options          plan.Options
	expression, mask *formula
	zones            []func(x, y int) bool
}

func (t *trial) String() string {
	return fmt.Sprintf("%s of %s, region %v, bands %v", asJSON(t.Options), t.scene.name, t.options.Region, t.options.Bands)
}

func (t *trial) request() engine.Request {
	return engine.Request{Input: t.scene.Input, Options: t.options, Analysis: &t.Options}
}

func (t *trial) whole() image.Rectangle { return image.Rect(0, 0, t.scene.width, t.scene.height) }

func (t *trial) region() image.Rectangle {
	if t.options.Region == nil {
		return t.whole()
	}
	return t.options.Region.Intersect(t.whole())
}

func (t *trial) scaling() (scale, offset float64) {
	if t.Scale == nil {
		return 1, 0
	}
	return *t.Scale, *t.Offset
}

// bandOf gives the scene's band for one of the answer's.
func (t *trial) bandOf(output int) int {
	if t.options.Bands != nil {
		return t.options.Bands[output] - 1
	}
	return output
}

func (t *trial) outputs() int {
	if t.expression != nil || t.options.Bands != nil {
		return 1
	}
	return len(t.scene.bands)
}

// values lists an output's in a zone, row by row, with NaN for those that are left out.
func (t *trial) values(output int, zone func(x, y int) bool) (values []float64) {
	scale, offset := t.scaling()
	for y := t.region().Min.Y; y < t.region().Max.Y; y++ {
		for x := t.region().Min.X; x < t.region().Max.X; x++ {
			if !zone(x, y) {
				continue
			}
			p := pixel{t, image.Pt(x, y)}
			v := float64(p.stored(t.bandOf(output), 0, 0)*scale) + offset
			if t.expression != nil {
				v = float64(defined(t.expression.value(p)))
			}
			if t.mask != nil && t.mask.value(p) != 1 {
				v = nan
			}
			values = append(values, v)
		}
	}
	return values
}

func (t *trial) inAnyZone(x, y int) bool {
	return t.zones == nil || slices.ContainsFunc(t.zones, func(zone func(x, y int) bool) bool { return zone(x, y) })
}

// check compares an answer with the reference.
func (t *trial) check(r engine.Result) error {
	if r.Err != nil {
		return r.Err
	}
	got, tolerance := r.Aggregates.Statistics(), 0.0
	if t.Scale != nil && t.expression == nil { // the reference rounds each scaled value, and the engine only their sums
		tolerance = 1e-11
	}
	if t.scene.float32s && r.Backend == engine.GPU {
		tolerance = 1e-5
	}
	if len(got.Bands) != t.outputs() || len(got.Zones) != len(t.zones) {
		return fmt.Errorf("%d bands and %d zones, want %d and %d", len(got.Bands), len(got.Zones), t.outputs(), len(t.zones))
	}
	for output, band := range got.Bands {
		if err := checkBand(band, t.values(output, t.inAnyZone), &t.Options, tolerance); err != nil {
			return fmt.Errorf("%s: %w", band.Name, err)
		}
		for z, zone := range t.zones {
			if err := checkBand(got.Zones[z].Bands[output], t.values(output, zone), &t.Options, tolerance); err != nil {
				return fmt.Errorf("%s of zone %d: %w", band.Name, z, err)
			}
		}
	}
	return nil
}

func (t *trial) checkPixels(r engine.Result) error {
	if r.Err != nil {
		return r.Err
	}
	if len(r.Pixels.Bands) != t.outputs() {
		return fmt.Errorf("%d bands, want %d", len(r.Pixels.Bands), t.outputs())
	}
	for output, band := range r.Pixels.Bands {
		asked := *t
		if t.expression == nil && t.NeedsScan(r.Selection, true) { // computed in float32, like an expression
			asked.expression = &formula{value: func(p pixel) float32 { return p.at(t.bandOf(output), 0, 0) }}
		}
		if err := sameValues(band, t.region().Dx(), asked.values(output, t.inAnyZone)); err != nil {
			return fmt.Errorf("band %d: %w", output, err)
		}
	}
	return nil
}

func sameValues(band raster.Band, width int, want []float64) error {
	if band.Width != width || band.Width*band.Height != len(want) {
		return fmt.Errorf("it is %dx%d, want %d values in rows of %d", band.Width, band.Height, len(want), width)
	}
	got := make([]float64, len(want))
	band.Values(0, 0, got)
	for i := range want {
		if !near(got[i], want[i], 0) {
			return fmt.Errorf("pixel (%d, %d) is %v, want %v", i%width, i/width, got[i], want[i])
		}
	}
	return nil
}

func near(got, want, within float64) bool {
	return got == want || math.Abs(got-want) <= within || math.IsNaN(got) && math.IsNaN(want)
}

// checkBand allows sums a tolerance, relative to the sum of the values' sizes. All else is exact.
func checkBand(got analysis.Band, all []float64, q *analysis.Options, tolerance float64) error {
	values := slices.DeleteFunc(slices.Clone(all), math.IsNaN)
	slices.Sort(values)
	if got.Count != int64(len(values)) || got.MaskedPixels != int64(len(all)-len(values)) {
		return fmt.Errorf("%d counted and %d masked, want %d of %d", got.Count, got.MaskedPixels, len(values), len(all))
	}
	type figure struct {
		name         string
		got          analysis.Number
		want, within float64
	}
	n, size := float64(len(values)), 0.0
	for _, v := range values {
		size += math.Abs(v)
	}
	sum, mean, variance := momentsOf(values, q.DDOF)
	figures := []figure{
		{"sum", got.Sum, sum, tolerance * size}, {"mean", got.Mean, mean, tolerance * size / n},
		{"var", got.Var, variance, tolerance * variance}, {"std", got.Std, math.Sqrt(variance), max(tolerance, 1e-15) * math.Sqrt(variance)},
		{"min", got.Min, percentileOf(values, 0, ""), 0}, {"max", got.Max, percentileOf(values, 100, ""), 0},
		{"valid_percent", got.ValidPercent, 100 * n / float64(len(all)), 0},
	}
	if len(got.Percentiles) != len(q.Percentiles) {
		return fmt.Errorf("%d percentiles, want %d", len(got.Percentiles), len(q.Percentiles))
	}
	for i, percent := range q.Percentiles {
		figures = append(figures, figure{got.Percentiles[i].Name(), got.Percentiles[i].Value, percentileOf(values, percent, q.Method), 0})
	}
	if got.SumExact != nil {
		figures = append(figures, figure{"sum_exact", analysis.Number(*got.SumExact), sum, tolerance * size})
	}
	for _, f := range figures {
		if !near(f.got.Float64(), f.want, f.within) {
			return fmt.Errorf("%s is %q, want %v", f.name, f.got, f.want)
		}
	}
	if got, want := asJSON(got.Histogram), asJSON(histogramOf(values, q)); got != want {
		return fmt.Errorf("the histogram is %.300s, want %.300s", got, want)
	}
	return nil
}

// momentsOf takes two passes, in enough bits that only the results are rounded.
func momentsOf(values []float64, ddof int) (sum, mean, variance float64) {
	long := func(v float64) *big.Float { return new(big.Float).SetPrec(512).SetFloat64(v) }
	total, squares, term := long(0), long(0), long(0)
	for _, v := range values {
		total.Add(total, term.SetFloat64(v))
	}
	if sum, _ = total.Float64(); len(values) == 0 {
		return 0, nan, nan
	}
	total.Quo(total, long(float64(len(values))))
	if mean, _ = total.Float64(); len(values) <= ddof {
		return sum, mean, nan
	}
	for _, v := range values {
		term.Sub(term.SetFloat64(v), total)
		squares.Add(squares, term.Mul(term, term))
	}
	variance, _ = squares.Quo(squares, long(float64(len(values)-ddof))).Float64()
	return sum, mean, variance
}

func percentileOf(sorted []float64, percent float64, method string) float64 {
	if len(sorted) == 0 {
		return nan
	}
	if method == analysis.InvertedCDF {
		for i, v := range sorted {
			if float64(i+1) >= float64(len(sorted))*(percent/100) {
				return v
			}
		}
	}
	below, t := math.Modf(float64(len(sorted)-1) * (percent / 100))
	a, b := sorted[int(below)], sorted[min(int(below)+1, len(sorted)-1)]
	if t >= 0.5 {
		return b - float64((b-a)*(1-t))
	}
	return a + float64((b-a)*t)
}

func histogramOf(sorted []float64, q *analysis.Options) *analysis.Histogram {
	h := new(analysis.Histogram)
	if q.Categorical {
		for i, v := range sorted {
			if i == 0 || v != sorted[i-1] {
				h.Counts, h.Marks = append(h.Counts, 0), append(h.Marks, analysis.Float(v))
			}
			h.Counts[len(h.Counts)-1]++
		}
		return h
	}
	if q.Bins == 0 {
		return nil
	}
	low, high := 0.0, 1.0
	if q.Range != nil {
		low, high = q.Range[0], q.Range[1]
	} else if len(sorted) > 0 {
		low, high = sorted[0], sorted[len(sorted)-1]
	}
	if low == high {
		low, high = low-0.5, high+0.5
	}
	var edges []float64
	for i := range q.Bins {
		edges = append(edges, float64(float64(i)*((high-low)/float64(q.Bins)))+low)
		h.Counts, h.Marks = append(h.Counts, 0), append(h.Marks, analysis.Float(edges[i]))
	}
	h.Marks = append(h.Marks, analysis.Float(high))
	for _, v := range sorted {
		bin := q.Bins - 1
		for bin >= 0 && v < edges[bin] {
			bin--
		}
		if bin >= 0 && v <= high {
			h.Counts[bin]++
		}
	}
	return h
}

func bandName(band int) string { return "b" + strconv.Itoa(band+1) }
