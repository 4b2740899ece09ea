package jobs

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/subband-dev/subband/internal/ask"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/memory"
	"github.com/subband-dev/subband/internal/parallel"
	"github.com/subband-dev/subband/internal/query/analysis"
	"github.com/subband-dev/subband/internal/query/zone"
	"github.com/subband-dev/subband/internal/storage/blob"
	"github.com/subband-dev/subband/store"
)

// inSpans calls run for each span of a chunk, with the memory for its zones claimed. That comes before a turn,
// so whoever has a turn waits for no zones.
func (r *Runner) inSpans(ctx context.Context, c store.Chunk, run func(store.Span) error) error {
	spans, err := r.store.Spans(ctx, c)
	for i := 0; i < len(spans) && err == nil; i++ {
		err = r.runSpan(ctx, spans[i], run)
	}
	return err
}

func (r *Runner) runSpan(ctx context.Context, span store.Span, run func(store.Span) error) error {
	release, err := memory.ClaimZones(ctx, r.memory.JobZones, span.ZoneBytes)
	if err != nil {
		return err
	}
	defer release()
	return run(span)
}

// inBatches answers a job's items, and has settle take each batch. It goes on after a batch that cannot be settled,
// and returns the first error.
func (r *Runner) inBatches(ctx context.Context, job store.Job, items []store.Item, pass *analysis.Pass,
	settle func([]store.Item, []*ask.Task) error) error {
	if err := r.fillInZones(ctx, job.ID, items); err != nil {
		return err
	}
	ids := make([]string, 0, len(items))
	for i := range items {
		ids = append(ids, items[i].Images()...)
	}
	opened, err := r.catalog.Open(ctx, ids...)
	if err != nil {
		return err
	}
	defer opened.Release()
	defer r.catalog.ForgetDeleted(ctx, ids...)

	tasks := func(yield func(*ask.Task) bool) {
		for _, item := range items {
			t := opened.Task(item.Input)
			t.Pass, t.Waited = pass, max(time.Since(job.Created), 0)
			if !yield(t) {
				return
			}
		}
	}
	var trouble error
	unsettled := items
	err = r.ask.Each(ctx, ask.KindNamed(job.Kind), tasks, func(batch []*ask.Task) error {
		trouble = cmp.Or(trouble, settle(unsettled[:len(batch)], batch))
		unsettled = unsettled[len(batch):]
		return nil
	})
	return cmp.Or(trouble, err)
}

// fillInZones gives the job's zones, which are stored once, to the items that use them.
func (r *Runner) fillInZones(ctx context.Context, job string, items []store.Item) (err error) {
	var zones *zone.Text
	for i := range items {
		if !items[i].Options.JobZones {
			continue
		}
		if zones == nil {
			if zones, err = r.store.Zones(ctx, job); err != nil {
				return err
			}
		}
		items[i].Options.Zones = zones
	}
	return nil
}

// runItems gives the items their outcomes. Those that met trouble with storage are left for
// another attempt, and the error says so.
func (r *Runner) runItems(ctx context.Context, job store.Job, items []store.Item) error {
	return r.inBatches(ctx, job, items, nil, func(items []store.Item, tasks []*ask.Task) error { return r.settle(ctx, job, items, tasks) })
}

// settle records the outcomes of a batch that has run, in one commit.
func (r *Runner) settle(ctx context.Context, job store.Job, items []store.Item, tasks []*ask.Task) error {
	outputs := make([]*blob.Staged, len(tasks))
	if ask.KindNamed(job.Kind).HasOutput {
		parallel.For(len(outputs), func(i int) { outputs[i] = r.stageOutput(tasks[i]) })
	}
	outcomes := make([]store.Outcome, 0, len(tasks))
	var trouble error
	for i, t := range tasks {
		if outputs[i] != nil {
			defer outputs[i].Discard()
		}
		outcome := store.Outcome{Index: items[i].Index, Images: items[i].Images()}
		if t.Err == nil {
			t.Result.Job = &job.ID
			outcome.Result, outcome.Tally, outcome.Output = t.Result, t.Pool, outputs[i]
		} else if outcome.Error = r.failureOf(ctx, outcome.Images, t.Err); outcome.Error == nil {
			trouble = t.Err
			continue
		}
		outcomes = append(outcomes, outcome)
	}
	return errors.Join(r.recordOutcomes(ctx, job.ID, outcomes), trouble)
}

// stageOutput writes the output of a task that succeeded, and fails the task if it cannot be written.
func (r *Runner) stageOutput(t *ask.Task) (output *blob.Staged) {
	if t.Err == nil {
		t.Err = parallel.Guard(func() (err error) {
			if output, err = r.store.Blobs().Stage(t.Output); err != nil {
				return err
			}
			return output.Flush()
		})
	}
	return output
}

// failureOf gives the error to record for an item, or nil if err is the server's own and another attempt may succeed.
func (r *Runner) failureOf(ctx context.Context, images []string, err error) *fault.Error {
	if fault.CodeOf(err) == "" { // as when a blob goes while it is read
		if deleted := r.catalog.ForgetDeleted(ctx, images...); deleted != nil {
			err = store.UnknownImage(deleted[0])
		}
	}
	if fault.IsTransient(err) {
		return nil
	}
	return fault.Flatten(err)
}

func (r *Runner) recordOutcomes(ctx context.Context, job string, outcomes []store.Outcome) error {
	if len(outcomes) == 0 {
		return nil
	}
	err := r.store.Record(ctx, job, outcomes)
	r.waiters.wake(job)
	for _, o := range outcomes {
		if o.Error != nil && err == nil {
			r.itemFailed(o.Error.Code)
		}
	}
	return err
}
