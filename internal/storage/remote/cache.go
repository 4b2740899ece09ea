package remote

import (
	"container/list"
	"sync"

	"golang.org/x/sync/semaphore"
)

const (
	// pageBytes is the least that a request asks for, since parsers make many small reads.
	pageBytes = 16 << 10
	// extentPages take about as long to arrive as a request takes to start.
	extentPages = 64
	// requestsAtOnce bounds the requests of all readers together.
	requestsAtOnce = 64
	// extentOverhead is what a small file's entry costs beyond its bytes.
	extentOverhead = 512
)

// Cache holds the ranges that were read last, and lets readers share the requests in progress.
// It is safe for concurrent use.
type Cache struct {
	budget   int64
	requests *semaphore.Weighted

	mu     sync.Mutex
	files  map[string]map[int64]*extent // by key, then by page
	recent list.List                    // of *extent, the least recently used first
	used   int64
}

// An extent is a run of pages that one request fetches.
type extent struct {
	key          string
	size         int64 // of the file, as the reader that fetched it had it
	first, pages int64
	prefetched   bool          // its reader named it, so it is no sign of reading in order
	element      *list.Element // in recent; nil once evicted

	done      chan struct{} // closed when the rest is set
	data      []byte
	err       error
	abandoned bool // its reader's context ended, so err says nothing about the file
}

func (e *extent) end() int64 { return e.first + e.pages }

// NewCache returns a cache that holds about this many bytes.
func NewCache(budget int64) *Cache {
	return &Cache{budget: budget, requests: semaphore.NewWeighted(requestsAtOnce), files: map[string]map[int64]*extent{}}
}

// Forget drops what is held of a file.
func (c *Cache) Forget(key string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, e := range c.files[key] {
		c.evict(e)
	}
}

// The methods below need the lock.

// add makes an extent from page first on, which ends at page end or at the first page that is held.
func (c *Cache) add(key string, size, first, end int64) *extent {
	pages := c.files[key]
	if pages == nil {
		pages = map[int64]*extent{}
		c.files[key] = pages
	}
	e := &extent{key: key, size: size, first: first, done: make(chan struct{})}
	for ; e.end() < end && e.pages < extentPages && pages[e.end()] == nil; e.pages++ {
		pages[e.end()] = e
	}
	e.element = c.recent.PushBack(e)
	c.used += e.pages*pageBytes + extentOverhead
	for c.used > c.budget && c.recent.Len() > 1 {
		c.evict(c.recent.Front().Value.(*extent))
	}
	return e
}

// evict leaves the extent's data to those who are reading it.
func (c *Cache) evict(e *extent) {
	if e.element == nil {
		return
	}
	pages := c.files[e.key]
	for page := e.first; page < e.end(); page++ {
		delete(pages, page)
	}
	if len(pages) == 0 {
		delete(c.files, e.key)
	}
	c.recent.Remove(e.element)
	e.element = nil
	c.used -= e.pages*pageBytes + extentOverhead
}

// heldBefore counts the pages that are held without a gap before a page, up to most. One that was prefetched is a gap.
func (c *Cache) heldBefore(key string, page, most int64) int64 {
	start := page
	for e := c.files[key][start-1]; e != nil && !e.prefetched && page-start < most; e = c.files[key][start-1] {
		start = e.first
	}
	return min(page-start, most)
}
