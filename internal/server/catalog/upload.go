package catalog

import (
	"context"
	"encoding/json"

	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/parallel"
	"github.com/subband-dev/subband/internal/query/options"
	"github.com/subband-dev/subband/internal/storage/blob"
	"github.com/subband-dev/subband/store"
)

// Upload is a file to keep, unless it has a Refusal already.
type Upload struct {
	*blob.Staged
	Name    string
	Refusal error
}

// Stored is what came of an Upload.
type Stored struct {
	store.Kept
	Refusal error
}

// Put stores, in one commit, those of the files whose structure is sound throughout.
func (c *Catalog) Put(ctx context.Context, files []Upload, o options.Set) ([]Stored, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	stored, described := make([]Stored, len(files)), make([]store.Upload, len(files))
	parallel.For(len(files), func(i int) {
		if f := files[i]; f.Refusal != nil {
			stored[i].Refusal = f.Refusal
		} else {
			described[i], stored[i].Refusal = c.describe(f, o)
		}
	})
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

func (c *Catalog) describe(f Upload, o options.Set) (store.Upload, error) {
	// Without an id, a data set does not push what is in use out of the caches.
	info, err := c.ask.Describe(engine.Input{Source: f.Source()}, o)
	if err != nil {
		return store.Upload{}, err
	}
	o.Name = f.Name
	return newUpload(f.Staged, o, info)
}

func newUpload(file *blob.Staged, o options.Set, info container.Info) (store.Upload, error) {
	text, err := json.Marshal(info)
	return store.Upload{File: file, Name: o.Name, Info: text, DType: o.DType}, err
}
