package analysis

import (
	"github.com/subband-dev/subband/internal/query/scan"
)

// aggregator finds the statistics of one group's outputs over its zones.
//
// A distribution of up to 16 bits takes one pass, which counts each value. Anything else takes a
// pass for the moments, and then as many as the search for its distribution needs.
type aggregator struct {
	*Evaluation
	spans   []span
	targets []*population
	budget  int // the bins that a pass may spend: no more than its pixels are worth
}

func (n *Evaluation) beginStatistics() {
	s := n.query
	all := make([]population, len(s.outputs)*(len(s.zones)+1))
	for i := range all {
		o := &s.outputs[i%len(s.outputs)]
		all[i].name, all[i].axis = o.name, o.axis
	}
	n.Aggregates = &Aggregates{options: s.options, applied: s.applied, bands: len(s.outputs), formats: s.formats(), zones: s.zones, populations: all}
	for index, g := range s.groups {
		frames := int64(len(s.Selection.Frames))
		v := &aggregator{Evaluation: n, spans: s.spansOf(index), budget: int(min(max(scan.Area(g.rect())*frames, 1<<16), int64(n.maxBins)))}
		axes := make([]axis, len(g.values))
		for i := range axes {
			axes[i] = sharedAxis(v.spans, i)
		}
		for z, zone := range g.zones {
			pixels := zone.Pixels() * frames
			for i := range g.values {
				p := &all[z*len(s.outputs)+g.first+i]
				p.pixels, p.axis, v.targets = pixels, axes[i], append(v.targets, p)
			}
		}
		// Both only add a step, and so do not fail.
		if v.canCountValues() {
			_ = v.countValues()
		} else {
			_ = inTurn(v.spans, v.takeMoments, v.startSearches)
		}
	}
}

// canCountValues reports whether one pass of counts will tell everything.
func (v *aggregator) canCountValues() bool {
	if !v.query.options.distributes() {
		return false
	}
	for _, s := range v.spans {
		room := v.budget
		if len(v.query.zones) == 0 {
			room = v.maxBins
		}
		for _, o := range s.outputs {
			if o.narrow == nil {
				return false
			}
			room -= o.narrow.Bins() * len(s.zones)
		}
		if room < 0 {
			return false
		}
	}
	return true
}

// countValues counts each value of each span. If the spans have too many distinct ones to keep, a search follows.
func (v *aggregator) countValues() error {
	found, kept := make([][]valueCounts, len(v.targets)), 0
	return inTurn(v.spans, func(s span, next func() error) error {
		counting := s.newScan(scan.AskCounts)
		for i := range v.targets {
			counting.Targets = append(counting.Targets, s.target(i))
			counting.Targets[i].Segments = []scan.Segment{*s.output(i).narrow}
		}
		v.steps = append(v.steps, step{counting, func(r scan.Totals) error {
			for i, counts := range r.Counts {
				part := population{axis: s.output(i).axis}
				part.takeCounts(s.output(i).narrow.Low, counts)
				v.targets[i].addTally(&part)
				if kept += len(part.values); kept > max(maxNumbers, v.maxBins) {
					found = nil
				} else {
					found[i] = append(found[i], part.values)
				}
			}
			return next()
		}})
		return nil
	}, func() error {
		for i, lists := range found {
			p := v.targets[i]
			if p.values = joinValues(lists); v.query.options.Categorical && len(p.values) > MaxCategories {
				return invalid(tooManyCategories, p.name, MaxCategories)
			}
		}
		return v.startSearches()
	})
}

// addTally moves a span's population to p's axis, and adds its tally.
func (p *population) addTally(part *population) {
	if part.axis != p.axis {
		part.widen(p.axis.Whole)
	}
	if p.tally.Count == 0 {
		p.tally = part.tally
	} else {
		p.tally.Merge(part.tally)
	}
}

func (v *aggregator) takeMoments(s span, next func() error) error {
	summing := s.newScan(scan.AskMoments)
	for i := range v.targets {
		summing.Targets = append(summing.Targets, s.target(i))
	}
	v.steps = append(v.steps, step{summing, func(r scan.Totals) error {
		for i, p := range v.targets {
			p.addTally(&population{axis: s.output(i).axis, tally: r.Tallies[i]})
		}
		return next()
	}})
	return nil
}

func (v *aggregator) startSearches() error {
	if len(v.spans) > 1 { // Each bin is looked up again for each span.
		v.budget = min(v.budget, passBins)
	}
	share := binsPerCell(v.budget, len(v.targets))
	for i, p := range v.targets {
		spread, whole := p.tally.Max-p.tally.Min, v.spans[0].target(i).Zone == 0
		// A count of every value spares a pool further passes.
		p.startSearch(v.query.options, spread < scan.Key(share) || whole && spread < MaxCategories)
	}
	return v.narrowDown()
}

// narrowDown takes the open searches a pass further, as many of them as one scan has room for.
func (v *aggregator) narrowDown() error {
	q, open, kept := v.query.options, 0, 0
	for _, p := range v.targets {
		if p.search == nil {
			continue
		}
		open, kept = open+p.openCells(), kept+len(p.search.Cells)+len(p.values)
		if p.search.TooMany {
			return invalid(tooManyCategories, p.name, MaxCategories)
		}
	}
	if q.Categorical && kept > maxNumbers {
		return invalid("the zones and bands have more than %d categories in all, which is the limit; ask for fewer at a time, or use bins", maxNumbers)
	}
	var asked []targetPass
	for i, room := 0, v.maxBins; i < len(v.targets) && room > 0; i++ {
		p := v.targets[i]
		pass := bandPass{Axis: p.axis, Segments: p.nextSegments(binsPerCell(v.budget, open)), Edges: p.edgesToCount(q)}
		if pass.Segments != nil || pass.Edges != nil {
			asked, room = append(asked, targetPass{target: i, bandPass: pass}), room-binsOf(pass.Segments)-len(pass.Edges)
		}
	}
	if asked == nil {
		return nil
	}
	return inTurn(v.spans, func(s span, next func() error) error { return v.countPass(s, asked, next) }, func() error {
		for _, a := range asked {
			p := v.targets[a.target]
			if a.Edges != nil {
				p.search.Histogram = a.total.Histogram
			}
			if a.Segments != nil {
				p.refine(q, a.Segments, a.total.Cells)
			}
		}
		return v.narrowDown()
	})
}

// targetPass is what a pass counts of one target.
type targetPass struct {
	bandPass
	target int
	total  bandCounts // of the spans so far
}

// countPass adds a span's counts to the totals, and then calls next.
func (n *Evaluation) countPass(s span, asked []targetPass, next func() error) error {
	probes := make([]*probe, 0, 2*len(asked))
	for i := range asked {
		cells, histogram := asked[i].probes(asked[i].target, s.output(asked[i].target).axis)
		probes = append(probes, cells, histogram)
	}
	return n.count(s.group, probes, func() error {
		for i := range asked {
			total := &asked[i].total
			total.Cells, total.Histogram = addCounts(total.Cells, probes[2*i].counts), addCounts(total.Histogram, probes[2*i+1].counts)
		}
		return next()
	})
}
