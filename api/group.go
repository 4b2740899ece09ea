package api

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/subband-dev/subband/internal/format/stack"
	"github.com/subband-dev/subband/internal/label"
	"github.com/subband-dev/subband/internal/parallel"
	"github.com/subband-dev/subband/internal/server/catalog"
	"github.com/subband-dev/subband/internal/storage/intake"
	"github.com/subband-dev/subband/internal/storage/source"
)

// A group of files shares its flushes and one commit.
const (
	groupFiles = 128
	groupBytes = 256 << 20
	// groupMemory bounds the small files of a group, which wait in memory. Two groups are alive at a time.
	groupMemory = heldBytes / 2
)

// storeSeveral gathers its answer in a file: the status is known only at the end, and the list may be long.
// If the files must be one stack, only is that.
func (d *delivery) storeSeveral(ctx context.Context, w http.ResponseWriter, only *stack.Stack) error {
	g := &grouper{delivery: d, only: only}
	var found foundStacks
	entries, err := d.Store.Blobs().StageScratch(func(w io.Writer) (err error) {
		g.answer = bufio.NewWriter(w) // It keeps a write's error for Flush.
		if found, err = g.storeWithStacks(ctx); err != nil {
			return err
		}
		return g.answer.Flush()
	})
	if err != nil {
		return err
	}
	defer entries.Discard()
	rest, err := json.Marshal(found)
	if err != nil {
		return err
	}
	if len(found.Stacks) == 0 { // They are beside no series or product.
		g.sideFiles = nil
	}
	head, tail := `{"images":[`, "],"+string(rest[1:])+"\n"
	list, size := listWithout(entries.Source(), g.sideFiles)
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.FormatInt(size+int64(len(head)+len(tail)), 10))
	w.WriteHeader(storedStatus(g.anyNew))
	_, err = io.Copy(w, io.MultiReader(strings.NewReader(head), list, strings.NewReader(tail)))
	return err
}

// listWithout reads the entries of a list, each of which follows a comma, but for some, and without the first comma.
func listWithout(entries *source.Source, omitted []source.Range) (list io.Reader, size int64) {
	var runs []io.Reader
	start := int64(0)
	for _, next := range append(omitted, source.Range{Offset: entries.Size()}) {
		if start < next.Offset {
			if runs == nil {
				start++
			}
			runs, size = append(runs, io.NewSectionReader(entries, start, next.Offset-start)), size+next.Offset-start
		}
		start = next.End()
	}
	return io.MultiReader(runs...), size
}

// A grouper stores a delivery's files in order, and fills one group while the one before is stored.
type grouper struct {
	*delivery
	only    *stack.Stack // the one that the files were found to be, or nil to look for any
	filling group
	storing errgroup.Group

	// Only the goroutine that stores a group uses these.
	answer   *bufio.Writer
	answered int64 // its bytes
	anyNew   bool

	sideFiles     []source.Range // their refusals in the answer
	members       []stack.File   // those that may be in stacks
	metadataBytes int
	firstRefusal  error
}

type group struct {
	files   []received
	bytes   int64
	claimed int64 // for the files of an archive or import that wait in memory
}

func (g *grouper) storeAll(ctx context.Context) (err error) {
	defer func() {
		if storeErr := g.storing.Wait(); err == nil {
			err = storeErr
		}
		g.discardGroup(g.filling)
	}()
	content := newSniffer(nil)
	visit := func(file intake.Entry) error {
		f, err := g.takeEntry(file, content)
		if err != nil {
			return err
		}
		return g.addEntry(ctx, f)
	}
	if err := g.walk(ctx, visit, func(f received) error { return g.add(ctx, f) }); err != nil {
		return err
	}
	return g.endGroup(ctx)
}

// takeEntry returns an error only for a failure that is not this file's own.
func (g *grouper) takeEntry(file intake.Entry, content *bufio.Reader) (f received, err error) {
	if g.options.Link {
		return received{name: file.Name, link: file.Link}, nil
	}
	from, err := file.Open()
	if err == nil {
		defer func() { _ = from.Close() }() // It was only read.
		content.Reset(g.limitFile(from))
		f, err = receiver{server: g.server, options: &g.options, declaredSize: file.Size}.stage(content, file.Name)
	}
	if err != nil && problemOf(err).Status < http.StatusInternalServerError {
		return received{name: file.Name, refusal: err}, nil
	}
	return f, err
}

// readDeclared reads a file whose reader enforces its size. It reads on to the end, where a zip checks its CRC.
func readDeclared(content io.Reader, size int64) ([]byte, error) {
	data := make([]byte, size)
	if _, err := io.ReadFull(content, data); err != nil {
		return nil, err
	}
	_, err := io.Copy(io.Discard, content)
	return data, err
}

// addEntry ends the group early when its files would take too much memory.
func (g *grouper) addEntry(ctx context.Context, f received) error {
	bytes := f.memory()
	if bytes > 0 && !g.claimMore(bytes) {
		// The request's own claim covers this file, as long as no other is read.
		g.filling.files = append(g.filling.files, f)
		if err := g.endGroup(ctx); err != nil {
			return err
		}
		return g.storing.Wait()
	}
	g.filling.claimed += bytes
	return g.add(ctx, f)
}

func (g *grouper) add(ctx context.Context, f received) error {
	next := &g.filling
	if next.files = append(next.files, f); f.file != nil {
		next.bytes += f.file.Size
	}
	if len(next.files) < groupFiles && next.bytes < groupBytes && next.claimed < groupMemory {
		return nil
	}
	return g.endGroup(ctx)
}

// endGroup waits for the group before, and starts to store this one.
func (g *grouper) endGroup(ctx context.Context) error {
	full := g.filling
	parallel.For(len(full.files), func(i int) {
		if f := &full.files[i]; f.data != nil {
			f.file, f.data = g.Store.Blobs().StageBytes(f.data), nil
		}
	})
	if err := g.storing.Wait(); err != nil {
		return err
	}
	g.filling = group{}
	g.storing.Go(func() error {
		defer g.discardGroup(full)
		return parallel.Guard(func() error { return g.store(ctx, full.files) })
	})
	return nil
}

func (g *grouper) store(ctx context.Context, files []received) error {
	uploads := make([]catalog.Upload, len(files))
	for i, f := range files {
		uploads[i] = f.upload()
	}
	if err := g.readMetadata(ctx, files); err != nil {
		return err
	}
	stored, err := g.Catalog.Put(ctx, uploads, g.options)
	if err != nil {
		return err
	}
	for i, s := range stored {
		var entry any = imageBody(s.Image)
		if s.Refusal != nil {
			entry = refusedFile{label.Name(files[i].name), problemFor(ctx, s.Refusal)}
		}
		text, err := json.Marshal(entry)
		if err != nil {
			return err
		}
		g.noteMember(files[i].name, s)
		place := source.Range{Offset: g.answered, Length: int64(1 + len(text))}
		if g.answered = place.End(); s.Refusal != nil && stack.IsSideFile(files[i].name) {
			g.sideFiles = append(g.sideFiles, place)
		}
		_ = g.answer.WriteByte(',')
		_, _ = g.answer.Write(text)
		g.anyNew = g.anyNew || s.New
	}
	return nil
}

type refusedFile struct {
	Name  string   `json:"name"`
	Error *problem `json:"error"`
}

func (g *grouper) discardGroup(files group) {
	for _, f := range files.files {
		f.discard()
	}
	g.Memory.Uploads.Release(files.claimed)
}
