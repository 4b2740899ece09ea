package shard

import (
	"iter"
	"slices"
)

// span is a run of bytes, within an array or a shard.
type span struct{ start, end int64 }

func (s span) size() int64 { return s.end - s.start }

func (s span) inWords() span { return span{s.start &^ 3, (s.end + 3) &^ 3} }

// cut yields the index of each block of that size which s touches, and the part of the block that it covers.
func (s span) cut(block int64) iter.Seq2[int64, span] {
	return func(yield func(int64, span) bool) {
		for at := s.start; at < s.end; at = (at/block + 1) * block {
			origin := at / block * block
			if !yield(at/block, span{at - origin, min(s.end-origin, block)}) {
				return
			}
		}
	}
}

// spans are in order, and never touch.
type spans []span

func (set spans) size() (total int64) {
	for _, s := range set {
		total += s.size()
	}
	return total
}

// missing returns the parts of want that the set lacks.
func (set spans) missing(want span) (gaps spans) {
	for _, s := range set {
		if end := min(s.start, want.end); want.start < end {
			gaps = append(gaps, span{want.start, end})
		}
		want.start = max(want.start, s.end)
	}
	if want.start < want.end {
		gaps = append(gaps, want)
	}
	return gaps
}

func (set spans) with(added span) spans {
	first := 0
	for first < len(set) && set[first].end < added.start {
		first++
	}
	end := first
	for ; end < len(set) && set[end].start <= added.end; end++ {
		added = span{min(added.start, set[end].start), max(added.end, set[end].end)}
	}
	return slices.Replace(set, first, end, added)
}
