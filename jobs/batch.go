package jobs

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/subband-dev/subband/internal/ask"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/memory"
	"github.com/subband-dev/subband/internal/parallel"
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

// inBatches answers a job's items. adjust sees each task before it runs, and settle takes each batch, with the place
// of its first item. It goes on after a batch that cannot be settled, and returns the first error.
func (r *Runner) inBatches(ctx context.Context, job store.Job, items []store.Item,
	adjust func(i int, t *ask.Task), settle func(first int, batch []*ask.Task) error) error {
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
		for i, item := range items {
			t := opened.Task(item.Input)
			t.Waited = max(time.Since(job.Created), 0)
			adjust(i, t)
			if !yield(t) {
				return
			}
		}
	}
	var trouble error
	settled := 0
	err = r.ask.Each(ctx, ask.KindNamed(job.Kind), tasks, func(batch []*ask.Task) error {
		trouble = cmp.Or(trouble, settle(settled, batch))
		settled += len(batch)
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
func (r *Runner) runItems(job *activeJob, items []store.Item) error {
	finished := make([]*finishedItem, len(items))
	// A batch that is cut off is not settled, and its outputs must not stay staged.
	defer func() { _ = r.record(job, withoutNil(finished)) }()
	adjust := func(i int, t *ask.Task) {
		t.Job = job.inEngine
		t.Ended = func() {
			if finished[i] = r.finish(job, &items[i], t); finished[i] != nil {
				job.progress.add(finished[i])
			}
		}
	}
	return r.inBatches(job.running, job.Job, items, adjust, func(first int, batch []*ask.Task) (trouble error) {
		for i, t := range batch {
			if finished[first+i] == nil { // It failed before it ran, or met trouble.
				finished[first+i] = r.finish(job, &items[first+i], t)
			}
			if finished[first+i] == nil {
				trouble = cmp.Or(t.Err, job.running.Err())
			}
		}
		return errors.Join(r.record(job, withoutNil(finished[first:][:len(batch)])), trouble)
	})
}

func withoutNil(items []*finishedItem) []*finishedItem {
	return slices.DeleteFunc(slices.Clone(items), func(item *finishedItem) bool { return item == nil })
}

// finish gives a task's item its outcome, or nil if it needs another attempt.
func (r *Runner) finish(job *activeJob, item *store.Item, t *ask.Task) *finishedItem {
	if job.running.Err() != nil {
		return nil
	}
	outcome := store.Outcome{Index: item.Index, Images: item.Images()}
	if t.Err == nil && t.Output != nil {
		outcome.Output, t.Err = r.stageOutput(t)
	}
	if t.Err == nil {
		t.Result.Job = &job.ID
		outcome.Result, outcome.Tally = t.Result, t.Pool
	} else if outcome.Error = r.failureOf(job.running, outcome.Images, t.Err); outcome.Error == nil {
		return nil
	}
	return &finishedItem{outcome: outcome, usage: t.Usage}
}

func (r *Runner) stageOutput(t *ask.Task) (output *blob.Staged, err error) {
	err = parallel.Guard(func() (err error) {
		if output, err = r.store.Blobs().Stage(t.Output); err != nil {
			return err
		}
		return output.Flush()
	})
	if err != nil && output != nil {
		output.Discard()
		return nil, err
	}
	return output, err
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
