package analysis

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/query/scan"
)

// Pool holds the pixels of any number of items as one population for each band name, in bounded memory.
// The zero value is empty. Its JSON form is lossless, and is stored.
//
// Merge gives exact moments at once, and for a few bands of integers of up to 16 bits exact distributions too.
// Other distributions take further passes, once every item is merged. o is the job's options throughout:
//
//	for pass := pool.NextPass(o); pass != nil; pass = pool.NextPass(o) {
//		var total analysis.Counts
//		for each item that is in the pool {
//			run its engine.Request again, with Pass set, and on the backend that answered it
//			total.Merge(result.Counts)
//		}
//		pool.Take(o, total)
//	}
//	bands, warnings := pool.Bands(o)
type Pool struct {
	bands []population // in the order of compareNames
	items provenance
}

// compareNames puts b2 before b10.
func compareNames(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) }

// Merge adds the pixels of other, in any order, and forgets the passes taken so far. It leaves other unchanged.
func (p *Pool) Merge(other Pool) {
	p.items = p.items.merged(other.items)
	for _, more := range other.bands {
		i, found := slices.BinarySearchFunc(p.bands, more.name, func(b population, name string) int { return compareNames(b.name, name) })
		if !found {
			p.bands = slices.Insert(p.bands, i, population{name: more.name, axis: more.axis})
		}
		p.bands[i].merge(more)
	}
	p.bands = slices.Delete(p.bands, min(len(p.bands), maxPooledBands), len(p.bands)) // By name, so the order of the items does not matter.
	values := 0
	for i := range p.bands {
		values += len(p.bands[i].values)
	}
	if values > maxValuesOfAllBands {
		*p = p.WithoutCounts()
	}
}

// maxValuesOfAllBands keeps a pool of many bands small. It holds 16 bands that take every value of 16 bits.
const maxValuesOfAllBands = 1 << 20

// Each item may name other bands or expressions, so a pool can be far larger than any of them.
const (
	maxPooledBands   = 1 << 16
	maxPooledNumbers = 1 << 20 // bins and percentiles of all bands, unless one item has as many bands as the pool
)

// within gives the options without their bins and percentiles, if the pool has too many bands for those.
func (p *Pool) within(o *Options) (_ *Options, whole bool) {
	o = cmp.Or(o, &plain)
	numbers := len(p.bands) * (o.bins() + len(o.Percentiles))
	if numbers <= maxPooledNumbers || numbers <= maxNumbers && p.items.Bands[len(p.bands)] > 0 {
		return o, true
	}
	less := *o
	less.Bins, less.Range, less.Percentiles = 0, nil, nil
	return &less, false
}

// WithoutCounts returns the moments alone, which are small. A pool that they join takes passes for its distributions.
func (p Pool) WithoutCounts() Pool {
	bands := slices.Clone(p.bands)
	for i := range bands {
		bands[i].values, bands[i].search = nil, nil
	}
	return Pool{bands, p.items}
}

// Bands gives the pooled statistics, those of expressions in their order. Until the last pass, a histogram may be missing and a percentile null.
func (p *Pool) Bands(o *Options) ([]Band, []fault.Warning) {
	o, whole := p.within(o)
	bands := make([]Band, len(p.bands))
	for i := range p.bands {
		bands[i] = p.bands[i].band(o)
	}
	order := strings.Split(o.Expression, ";")
	place := func(b Band) int {
		return slices.IndexFunc(order, func(text string) bool { return strings.TrimSpace(text) == b.Name })
	}
	slices.SortStableFunc(bands, func(a, b Band) int { return place(a) - place(b) })
	warnings := warningsOf(o, p.bands)
	if !whole || len(p.bands) == maxPooledBands {
		warnings = append(warnings, warning("pool_limited", "the items have so many different bands that the pool leaves out their bins and percentiles, "+
			"or all but the first %d bands; the items' own results are whole, and smaller jobs pool them all", maxPooledBands))
	}
	return bands, p.items.warnings(warnings)
}

// Pass tells what to count in every item of a pool. It has a JSON form.
type Pass struct {
	Bands map[string]bandPass `json:"bands"`
}

type bandPass struct {
	Axis     axis           `json:"axis"`
	Segments []scan.Segment `json:"segments,omitempty"`
	Edges    []float64      `json:"edges,omitempty"`
}

func (b *bandPass) bins() int { return binsOf(b.Segments) + len(b.Edges) }

// HostBytes is what counting one item takes: each bin has its count, and on another axis a segment of its own.
func (p *Pass) HostBytes() (bytes int64) {
	const binBytes = 64
	for _, b := range p.Bands {
		bytes += binBytes * int64(b.bins())
	}
	return bytes
}

const (
	// bandBins, for each band, takes three percentiles of 32-bit values in three passes.
	bandBins = 1 << 14
	// passBins are shared by all bands. Those that still find no room wait for a later pass.
	passBins = 1 << 20
)

