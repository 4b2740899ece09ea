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
	budget  int // the bins that a pass may spend: at most one for each pixel
}

func (e *Evaluation) beginStatistics() {
	q := e.query
	all := make([]population, len(q.outputs)*(len(q.zones)+1))
	for i := range all {
		o := &q.outputs[i%len(q.outputs)]
		all[i].name, all[i].axis = o.name, o.axis
	}
	e.Aggregates = &Aggregates{options: q.options, applied: q.applied, bands: len(q.outputs), formats: q.formats(), zones: q.zones, populations: all}
	for index, g := range q.groups {
		frames := int64(len(q.Selection.Frames))
		a := &aggregator{Evaluation: e, spans: q.spansOf(index), budget: int(min(max(scan.Area(g.rect())*frames, 1<<16), int64(e.maxBins)))}
		axes := make([]axis, len(g.values))
		for i := range axes {
			axes[i] = sharedAxis(a.spans, i)
		}
		for z, zone := range g.zones {
			pixels := zone.Pixels() * frames
			for i := range g.values {
				p := &all[z*len(q.outputs)+g.first+i]
				p.pixels, p.axis, a.targets = pixels, axes[i], append(a.targets, p)
			}
		}
		// Both only add a step, and so do not fail.
		if a.canCountValues() {
			_ = a.countValues()
		} else {
			_ = inTurn(a.spans, a.takeMoments, a.startSearches)
		}
	}
}

// canCountValues reports whether one pass of counts will tell everything.
func (a *aggregator) canCountValues() bool {
	if !a.query.options.distributes() {
		return false
	}
	for _, s := range a.spans {
		room := a.budget
		if len(a.query.zones) == 0 {
			room = a.maxBins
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
func (a *aggregator) countValues() error {
	found, kept := make([][]valueCounts, len(a.targets)), 0
	return inTurn(a.spans, func(s span, next func() error) error {
		counting := s.newScan(scan.AskCounts)
		for i := range a.targets {
			counting.Targets = append(counting.Targets, s.target(i))
			counting.Targets[i].Segments = []scan.Segment{*s.output(i).narrow}
		}
		a.steps = append(a.steps, step{counting, func(r scan.Totals) error {
			for i, counts := range r.Counts {
				part := population{axis: s.output(i).axis}
				part.takeCounts(s.output(i).narrow.Low, counts)
				a.targets[i].addTally(&part)
				if kept += len(part.values); kept > max(maxNumbers, a.maxBins) {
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
			p := a.targets[i]
			if p.values = joinValues(lists); a.query.options.Categorical && len(p.values) > MaxCategories {
				return invalid(tooManyCategories, p.name, MaxCategories)
			}
		}
		return a.startSearches()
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

func (a *aggregator) takeMoments(s span, next func() error) error {
	summing := s.newScan(scan.AskMoments)
	for i := range a.targets {
		summing.Targets = append(summing.Targets, s.target(i))
	}
	a.steps = append(a.steps, step{summing, func(r scan.Totals) error {
		for i, p := range a.targets {
			p.addTally(&population{axis: s.output(i).axis, tally: r.Tallies[i]})
		}
		return next()
	}})
	return nil
}

func (a *aggregator) startSearches() error {
	if len(a.spans) > 1 { // Each bin is looked up again for each span.
		a.budget = min(a.budget, passBins)
	}
	share := binsPerCell(a.budget, len(a.targets))
	for i, p := range a.targets {
		spread, whole := p.tally.Max-p.tally.Min, a.spans[0].target(i).Zone == 0
		// A count of every value saves a pool further passes.
		p.startSearch(a.query.options, spread < scan.Key(share) || whole && spread < MaxCategories)
	}
	return a.narrowDown()
}

// narrowDown takes the open searches a pass further, as many of them as one scan has room for.
func (a *aggregator) narrowDown() error {
	o, open, kept := a.query.options, 0, 0
	for _, p := range a.targets {
		if p.search == nil {
			continue
		}
		open, kept = open+p.openCells(), kept+len(p.search.Cells)+len(p.values)
		if p.search.TooMany {
			return invalid(tooManyCategories, p.name, MaxCategories)
		}
	}
	if o.Categorical && kept > maxNumbers {
		return invalid("the zones and bands have more than %d categories in all, which is the limit; ask for fewer at a time, or use bins", maxNumbers)
	}
	var asked []targetPass
	for i, room := 0, a.maxBins; i < len(a.targets) && room > 0; i++ {
		p := a.targets[i]
		pass := bandPass{Axis: p.axis, Segments: p.nextSegments(binsPerCell(a.budget, open)), Edges: p.edgesToCount(o)}
		if pass.Segments != nil || pass.Edges != nil {
			asked, room = append(asked, targetPass{target: i, bandPass: pass}), room-binsOf(pass.Segments)-len(pass.Edges)
		}
	}
	if asked == nil {
		return nil
	}
	return inTurn(a.spans, func(s span, next func() error) error { return a.countPass(s, asked, next) }, func() error {
		for _, own := range asked {
			p := a.targets[own.target]
			if own.Edges != nil {
				p.search.Histogram = own.total.Histogram
			}
			if own.Segments != nil {
				p.refine(o, own.Segments, own.total.Cells)
			}
		}
		return a.narrowDown()
	})
}

// targetPass is what a pass counts of one target.
type targetPass struct {
	bandPass
	target int
	total  bandCounts // of the spans so far
}

// countPass adds a span's counts to the totals, and then calls next.
func (e *Evaluation) countPass(s span, asked []targetPass, next func() error) error {
	probes := make([]*probe, 0, 2*len(asked))
	for i := range asked {
		cells, histogram := asked[i].probes(asked[i].target, s.output(asked[i].target).axis)
		probes = append(probes, cells, histogram)
	}
	return e.count(s.group, probes, func() error {
		for i := range asked {
			total := &asked[i].total
			total.Cells, total.Histogram = addCounts(total.Cells, probes[2*i].counts), addCounts(total.Histogram, probes[2*i+1].counts)
		}
		return next()
	})
}
