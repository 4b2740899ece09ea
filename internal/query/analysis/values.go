package analysis

import (
	"math/bits"
	"sort"

	"github.com/subband-dev/subband/internal/query/moments"
	"github.com/subband-dev/subband/internal/query/scan"
)

// valueCounts lists every distinct key of a population, ascending. It is nil if they are not known,
// and is never changed once made.
type valueCounts []valueCount

type valueCount struct {
	key  scan.Key
	upTo int64 // how many have this key or a lower one
}

// maxPooledValues keeps a pool's size flat. It holds 16-bit items, signed and unsigned together.
const maxPooledValues = 1 << 17

// below counts the members of the first i entries.
func (v valueCounts) below(i int) int64 {
	if i == 0 {
		return 0
	}
	return v[i-1].upTo
}

func (v valueCounts) count(i int) int64 { return v[i].upTo - v.below(i) }

// with adds members at or above the last key.
func (v valueCounts) with(key scan.Key, count int64) valueCounts {
	if last := len(v) - 1; last >= 0 && v[last].key == key {
		v[last].upTo += count
		return v
	}
	return append(v, valueCount{key, v.below(len(v)) + count})
}

// keyAt gives the key that so many members come before.
func (v valueCounts) keyAt(rank int64) scan.Key {
	return v[sort.Search(len(v), func(i int) bool { return v[i].upTo > rank })].key
}

// histogram counts the members in each of the intervals, which ascend. It walks them in the order of the keys.
func (v valueCounts) histogram(a axis, intervals []interval) []int64 {
	counts, i := make([]int64, len(intervals)), 0
	for bin := range intervals {
		if a.reversed() {
			bin = len(intervals) - 1 - bin
		}
		first := v.skip(i, func(k scan.Key) bool { return a.before(k, intervals[bin]) })
		i = v.skip(first, func(k scan.Key) bool { return !a.after(k, intervals[bin]) })
		counts[bin] = v.below(i) - v.below(first)
	}
	return counts
}

// skip gives the first entry from i on that fails a test which only leading ones pass. It is quick if that is near.
func (v valueCounts) skip(i int, passes func(scan.Key) bool) int {
	step := 1
	for ; i+step <= len(v) && passes(v[i+step-1].key); step *= 4 {
		i += step
	}
	return i + sort.Search(min(step-1, len(v)-i), func(k int) bool { return !passes(v[i+k].key) })
}

// widened gives the scaled values, in the Float64 domain.
func (v valueCounts) widened(a axis) (wide valueCounts) {
	for i := range v {
		if a.reversed() {
			i = len(v) - 1 - i
		}
		wide = wide.with(scan.KeyOfFloat64(a.value(v[i].key)), v.count(i))
	}
	return wide
}

func mergeValues(a, b valueCounts) valueCounts {
	if a == nil || b == nil {
		return nil
	}
	if merged := unionOf(a, b); len(merged) <= maxPooledValues {
		return merged
	}
	return nil
}

// unionOf is nil if both lists are.
func unionOf(a, b valueCounts) valueCounts {
	if len(a)+len(b) == 0 {
		return nil
	}
	merged := make(valueCounts, 0, max(len(a), len(b)))
	for i, j := 0, 0; i < len(a) || j < len(b); {
		if j == len(b) || i < len(a) && a[i].key <= b[j].key {
			merged, i = merged.with(a[i].key, a.count(i)), i+1
		} else {
			merged, j = merged.with(b[j].key, b.count(j)), j+1
		}
	}
	return merged
}

// takeCounts takes all there is to know from a count of each value of up to 16 bits, from the key first on.
func (p *population) takeCounts(first scan.Key, counts []int64) {
	distinct := 0
	for _, count := range counts {
		distinct += int(uint64(-count) >> 63)
	}
	if distinct == 0 {
		return
	}
	p.values = make(valueCounts, 0, distinct)
	var m moments.Moments
	var sum int64
	for i, count := range counts {
		if count != 0 {
			key := first + scan.Key(i)
			v := int64(key - scan.Int32.Zero())
			high, low := bits.Mul64(uint64(v*v), uint64(count))
			m.Count, sum, m.Squares = m.Count+count, sum+v*count, m.Squares.Add(moments.Wide{High: high, Low: low})
			p.values = append(p.values, valueCount{key, m.Count})
		}
	}
	m.Sum = moments.WideOf(sum)
	p.tally = scan.TallyOf(m)
	p.tally.Min, p.tally.Max = p.values[0].key, p.values[distinct-1].key
}
