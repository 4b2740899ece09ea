package api

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/subband-dev/subband/internal/query/options"
	"github.com/subband-dev/subband/internal/server/catalog"
	"github.com/subband-dev/subband/internal/storage/blob"
	"github.com/subband-dev/subband/internal/storage/intake"
)

const (
	mostFiles = 250_000
	// heldBytes of small files may wait in memory. Past that, a form's wait on disk, and a group is stored.
	heldBytes = 32 << 20
	flushers  = 32

	// A group of files shares its flushes and one commit.
	groupFiles = 128
	groupBytes = 256 << 20
)

// A delivery is the files of one POST /v1/images. All are staged or listed before any is stored,
// so that a request that turns out bad leaves nothing behind.
type delivery struct {
	*server
	options options.Set
	limits  intake.Limits

	files    []received
	folder   *string // to import, instead of files
	held     int64
	flushing errgroup.Group
}

func (d *delivery) receiver(ctx context.Context) receiver {
	d.flushing.SetLimit(flushers)
	return receiver{server: d.server, options: &d.options, archives: true, take: func(f received) error {
		if d.files = append(d.files, f); f.archive != "" {
			return f.open().Check(ctx, &d.limits)
		}
		if f.file != nil && len(d.files) > 1 { // The request's own claim covers one file.
			if err := d.hold(f.file); err != nil {
				return err
			}
		}
		return d.limits.Count()
	}}
}

// hold keeps a small file in memory while there is room, and otherwise moves it to disk.
func (d *delivery) hold(file *blob.Staged) error {
	switch bytes := file.Memory(); {
	case bytes == 0:
	case !d.claimMore(bytes):
		return file.Flush()
	case d.held+bytes > heldBytes:
		d.flushing.Go(func() error { defer d.giveBack(d.uploads, bytes); return file.Flush() })
	default:
		d.held += bytes
	}
	return nil
}

func (f received) open() intake.Archive {
	return intake.Archive{Format: f.archive, Data: readStaged(f.file), Size: f.file.Size}
}

func (d *delivery) several() bool { return len(d.files) != 1 || d.files[0].archive != "" }

func (d *delivery) discard() {
	_ = d.flushing.Wait() // Storing a file flushes it again, and meets any error.
	for _, f := range d.files {
		f.discard()
	}
	d.giveBack(d.uploads, d.held)
}

// storeSeveral gathers its answer in a file: the status is known only at the end, and the list may be long.
func (d *delivery) storeSeveral(ctx context.Context, w http.ResponseWriter) error {
	g := &group{delivery: d}
	defer g.discard()
	answer, err := d.Store.Blobs().Stage(func(w io.Writer) error {
		g.answer = bufio.NewWriter(w) // It keeps a write's error for Flush.
		_, _ = g.answer.WriteString(`{"images":[`)
		if err := g.storeAll(ctx); err != nil {
			return err
		}
		_, _ = g.answer.WriteString("]}\n")
		return g.answer.Flush()
	})
	if err != nil {
		return err
	}
	defer answer.Discard()
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.FormatInt(answer.Size, 10))
	w.WriteHeader(storedStatus(g.anyNew))
	_, err = io.Copy(w, readStaged(answer))
	return err
}

// A group holds the files that are stored next.
type group struct {
	*delivery
	waiting []received
	bytes   int64
	claimed int64 // for those of an archive or import that wait in memory

	answer  *bufio.Writer
	entries int
	anyNew  bool
}

func (g *group) storeAll(ctx context.Context) (err error) {
	content := newSniffer(nil)
	visit := func(file intake.Entry) error {
		f, err := g.stageEntry(file, content)
		if err != nil {
			return err
		}
		return g.addEntry(ctx, f)
	}
	if g.folder != nil {
		err = g.ImportRoot.Walk(ctx, *g.folder, func(file intake.Entry, _ bool) error { return visit(file) })
	}
	for i := 0; i < len(g.files) && err == nil; i++ {
		if f := g.files[i]; f.archive != "" {
			err = f.open().Walk(ctx, visit)
		} else {
			err = g.add(ctx, f)
		}
	}
	if err != nil {
		return err
	}
	return g.store(ctx)
}

// stageEntry returns an error only for trouble that is not this file's own.
func (g *group) stageEntry(file intake.Entry, content *bufio.Reader) (f received, err error) {
	from, err := file.Open()
	if err == nil {
		defer func() { _ = from.Close() }() // It was only read.
		content.Reset(g.limitFile(from))
		f, err = receiver{server: g.server, options: &g.options}.stage(content, file.Name)
	}
	if err != nil && problemOf(err).Status < http.StatusInternalServerError {
		return received{name: file.Name, refusal: err}, nil
	}
	return f, err
}

// addEntry ends the group early when its files would take too much memory.
func (g *group) addEntry(ctx context.Context, f received) error {
	if f.file != nil {
		bytes := f.file.Memory()
		if bytes > 0 && (g.claimed+bytes > heldBytes || !g.claimMore(bytes)) {
			g.waiting = append(g.waiting, f)
			return g.store(ctx)
		}
		g.claimed += bytes
	}
	return g.add(ctx, f)
}

func (g *group) add(ctx context.Context, f received) error {
	if g.waiting = append(g.waiting, f); f.file != nil {
		g.bytes += f.file.Size
	}
	if len(g.waiting) < groupFiles && g.bytes < groupBytes {
		return nil
	}
	return g.store(ctx)
}

func (g *group) store(ctx context.Context) error {
	defer g.discard()
	files := make([]catalog.Upload, len(g.waiting))
	for i, f := range g.waiting {
		files[i] = catalog.Upload{Staged: f.file, Name: f.name, Refusal: f.refusal}
	}
	stored, err := g.Catalog.Put(ctx, files, g.options)
	if err != nil {
		return err
	}
	for i, s := range stored {
		var entry any = imageBody(s.Image)
		if s.Refusal != nil {
			entry = refusedFile{files[i].Name[:min(len(files[i].Name), options.LongestName)], problemOf(s.Refusal)}
		}
		text, err := json.Marshal(entry)
		if err != nil {
			return err
		}
		if g.entries++; g.entries > 1 {
			_ = g.answer.WriteByte(',')
		}
		_, _ = g.answer.Write(text)
		g.anyNew = g.anyNew || s.New
	}
	return nil
}

type refusedFile struct {
	Name  string   `json:"name"`
	Error *problem `json:"error"`
}

func (g *group) discard() {
	for _, f := range g.waiting {
		f.discard()
	}
	g.giveBack(g.uploads, g.claimed)
	g.waiting, g.bytes, g.claimed = g.waiting[:0], 0, 0
}
