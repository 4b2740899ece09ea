package jobs

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/parallel"
	"github.com/subband-dev/subband/internal/query/options"
	"github.com/subband-dev/subband/internal/storage/blob"
	"github.com/subband-dev/subband/store"
)

// Upload is one to keep, unless it has a Refusal already.
type Upload struct {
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
func (r *Runner) PutImages(ctx context.Context, files []Upload, o options.Set) ([]Stored, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	stored, described := make([]Stored, len(files)), make([]store.Upload, len(files))
	parallel.For(len(files), func(i int) {
		if f := files[i]; f.Refusal != nil {
			stored[i].Refusal = f.Refusal
		} else {
			described[i], stored[i].Refusal = r.describe(f, o)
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

// describe reads every packet header. With Partial, it takes a file that is damaged beyond its main headers.
func (r *Runner) describe(f Upload, o options.Set) (store.Upload, error) {
	// Without an id, a data set does not push what is in use out of the caches.
	input := engine.Input{Source: f.Source(), Hints: hints(o)}
	o.Name = f.Name
	info, damage := r.engine.Verify(input)
	if damage == nil {
		return newUpload(f.Staged, o, info)
	}
	input.Hints.Partial = true
	info, err := r.engine.Inspect(input)
	if err != nil || !container.IsDamage(damage) {
		return store.Upload{}, damage
	} else if !o.Partial {
		return store.Upload{}, fmt.Errorf("%w, or store it as it is with partial=true", damage)
	}
	info.Warnings = fault.AddWarnings(info.Warnings, fault.Warning{Code: "damaged", Detail: damage.Error()})
	return newUpload(f.Staged, o, info)
}

func newUpload(file *blob.Staged, o options.Set, info container.Info) (store.Upload, error) {
	text, err := json.Marshal(info)
	return store.Upload{File: file, Name: o.Name, Info: text, DType: o.DType}, err
}
