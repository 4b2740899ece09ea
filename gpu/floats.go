package gpu

import (
	"cmp"
	"context"
	"errors"
	"image"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/subband-dev/subband/gpu/internal/mem"
	"github.com/subband-dev/subband/gpu/internal/reduce"
	"github.com/subband-dev/subband/gpu/shard"
	"github.com/subband-dev/subband/internal/engine/backend"
	"github.com/subband-dev/subband/internal/format/array"
	"github.com/subband-dev/subband/internal/parallel"
	"github.com/subband-dev/subband/internal/query/scan"
	"github.com/subband-dev/subband/internal/storage/source"
)

// Touching fresh pages for these would add a quarter to the device's time.
var sparePartials = sync.Pool{New: func() any { return new([]reduce.Partial) }}

// reduceFloats is the fast way to the moments of a run of plain float32 values. Unless it
// reports the scan as handled, the general way has to answer.
func (p *Pool) reduceFloats(ctx context.Context, s *scan.Scan) (result backend.Result, handled bool, err error) {
	run, ok := floatRun(s)
	if !ok || len(p.workers()) == 0 || p.slots().ShardBytes() < reduce.ChunkBytes {
		return backend.Result{}, false, nil
	}
	start := time.Now()
	r := reduction{pool: p, slots: p.slots(), array: slotOf(&s.Images[0]), firstChunk: run.Offset / reduce.ChunkBytes}
	spare, chunks := sparePartials.Get().(*[]reduce.Partial), int((run.End()-1)/reduce.ChunkBytes+1-r.firstChunk)
	defer sparePartials.Put(spare)
	*spare = slices.Grow(*spare, chunks)
	r.partials = (*spare)[:chunks]
	if err := r.run(ctx, cutAt(run, r.slots.ShardBytes())); err != nil {
		return backend.Result{}, true, explain(err)
	}
	tally, ok := reduce.Merge(r.partials)
	if !ok {
		return backend.Result{}, false, nil
	}
	slices.Sort(r.devices)
	r.result.Tallies, r.result.Device = []scan.Tally{tally}, strings.Join(slices.Compact(r.devices), ", ")
	r.result.Execute = time.Since(start) - r.result.Prepare
	return r.result, true, nil
}

// floatRun returns the bytes of the file that the scan measures, if it asks for no more than their moments.
func floatRun(s *scan.Scan) (run source.Range, ok bool) {
	if s.Ask != scan.AskMoments || len(s.Targets) != 1 || len(s.Images) != 1 {
		return run, false
	}
	value, zone, img := &s.Values[s.Targets[0].Value], s.Zones[s.Targets[0].Zone], &s.Images[0]
	if value.Program != nil || value.Mask != nil || len(zone) != 1 ||
		img.Repeat != image.Pt(1, 1) || img.Phase != (image.Point{}) || len(img.Selection.Frames) > 1 {
		return run, false
	}
	input := &s.Inputs[value.Input]
	band := img.Selection.Bands[input.Band].Array
	lowest, highest := scan.Float32.Range()
	if band == nil || band.Type != array.Float32 || band.BigEndian || band.Offset%4 != 0 ||
		input.HasNodata || input.Low > lowest || input.High < highest {
		return run, false
	}
	run = band.Bytes(zone[0])
	return run, run.Length == 4*int64(zone[0].Dx())*int64(zone[0].Dy())
}

// cutAt divides r at the multiples of step.
func cutAt(r source.Range, step int64) (parts []source.Range) {
	for at := r.Offset; at < r.End(); at = parts[len(parts)-1].End() {
		parts = append(parts, source.Range{Offset: at, Length: min((at/step+1)*step, r.End()) - at})
	}
	return parts
}

// reduction is one call of reduceFloats. Its parts are ranges of the file, each within one shard.
type reduction struct {
	pool       *Pool
	slots      *shard.Manager
	array      shard.Array
	firstChunk int64
	partials   []reduce.Partial

	mu      sync.Mutex
	result  backend.Result
	devices []string
}

// portion is a worker's parts, those that it holds first: an upload might push them out.
type portion struct {
	worker *worker
	parts  []source.Range // until they are done
	err    error
}

// run does the parts on all devices at once. What a device fails at is dealt out again, to others if there are any.
func (r *reduction) run(ctx context.Context, parts []source.Range) error {
	var failed []*worker
	for attempt := 1; ; attempt++ {
		portions := r.deal(parts, r.pool.stationsBut(failed))
		var others sync.WaitGroup
		for _, p := range portions[1:] {
			others.Go(func() { r.work(ctx, p) })
		}
		r.work(ctx, portions[0])
		others.Wait()

		parts, failed = nil, nil
		for _, p := range portions {
			if _, retry := errors.AsType[deviceError](p.err); retry && attempt < attempts {
				parts, failed = append(parts, p.parts...), append(failed, p.worker)
			} else if p.err != nil {
				return p.err
			}
		}
		if len(parts) == 0 {
			return nil
		}
	}
}

