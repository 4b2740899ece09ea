package jobs

import (
	"context"

	"github.com/subband-dev/subband/internal/blob"
	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/options"
	"github.com/subband-dev/subband/internal/parallel"
	"github.com/subband-dev/subband/store"
)

// File is one to keep, unless it has a Refusal already.
type File struct {
	*blob.Staged
	Name    string
	Refusal error
}

// Stored is what came of a File.
type Stored struct {
	store.Kept
	Refusal error
}

// PutImages stores, in one commit, those of the files whose structure is sound throughout.
func (r *Runner) PutImages(ctx context.Context, files []File, o options.Set) ([]Stored, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	stored, described := make([]Stored, len(files)), make([]store.Upload, len(files))
	parallel.For(len(files), func(i int) {
		if f := files[i]; f.Refusal != nil {
			stored[i].Refusal = f.Refusal
		} else {
			// Without an id, a data set does not push what is in use out of the caches.
			described[i], stored[i].Refusal = r.describe(engine.Input{Source: f.Source(), Hints: hints(o)}, f.Staged, f.Name, true)
		}
	})
	var uploads []store.Upload
	for i, s := range stored {
		if s.Refusal == nil {
			uploads = append(uploads, described[i])
		} else if isTrouble(s.Refusal) {
			return nil, s.Refusal
		}
	}
	kept, err := r.store.PutImages(ctx, uploads)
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
