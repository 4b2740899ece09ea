package analysis

import (
	"slices"

	"github.com/subband-dev/subband/internal/query/scan"
)

// aggregator finds the statistics of one group's outputs over its zones.
//
// A distribution of up to 16 bits takes one pass, which counts each value. Anything else takes a
// pass for the moments, and then as many as the search for its distribution needs.
type aggregator struct {
	*Evaluation
	group   *group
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
	n.Aggregates = &Aggregates{options: s.options, applied: s.applied, bands: len(s.outputs), zones: s.zones, populations: all}
	for _, g := range s.groups {
		frames := int64(len(s.Selection.Frames))
		v := &aggregator{Evaluation: n, group: g, budget: int(min(max(scan.Area(g.rect())*frames, 1<<16), int64(n.maxBins)))}
		for z, zone := range g.zones {
			pixels := zone.Pixels() * frames
			for i := range g.values {
				p := &all[z*len(s.outputs)+g.first+i]
				p.pixels, v.targets = pixels, append(v.targets, p)
			}
		}
		if !v.countValues() {
			v.takeMoments()
		}
	}
}

func (v *aggregator) output(target int) *output {
	return &v.query.outputs[v.group.first+v.group.target(target).Value]
}

// countValues reports whether one pass of counts will tell everything.
func (v *aggregator) countValues() bool {
	room := v.budget
	if len(v.query.zones) == 0 {
		room = v.maxBins
	}
	if !v.query.options.distributes() {
		return false
	}
	s := v.group.newScan(scan.AskCounts)
	for i := range v.targets {
		keys := v.output(i).narrow
		if keys == nil {
			return false
		}
		if room -= keys.Bins(); room < 0 {
			return false
		}
		s.Targets = append(s.Targets, v.group.target(i))
		s.Targets[i].Segments = []scan.Segment{*keys}
	}
	v.steps = append(v.steps, step{s, func(r scan.Totals) error {
		for i, counts := range r.Counts {
			v.targets[i].takeCounts(v.output(i).narrow.Low, counts)
		}
		return nil
	}})
	return true
}

func (v *aggregator) takeMoments() {
	s := v.group.newScan(scan.AskMoments)
	for i := range v.targets {
		s.Targets = append(s.Targets, v.group.target(i))
	}
	v.steps = append(v.steps, step{s, func(r scan.Totals) error {
		share := binsPerCell(v.budget, len(v.targets))
		for i, p := range v.targets {
			p.tally = r.Tallies[i]
			spread, whole := p.tally.Max-p.tally.Min, v.group.target(i).Zone == 0
			// A count of every value spares a pool further passes.
			p.startSearch(v.query.options, spread < scan.Key(share) || whole && spread < MaxCategories)
		}
		return v.narrowDown()
	}})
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
	var cells, histograms []*probe
	for i, room := 0, v.maxBins; i < len(v.targets) && room > 0; i++ {
		p := v.targets[i]
		if segments := p.nextSegments(binsPerCell(v.budget, open)); segments != nil {
			cells, room = append(cells, probeSegments(i, segments)), room-binsOf(segments)
		}
		if edges := p.edgesToCount(q); edges != nil {
			histograms, room = append(histograms, probeIntervals(i, p.axis, intervalsOf(edges))), room-len(edges)
		}
	}
	if cells == nil && histograms == nil {
		return nil
	}
	return v.count(v.group, slices.Concat(cells, histograms), func() error {
		for _, p := range histograms {
			v.targets[p.target].search.Histogram = p.counts
		}
		for _, p := range cells {
			v.targets[p.target].refine(q, p.segments, p.counts)
		}
		return v.narrowDown()
	})
}
