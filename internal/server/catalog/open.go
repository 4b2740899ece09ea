package catalog

import (
	"cmp"
	"context"

	"github.com/subband-dev/subband/internal/ask"
	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/storage/blob"
	"github.com/subband-dev/subband/internal/storage/source"
	"github.com/subband-dev/subband/store"
)

// Opened gives tasks their stored files, each opened once until Release.
type Opened struct {
	store   *store.Store
	files   map[string]store.Original
	sources map[string]*source.Source
	readers []blob.Reader
}

// Open looks images up. Their bytes are read only when a task needs them.
func (c *Catalog) Open(ctx context.Context, ids ...string) (*Opened, error) {
	files, err := c.store.Files(ctx, ids)
	return &Opened{store: c.store, files: files, sources: map[string]*source.Source{}}, err
}

// Input fails for an image that is not stored.
func (o *Opened) Input(id string) (engine.Input, error) {
	file, stored := o.files[id]
	if !stored {
		return engine.Input{}, store.UnknownImage(id)
	}
	if o.sources[id] == nil {
		reader := o.store.ReadImage(id, file.Bytes)
		o.readers, o.sources[id] = append(o.readers, reader), source.FromReaderAt(reader, file.Bytes)
	}
	return engine.Input{ID: id, Source: o.sources[id], Hints: container.Hints{DType: file.DType}}, nil
}

// Task returns a task that has failed already if one of its images is not stored.
func (o *Opened) Task(in store.Input) *ask.Task {
	t := &ask.Task{Image: in.Image, Options: in.Options}
	open := func(id string) {
		input, err := o.Input(id)
		t.Inputs, t.Err = append(t.Inputs, input), cmp.Or(t.Err, err)
	}
	if in.Options.Images == nil {
		open(in.Image)
	}
	for _, named := range in.Options.Images {
		open(named.Image)
	}
	return t
}

// Release closes the files.
func (o *Opened) Release() {
	for _, reader := range o.readers {
		reader.Release()
	}
}
