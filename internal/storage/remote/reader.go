package remote

import (
	"cmp"
	"context"
	"slices"

	"github.com/subband-dev/subband/internal/storage/source"
)

const (
	// aheadPages bounds what one call fetches before it is needed: 16 MiB.
	aheadPages = 1024
	// bridgedPages between two wanted ranges cost less than a second request.
	bridgedPages = 1
)

// A Fetcher fills p from an offset of one version of a file.
type Fetcher func(ctx context.Context, p []byte, offset int64) error

// Source reads a file until ctx ends. The key must stand for its content.
func (c *Cache) Source(ctx context.Context, key string, size int64, fetch Fetcher) *source.Source {
	return source.FromReaderAt(&reader{c, ctx, key, size, fetch}, size)
}

// Open reads the start of a file, which tells its present version, and returns a source of that version.
// keyOf names its content in the cache. Once the file has another version, or none, reads fail with the
// error that changed gives.
func (c *Cache) Open(ctx context.Context, get Getter, keyOf func(Version) string, changed func(error) error) (*source.Source, Version, error) {
	head := make([]byte, pageBytes)
	version, err := get(ctx, head, 0)
	if err != nil {
		return nil, Version{}, err
	}
	key := keyOf(version)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.files[key][0] == nil {
		e := c.add(key, version.Size, 0, 1)
		e.data = head[:min(pageBytes, version.Size)]
		close(e.done)
	}
	return c.Source(ctx, key, version.Size, func(ctx context.Context, p []byte, offset int64) error {
		now, err := get(ctx, p, offset)
		if err != nil || now != version {
			return changed(err)
		}
		return nil
	}), version, nil
}

type reader struct {
	cache *Cache
	ctx   context.Context
	key   string
	size  int64
	fetch Fetcher
}

func pagesTo(offset int64) int64 { return (offset + pageBytes - 1) / pageBytes }

// window is the most pages to ask for at once. More would evict each other before they are read.
func (r *reader) window() int64 { return max(min(aheadPages, r.cache.budget/pageBytes/8), 1) }

// ReadAt relies on its Source to keep reads within the file.
func (r *reader) ReadAt(p []byte, offset int64) (n int, err error) {
	for n < len(p) {
		for _, e := range r.request((offset+int64(n))/pageBytes, pagesTo(offset+int64(len(p)))) {
			select {
			case <-e.done:
			case <-r.ctx.Done():
				return 0, r.ctx.Err()
			}
			if e.abandoned && r.ctx.Err() == nil {
				break // Another reader began that request, and has left. Ask again.
			} else if e.err != nil {
				return 0, e.err
			}
			n += copy(p[n:], e.data[offset+int64(n)-e.first*pageBytes:])
		}
	}
	return n, nil
}

// request returns the extents of the pages from first to end, or of the first window of them.
//
// A miss at the end of a long run of held pages shows that the file is being read in order.
// Half that run is then fetched ahead, so the requests grow as the reading goes on.
func (r *reader) request(first, end int64) []*extent {
	r.cache.mu.Lock()
	defer r.cache.mu.Unlock()
	end = min(end, first+r.window())
	missed := r.cache.files[r.key][end-1] == nil
	run := r.cache.heldBefore(r.key, first, 2*r.window())
	extents := r.extents(first, end, false)
	if missed && run >= 4*(end-first) {
		r.extents(end, min(end+run/2, pagesTo(r.size)), false)
	}
	return extents
}

// Prefetch implements source.Prefetcher.
func (r *reader) Prefetch(ranges []source.Range) {
	slices.SortFunc(ranges, func(a, b source.Range) int { return cmp.Compare(a.Offset, b.Offset) })
	r.cache.mu.Lock()
	defer r.cache.mu.Unlock()
	for left := r.window(); len(ranges) > 0 && left > 0; {
		first := ranges[0].Offset / pageBytes
		end := first
		for ; len(ranges) > 0 && ranges[0].Offset/pageBytes <= end+bridgedPages; ranges = ranges[1:] {
			end = max(end, pagesTo(min(ranges[0].End(), r.size)))
		}
		end = min(end, first+left)
		r.extents(first, end, true)
		left -= end - first
	}
}

// extents covers the pages from first to end, and starts the requests for those that are not held.
// It needs the cache's lock.
func (r *reader) extents(first, end int64, prefetching bool) (extents []*extent) {
	for page := first; page < end; {
		e := r.cache.files[r.key][page]
		if e != nil && e.size != r.size { // It may end too soon. Fetching again shows which size is wrong.
			r.cache.evict(e)
			e = nil
		}
		if e == nil {
			e = r.cache.add(r.key, r.size, page, end)
			e.prefetched = prefetching
			go r.fill(e)
		} else {
			r.cache.recent.MoveToBack(e.element)
		}
		extents, page = append(extents, e), e.end()
	}
	return extents
}

func (r *reader) fill(e *extent) {
	defer close(e.done)
	if e.err = r.cache.requests.Acquire(r.ctx, 1); e.err == nil {
		offset := e.first * pageBytes
		e.data = make([]byte, min(e.pages*pageBytes, r.size-offset))
		e.err = r.fetch(r.ctx, e.data, offset)
		r.cache.requests.Release(1)
	}
	if e.err != nil {
		e.abandoned = r.ctx.Err() != nil
		r.cache.mu.Lock()
		defer r.cache.mu.Unlock()
		r.cache.evict(e)
	}
}
