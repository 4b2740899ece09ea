package jobs

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/parallel"
	"github.com/subband-dev/subband/internal/storage/blob"
	"github.com/subband-dev/subband/store"
)

const (
	// batchBytes of files, pixels and findings end a batch, which bounds memory and the work that a crash loses.
	batchBytes = 128 << 20

	// What the findings of one item may hold: a count of each 16-bit value.
	distributionBytes = 1 << 20
)

// A batch is the items that go to the engine in one call and to the store in one commit.
type batch struct {
	items []store.Item
	tasks []*task
}

// inBatches goes on after a batch that fails, and returns the first error.
func (r *Runner) inBatches(ctx context.Context, job store.Job, items []store.Item, run func(batch) error) (trouble error) {
	files, err := r.lookUp(ctx, job.ID, items)
	if err != nil {
		return err
	}
	stored := newShelf(r.store, files)
	defer stored.release()
	defer r.forgetMissing(ctx, files)
	for len(items) > 0 && ctx.Err() == nil {
		b := r.fillBatch(job, items, stored)
		items, trouble = items[len(b.items):], cmp.Or(trouble, run(b))
		stored.release()
	}
	return cmp.Or(trouble, ctx.Err())
}

// lookUp finds the items' files, and gives the job's zones to the items that use them.
func (r *Runner) lookUp(ctx context.Context, job string, items []store.Item) (files map[string]store.Original, err error) {
	var zones []byte
	ids := make([]string, 0, len(items))
	for i := range items {
		if ids = append(ids, items[i].Images()...); !items[i].Options.JobZones {
			continue
		}
		if zones == nil {
			if zones, err = r.store.Zones(ctx, job); err != nil {
				return nil, err
			}
		}
		items[i].Options.Zones = zones
	}
	return r.store.Files(ctx, ids)
}

func (r *Runner) fillBatch(job store.Job, items []store.Item, stored *openBlobs) (b batch) {
	waited := max(time.Since(job.Created), 0)
	for bytes := int64(0); len(b.tasks) < len(items) && bytes < batchBytes; {
		t := stored.newTask(job.Kind, items[len(b.tasks)].Input)
		t.waited = waited
		r.measure(t)
		b.tasks, bytes = append(b.tasks, t), bytes+t.fileBytes+t.heldBytes
		if t.Options.Histograms() || t.Options.Percentiles != nil {
			bytes += distributionBytes
		}
	}
	b.items = items[:len(b.tasks)]
	return b
}

// runItems gives the items their outcomes. Those that met trouble with storage are left for
// another attempt, and the error says so.
func (r *Runner) runItems(ctx context.Context, job store.Job, items []store.Item) error {
	return r.inBatches(ctx, job, items, func(b batch) error { return r.runBatch(ctx, job, b) })
}

func (r *Runner) runBatch(ctx context.Context, job store.Job, b batch) error {
	if job.Kind == Validate {
		if err := r.validateAll(ctx, b.tasks); err != nil {
			return err
		}
		return r.settle(ctx, job, b)
	}
	release, err := r.run(ctx, b.tasks...)
	if err != nil {
		return err
	}
	defer release()
	return r.settle(ctx, job, b)
}

// settle records the outcomes of a batch that has run.
func (r *Runner) settle(ctx context.Context, job store.Job, b batch) error {
	outputs := make([]*blob.Staged, len(b.tasks))
	if job.Kind == Decode {
		parallel.For(len(outputs), func(i int) { outputs[i] = r.stageOutput(b.tasks[i]) })
	}
	outcomes := make([]store.Outcome, 0, len(b.tasks))
	var trouble error
	for i, t := range b.tasks {
		if outputs[i] != nil {
			defer outputs[i].Discard()
		}
		if outcome, err := r.outcomeOf(ctx, &job.ID, t); err != nil {
			trouble = err
		} else {
			outcome.Index, outcome.Output = b.items[i].Index, outputs[i]
			outcomes = append(outcomes, outcome)
		}
	}
	return errors.Join(r.recordOutcomes(ctx, job.ID, outcomes), trouble)
}

// stageOutput writes the pixels of a decode that succeeded, and fails it if they cannot be written.
func (r *Runner) stageOutput(t *task) (output *blob.Staged) {
	if t.err == nil {
		t.err = parallel.Guard(func() (err error) {
			if output, err = r.store.Blobs().Stage(t.writePixels); err != nil {
				return err
			}
			return output.Flush()
		})
	}
	return output
}

// outcomeOf returns an error for a task whose failure says nothing about its question.
func (r *Runner) outcomeOf(ctx context.Context, job *string, t *task) (store.Outcome, error) {
	if t.err == nil {
		t.result.Job = job
		return store.Outcome{Images: t.Images(), Result: t.result, Tally: t.tally}, nil
	}
	for _, id := range t.Images() {
		if fault.CodeOf(t.err) == "" && r.forgetUnstored(ctx, id) {
			t.err = store.UnknownImage(id)
		}
	}
	if isTrouble(t.err) {
		return store.Outcome{}, t.err
	}
	return store.Outcome{Images: t.Images(), Error: &fault.Error{Code: fault.CodeOf(t.err), Detail: t.err.Error()}}, nil
}

// isTrouble tells the server's own failures, which may pass, from those of a file or a question.
func isTrouble(err error) bool {
	code := fault.CodeOf(err)
	return err != nil && (code == "" || code == fault.Unavailable)
}

func (r *Runner) recordOutcomes(ctx context.Context, job string, outcomes []store.Outcome) error {
	if len(outcomes) == 0 {
		return nil
	}
	deleted, err := r.store.Record(ctx, job, outcomes)
	for _, image := range deleted {
		r.engine.Forget(image)
	}
	r.waiters.wake(job)
	for _, o := range outcomes {
		if o.Error != nil && err == nil {
			r.itemFailed(o.Error.Code)
		}
	}
	return err
}

// forgetMissing empties the caches of files that were deleted while their items ran, and so were cached anew.
func (r *Runner) forgetMissing(ctx context.Context, read map[string]store.Original) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	left, err := r.store.Files(ctx, slices.Collect(maps.Keys(read)))
	for id := range read {
		if _, stored := left[id]; !stored && err == nil {
			r.engine.Forget(id)
			r.store.ForgetImage(id)
		}
	}
}
