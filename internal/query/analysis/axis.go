package analysis

import (
	"math"
	"strconv"

	"github.com/subband-dev/subband/internal/query/scan"
)

// axis turns a scan's keys into the values that users see. It keeps their order, or reverses it.
type axis struct {
	Domain scan.Domain `json:"domain"`
	Scale  float64     `json:"scale"`
	Offset float64     `json:"offset"`
	Whole  bool        `json:"whole,omitempty"` // every value is a whole number
}

func newAxis(domain scan.Domain, scale, offset float64) axis {
	whole := !domain.IsFloat() && scale == math.Trunc(scale) && offset == math.Trunc(offset)
	return axis{Domain: domain, Scale: scale, Offset: offset, Whole: whole}
}

func (a axis) unscaled() bool { return a.Scale == 1 && a.Offset == 0 }
func (a axis) reversed() bool { return a.Scale < 0 }

// value rounds twice, as numpy does: the conversion forbids a fused multiply-add.
func (a axis) value(k scan.Key) float64 { return float64(a.Domain.Value(k)*a.Scale) + a.Offset }

func (a axis) number(k scan.Key) Number {
	switch {
	case a.Domain.IsFloat() || !a.unscaled():
		return Float(a.value(k))
	case a.Domain == scan.Uint64:
		return Number(strconv.FormatUint(uint64(k), 10))
	}
	return Number(strconv.FormatInt(int64(k-a.Domain.Zero()), 10))
}

// interval holds the values from low to high, both included. It is empty if low is above high.
type interval struct{ low, high float64 }

// before and after tell where a key lies from an interval, in the order of the keys.
func (a axis) before(k scan.Key, in interval) bool {
	if a.reversed() {
		return a.value(k) > in.high
	}
	return a.value(k) < in.low
}

func (a axis) after(k scan.Key, in interval) bool {
	if a.reversed() {
		return a.value(k) < in.low
	}
	return a.value(k) > in.high
}

// firstKey finds the lowest key up to high that passes a test which all later keys pass too, or else high.
func firstKey(low, high scan.Key, passes func(scan.Key) bool) scan.Key {
	for low < high {
		if middle := low + (high-low)/2; passes(middle) {
			high = middle
		} else {
			low = middle + 1
		}
	}
	return low
}

// nextKey is firstKey for a key that is likely to be near low.
func nextKey(low, high scan.Key, passes func(scan.Key) bool) scan.Key {
	for step := scan.Key(1); step < high-low && step != 0; step <<= 2 {
		if passes(low + step - 1) {
			return firstKey(low, low+step-1, passes)
		}
		low += step
	}
	return firstKey(low, high, passes)
}

// probe counts a target's keys into a list.
type probe struct {
	target   int
	segments []scan.Segment
	places   []int // in counts, of each of the segments' bins; nil if they are in order
	counts   []int64
}

func probeSegments(target int, segments []scan.Segment) *probe {
	return &probe{target: target, segments: segments, counts: make([]int64, binsOf(segments))}
}

// take accepts the counts of the segments' bins from first on.
func (p *probe) take(first int, counts []int64) {
	if p.places == nil {
		copy(p.counts[first:], counts)
		return
	}
	for i, count := range counts {
		p.counts[p.places[first+i]] = count
	}
}

// probeIntervals counts the values in each of the intervals, which ascend and do not overlap.
func probeIntervals(target int, a axis, intervals []interval) *probe {
	p := &probe{target: target, counts: make([]int64, len(intervals))}
	low, top := a.Domain.Range()
	for bin := range intervals { // in the order of the keys
		if a.reversed() {
			bin = len(intervals) - 1 - bin
		}
		in := intervals[bin]
		low = nextKey(low, top, func(k scan.Key) bool { return !a.before(k, in) })
		if a.before(low, in) || a.after(low, in) {
			continue
		}
		high := nextKey(low, top, func(k scan.Key) bool { return a.after(k, in) })
		if a.after(high, in) {
			high--
		}
		p.segments, p.places = append(p.segments, scan.Segment{Low: low, High: high, Shift: uint8(a.Domain.Bits())}), append(p.places, bin)
	}
	return p
}

func binsOf(segments []scan.Segment) int { return scan.Target{Segments: segments}.Bins() }

// keysOf gives the first and last key of a segment's bin.
func keysOf(s scan.Segment, bin int) (low, high scan.Key) {
	low = s.Low + scan.Key(bin)<<s.Shift
	return low, low + min(scan.Key(1)<<s.Shift-1, s.High-low)
}
