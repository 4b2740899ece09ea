package engine

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/subband-dev/subband/internal/engine/backend"
	"github.com/subband-dev/subband/internal/parallel"
	"github.com/subband-dev/subband/internal/query/analysis"
)

// call is one RunEach.
type call struct {
	*Engine
	ctx  context.Context
	take func(request int, r *Result)

	// These have an entry for each piece: see appendPieces.
	work    []*Work
	results []Result
	owners  []*owner
}

// An owner is a request whose pieces are running.
type owner struct {
	index, firstPiece int
	open              atomic.Int64 // its pieces that have not ended
}

// Run is RunEach for a caller that wants all results at once.
func (e *Engine) Run(ctx context.Context, work []*Work) []Result {
	results := make([]Result, len(work))
	e.RunEach(ctx, work, func(i int, r *Result) { results[i] = *r })
	return results
}

// RunEach does prepared work. Its blocks share dispatches with each other's and with those of concurrent calls,
// and each request fails alone. take gets each result as soon as it is whole, on any goroutine.
func (e *Engine) RunEach(ctx context.Context, work []*Work, take func(i int, r *Result)) {
	if len(work) == 0 {
		return
	}
	e.config.Observer.CountBatch(len(work))
	c := e.newCall(ctx, work, take)
	parallel.Spans(len(c.work), spanOf(len(c.work)), func(first, end int) {
		for i := first; i < end; i++ {
			if c.results[i].Err = parallel.Guard(func() error { return c.begin(i) }); c.results[i].Err != nil {
				c.end(i)
			}
		}
	})
	onGPU, onCPU, finished := c.choose()
	defer finished()
	var sides []func() // One alone needs no goroutine, which is slow to wake.
	if len(onGPU) > 0 {
		sides = append(sides, func() { c.runOnGPU(onGPU) })
	}
	if len(onCPU) > 0 {
		sides = append(sides, func() { c.runOnCPU(onCPU) })
	}
	parallel.Together(len(sides), func(i int) { sides[i]() })
}

// spanOf is how many of so many pieces a core takes at a time, for steps that may be long. Taking thousands one by one
// would cost more in contention than most of the steps do.
func spanOf(pieces int) int {
	const mostSpans = 128
	return 1 + pieces/mostSpans
}

func (e *Engine) newCall(ctx context.Context, work []*Work, take func(int, *Result)) *call {
	c := &call{Engine: e, ctx: ctx, take: take, work: make([]*Work, 0, len(work)), owners: make([]*owner, 0, len(work))}
	owners := make([]owner, len(work))
	for i, w := range work {
		o := &owners[i]
		o.index, o.firstPiece = i, len(c.work)
		c.work = w.appendPieces(c.work)
		o.open.Store(int64(len(c.work) - o.firstPiece))
		for len(c.owners) < len(c.work) {
			c.owners = append(c.owners, o)
		}
	}
	c.results = make([]Result, len(c.work))
	return c
}

// end follows the last attempt at some pieces. With a request's last piece, it hands the result over.
func (c *call) end(pieces ...int) {
	var totals Totals
	whole := make([]*owner, 0, 32)
	for _, piece := range pieces {
		o := c.owners[piece]
		if o.open.Add(-1) > 0 {
			continue
		}
		w, r := c.work[o.firstPiece], &c.results[o.firstPiece]
		*r, whole = w.joinPieces(c.results[o.firstPiece:]), append(whole, o)
		totals.add(c.observe(w.request.Job, r.Usage(), r.Err))
	}
	c.count(totals)
	for _, o := range whole {
		c.take(o.index, &c.results[o.firstPiece])
	}
}

// runOnGPU takes each share of the pieces to its end by itself, so that the last batch leaves little to do.
func (c *call) runOnGPU(chosen []int) {
	shares := c.sharesOf(chosen)
	forCPU := make([][]int, len(shares))
	parallel.Together(len(shares), func(i int) {
		c.runOn(GPU, shares[i])
		var ended []int
		ended, forCPU[i] = c.fallBack(shares[i])
		parallel.Spans(len(ended), spanOf(len(chosen)), func(first, end int) { c.end(ended[first:end]...) })
	})
	c.runOnCPU(slices.Concat(forCPU...))
}

// sharesOf keeps the pieces that have a query in one share, since evaluate bounds the bins of those that it is given.
func (c *call) sharesOf(chosen []int) (shares [][]int) {
	const sharePieces = 128
	var decoded, scanned []int
	for _, i := range chosen {
		if c.work[i].query == nil {
			decoded = append(decoded, i)
		} else {
			scanned = append(scanned, i)
		}
	}
	if len(scanned) > 0 {
		shares = append(shares, scanned)
	}
	return slices.AppendSeq(shares, slices.Chunk(decoded, sharePieces))
}

// runOnCPU takes each piece from its start to its end, since the CPU has no dispatches to share.
func (c *call) runOnCPU(chosen []int) {
	queued := time.Now()
	parallel.For(len(chosen), func(k int) {
		i := chosen[k]
		c.results[i].Err = parallel.Guard(func() error {
			release, err := c.work[i].takeTurn(c.ctx)
			if err != nil {
				return err
			}
			defer release()
			c.results[i].Queue += time.Since(queued)
			c.runOn(CPU, chosen[k:k+1])
			return c.results[i].Err
		})
		c.end(i)
	})
}

// begin makes the allocations that Prepare announced.
func (c *call) begin(i int) error {
	start, w, r := time.Now(), c.work[i], &c.results[i]
	if w.Err != nil {
		return w.Err
	}
	r.Selection, r.Warnings, r.OnHost = w.Selection, w.warnings, w.onHost
	switch {
	case w.query != nil:
		w.query.Allocator = w.Allocator
		if err := w.query.PlaceZones(); err != nil {
			return err
		}
		r.Warnings = slices.Clip(w.query.Warnings)
	case w.request.Pixels:
		r.Pixels = w.Selection.Shapes().Allocate(w.Allocator)
	}
	r.Prepare = w.took + time.Since(start)
	return nil
}

// runOn takes pieces of which either all have a query, or none.
func (c *call) runOn(name Backend, chosen []int) {
	for _, i := range chosen {
		c.results[i].Backend = name
	}
	if c.work[chosen[0]].query == nil {
		c.decode(c.backend(name), chosen)
	} else {
		c.evaluate(c.backend(name), chosen)
	}
}

// decode answers the requests that need no scan.
func (c *call) decode(on backend.Backend, chosen []int) {
	tasks := make([]backend.Task, len(chosen))
	for k, i := range chosen {
		w := c.work[i]
		tasks[k] = backend.Task{ID: w.request.ID, Source: w.request.Source, Selection: w.Selection, Pixels: c.results[i].Pixels}
	}
	for k, decoded := range despiteOthers(c.ctx, on.Run, tasks) {
		w, r := c.work[chosen[k]], &c.results[chosen[k]]
		r.Err, r.Samples = decoded.Err, w.Selection.Samples()
		r.Add(decoded.Trace)
		if !w.request.Pixels {
			r.Aggregates = analysis.FromMoments(w.request.Analysis, w.Selection, decoded.Moments)
		}
	}
}
