package web

import (
	"cmp"
	"math"
	"net/http"
	"slices"
	"strconv"

	"github.com/a-h/templ"

	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/query/analysis"
	"github.com/subband-dev/subband/internal/view"
)

const mostBins = 128

// bins are those of a histogram that all bands share. The zero value is none.
type bins struct {
	count     int
	low, high float64
}

func (q imageForm) withBins(b bins) imageForm {
	if b.count == 0 {
		return q
	}
	return q.with("bins", strconv.Itoa(b.count)).with("range", string(analysis.Float(b.low)+","+analysis.Float(b.high)))
}

// loadStatistics chooses bins that suit the values. It reads the pixels again for that only if nothing else tells their range.
func (s *Site) loadStatistics(r *http.Request) (templ.Component, error) {
	q, err := s.readForm(r)
	if err != nil {
		return nil, err
	}
	q = q.quick()
	full := q.with("percentiles", "2,50,98")
	var a answer
	switch {
	case q.fitsIn(16) && q.scale == 1: // At a lower resolution, categorical would decode the full one.
		if a, err = s.ask(r, full.with("categorical", "true")); err == nil {
			b := q.binsFor(a.Bands)
			a.imageForm = full.withBins(b)
			for i := range a.Bands {
				a.Bands[i].Histogram = b.gather(a.Bands[i].Histogram)
			}
		}
	case q.fitsIn(8) && !q.inUnits() && !q.info.Palette && !q.info.Components[0].Signed:
		a, err = s.ask(r, full.withBins(bins{mostBins, 0, 256}))
	default:
		a, err = s.askThenBin(r, q, full)
	}
	return statisticsPart(a), err
}

// askThenBin answers full, and then counts q in the bins that suit that answer.
func (s *Site) askThenBin(r *http.Request, q, full imageForm) (answer, error) {
	a, err := s.ask(r, full)
	finite := a
	if err == nil && slices.ContainsFunc(a.Bands, func(b analysis.Band) bool { return b.PositiveInfinities+b.NegativeInfinities > 0 }) {
		finite, err = s.ask(r, full.with("valid", "-1e300,1e300"))
	}
	if err != nil {
		return a, err
	}
	b := q.binsFor(finite.Bands)
	binned, err := s.ask(r, q.withBins(b))
	if err != nil {
		return a, err
	}
	a.imageForm = full.withBins(b)
	for i := range a.Bands {
		a.Bands[i].Histogram = binned.Bands[i].Histogram
	}
	return a, nil
}

// fitsIn reports whether the values come from integers of so many bits.
func (q imageForm) fitsIn(depth int) bool {
	return !q.options.Has("expression") && !slices.ContainsFunc(q.info.Components, func(c container.ComponentInfo) bool { return c.Float || c.Depth > depth })
}

// step is the distance between the values that can occur, or 0 if they have none.
func (q imageForm) step(bands []analysis.Band) float64 {
	counted := q.countedBands()
	first := q.rescaleOf(counted[0])
	switch {
	case q.fitsIn(64) && q.inUnits() && q.units.Table == nil && !slices.ContainsFunc(counted, func(band int) bool { return q.rescaleOf(band) != first }):
		return math.Abs(first.Scale)
	case !slices.ContainsFunc(bands, func(b analysis.Band) bool { return b.Count > 0 && b.SumExact == nil }):
		return 1
	}
	return 0
}

// binsFor gives each bin equally many of the values that can occur. Otherwise the histogram would be a comb.
func (q imageForm) binsFor(bands []analysis.Band) bins {
	low, high := math.Inf(1), math.Inf(-1)
	for _, b := range bands {
		if b.Count > 0 {
			low, high = min(low, b.Min.Float64()), max(high, b.Max.Float64())
		}
	}
	step := q.step(bands)
	switch {
	case math.IsInf(high-low, 0) || math.IsNaN(high-low):
		return bins{}
	case step == 0 && low == high:
		return bins{1, low - 0.5, high + 0.5}
	case step == 0:
		low, high = withoutOutliers(bands, low, high)
		return bins{mostBins, low, high}
	}
	values := math.Round((high-low)/step) + 1
	each := math.Ceil(values / mostBins)
	count := math.Ceil(values / each)
	if step != math.Trunc(step) || low != math.Trunc(low) { // Rounding must move no value across an edge.
		low -= step / 2
	}
	return bins{int(count), low, low + count*each*step}
}

// withoutOutliers narrows a range in which nearly all values would share a few bins, as those of a ratio do.
func withoutOutliers(bands []analysis.Band, low, high float64) (float64, float64) {
	const fewestBins = 8
	from, to := high, low
	for _, b := range bands {
		if figures := statisticsOf(b); b.Count > 0 {
			from, to = min(from, find(figures, "percentile_2").Float64()), max(to, find(figures, "percentile_98").Float64())
		}
	}
	if span := to - from; span > 0 && span < (high-low)*fewestBins/mostBins {
		return max(low, from-span), min(high, to+span)
	}
	return low, high
}

// unbinned counts the values that lie outside the histogram.
func (a answer) unbinned() (values int64) {
	for _, b := range a.Bands {
		if b.Histogram != nil {
			values += b.Count
			for _, n := range b.Histogram.Counts {
				values -= n
			}
		}
	}
	return values
}

// gather sums the counts of single values into the bins.
func (b bins) gather(values *analysis.Histogram) *analysis.Histogram {
	if b.count == 0 || values == nil {
		return nil
	}
	h, width := &analysis.Histogram{Counts: make([]int64, b.count)}, (b.high-b.low)/float64(b.count)
	for i := range b.count + 1 {
		h.Marks = append(h.Marks, analysis.Float(b.low+float64(i)*width))
	}
	for i, v := range values.Marks {
		h.Counts[min(int((v.Float64()-b.low)/width), b.count-1)] += values.Counts[i]
	}
	return h
}

// histogram starts with the red, green and blue bands if it has all three, and then reports so.
func (a answer) histogram() (p plot, rgb bool) {
	place := func(b analysis.Band) int {
		if i := slices.IndexFunc(a.rgb, func(shown view.Band) bool { return shown.Name == b.Name }); i >= 0 {
			return i
		}
		return len(a.rgb)
	}
	bands := slices.SortedStableFunc(slices.Values(a.Bands), func(x, y analysis.Band) int { return cmp.Compare(place(x), place(y)) })
	p, _ = histogramOf(bands)
	return p, len(a.rgb) == 3 && len(bands) >= 3 && place(bands[2]) == 2
}

// withoutHistograms is for a table that has its own chart above it.
func withoutHistograms(bands []analysis.Band) []analysis.Band {
	bands = slices.Clone(bands)
	for i := range bands {
		bands[i].Histogram = nil
	}
	return bands
}
