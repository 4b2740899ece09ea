package history

import (
	"context"
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/subband-dev/subband/internal/engine"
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

// twoNodes share a database, and a clock that the test moves.
func twoNodes(t *testing.T, now *time.Time) (a, b *Recorder) {
	database := postgrestest.Database(t)
	blobs, err := blob.Open(t.TempDir())
	must(t, err)
	t.Cleanup(func() { must(t, blobs.Close()) })
	e := engine.New(engine.Config{})
	t.Cleanup(e.Close)
	a, b = New(), New()
	for _, r := range []*Recorder{a, b} {
		r.store, err = store.Open(t.Context(), database, blobs)
		must(t, err)
		t.Cleanup(r.store.Close)
		r.engine, r.now = e, func() time.Time { return *now }
	}
	return a, b
}

var start = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func TestNodesAddUpThroughAnOutageAndExpire(t *testing.T) {
	ctx, now := t.Context(), start
	a, b := twoNodes(t, &now)
	s := a.store
	done := engine.Usage{Samples: 100, CodedBytes: 10, Latency: time.Millisecond}
	onGPU := done
	onGPU.GPUSamples = 100

	a.CountBatch(3)
	a.CountItem(done)
	a.CountItem(onGPU)
	b.CountBatch(1)
	b.CountItem(done)
	b.CountError(fault.Malformed)
	now = now.Add(tick)
	must(t, a.write(ctx, now))
	away, cancel := context.WithCancel(ctx)
	cancel()
	if b.write(away, now) == nil {
		t.Fatal("a write without the database did not fail")
	}
	b.CountBatch(1)
	b.CountItem(done)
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

	for gone, span := range spans {
		must(t, b.write(ctx, start.Add(span.Length+3*span.Step)))
		for i, other := range spans {
			steps, err := s.History(ctx, other.Step, start)
			must(t, err)
			if kept := slices.ContainsFunc(steps, func(step store.Step) bool { return step.At.Equal(start) }); kept != (i > gone) {
				t.Errorf("after %v, the first step of %v is kept: %v", span.Length, other.Step, kept)
			}
		}
	}
	for key := range b.records {
		if key.at == start.Unix() {
			t.Errorf("a record of %v outlives its span in memory", key.span.Step)
		}
	}
}

func TestAMissedReadingIsAGapAndNotZero(t *testing.T) {
	ctx, now := t.Context(), start
	a, b := twoNodes(t, &now)
	write := func(ctx context.Context, nodes ...*Recorder) {
		now = now.Add(tick)
		for _, r := range nodes {
			if err := r.write(ctx, now); ctx.Err() == nil {
				must(t, err)
			}
		}
	}
	away, cancel := context.WithCancel(ctx)
	cancel()
	answered := a.BeginWait()
	b.BeginWait()
	write(ctx, a, b)
	write(away, a)
	write(ctx)
	answered()
	answered()
	write(ctx, a, b)

	points, err := Read(ctx, a.store, FiveMinutes, now.Add(time.Second))
	must(t, err)
	var got []string
	for _, p := range points[len(points)-4:] {
		text, err := json.Marshal([]any{p.Length.Seconds(), p.QueuedItems, p.WaitingRequests})
		must(t, err)
		got = append(got, string(text))
	}
	if want := []string{"[2,0,2]", "[2,null,1]", "[0,null,null]", "[2,0,1]"}; !slices.Equal(got, want) {
		t.Errorf("the steps' seconds, items and requests are %v, want %v", got, want)
	}
	if most := *Sum(points).WaitingRequests; most != 2 {
		t.Errorf("at most %d requests waited, want 2", most)
	}
}

func TestANodeThatHangsOrDiesIsOffline(t *testing.T) {
	ctx, now := t.Context(), start
	a, b := twoNodes(t, &now)
	offline := func() bool {
		nodes, err := a.Nodes(ctx)
		if err != nil || len(nodes) != 2 || !nodes[0].Local || nodes[0].Offline || len(nodes[1].Devices) == 0 {
			t.Fatalf("the nodes are %v (%v)", nodes, err)
		}
		return nodes[1].Offline
	}
	must(t, a.write(ctx, now))
	must(t, b.write(ctx, now))
	_, err := a.store.Pool().Exec(ctx, "UPDATE nodes SET seen_at = now() - $1::interval", 2*offlineSilence)
	must(t, err)
	if !offline() {
		t.Error("a silent node is online")
	}
	_, err = a.store.Pool().Exec(ctx, "UPDATE nodes SET seen_at = now() + '1 hour'") // From here on only its sessions tell.
	must(t, err)
	if offline() {
		t.Error("a node that reports is offline")
	}
	b.store.Close()
	for tries := 0; !offline(); tries++ {
		if time.Sleep(10 * time.Millisecond); tries == 1000 {
			t.Fatal("a node without a session is online")
		}
	}
}
