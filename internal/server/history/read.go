package history

import (
	"context"
	"encoding/json"
	"time"

	"github.com/subband-dev/subband/internal/engine/backend"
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
	Length time.Duration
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
		points = append(points, Point{At: at, Length: min(span.Step, end.Sub(at))})
	}
	for _, step := range steps {
		var stored record
		if err := json.Unmarshal(step.Tally, &stored); err != nil {
			return nil, err
		}
		if i := int(step.At.Sub(start) / span.Step); i < len(points) {
			points[i].Add(stored.Tally)
			points[i].Length = max(points[i].Length, stored.Covers)
		}
	}
	return points, nil
}

// Node is a running process.
type Node struct {
	Name    string
	Local   bool // whether it is this one
	Devices []backend.Device
}

// Nodes lists the running nodes: this one as it is now, and then the others as they last reported.
func (r *Recorder) Nodes(ctx context.Context) ([]Node, error) {
	stored, err := r.store.Nodes(ctx, longestSilence)
	if err != nil {
		return nil, err
	}
	nodes := []Node{{Name: r.name, Local: true, Devices: r.engine.Devices()}}
	for _, other := range stored {
		if other.ID == r.id {
			continue
		}
		node := Node{Name: other.Name}
		if err := json.Unmarshal(other.Devices, &node.Devices); err != nil {
			return nil, err
		}
		nodes = append(nodes, node)
	}
	return nodes, nil
}
