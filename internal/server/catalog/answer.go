package catalog

import (
	"cmp"
	"context"
	"io"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/subband-dev/subband/internal/ask"
	"github.com/subband-dev/subband/internal/ask/report"
	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/query/options"
	"github.com/subband-dev/subband/internal/storage/blob"
	"github.com/subband-dev/subband/internal/storage/source"
	"github.com/subband-dev/subband/store"
)

// Reply delivers an answer. For a kind with an output, output writes it, and is valid only during the call.
type Reply func(result *report.Result, output func(io.Writer) error) error

// AskUpload answers a request about a file. If the file is to be kept, it and a finished
// job are committed together before the reply, so a request that fails or is cut off leaves nothing.
func (c *Catalog) AskUpload(ctx context.Context, kind *ask.Kind, file *blob.Staged, o options.Set, reply Reply) error {
	start := time.Now()
	t := &ask.Task{Image: file.Digest, Options: o, Inputs: []engine.Input{{Source: file.Source()}}}
	if !keeps(o, file.Source()) {
		return c.ask.One(ctx, kind, t, func() error { return reply(t.Result, t.Output) })
	}
	t.Inputs[0].ID = file.Digest
	var flush errgroup.Group // The disk works while the engine does.
	flush.Go(func() error { return c.store.Flush(file) })
	kept := false
	defer func() {
		_ = flush.Wait() // An error matters only to a file that is kept.
		if !kept {
			c.ForgetDeleted(ctx, file.Digest)
		}
	}()
	return c.ask.One(ctx, kind, t, func() error {
		elapsed := time.Since(start)
		upload, err := c.describe(store.Upload{File: file, Name: o.Name}, t.Inputs[0].Source, o, func(input engine.Input, as options.Set) (container.Info, error) {
			if as.DType != o.DType { // The task read the file as something else.
				return c.ask.Describe(input, as)
			}
			return c.ask.DescribeAnswered(t)
		})
		if err := cmp.Or(err, flush.Wait()); err != nil {
			return err
		}
		if err := c.record(ctx, kind, t, elapsed, &upload); err != nil {
			return err
		}
		kept = true
		return reply(t.Result, t.Output)
	})
}

// keeps follows the option store. Without it, DICOM is not kept, because it names a patient.
func keeps(o options.Set, file *source.Source) bool {
	if o.Store != nil {
		return *o.Store
	}
	return !container.MayNamePatient(file)
}

// AskImage answers a request about a stored image. A result without an output is kept as a finished job, unless the options say not to store it.
func (c *Catalog) AskImage(ctx context.Context, kind *ask.Kind, id string, o options.Set, reply Reply) error {
	start, input := time.Now(), store.Input{Image: id, Options: o}
	opened, err := c.Open(ctx, input.Images()...)
	if err != nil {
		return err
	}
	defer opened.Release()
	t, stillStored := opened.Task(input), false
	err = c.ask.One(ctx, kind, t, func() (err error) {
		if kind.HasOutput || o.Store != nil && !*o.Store {
			_, err = c.store.Image(ctx, id)
		} else {
			err = c.record(ctx, kind, t, time.Since(start), nil)
		}
		if err != nil {
			return err
		}
		stillStored = true
		return reply(t.Result, t.Output)
	})
	if !stillStored && c.ForgetDeleted(ctx, id) != nil {
		return store.UnknownImage(id)
	}
	return err
}

func (c *Catalog) record(ctx context.Context, kind *ask.Kind, t *ask.Task, elapsed time.Duration, upload *store.Upload) error {
	t.Result.Job = new(store.NewJobID())
	return c.store.RecordFinished(ctx, *t.Result.Job, kind.Name, elapsed, store.Input{Image: t.Image, Options: t.Options}, t.Result, upload)
}
