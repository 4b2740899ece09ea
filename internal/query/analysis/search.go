package analysis

import (
	"math"
	"slices"
	"sort"

	"github.com/subband-dev/subband/internal/query/scan"
)

// search finds a population's distribution over several passes, by radix selection: each pass
// splits the cells that matter into bins, until every such cell is a single key.
type search struct {
	All       bool    `json:"all,omitempty"` // every distinct value matters, and not only the percentiles
	Cells     []cell  `json:"cells"`         // ascending
	Histogram []int64 `json:"histogram,omitempty"`

	TooMany bool `json:"too_many,omitempty"` // All met more than MaxCategories values, and gave up
	Unsure  bool `json:"unsure,omitempty"`   // two passes disagreed on a count
}

// cell holds Count members with keys from Low to High, above Below others.
type cell struct {
	Low   scan.Key `json:"low"`
	High  scan.Key `json:"high"`
	Below int64    `json:"below"`
	Count int64    `json:"count"`
}

func (c cell) holdsAny(ranks []int64) bool {
	i, _ := slices.BinarySearch(ranks, c.Below)
	return i < len(ranks) && ranks[i] < c.Below+c.Count
}

func (s *search) keyAt(rank int64) (key scan.Key, known bool) {
	i := sort.Search(len(s.Cells), func(i int) bool { return s.Cells[i].Below+s.Cells[i].Count > rank })
	if i == len(s.Cells) {
		return 0, false
	}
	return s.Cells[i].Low, s.Cells[i].Low == s.Cells[i].High && s.Cells[i].Below <= rank
}

// startSearch needs the tally. It does nothing if the search has started, or none is needed.
func (p *population) startSearch(o *Options, all bool) {
	if p.search != nil || p.counted() || !o.distributes() {
		return
	}
	t := &p.tally
	p.search = &search{All: all || o.Categorical || t.Min == t.Max}
	p.keep(o, []cell{{Low: t.Min, High: t.Max, Count: t.Count}})
}

// keep goes on with those of the cells that matter.
func (p *population) keep(o *Options, cells []cell) {
	s := p.search
	if s.All && len(cells) > MaxCategories {
		s.All, s.TooMany = false, true
	}
	if !s.All {
		ranks := p.ranks(o)
		s.Cells = slices.Clone(slices.DeleteFunc(cells, func(c cell) bool { return !c.holdsAny(ranks) }))
		return
	}
	if s.Cells = cells; p.openCells() == 0 {
		for _, c := range cells {
			p.values = p.values.with(c.Low, c.Count)
		}
		s.Cells = nil
	}
}

func (p *population) openCells() (open int) {
	if p.search == nil {
		return 0
	}
	for _, c := range p.search.Cells {
		if c.Low != c.High {
			open++
		}
	}
	return open
}

// edgesToCount are the histogram's, if a pass must count it.
func (p *population) edgesToCount(o *Options) []float64 {
	if p.search == nil || p.search.All || p.search.Histogram != nil {
		return nil
	}
	return p.edges(o)
}

// binsPerCell shares a pass's bins among cells. Below 16 each, passes would gain too little.
func binsPerCell(budget, cells int) int { return min(max(budget/max(cells, 1), 16), 1<<16) }

// nextSegments splits each open cell into at most so many bins.
func (p *population) nextSegments(bins int) (segments []scan.Segment) {
	if p.search == nil {
		return nil
	}
	for _, c := range p.search.Cells {
		if c.Low == c.High {
			continue
		}
		if whole := p.axis.wholeNumbersIn(c, min(bins, 1024)); whole != nil {
			segments = append(segments, whole...)
			continue
		}
		s := scan.Segment{Low: c.Low, High: c.High}
		for (s.High-s.Low)>>s.Shift >= scan.Key(bins) {
			s.Shift++
		}
		segments = append(segments, s)
	}
	return segments
}

// wholeNumbersIn gives a bin to each value that a cell of floats can hold, if they are whole and few.
func (a axis) wholeNumbersIn(c cell, most int) (segments []scan.Segment) {
	low, high := math.Ceil(a.value(c.Low)), a.value(c.High)
	if !a.Whole || !a.Domain.IsFloat() || high-low >= float64(most) || max(-low, high) >= 1<<24 {
		return nil
	}
	for v := low; v <= high; v++ {
		if key := a.Domain.KeyOfFloat(v); key >= c.Low && key <= c.High {
			segments = append(segments, scan.Segment{Low: key, High: key})
		}
	}
	return segments
}

// refine takes the counts of nextSegments.
func (p *population) refine(o *Options, segments []scan.Segment, counts []int64) {
	var cells []cell
	for _, c := range p.search.Cells {
		if c.Low == c.High {
			cells = append(cells, c)
			continue
		}
		n := sort.Search(len(segments), func(i int) bool { return segments[i].Low > c.High })
		cells = p.search.split(cells, c, segments[:n], counts)
		segments, counts = segments[n:], counts[binsOf(segments[:n]):]
	}
	p.keep(o, cells)
}

// split appends a cell's occupied bins. They add up to the cell even if this pass saw other values
// than the last, as it may when lossy files move between backends.
func (s *search) split(cells []cell, c cell, segments []scan.Segment, counts []int64) []cell {
	var seen int64
	for _, segment := range segments {
		for bin, count := range counts[:segment.Bins()] {
			if count > 0 && seen < c.Count {
				low, high := keysOf(segment, bin)
				cells = append(cells, cell{Low: low, High: high, Below: c.Below + seen, Count: min(count, c.Count-seen)})
			}
			seen += count
		}
		counts = counts[segment.Bins():]
	}
	s.Unsure = s.Unsure || seen != c.Count
	if seen == 0 {
		c.High = c.Low
		return append(cells, c)
	}
	cells[len(cells)-1].Count += max(c.Count-seen, 0)
	return cells
}
