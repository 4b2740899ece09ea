package analysis

import (
	"math"
	"slices"

	"github.com/subband-dev/subband/internal/query/scan"
)

// edges are those of numpy.histogram. They are nil if it would refuse, for want of a finite range.
func (p *population) edges(o *Options) []float64 {
	low, high := 0.0, 1.0
	switch {
	case o.bins() == 0:
		return nil
	case o.Range != nil:
		low, high = o.Range[0], o.Range[1]
	case p.tally.Count > 0:
		a, b := p.axis.value(p.tally.Min), p.axis.value(p.tally.Max)
		low, high = min(a, b), max(a, b)
	}
	if low == high {
		low, high = low-0.5, high+0.5
	}
	if !finite(high - low) {
		return nil
	}
	edges, step := make([]float64, o.bins()+1), (high-low)/float64(o.bins())
	for i := range edges {
		edges[i] = min(float64(float64(i)*step)+low, high)
	}
	edges[len(edges)-1] = high
	return edges
}

// intervalsOf gives each bin its left edge, and the last bin its right one too.
func intervalsOf(edges []float64) []interval {
	intervals := make([]interval, len(edges)-1)
	for i := range intervals {
		intervals[i] = interval{edges[i], math.Nextafter(edges[i+1], math.Inf(-1))}
	}
	intervals[len(intervals)-1].high = edges[len(edges)-1]
	return intervals
}

// histogram is nil if none is asked for, or it is not known.
func (p *population) histogram(o *Options) *Histogram {
	if o.Categorical {
		return p.categories()
	}
	edges, h := p.edges(o), new(Histogram)
	switch {
	case edges == nil:
		return nil
	case p.counted():
		h.Counts = p.values.histogram(p.axis, intervalsOf(edges))
	case p.search != nil && p.search.Histogram != nil:
		h.Counts = p.search.Histogram
	default:
		return nil
	}
	h.Marks = make([]Number, len(edges))
	for i, edge := range edges {
		h.Marks[i] = Float(edge)
	}
	return h
}

func (p *population) categories() *Histogram {
	if !p.counted() {
		return nil
	}
	values, a := p.values, p.axis
	if !a.unscaled() { // scaling may reverse the values, or round two to one
		values, a = values.widened(a), axis{Domain: scan.Float64, Scale: 1}
	}
	h := &Histogram{Counts: make([]int64, len(values)), Marks: make([]Number, len(values))}
	for i, v := range values {
		h.Counts[i], h.Marks[i] = values.count(i), a.number(v.key)
	}
	return h
}

// neighbours gives the ranks, in the order of the keys, of the two members that a percentile lies between,
// and how far it lies towards the second. The arithmetic is numpy.percentile's, rounding for rounding.
func (p *population) neighbours(percent float64, method string) (ranks [2]int64, weight float64) {
	last := p.tally.Count - 1
	if method == InvertedCDF {
		ranks[0] = int64(math.Ceil(float64(float64(last+1)*(percent/100)) - 1))
	} else {
		place := float64(float64(last) * (percent / 100))
		ranks[0], weight = int64(place), place-math.Floor(place)
	}
	ranks[0] = min(max(ranks[0], 0), last)
	ranks[1] = min(ranks[0]+int64(math.Ceil(weight)), last)
	if p.axis.reversed() {
		ranks = [2]int64{last - ranks[0], last - ranks[1]}
	}
	return ranks, weight
}

// ranks lists those that the request's percentiles need and the tally does not give, ascending.
func (p *population) ranks(o *Options) (all []int64) {
	for _, percent := range o.Percentiles {
		ranks, _ := p.neighbours(percent, o.Method)
		all = append(all, ranks[:]...)
	}
	slices.Sort(all)
	return slices.DeleteFunc(all, func(rank int64) bool { return rank == 0 || rank == p.tally.Count-1 })
}

func (p *population) keyAt(rank int64) (key scan.Key, known bool) {
	switch {
	case rank == 0:
		return p.tally.Min, true
	case rank == p.tally.Count-1:
		return p.tally.Max, true
	case p.values != nil:
		return p.values.keyAt(rank), true
	case p.search != nil:
		return p.search.keyAt(rank)
	}
	return 0, false
}

func (p *population) percentile(percent float64, method string) Number {
	if p.tally.Count == 0 {
		return ""
	}
	ranks, weight := p.neighbours(percent, method)
	first, knownFirst := p.keyAt(ranks[0])
	second, knownSecond := p.keyAt(ranks[1])
	a, b := p.axis.value(first), p.axis.value(second)
	switch {
	case !knownFirst || !knownSecond:
		return ""
	case first == second:
		return p.axis.number(first)
	case !finite(b - a):
		return Float(float64(a*(1-weight)) + float64(b*weight))
	case weight >= 0.5:
		return Float(b - float64((b-a)*(1-weight)))
	}
	return Float(a + float64((b-a)*weight))
}
