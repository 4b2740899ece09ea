package api

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"

	"github.com/subband-dev/subband/internal/ask"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/stack"
	"github.com/subband-dev/subband/internal/query/options"
	"github.com/subband-dev/subband/internal/server/catalog"
	"github.com/subband-dev/subband/internal/storage/blob"
	"github.com/subband-dev/subband/internal/storage/intake"
	"github.com/subband-dev/subband/internal/storage/source"
	"github.com/subband-dev/subband/store"
)

func takesStacks(scope options.Scope) bool { return scope&(options.Stats|options.Pixels) != 0 }

// askStack answers a request whose body is a form or an archive, with stack=true.
func (s *server) askStack(w http.ResponseWriter, r *http.Request, kind *ask.Kind, o options.Set) error {
	body, err := s.openBody(r)
	if err != nil {
		return err
	}
	d := s.newDelivery(o)
	defer d.discard()
	receiver := d.receiver(r.Context())
	var form received // holds its zones
	defer func() { form.discard() }()
	receiver.scope, receiver.takeZones = kind.Scope, zonesTaker(&form, &o)
	if err := receiver.receive(r, body); err != nil {
		return err
	}
	return d.ask(r.Context(), w, kind, form.zones)
}

// askProduct answers a request whose body is an archive, which without stack=true must hold a product.
func (s *server) askProduct(w http.ResponseWriter, r *http.Request, kind *ask.Kind, o options.Set, archive received) error {
	d := s.newDelivery(o)
	d.files = []received{archive}
	var products stack.Products
	found := false
	err := archive.open().Check(r.Context(), &d.limits)
	if err == nil {
		err = archive.open().Walk(r.Context(), func(entry intake.Entry) error {
			products.Note(entry.Name)
			_, inProduct := products.Of(entry.Name)
			found = found || inProduct
			return nil
		})
	}
	switch {
	case err != nil:
		return fmt.Errorf("%w; besides, %s", unwantedArchive(archive.archive), err.Error())
	case !found:
		return unwantedArchive(archive.archive)
	}
	return d.ask(r.Context(), w, kind, archive.zones)
}

func (d *delivery) ask(ctx context.Context, w http.ResponseWriter, kind *ask.Kind, zones *blob.Staged) error {
	return d.withStack(ctx, func(only stack.Stack) error {
		keep := func() error {
			d.options = options.Set{Name: d.options.Name, Partial: d.options.Partial} // The others are not for the members.
			g := &grouper{delivery: d, answer: bufio.NewWriter(io.Discard), only: &only}
			_, err := g.storeWithStacks(ctx)
			return err
		}
		return d.answer(w, func(reply catalog.Reply) error {
			zoned := d.options
			release, err := d.applyZones(ctx, zones, &zoned)
			if err != nil {
				return err
			}
			defer release()
			return d.Catalog.AskStack(ctx, kind, only, zoned, keep, reply)
		})
	})
}

// withStack finds the one stack that a delivery's files are, before any is stored. Its members can be read during use.
func (d *delivery) withStack(ctx context.Context, use func(stack.Stack) error) error {
	var files []stack.File
	var spool stack.Spool
	var links []intake.Linked
	defer func() {
		for _, linked := range links {
			linked.Release()
		}
	}()
	link := func(name string, open func(context.Context) (intake.Linked, error)) {
		f := stack.File{Name: name}
		linked, err := open(ctx)
		if f.Err = err; err == nil {
			f.ID, f.Source, links = linked.ID(), linked.Source, append(links, linked)
		}
		files = append(files, f)
	}
	copied, err := d.Store.Blobs().StageScratch(func(to io.Writer) error {
		return d.walk(ctx, func(entry intake.Entry) error {
			if d.options.Link {
				link(entry.Name, entry.Link)
				return nil
			}
			return spool.Copy(to, entry.Name, func() (io.ReadCloser, error) { return d.openLimited(entry) })
		}, func(f received) error {
			switch {
			case f.link != nil:
				link(f.name, f.link)
			case f.file != nil:
				files = append(files, stack.File{Name: f.name, ID: f.file.Digest, Source: f.file.Source()})
			case stack.IsImageName(f.name):
				files = append(files, stack.File{Name: f.name, Err: f.refusal})
			}
			return nil
		})
	})
	if err != nil {
		return err
	}
	defer copied.Discard()
	files = append(files, spool.Files(copied.Source())...)
	d.Catalog.ReadMembers(files, d.options)
	only, err := stack.Only(files)
	if err != nil {
		return err
	}
	return use(only)
}

