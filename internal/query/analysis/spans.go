package analysis

import (
	"slices"

	"github.com/subband-dev/subband/internal/format/container"
)

// A scan reads all its frames alike. Where frames differ in their coding, units or no-data values, as the slices of a
// PET scan do, the query is cut into spans of frames. Each span is a query of its own, and their populations are merged.

// addSpans leaves the query whole if all its frames are read alike.
func (q *Query) addSpans(f formulas, images []Input) error {
	frames := len(q.Selection.Frames)
	for first, end := 0, 1; end <= frames; end++ {
		if end < frames && q.readsAlike(first, end) {
			continue
		}
		if end-first == frames {
			break
		}
		own := slices.Clone(images)
		for i, u := range q.operands {
			own[i].Options.Frame, own[i].Options.FrameCount = &u.selection.Frames[first], end-first
		}
		span := &Query{options: q.options, pixels: q.pixels, smears: q.smears}
		if err := span.bind(f, own); err != nil {
			return err
		}
		q.warn(span.Warnings...)
		q.spans, q.smears, first = append(q.spans, span), span.smears, end
	}
	return nil
}

// readsAlike compares two of the selected frames, in every image.
func (q *Query) readsAlike(i, j int) bool {
	for _, u := range q.operands {
		a, b := u.selection.Frames[i], u.selection.Frames[j]
		differs := func(t container.ValueTable) bool {
			return len(t) > 1 && !slices.Equal(t[min(a, len(t)-1)], t[min(b, len(t)-1)])
		}
		if u.File.LevelOf(0, a) != u.File.LevelOf(0, b) ||
			u.reading.Rescale && !u.File.Display(a).Equal(&u.File.Display(b).Units) ||
			u.declared.Values && (differs(u.File.Empty.Nodata) || differs(u.File.Empty.Saturated)) {
			return false
		}
	}
	return true
}

// span is one of a query's groups, over frames that are read alike.
type span struct {
	*group
	outputs []output // the group's own
}

func (s span) output(target int) *output { return &s.outputs[s.target(target).Value] }

// spansOf gives the spans of one of the query's groups.
func (q *Query) spansOf(index int) []span {
	queries := q.spans
	if queries == nil {
		queries = []*Query{q}
	}
	spans := make([]span, len(queries))
	for i, o := range queries {
		g := o.groups[index]
		g.zones = q.groups[index].zones
		spans[i] = span{g, o.outputs[g.first:][:len(g.values)]}
	}
	return spans
}

// inTurn visits one span at a time, so that memory does not grow with their number. A visit calls next when its scans are done.
func inTurn(spans []span, visit func(s span, next func() error) error, done func() error) error {
	if len(spans) == 0 {
		return done()
	}
	return visit(spans[0], func() error { return inTurn(spans[1:], visit, done) })
}

// sharedAxis is the axis that a target's values in all the spans can be put on.
func sharedAxis(spans []span, target int) axis {
	first, whole, alike := spans[0].output(target).axis, true, true
	for _, s := range spans {
		a := s.output(target).axis
		whole, alike = whole && a.Whole, alike && a == first
	}
	if alike {
		return first
	}
	return wideAxis(whole)
}

// joinValues merges any number of lists, in pairs, so that each entry is copied only a few times.
func joinValues(lists []valueCounts) valueCounts {
	switch len(lists) {
	case 0:
		return nil
	case 1:
		return lists[0]
	}
	return unionOf(joinValues(lists[:len(lists)/2]), joinValues(lists[len(lists)/2:]))
}
