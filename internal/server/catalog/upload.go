package catalog

import (
	"context"
	"encoding/json"

	"golang.org/x/sync/errgroup"

	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/parallel"
	"github.com/subband-dev/subband/internal/query/options"
	"github.com/subband-dev/subband/internal/storage/blob"
	"github.com/subband-dev/subband/internal/storage/intake"
	"github.com/subband-dev/subband/internal/storage/source"
	"github.com/subband-dev/subband/store"
)

// Upload is a file to keep, unless it has a Refusal already. It is staged, or else to be linked.
type Upload struct {
	Staged  *blob.Staged
	Link    func(context.Context) (intake.Linked, error)
	Name    string
	Refusal error
}

// Stored is what came of an Upload.
type Stored struct {
	store.Kept
	Slice   *container.Slice // if it is one of DICOM
	Refusal error
}

// Put stores, in one commit, those of the files whose structure is sound throughout.
// Of a file that is to be linked, only the headers are read.
func (c *Catalog) Put(ctx context.Context, files []Upload, o options.Set) ([]Stored, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	stored, described := make([]Stored, len(files)), make([]store.Upload, len(files))
	var links errgroup.Group
	links.SetLimit(linksAtOnce)
	parallel.For(len(files), func(i int) {
		noting := func(read describer) describer {
			return func(input engine.Input, o options.Set) (container.Info, error) {
				info, err := read(input, o)
				stored[i].Slice = info.Slice
				return info, err
			}
		}
		switch f := files[i]; {
		case f.Refusal != nil:
			stored[i].Refusal = f.Refusal
		case f.Link != nil:
			links.Go(func() error {
				described[i], stored[i].Refusal = c.describeLink(ctx, f, o, noting(c.ask.DescribeHeaders))
				return nil
			})
		default:
			described[i], stored[i].Refusal = c.describe(store.Upload{File: f.Staged, Name: f.Name}, f.Staged.Source(), o, noting(c.ask.Describe))
		}
	})
	_ = links.Wait() // Each error is its file's.
	var uploads []store.Upload
	for i, s := range stored {
		if s.Refusal == nil {
			uploads = append(uploads, described[i])
		} else if fault.IsTransient(s.Refusal) {
			return nil, s.Refusal
		}
	}
	kept, err := c.store.PutImages(ctx, uploads)
	if err != nil {
		return nil, err
	}
	for i := range stored {
		if stored[i].Refusal == nil {
			stored[i].Kept, kept = kept[0], kept[1:]
		}
	}
	return stored, nil
}

// A describer says what a file is.
type describer func(engine.Input, options.Set) (container.Info, error)

func (c *Catalog) describeLink(ctx context.Context, f Upload, o options.Set, read describer) (store.Upload, error) {
	linked, err := f.Link(ctx)
	if err != nil {
		return store.Upload{}, err
	}
	defer linked.Release()
	if linked.Version == "" {
		return store.Upload{}, fault.New(fault.UnsupportedFeature,
			"the server of %s gives neither ETag nor Last-Modified, so a change would go unseen: copy it, without link=true", linked.Place)
	}
	return c.describe(store.Upload{Linked: &linked, Name: f.Name}, linked.Source, o, read)
}

// describe completes an upload with what read says of its file.
func (c *Catalog) describe(upload store.Upload, src *source.Source, o options.Set, read describer) (store.Upload, error) {
	input := engine.Input{Source: src} // Without an id, a data set does not push what is in use out of the caches.
	if c.hasOwnFormat(input, o) {
		o.DType = ""
	}
	info, err := read(input, o)
	if o.Partial && (container.IsDamage(err) || fault.CodeOf(err) == fault.UnsupportedFormat) {
		info, err = container.Unreadable(err), nil
	}
	if err != nil {
		return upload, err
	}
	upload.Info, err = json.Marshal(info)
	upload.DType = o.DType
	return upload, err
}

// hasOwnFormat reports whether a file that came with a dtype has headers that open. The dtype is then
// a mistake, or meant for the other files of an archive, and the image must not remember it.
func (c *Catalog) hasOwnFormat(input engine.Input, o options.Set) bool {
	if o.DType == "" {
		return false
	}
	_, err := c.ask.DescribeHeaders(input, options.Set{Partial: true})
	return err == nil
}
