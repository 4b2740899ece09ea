package web

import (
	"context"
	"slices"
	"sync"
	"time"
)

const (
	freshFor   = 500 * time.Millisecond // a snapshot serves every page for this long
	rateSpan   = 5 * time.Second        // the figures are averages over this long
	chartSpan  = time.Minute
	longestGap = 10 * time.Second // totals further apart say nothing about now
)

// reading is the totals at one moment.
type reading struct {
	at time.Time
	Totals
}

// watcher takes snapshots while a page is open, and remembers their totals.
type watcher struct {
	snapshot func(context.Context) (Snapshot, error)
	now      func() time.Time

	mu     sync.Mutex
	latest view
}

// view is what a page shows. It is immutable.
type view struct {
	Snapshot
	history []reading // oldest first; the last is the Snapshot's
}

func (w *watcher) view(ctx context.Context) (view, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.latest.history != nil && w.now().Sub(w.latest.at()) < freshFor {
		return w.latest, nil
	}
	snapshot, err := w.snapshot(ctx)
	if err != nil {
		return view{}, err
	}
	now := w.now()
	var history []reading
	if w.latest.history != nil && now.Sub(w.latest.at()) <= longestGap {
		history = slices.DeleteFunc(slices.Clone(w.latest.history), func(r reading) bool { return now.Sub(r.at) > chartSpan })
	}
	w.latest = view{Snapshot: snapshot, history: append(history, reading{now, snapshot.Totals})}
	return w.latest, nil
}

func (v view) at() time.Time { return v.history[len(v.history)-1].at }

// measure is one of the totals.
type measure func(Totals) int64

func items(t Totals) int64      { return t.Items }
func samples(t Totals) int64    { return t.Samples }
func codedBytes(t Totals) int64 { return t.CodedBytes }

func (m measure) perSecond(from, to reading) float64 {
	return float64(m(to.Totals)-m(from.Totals)) / to.at.Sub(from.at).Seconds()
}

// rate is the recent growth of a total per second. It takes two readings to know.
func (v view) rate(m measure) (perSecond float64, known bool) {
	last := len(v.history) - 1
	if last == 0 {
		return 0, false
	}
	first := last - 1
	for first > 0 && v.at().Sub(v.history[first-1].at) <= rateSpan {
		first--
	}
	return m.perSecond(v.history[first], v.history[last]), true
}
