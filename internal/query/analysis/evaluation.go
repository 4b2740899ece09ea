package analysis

import (
	"github.com/subband-dev/subband/internal/query/scan"
	"github.com/subband-dev/subband/internal/raster"
)

// Evaluation answers a query with as many scans as it takes, all on one backend:
//
//	for s := evaluation.Next(); s != nil; s = evaluation.Next() {
//		evaluation.Take(run(s))
//	}
type Evaluation struct {
	// When Next has given nil, one of these is the answer.
	Aggregates *Aggregates
	Counts     Counts // to a Pass
	Pixels     *raster.Image

	query   *Query
	maxBins int
	steps   []step
}

// step is a scan, and what becomes of its result. That may add steps.
type step struct {
	scan *scan.Scan
	take func(scan.Totals) error
}

// Begin starts on the query's pixels, or on the counts of a pass if there is one, or else on its statistics.
// No scan will count into more than maxBins.
func (q *Query) Begin(pass *Pass, maxBins int) *Evaluation {
	e := &Evaluation{query: q, maxBins: maxBins}
	e.measureSmears(q.smears, func() {
		switch {
		case q.pixels:
			e.beginPixels()
		case pass != nil:
			e.beginPass(pass)
		default:
			e.beginStatistics()
		}
	})
	return e
}

// Next returns the scan to run, or nil at the end.
func (e *Evaluation) Next() *scan.Scan {
	if len(e.steps) == 0 {
		return nil
	}
	return e.steps[0].scan
}

// Take accepts the result of the scan that Next gives.
func (e *Evaluation) Take(result scan.Totals) error {
	take := e.steps[0].take
	e.steps[0], e.steps = step{}, e.steps[1:]
	return take(result)
}

// A segment's description takes as much room on a device as so many bins.
const segmentBins = 16

// count adds the steps that fill the probes' counts, and then calls done.
func (e *Evaluation) count(g *group, probes []*probe, done func() error) error {
	type share struct {
		probe    *probe
		firstBin int
	}
	var shares []share
	s, room := g.newScan(scan.AskCounts), e.maxBins
	flush := func(then func() error) {
		own := shares
		e.steps = append(e.steps, step{s, func(r scan.Totals) error {
			for i, counts := range r.Counts {
				own[i].probe.take(own[i].firstBin, counts)
			}
			return then()
		}})
		shares, s, room = nil, g.newScan(scan.AskCounts), e.maxBins
	}
	for _, p := range probes {
		for bin, rest := 0, p.segments; len(rest) > 0; {
			fitting := 0
			for ; fitting < len(rest) && (rest[fitting].Bins() <= room || room == e.maxBins); fitting++ {
				room -= rest[fitting].Bins() + segmentBins
			}
			if fitting > 0 {
				target := g.target(p.target)
				target.Segments = rest[:fitting]
				s.Targets, shares = append(s.Targets, target), append(shares, share{p, bin})
			}
			if bin, rest = bin+binsOf(rest[:fitting]), rest[fitting:]; len(rest) > 0 {
				flush(func() error { return nil })
			}
		}
	}
	if len(shares) == 0 {
		return done()
	}
	flush(done)
	return nil
}

// target numbers a group's values over its zones, zone after zone.
func (g *group) target(i int) scan.Target {
	return scan.Target{Value: i % len(g.values), Zone: i / len(g.values)}
}

func (e *Evaluation) beginPass(pass *Pass) {
	e.Counts = Counts{}
	for index := range e.query.groups {
		spans := e.query.spansOf(index)
		var asked []targetPass
		for i, o := range spans[0].outputs {
			if band, ok := pass.Bands[o.name]; ok {
				asked = append(asked, targetPass{target: i, bandPass: band})
			}
		}
		_ = inTurn(spans, func(s span, next func() error) error { return e.countPass(s, asked, next) }, func() error { // which never fails
			for _, a := range asked {
				e.Counts.Merge(Counts{spans[0].outputs[a.target].name: a.total})
			}
			return nil
		})
	}
}
