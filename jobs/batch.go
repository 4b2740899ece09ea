package jobs

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/subband-dev/subband/internal/blob"
	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/source"
	"github.com/subband-dev/subband/store"
)

// batchBytes of files and pixels end a batch, which bounds memory and the work that a crash loses.
const batchBytes = 128 << 20

// A batch is the items that go to the engine in one call and to the store in one commit.
type batch struct {
	indexes []int
	tasks   []*task
	bytes   int64
	readers []blob.Reader
}

// runItems gives the items their outcomes. Those that met trouble with storage are left for
// another attempt, and the error says so.
func (r *Runner) runItems(ctx context.Context, job store.Job, items []store.Item) error {
	var trouble error
	for len(items) > 0 && ctx.Err() == nil {
		b := r.fillBatch(job, items)
		items = items[len(b.tasks):]
		trouble = cmp.Or(trouble, r.runBatch(ctx, job.ID, b))
	}
	return cmp.Or(trouble, ctx.Err())
}

func (r *Runner) fillBatch(job store.Job, items []store.Item) *batch {
	b := &batch{}
	sources := map[string]*source.File{}
	for _, item := range items {
		t := &task{kind: job.Kind, image: item.Image, options: item.Options, waited: max(time.Since(job.Created), 0)}
		if item.Bytes == 0 {
			t.err = store.UnknownImage(item.Image)
		} else {
			if sources[item.Image] == nil {
				reader := r.store.ReadImage(item.Image, item.Bytes)
				b.readers, sources[item.Image] = append(b.readers, reader), source.FromReaderAt(reader, item.Bytes)
			}
			t.input = engine.Input{ID: item.Image, Source: sources[item.Image]}
			r.measure(t)
		}
		b.indexes, b.tasks = append(b.indexes, item.Index), append(b.tasks, t)
		if b.bytes += item.Bytes + t.pixelBytes; b.bytes >= batchBytes {
			break
		}
	}
	return b
}

func (r *Runner) runBatch(ctx context.Context, job string, b *batch) error {
	defer func() {
		for _, reader := range b.readers {
			reader.Release()
		}
	}()
	release, err := r.run(ctx, b.tasks...)
	if err != nil {
		return err
	}
	defer release()
	outputs := r.stageOutputs(b.tasks)
	var outcomes []store.Outcome
	var trouble error
	for i, t := range b.tasks {
		if outputs[i] != nil {
			defer outputs[i].Discard()
		}
		if outcome, err := r.outcomeOf(ctx, job, t); err != nil {
			trouble = err
		} else {
			outcome.Index, outcome.Output = b.indexes[i], outputs[i]
			outcomes = append(outcomes, outcome)
		}
	}
	return errors.Join(r.recordOutcomes(ctx, job, outcomes), trouble)
}

// stageOutputs writes the pixels of the decodes that succeeded, and fails those that it cannot write.
func (r *Runner) stageOutputs(tasks []*task) []*blob.Staged {
	outputs := make([]*blob.Staged, len(tasks))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, t := range tasks {
		if t.pixels != nil {
			group.Go(func() error {
				if outputs[i], t.err = r.store.Blobs().Stage(t.writePixels); t.err == nil {
					t.err = outputs[i].Flush()
				}
				return nil
			})
		}
	}
	_ = group.Wait() // Each task holds its own error.
	return outputs
}

// outcomeOf returns an error for a task whose failure says nothing about its question.
func (r *Runner) outcomeOf(ctx context.Context, job string, t *task) (store.Outcome, error) {
	if t.err == nil {
		t.result.Job = &job
		return store.Outcome{Images: []string{t.image}, Result: t.result, Tally: t.tally}, nil
	}
	code := fault.CodeOf(t.err)
	if code == "" && r.forgetUnstored(ctx, t.image) {
		t.err, code = store.UnknownImage(t.image), fault.NotFound
	}
	if code == "" || code == fault.Unavailable {
		return store.Outcome{}, t.err
	}
	return store.Outcome{Error: &fault.Error{Code: code, Detail: t.err.Error()}}, nil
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
	return err
}
