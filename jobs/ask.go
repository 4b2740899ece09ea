package jobs

import (
	"context"
	"io"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/subband-dev/subband/internal/ask/report"
	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/query/options"
	"github.com/subband-dev/subband/internal/storage/blob"
	"github.com/subband-dev/subband/store"
)

// Reply delivers an answer. For a decode, pixels writes the output, and is valid only during the call.
type Reply func(result *report.Result, pixels func(io.Writer) error) error

// AskUpload answers a question about a file. Unless the options say not to, the file and a finished
// job are committed together before the reply, so a request that fails or is cut off leaves nothing.
func (r *Runner) AskUpload(ctx context.Context, kind string, file *blob.Staged, o options.Set, reply Reply) error {
	t := &task{kind: kind, Input: store.Input{Image: file.Digest, Options: o}, input: engine.Input{Source: file.Source(), Hints: hints(o)}}
	if o.Transient {
		return r.ask(ctx, t, nil, reply)
	}
	t.input.ID = file.Digest
	var flush errgroup.Group // The disk works while the engine does.
	flush.Go(func() error { return r.store.Flush(file) })
	kept := false
	defer func() {
		_ = flush.Wait() // An error matters only to a file that is kept.
		if !kept {
			r.forgetUnstored(ctx, file.Digest)
		}
	}()
	return r.ask(ctx, t, func(elapsed time.Duration) error {
		info, err := r.engine.Inspect(t.input)
		// A clean decode of everything has seen every packet already.
		if err == nil && (!o.Whole() || len(t.result.Warnings) > 0 || t.result.Frames < info.Frames || len(info.Pyramid) > 1) {
			info, err = r.engine.Verify(t.input)
		}
		if err != nil {
			return err
		}
		upload, err := newUpload(file, o, info)
		if err != nil {
			return err
		}
		if err := flush.Wait(); err != nil {
			return err
		}
		err = r.record(ctx, t, elapsed, &upload)
		kept = err == nil
		return err
	}, reply)
}

// AskImage answers a question about a stored image. Statistics are kept as a finished job; pixels are not.
func (r *Runner) AskImage(ctx context.Context, kind, id string, o options.Set, reply Reply) error {
	input := store.Input{Image: id, Options: o}
	files, err := r.store.Files(ctx, input.Images())
	if err != nil {
		return err
	}
	stored := newShelf(r.store, files)
	defer stored.release()
	t := stored.newTask(kind, input)
	answered := false
	err = r.ask(ctx, t, func(elapsed time.Duration) (err error) {
		if kind == Stats {
			err = r.record(ctx, t, elapsed, nil)
		} else {
			_, err = r.store.Image(ctx, id)
		}
		answered = err == nil
		return err
	}, reply)
	if !answered && r.forgetUnstored(ctx, id) {
		return store.UnknownImage(id)
	}
	return err
}

// ask runs one task, and replies if keep then succeeds.
func (r *Runner) ask(ctx context.Context, t *task, keep func(elapsed time.Duration) error, reply Reply) error {
	start := time.Now()
	r.measure(t)
	release, err := r.run(ctx, t)
	if err != nil {
		return err
	}
	defer release()
	if t.err != nil {
		return t.err
	}
	if keep != nil {
		if err := keep(time.Since(start)); err != nil {
			return err
		}
	}
	return reply(t.result, t.writePixels)
}

func (r *Runner) record(ctx context.Context, t *task, elapsed time.Duration, upload *store.Upload) error {
	t.result.Job = new(store.NewJobID())
	return r.store.RecordFinished(ctx, *t.result.Job, t.kind, elapsed, t.Input, t.result, upload)
}

// forgetUnstored empties the caches of an image that the store lacks, and reports whether it does.
func (r *Runner) forgetUnstored(ctx context.Context, id string) bool {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	if _, err := r.store.Image(ctx, id); fault.CodeOf(err) != fault.NotFound {
		return false
	}
	r.engine.Forget(id)
	return true
}
