package blob

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/subband-dev/subband/internal/cache"
	"github.com/subband-dev/subband/internal/storage/bucket"
)

const (
	// pageBytes take about as long to arrive as a request takes to start.
	pageBytes    = 1 << 20
	pagesAtOnce  = 8
	pingedObject = "staging/ping"
)

// remote is a shelf in a bucket. The bucket's connections bound the time of each request.
type remote struct {
	*bucket.Bucket
	pages *cache.Memo[page, []byte]
}

// A page is the unit of reading, since a parser makes many small reads and each request is slow.
type page struct {
	key         string
	size, start int64 // the blob's size, and the page's offset
}

func newRemote(b *bucket.Bucket, cacheBytes int64) *remote {
	return &remote{b, cache.NewMemo[page, []byte](cacheBytes)}
}

func (r *remote) size(key string) (int64, error) { return r.Size(context.Background(), key) }

func (r *remote) prepare(*Staged, string) error { return nil }

func (r *remote) send(f *Staged, key string) error { return r.publish(f, key) }

func (r *remote) publish(f *Staged, key string) error {
	switch size, err := r.size(key); {
	case err == nil && size == f.Size:
		return nil
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return err
	}
	return f.read(func(content *io.SectionReader) error { return r.Put(context.Background(), key, content) })
}

func (r *remote) forget(key string) { r.pages.Forget(func(p page) bool { return p.key == key }) }

func (r *remote) remove(key string) error {
	r.forget(key)
	return r.Remove(context.Background(), key)
}

func (r *remote) list(ctx context.Context, folder string, visit func(string, time.Time) error) error {
	return r.List(ctx, folder+"/", visit)
}

func (r *remote) touch(ctx context.Context, key string) error {
	return r.Put(ctx, key, io.NewSectionReader(strings.NewReader("\n"), 0, 1))
}

func (r *remote) sign(ctx context.Context, name string) (all []string, err error) {
	if err := r.touch(ctx, signedFolder+"/"+name); err != nil {
		return nil, err
	}
	err = r.list(ctx, signedFolder, func(key string, _ time.Time) error { all = append(all, path.Base(key)); return nil })
	return all, err
}

func (r *remote) ping(ctx context.Context) error {
	if err := r.touch(ctx, pingedObject); err != nil {
		return err
	}
	return r.Remove(ctx, pingedObject)
}

func (r *remote) reader(key string, size int64) Reader { return pageReader{r, key, size} }

type pageReader struct {
	*remote
	key   string
	total int64
}

func (r pageReader) Release() {}

func (r pageReader) ReadAt(p []byte, offset int64) (int, error) {
	end := min(offset+int64(len(p)), r.total)
	if offset >= end {
		return 0, io.EOF
	}
	copyPage := func(start int64) error {
		data, err := r.fetch(start)
		if err == nil {
			from := max(offset, start)
			copy(p[from-offset:], data[from-start:])
		}
		return err
	}
	first := offset - offset%pageBytes
	var later errgroup.Group
	later.SetLimit(pagesAtOnce)
	for start := first + pageBytes; start < end; start += pageBytes {
		later.Go(func() error { return copyPage(start) })
	}
	if err := errors.Join(copyPage(first), later.Wait()); err != nil {
		return 0, err
	}
	if n := int(end - offset); n < len(p) {
		return n, io.EOF
	}
	return len(p), nil
}

func (r pageReader) fetch(start int64) ([]byte, error) {
	data, _, err := r.pages.Get(page{r.key, r.total, start}, true, func() ([]byte, int64, error) {
		data := make([]byte, min(pageBytes, r.total-start))
		// A small blob costs its entry more than its bytes.
		return data, int64(len(data)) + 512, r.Bucket.ReadAt(context.Background(), r.key, r.total, data, start)
	})
	return data, err
}
