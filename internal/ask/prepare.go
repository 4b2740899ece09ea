package ask

import (
	"context"
	"slices"

	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/engine/backend"
	"github.com/subband-dev/subband/internal/query/analysis"
	"github.com/subband-dev/subband/internal/query/options"
)

// The tasks that are prepared together may have plans of this size without a claim, so that ordinary ones never queue.
const (
	freePlanBytes    = 256 << 10
	freePlanBytesPer = 32 << 10 // more for each task: 16 bands
)

// prepare has the engine check and size the first count of the tasks, which is at least one. Their plans are
// paid for until release, by when their batches must have made their own claims.
func (s *Service) prepare(ctx context.Context, kind *Kind, tasks []*Task, freeBytes int64) (count int, release func(), err error) {
	release = func() {}
	waiting := unfailed(tasks)
	if !kind.planned || len(waiting) == 0 {
		return len(tasks), release, nil
	}
	requests := make([]engine.Request, len(waiting))
	for i, t := range waiting {
		if requests[i] = s.request(t); kind.pixels {
			requests[i].Pixels, requests[i].Analysis = true, pixelOptions(&t.Options)
		}
	}
	work, needed := s.engine.PrepareWithin(freeBytes, requests)
	if needed > 0 {
		if release, err = s.claimPlan(ctx, needed); err != nil {
			return 0, nil, err
		}
		work = s.engine.Prepare(requests[0])
	}
	for i, w := range work {
		t := waiting[i]
		t.work, t.hostBytes, t.Err = w, w.HostBytes+w.IndexBytes, s.config.Memory.Large.Check(w.HostBytes)
		if w.PlanBytes > freePlanBytesPer {
			t.hostBytes += w.PlanBytes
		}
		if kind.size != nil && t.Err == nil && w.Err == nil {
			kind.size(s, t)
		}
	}
	if len(work) == len(waiting) {
		return len(tasks), release, nil
	}
	return slices.Index(tasks, waiting[len(work)]), release, nil
}

func (s *Service) claimPlan(ctx context.Context, bytes int64) (release func(), err error) {
	if backend.IsBackground(ctx) {
		return s.config.Memory.JobPlans.ClaimUpTo(ctx, bytes)
	}
	return s.config.Memory.Plans.ClaimUpTo(ctx, bytes)
}

// inRounds prepares all the tasks, and gives use as many at a time as prepare takes.
func (s *Service) inRounds(ctx context.Context, kind *Kind, tasks []*Task, use func([]*Task) error) error {
	freeBytes := freePlanBytes + freePlanBytesPer*int64(len(tasks))
	round := func() error {
		count, release, err := s.prepare(ctx, kind, tasks, freeBytes)
		if err != nil {
			return err
		}
		defer release()
		prepared := tasks[:count]
		tasks = tasks[count:]
		return use(prepared)
	}
	for len(tasks) > 0 {
		if err := round(); err != nil {
			return err
		}
	}
	return nil
}

// pixelOptions adds the kind of view that a window makes. An automatic one must meet no blend of data and emptiness.
func pixelOptions(o *options.Set) *analysis.Options {
	asked := o.Options
	switch {
	case o.AutoWindow:
		asked.View = analysis.ExactView
	case o.Window != nil:
		asked.View = analysis.SmoothView
	default:
		return o.Asked()
	}
	return &asked
}
