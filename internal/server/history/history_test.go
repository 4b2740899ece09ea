package history

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/engine/backend"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/storage/blob"
	"github.com/subband-dev/subband/internal/testkit/postgrestest"
	"github.com/subband-dev/subband/store"
)

func TestMain(m *testing.M) { postgrestest.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestPercentilesOfMergedHistograms(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var parts [2]Tally
	all := make([]time.Duration, 1000)
	for i := range all {
		all[i] = time.Duration(math.Exp(10 + 12*random.Float64()))
		parts[i%2].Latency.add(all[i])
	}
	slices.Sort(all)
	parts[0].Add(parts[1])
	for _, p := range []int{1, 50, 99, 100} {
		if got, _ := parts[0].Latency.Percentile(float64(p)); math.Abs(got.Seconds()/all[10*p-1].Seconds()-1) > 0.022 {
			t.Errorf("p%d is %v, want %v", p, got, all[10*p-1])
		}
	}
}

func TestNodesAddUpThroughAnOutageAndExpire(t *testing.T) {
	ctx := t.Context()
	blobs, err := blob.Open(t.TempDir())
	must(t, err)
	t.Cleanup(func() { must(t, blobs.Close()) })
	s, err := store.Open(ctx, postgrestest.Database(t), blobs)
	must(t, err)
	t.Cleanup(s.Close)
	e := engine.New(engine.Config{})
	t.Cleanup(e.Close)
	start := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	now := start
	a, b := New(), New()
	for _, r := range []*Recorder{a, b} {
		r.store, r.engine, r.now = s, e, func() time.Time { return now }
	}
	done := engine.Result{Samples: 100, CodedBytes: 10, Backend: engine.CPU, Trace: backend.Trace{Execute: time.Millisecond}}
	onGPU := done
	onGPU.Backend = engine.GPU

	a.Observe([]engine.Result{done, onGPU, {Err: errors.New("failed")}})
	b.Observe([]engine.Result{done})
	b.CountError(fault.Malformed)
	now = now.Add(tick)
	must(t, a.write(ctx, now))
	away, cancel := context.WithCancel(ctx)
	cancel()
	if b.write(away, now) == nil {
		t.Fatal("a write without the database did not fail")
	}
	b.Observe([]engine.Result{done})
	now = now.Add(tick)
	must(t, b.write(ctx, now))

	for _, span := range spans {
		points, err := Read(ctx, s, span, now.Add(time.Second))
		must(t, err)
		sum := Sum(points)
		got := []int64{sum.Items, sum.Samples, sum.GPUSamples, sum.Bytes, sum.Batches, sum.BatchItems, sum.LargestBatch, sum.Errors[fault.Malformed]}
		if !slices.Equal(got, []int64{4, 400, 100, 40, 3, 5, 3, 1}) {
			t.Errorf("over %v: %v", span.Length, got)
		}
		last, items := points[len(points)-1], int64(4)
		if span == FiveMinutes {
			items = 1
		}
		if last.Items != items || !last.At.Add(last.Length).Equal(now) {
			t.Errorf("over %v, the last point is %+v", span.Length, last)
		}
	}
	if nodes, err := a.Nodes(ctx); err != nil || len(nodes) != 2 || !nodes[0].Local || len(nodes[1].Devices) == 0 {
		t.Errorf("the nodes are %v (%v)", nodes, err)
	}

	for gone, span := range spans {
		must(t, b.write(ctx, start.Add(span.Length+3*span.Step)))
		for i, other := range spans {
			if steps, err := s.History(ctx, other.Step, start); err != nil || (len(steps) == 0) != (i <= gone) {
				t.Errorf("after %v, %d steps of %v are kept (%v)", span.Length, len(steps), other.Step, err)
			}
		}
	}
	if len(b.records) > 0 {
		t.Errorf("%d records outlive their span in memory", len(b.records))
	}
}
