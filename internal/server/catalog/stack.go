package catalog

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"time"

	"github.com/subband-dev/subband/internal/ask"
	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/format/stack"
	"github.com/subband-dev/subband/internal/query/options"
	"github.com/subband-dev/subband/store"
)

// ReadMembers fills in what the headers of some files say of the stacks that they may be in.
func (c *Catalog) ReadMembers(files []stack.File, o options.Set) {
	stack.Read(files, c.engine.Limits(), o.Partial)
}

// ReadSlices is ReadMembers for stored files. Those that have been deleted meanwhile get an Err.
func (c *Catalog) ReadSlices(ctx context.Context, files []stack.File) error {
	const atOnce = 128
	for group := range slices.Chunk(files, atOnce) {
		ids := make([]string, len(group))
		for i, f := range group {
			ids[i] = f.ID
		}
		opened, err := c.Open(ctx, ids...)
		if err != nil {
			return err
		}
		for i, id := range ids {
			input, err := opened.Input(id)
			group[i].Source, group[i].Err = input.Source, err
		}
		c.ReadMembers(group, options.Set{Partial: true})
		opened.Release()
		for i := range group {
			if group[i].Source = nil; fault.IsTransient(group[i].Err) {
				return group[i].Err
			}
		}
	}
	return nil
}

// PutStack stores a stack of images that are stored.
func (c *Catalog) PutStack(ctx context.Context, s stack.Stack, o options.Set) (store.Kept, error) {
	upload := store.Upload{Name: s.Name}
	for _, m := range s.Members {
		upload.Members = append(upload.Members, m.ID)
	}
	opened, err := c.Open(ctx, upload.Members...)
	if err != nil {
		return store.Kept{}, err
	}
	defer opened.Release()
	s.Members = slices.Clone(s.Members)
	for i, m := range s.Members {
		input, err := opened.Input(m.ID)
		if err != nil {
			return store.Kept{}, err
		}
		s.Members[i].Source = input.Source
	}
	upload.File = c.store.Blobs().StageBytes(s.Manifest)
	defer upload.File.Discard()
	if upload, err = c.describe(upload, s.Join(), options.Set{}, func(input engine.Input, _ options.Set) (container.Info, error) {
		return c.ask.DescribeHeaders(input, options.Set{Partial: o.Partial})
	}); err != nil {
		return store.Kept{}, err
	}
	kept, err := c.store.PutImages(ctx, []store.Upload{upload})
	if err != nil {
		return store.Kept{}, err
	}
	return kept[0], nil
}

// AskStack answers a request about a stack whose members are not stored. If it is to be kept, as AskUpload decides that,
// keep must store it, and is called only once there is an answer.
func (c *Catalog) AskStack(ctx context.Context, kind *ask.Kind, s stack.Stack, o options.Set, keep func() error, reply Reply) error {
	start, id := time.Now(), sha256.Sum256(s.Manifest)
	t := &ask.Task{Image: hex.EncodeToString(id[:]), Options: o, Inputs: []engine.Input{{Source: s.Join()}}}
	return c.ask.One(ctx, kind, t, func() error {
		if elapsed := time.Since(start); keeps(o, s.Members[0].Source) {
			if err := keep(); err != nil {
				return err
			}
			if err := c.record(ctx, kind, t, elapsed, nil); err != nil {
				return err
			}
		}
		return reply(t.Result, t.Output)
	})
}