func (d *delivery) openLimited(entry intake.Entry) (io.ReadCloser, error) {
	content, err := entry.Open()
	if err != nil {
		return nil, err
	}
	return struct {
		io.Reader
		io.Closer
	}{d.limitFile(content), content}, nil
}

// foundStacks is the members of an answer that tell of stacks.
type foundStacks struct {
	Stacks   []imageBody     `json:"stacks"`
	Warnings []fault.Warning `json:"warnings,omitempty"`
}

// mostMetadataBytes bounds the XML that one request holds in memory, which is that of about a thousand products.
const mostMetadataBytes = 64 << 20

// noteMember remembers a file that may be in a stack.
func (g *grouper) noteMember(name string, stored catalog.Stored) {
	switch {
	case g.only != nil && fault.CodeOf(stored.Refusal) != fault.UnsupportedFormat:
		g.firstRefusal = cmp.Or(g.firstRefusal, stored.Refusal)
	case g.only == nil && (stored.Slice != nil || stack.IsProductPart(name) && !stack.IsMetadata(name)):
		g.members = append(g.members, stack.File{Name: name, ID: stored.ID, Slice: stored.Slice, Err: stored.Refusal})
	}
}

// readMetadata remembers the XML of products, which is no image and so is not stored.
func (g *grouper) readMetadata(ctx context.Context, files []received) error {
	for _, f := range files {
		if g.only != nil || !stack.IsMetadata(f.name) {
			continue
		}
		member := stack.File{Name: f.name, Err: f.refusal}
		if f.refusal == nil {
			member.Metadata, member.Err = f.readMetadata(ctx)
		}
		if g.metadataBytes += len(member.Metadata); g.metadataBytes > mostMetadataBytes {
			return fault.New(fault.TooLarge, "the request holds more than %d bytes of products' XML: send them in several requests", mostMetadataBytes)
		}
		g.members = append(g.members, member)
	}
	return nil
}

func (f received) readMetadata(ctx context.Context) ([]byte, error) {
	var src *source.Source
	if f.link == nil {
		src = f.file.Source()
	} else {
		linked, err := f.link(ctx)
		if err != nil {
			return nil, err
		}
		defer linked.Release()
		src = linked.Source
	}
	return io.ReadAll(io.NewSectionReader(src, 0, min(src.Size(), stack.MostMetadataBytes)))
}

func (g *grouper) storeWithStacks(ctx context.Context) (foundStacks, error) {
	if err := g.storeAll(ctx); err != nil {
		return foundStacks{}, err
	}
	return g.storeStacks(ctx)
}

// storeStacks stores those that the members make. Files that make none give a warning, unless one was asked for.
func (g *grouper) storeStacks(ctx context.Context) (found foundStacks, err error) {
	const mostWarnings = 100
	stacks := stack.Find(g.members)
	if g.only != nil {
		stacks = []stack.Stack{*g.only}
		stacks[0].Name = cmp.Or(g.options.Name, g.only.Name)
	}
	found.Stacks = []imageBody{}
	for _, s := range stacks {
		var kept store.Kept
		if s.Err == nil {
			kept, s.Err = g.Catalog.PutStack(ctx, s, g.options)
		}
		switch {
		case s.Err == nil:
			found.Stacks, g.anyNew = append(found.Stacks, imageBody(kept.Image)), g.anyNew || kept.New
		case g.only != nil:
			return found, cmp.Or(g.firstRefusal, s.Err)
		case problemOf(s.Err).Status >= http.StatusInternalServerError:
			return found, s.Err
		case len(found.Warnings) < mostWarnings:
			found.Warnings = append(found.Warnings, fault.Warning{Code: "no_stack", Detail: "some files were stored, but make no stack: " + s.Err.Error()})
		}
	}
	return found, nil
}