// stationsBut returns the workers that have neither just failed nor are resting, or else all.
func (p *Pool) stationsBut(failed []*worker) []*worker {
	fit := slices.DeleteFunc(slices.Clone(p.workers()), func(s *worker) bool { return slices.Contains(failed, s) || s.node.Resting() })
	if len(fit) == 0 {
		return p.workers()
	}
	return fit
}

// deal leaves each part where it is resident, and spreads the rest evenly, in runs.
func (r *reduction) deal(parts []source.Range, workers []*worker) []*portion {
	portions, stored := make([]*portion, len(workers)), map[*worker]int64{}
	for i, s := range workers {
		portions[i], stored[s] = &portion{worker: s}, r.slots.Usage(s.node).ResidentBytes
	}
	var homeless []source.Range
	for _, part := range parts {
		home := r.slots.Home(r.array, part)
		if i := slices.IndexFunc(workers, func(s *worker) bool { return s.node == home }); i >= 0 {
			portions[i].parts = append(portions[i].parts, part)
		} else {
			homeless = append(homeless, part)
		}
	}
	slices.SortStableFunc(portions, func(a, b *portion) int {
		return cmp.Or(cmp.Compare(a.worker.load.Load(), b.worker.load.Load()), cmp.Compare(stored[a.worker], stored[b.worker]))
	})
	for i, p := range portions {
		left := len(portions) - i
		n := (len(homeless) + left - 1) / left
		p.parts, homeless = append(p.parts, homeless[:n]...), homeless[n:]
	}
	return slices.DeleteFunc(portions, func(p *portion) bool { return len(p.parts) == 0 })
}

// work streams a portion through its device, in as few submissions as the budget allows.
func (r *reduction) work(ctx context.Context, p *portion) {
	s := p.worker
	samples := int64(len(p.parts)) * r.slots.ShardBytes() / 4
	s.load.Add(samples)
	defer s.load.Add(-samples)
	for atOnce := int(r.slots.MostShards(s.node)); len(p.parts) > 0 && p.err == nil; {
		n := min(len(p.parts), max(atOnce, 1))
		err := ctx.Err()
		if err == nil {
			err = parallel.Guard(func() error { return r.submit(s, p.parts[:n]) })
		}
		switch {
		case err == nil:
			p.parts = p.parts[n:]
			s.node.Report(nil)
		case errors.Is(err, mem.ErrBusy):
			atOnce = n / 2
			time.Sleep(roomRetry)
		default:
			p.err = err
		}
	}
	if _, failed := errors.AsType[deviceError](p.err); failed {
		r.pool.log.Warn("a device failed", "device", s.node.Adapter.Name, "cause", p.err)
		s.node.Report(p.err)
	}
}

// submit reduces parts that fit the device together.
func (r *reduction) submit(s *worker, parts []source.Range) error {
	start := time.Now()
	s.node.Errands <- struct{}{}
	defer func() { <-s.node.Errands }()
	// An item that finds the heap full waits for these loans, and does not take the budget to be too small.
	s.crowded.RLock()
	defer s.crowded.RUnlock()
	session, err := s.node.Acquire()
	if err != nil {
		return deviceError{err}
	}
	defer session.Release()
	pieces := make([]reduce.Piece, 0, len(parts))
	for _, run := range joinAdjacent(parts) {
		loan, err := r.slots.Borrow(session, r.array, run)
		if err != nil {
			return blameLoan(err)
		}
		defer loan.Release()
		for _, piece := range loan.Pieces {
			first, last := piece.Offset/reduce.ChunkBytes, (piece.Offset+piece.Size-1)/reduce.ChunkBytes
			pieces = append(pieces, reduce.Piece{
				Range: piece.Range, Start: piece.Offset % reduce.ChunkBytes, Partials: r.partials[first-r.firstChunk : last+1-r.firstChunk],
			})
		}
		r.mu.Lock()
		r.result.Cache = max(r.result.Cache, loan.Served)
		r.mu.Unlock()
	}
	prepared := time.Since(start)
	s.batches.Add(1)
	defer s.node.Stopwatch.Add(backend.Executing, time.Now())
	if err := reduce.Run(session, pieces); err != nil {
		return blameDevice(err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.devices, r.result.Prepare = append(r.devices, s.node.Adapter.Name), max(r.result.Prepare, prepared)
	return nil
}

func joinAdjacent(parts []source.Range) (runs []source.Range) {
	for _, part := range parts {
		if n := len(runs); n > 0 && runs[n-1].End() == part.Offset {
			runs[n-1].Length += part.Length
		} else {
			runs = append(runs, part)
		}
	}
	return runs
}
