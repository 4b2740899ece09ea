package catalog

import (
	"cmp"
	"context"
	"maps"

	"golang.org/x/sync/errgroup"

	"github.com/subband-dev/subband/internal/ask"
	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/storage/source"
	"github.com/subband-dev/subband/store"
)

// linksAtOnce are opened together, since each may wait for a server.
const linksAtOnce = 16

// Opened gives tasks their stored and linked files, each opened once until Release.
type Opened struct {
	store *store.Store
	files map[string]*openedFile
}

type openedFile struct {
	store.Original
	source *source.Source
	joined *source.Source // of a stack
	err    error          // why a linked file cannot be read
}

// Open looks images up, and checks that the linked ones have not changed, since the engine may answer from its caches.
// Their bytes are read only when a task needs them, and only until ctx ends.
func (c *Catalog) Open(ctx context.Context, ids ...string) (*Opened, error) {
	originals, err := c.withMembers(ctx, ids)
	if err != nil {
		return nil, err
	}
	for id, original := range originals {
		if original.Outdated && original.DType != "" { // An earlier version remembered a dtype even for a file with headers.
			image, err := c.Image(ctx, id)
			if err != nil && fault.CodeOf(err) != fault.NotFound {
				return nil, err
			}
			original.DType = image.DType
			originals[id] = original
		}
	}
	o := &Opened{store: c.store, files: make(map[string]*openedFile, len(originals))}
	scratch := c.roots.NewScratch()
	var links errgroup.Group
	links.SetLimit(linksAtOnce)
	for id, original := range originals {
		f := &openedFile{Original: original}
		if o.files[id] = f; f.Link == nil {
			f.source = c.store.OpenImage(ctx, original)
			continue
		}
		links.Go(func() error {
			linked, err := c.roots.Open(ctx, *f.Link, scratch)
			f.source, f.err = linked.Source, err
			return nil
		})
	}
	err = links.Wait()
	for _, f := range o.files {
		if len(f.Members) > 0 {
			o.join(f)
		}
	}
	return o, err
}

// withMembers looks up images, and the members of those that are stacks.
func (c *Catalog) withMembers(ctx context.Context, ids []string) (map[string]store.Original, error) {
	originals, err := c.store.Files(ctx, ids)
	var wanted []string
	for _, original := range originals {
		wanted = append(wanted, original.Members...)
	}
	if err != nil || wanted == nil {
		return originals, err
	}
	members, err := c.store.Files(ctx, wanted)
	maps.Copy(originals, members)
	return originals, err
}

// join lays a stack's members after its manifest.
func (o *Opened) join(stack *openedFile) {
	parts := []*source.Source{stack.source}
	for _, id := range stack.Members {
		member, err := o.Input(id)
		if stack.err = err; err != nil {
			return
		}
		parts = append(parts, member.Source)
	}
	stack.joined = source.Join(parts...)
}

// Has reports whether an image is stored.
func (o *Opened) Has(id string) bool { return o.files[id] != nil }

// Input fails for an image that is not stored, and for a linked one that has changed.
func (o *Opened) Input(id string) (engine.Input, error) {
	f := o.files[id]
	if f == nil {
		return engine.Input{}, store.UnknownImage(id)
	}
	return engine.Input{ID: id, Source: cmp.Or(f.joined, f.source), Hints: container.Hints{DType: f.DType}}, f.err
}

// Task returns a task that has failed already if one of its images cannot be read.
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
	if f := o.files[in.Image]; f != nil && f.Link == nil {
		t.Confirm = func(ctx context.Context) error { return o.store.ConfirmImage(ctx, f.Original) }
	} else if f != nil && f.Link.Member != nil {
		t.Confirm = func(ctx context.Context) error { return f.Link.Member.Confirm(ctx, f.source) }
	}
	return t
}

// Release closes the files.
func (o *Opened) Release() {
	for _, f := range o.files {
		if f.source != nil {
			f.source.Release()
		}
	}
}