// NextPass returns nil when the distributions that o asks for are exact. Until Take, it returns the same pass.
func (p *Pool) NextPass(o *Options) *Pass {
	o, _ = p.within(o)
	pass := &Pass{Bands: map[string]bandPass{}}
	for i, room := 0, passBins; i < len(p.bands) && room > 0; i++ {
		b, share := &p.bands[i], min(bandBins, passBins/len(p.bands))
		b.startSearch(o, false)
		next := bandPass{Axis: b.axis, Segments: b.nextSegments(binsPerCell(share, b.openCells())), Edges: b.edgesToCount(o)}
		if next.Segments != nil || next.Edges != nil {
			pass.Bands[b.name], room = next, room-next.bins()
		}
	}
	if len(pass.Bands) == 0 {
		return nil
	}
	return pass
}

// Take ends the pass that NextPass gives, with the counts of all items. If some are missing, Bands may warn.
func (p *Pool) Take(o *Options, total Counts) {
	pass := p.NextPass(o)
	if pass == nil {
		return
	}
	for i := range p.bands {
		b := &p.bands[i]
		asked, got := pass.Bands[b.name], total[b.name]
		if asked.Edges != nil {
			b.search.Histogram = addCounts(make([]int64, len(asked.Edges)-1), got.Histogram)
		}
		// Stored counts have more bins if a version with a larger share began the pass. The band is then counted again.
		if bins := binsOf(asked.Segments); bins > 0 && len(got.Cells) <= bins {
			b.refine(o, asked.Segments, addCounts(make([]int64, bins), got.Cells))
		}
	}
}

// Counts answers a Pass, for one item or for many. Nil is empty. It has a JSON form.
type Counts map[string]bandCounts

type bandCounts struct {
	Cells     []int64 `json:"cells,omitempty"`
	Histogram []int64 `json:"histogram,omitempty"`
}

// Merge adds the counts of other, which answers the same Pass.
func (c *Counts) Merge(other Counts) {
	if *c == nil {
		*c = Counts{}
	}
	for name, more := range other {
		have := (*c)[name]
		(*c)[name] = bandCounts{Cells: addCounts(have.Cells, more.Cells), Histogram: addCounts(have.Histogram, more.Histogram)}
	}
}

func addCounts(total, more []int64) []int64 {
	if total == nil {
		return slices.Clone(more)
	}
	for i := range min(len(total), len(more)) {
		total[i] += more[i]
	}
	return total
}

// probes puts the pass to an item's band, whose keys may stand for other values than the pool's.
func (b *bandPass) probes(target int, a axis) (cells, histogram *probe) {
	cells, histogram = probeSegments(target, b.Segments), new(probe)
	if a != b.Axis {
		cells = probeIntervals(target, a, b.intervals())
	}
	if b.Edges != nil {
		histogram = probeIntervals(target, a, intervalsOf(b.Edges))
	}
	return cells, histogram
}

// intervals gives the values of the segments' bins. An item is on another axis only if
// the pool is widened, or the item has nothing to count.
func (b *bandPass) intervals() (intervals []interval) {
	if b.Axis.Domain != scan.Float64 || !b.Axis.unscaled() {
		return nil
	}
	for _, segment := range b.Segments {
		for bin := range segment.Bins() {
			low, high := keysOf(segment, bin)
			in := interval{low.Float64(), high.Float64()}
			if in.high == 0 && math.Signbit(in.high) { // zeros have the next key
				in.high = -math.SmallestNonzeroFloat64
			}
			intervals = append(intervals, in)
		}
	}
	return intervals
}

// warningsOf tells what the populations' statistics lack, and why.
func warningsOf(o *Options, populations []population) (warnings []fault.Warning) {
	warn := func(code, format string, args ...any) {
		warnings = fault.AddWarnings(warnings, warning(code, format, args...))
	}
	for i := range populations {
		p := &populations[i]
		if n := p.tally.PositiveInfinities + p.tally.NegativeInfinities; n > 0 {
			warn("infinite_values", "%d of the values of %s are infinite, so its sum and mean are not finite and its variance is undefined; "+
				"valid=-1e38,1e38 leaves them out", n, p.name)
		}
		if o.bins() > 0 && p.tally.Count > 0 && !finite(p.axis.value(p.tally.Max)-p.axis.value(p.tally.Min)) && o.Range == nil {
			warn("no_histogram", "%s has no histogram, because the range of its values is not finite; give range=low,high", p.name)
		}
		if p.search != nil && p.search.TooMany {
			warn("no_histogram", tooManyCategories, p.name, MaxCategories)
		}
		if p.search != nil && p.search.Unsure {
			warn("inexact_distribution", "two passes over %s counted different values, so its percentiles and histogram may be slightly off; "+
				"run again with backend=gpu or backend=cpu", p.name)
		}
	}
	return warnings
}

const tooManyCategories = "%s has more than %d distinct values, too many for categorical=true; use bins"
