package history

import (
	"context"
	"encoding/json"
	"time"

	"github.com/subband-dev/subband/store"
)

// Span is a Length of time up to now, which is kept in steps and no longer.
type Span struct{ Length, Step time.Duration }

// The spans. Each step is a multiple of the first.
var (
	FiveMinutes = Span{5 * time.Minute, tick}
	Hour        = Span{time.Hour, 30 * time.Second}
	Day         = Span{24 * time.Hour, 10 * time.Minute}

	spans = []Span{FiveMinutes, Hour, Day}
)

// start is that of the first step of the span that ends at end.
func (s Span) start(end time.Time) time.Time { return end.Add(-s.Length).Truncate(s.Step) }

// Point is the work of all nodes in one step, or in the part of it that has passed.
type Point struct {
	Tally
	At     time.Time
	Length time.Duration // 0 if no node has reported on it
}

// Sum joins successive points into one.
func Sum(points []Point) (sum Point) {
	for _, p := range points {
		sum.Add(p.Tally)
		sum.Length += p.Length
	}
	return sum
}

// writeDelay is what a node is allowed for writing a tick, before readers take it as done.
const writeDelay = 250 * time.Millisecond

// Read returns every step of a span, the oldest first.
func Read(ctx context.Context, s *store.Store, span Span, now time.Time) ([]Point, error) {
	end := now.Add(-writeDelay).Truncate(tick)
	start := span.start(end)
	steps, err := s.History(ctx, span.Step, start)
	if err != nil {
		return nil, err
	}
	var points []Point
	for at := start; at.Before(end); at = at.Add(span.Step) {
		points = append(points, Point{At: at})
	}
	for _, step := range steps {
		var stored record
		if err := json.Unmarshal(step.Tally, &stored); err != nil {
			return nil, err
		}
		if i := int(step.At.Sub(start) / span.Step); i < len(points) {
			p := &points[i]
			p.addNode(stored.Tally)
			p.Length = max(p.Length, min(span.Step, end.Sub(p.At)), stored.Covers)
		}
	}
	return points, nil
}
