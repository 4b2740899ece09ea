package catalog

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/subband-dev/subband/internal/ask"
	"github.com/subband-dev/subband/internal/memory"
	"github.com/subband-dev/subband/store"
)

const (
	// PatchesAtOnce are read from a request together, and their images looked up in one query.
	PatchesAtOnce = 1024
	// An opened image takes about imageBytes, and the checksums that come with its row.
	imageBytes        = 1 << 10
	mostChecksumBytes = 8 << 10
)

// AskPatches answers with one array of the inputs' pixels, and keeps nothing. The tab pays for what describes them.
func (c *Catalog) AskPatches(ctx context.Context, request store.Request, tab *memory.Tab, reply Reply) error {
	images := patchImages{catalog: c, tab: tab, opened: &Opened{store: c.store, files: map[string]*openedFile{}}, firstUse: map[string]int{}}
	defer images.release()
	err := c.ask.Patches(ctx, images.tasks(ctx, request.Inputs), request.Total, tab, reply)
	missing := c.ForgetDeleted(ctx, slices.Collect(maps.Keys(images.firstUse))...)
	if i := slices.IndexFunc(missing, images.opened.Has); err != nil && i >= 0 { // Its bytes went away under the decoder.
		return fmt.Errorf("inputs[%d]: %w", images.firstUse[missing[i]], store.UnknownImage(missing[i]))
	}
	return err
}

// patchImages opens each of a request's images once, when its inputs come to it.
type patchImages struct {
	catalog  *Catalog
	tab      *memory.Tab
	opened   *Opened   // has the files of all the groups
	groups   []*Opened // own them
	firstUse map[string]int
	count    int // of the inputs so far
}

// tasks yields a group at a time.
func (p *patchImages) tasks(ctx context.Context, inputs iter.Seq2[store.Input, error]) iter.Seq2[[]*ask.Task, error] {
	return func(yield func([]*ask.Task, error) bool) {
		var group []store.Input
		for input, err := range inputs {
			if err != nil {
				yield(nil, err)
				return
			}
			if group = append(group, input); len(group) < PatchesAtOnce {
				continue
			}
			if !yield(p.open(ctx, group)) {
				return
			}
			group = group[:0]
		}
		if len(group) > 0 {
			yield(p.open(ctx, group))
		}
	}
}

func (p *patchImages) open(ctx context.Context, inputs []store.Input) ([]*ask.Task, error) {
	var unseen []string
	for _, input := range inputs {
		for _, id := range input.Images() {
			if _, seen := p.firstUse[id]; !seen {
				p.firstUse[id], unseen = p.count, append(unseen, id)
			}
		}
		p.count++
	}
	if err := p.add(ctx, unseen); err != nil {
		return nil, err
	}
	tasks := make([]*ask.Task, len(inputs))
	for i, input := range inputs {
		tasks[i] = p.opened.Task(input)
	}
	return tasks, nil
}

func (p *patchImages) add(ctx context.Context, ids []string) error {
	if ids == nil {
		return nil
	}
	more, err := p.catalog.Open(ctx, ids...)
	if err != nil {
		return err
	}
	p.groups = append(p.groups, more)
	maps.Copy(p.opened.files, more.files)
	var bytes int64
	for _, f := range more.files {
		bytes += imageBytes + min(f.Bytes>>10, mostChecksumBytes)
	}
	return p.tab.Add(ctx, bytes)
}

func (p *patchImages) release() {
	for _, group := range p.groups {
		group.Release()
	}
}
