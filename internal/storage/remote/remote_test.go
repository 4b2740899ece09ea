package remote

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/subband-dev/subband/internal/storage/source"
)

// A file notes the ranges that are fetched from it.
type file struct {
	data []byte

	mu      sync.Mutex
	fetched []source.Range
}

func newFile(size int) *file {
	f := &file{data: make([]byte, size)}
	_, _ = rand.NewChaCha8([32]byte{}).Read(f.data)
	return f
}

func (f *file) fetch(_ context.Context, p []byte, offset int64) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.fetched = append(f.fetched, source.Range{Offset: offset, Length: int64(len(p))})
	copy(p, f.data[offset:])
	return nil
}

func (f *file) read(t *testing.T, src *source.Source, r source.Range) {
	t.Helper()
	if got, err := src.View(r, nil); err != nil || !bytes.Equal(got, f.data[r.Offset:r.End()]) {
		t.Errorf("%+v gave other bytes, or %v", r, err)
	}
}

func TestReadsAreRightInACacheOfAnySize(t *testing.T) {
	f := newFile(3<<20 + 5)
	for _, budget := range []int64{0, 100 << 10, 1 << 30} {
		cache := NewCache(budget)
		var readers sync.WaitGroup
		for seed := range uint64(4) {
			readers.Go(func() {
				src, r := cache.Source(t.Context(), "key", int64(len(f.data)), f.fetch), rand.New(rand.NewPCG(seed, 1))
				for range 50 {
					offset := r.Int64N(src.Size())
					wanted := source.Range{Offset: offset, Length: min(r.Int64N(1<<r.IntN(22)), src.Size()-offset)}
					if r.IntN(2) == 0 {
						src.Prefetch(wanted)
					}
					f.read(t, src, wanted)
				}
			})
		}
		readers.Wait()
		if cache.Forget("key"); cache.used != 0 || len(cache.files) != 0 {
			t.Errorf("budget %d: %d bytes are still counted", budget, cache.used)
		}
	}
}

func TestRangesAreJoinedAndFetchedInParallel(t *testing.T) {
	f := newFile(1 << 20)
	var arrived sync.WaitGroup
	arrived.Add(2)
	src := NewCache(1<<30).Source(t.Context(), "key", 1<<20, func(ctx context.Context, p []byte, offset int64) error {
		arrived.Done()
		arrived.Wait() // Requests in turn would hang here.
		return f.fetch(ctx, p, offset)
	})
	var copies []source.Copy
	for i, offset := range []int64{40 * pageBytes, 5, 2*pageBytes + 5} {
		copies = append(copies, source.Copy{From: source.Range{Offset: offset, Length: 1}, To: int64(i)})
	}
	got := make([]byte, 3)
	if err := src.Gather(got, copies); err != nil || !bytes.Equal(got, []byte{f.data[40*pageBytes], f.data[5], f.data[2*pageBytes+5]}) {
		t.Fatalf("gathered % X, %v", got, err)
	}
	if len(f.fetched) != 2 || !slices.Contains(f.fetched, source.Range{Length: 3 * pageBytes}) {
		t.Errorf("fetched %v", f.fetched)
	}
}

func TestReadingInOrderTakesFewRequests(t *testing.T) {
	f := newFile(16 << 20)
	src := NewCache(1<<30).Source(t.Context(), "key", 16<<20, f.fetch)
	for offset := int64(0); offset < src.Size(); offset += 4096 {
		f.read(t, src, source.Range{Offset: offset, Length: 4096})
	}
	if len(f.fetched) > 50 {
		t.Errorf("1,024 pages took %d requests", len(f.fetched))
	}
}

func TestAReaderThatLeavesFailsNoOther(t *testing.T) {
	f, cache, started := newFile(100), NewCache(1<<30), make(chan struct{})
	ctx, leave := context.WithCancel(t.Context())
	leaving := cache.Source(ctx, "key", 100, func(ctx context.Context, _ []byte, _ int64) error {
		close(started)
		<-ctx.Done()
		return ctx.Err()
	})
	var readers sync.WaitGroup
	readers.Go(func() {
		if _, err := leaving.View(source.Range{Length: 1}, nil); !errors.Is(err, context.Canceled) {
			t.Errorf("the cancelled read gave %v", err)
		}
	})
	<-started
	readers.Go(func() { f.read(t, cache.Source(t.Context(), "key", 100, f.fetch), source.Range{Length: 100}) })
	leave()
	readers.Wait()
}

func TestRangesOfAnotherSizeAreNotShared(t *testing.T) {
	f, cache := newFile(100), NewCache(1<<30)
	for _, size := range []int64{50, 100} {
		f.read(t, cache.Source(t.Context(), "key", size, f.fetch), source.Range{Length: size})
	}
}

func TestReadRange(t *testing.T) {
	for name, test := range map[string]struct {
		contentRange, length, body string
		offset, size               int64
		err                        string
	}{
		"a range":               {"bytes 2-5/9", "4", "cdef", 2, 9, ""},
		"the end":               {"bytes 2-3/4", "2", "cd", 2, 4, ""},
		"a small file, whole":   {"", "3", "abc", 0, 3, ""},
		"a large file, whole":   {"", "9", "abcdefghi", 0, 0, "ignores Range"},
		"a file of no length":   {"", "", "abc", 0, 0, "ignores Range"},
		"the start for a range": {"", "4", "abcd", 2, 0, "ignores Range"},
		"another range":         {"bytes 0-3/9", "4", "abcd", 2, 0, "sent the range"},
		"a shorter range":       {"bytes 2-3/9", "2", "cd", 2, 0, "sent the range"},
		"a body that is empty":  {"bytes 2-5/9", "4", "", 2, 9, io.ErrUnexpectedEOF.Error()},
	} {
		header, p := http.Header{"Content-Range": {test.contentRange}, "Content-Length": {test.length}}, make([]byte, 4)
		version, err := ReadRange(header, strings.NewReader(test.body), p, test.offset)
		if version.Size != test.size || (err == nil) != (test.err == "") || err != nil && !strings.Contains(err.Error(), test.err) ||
			err == nil && !strings.HasPrefix(string(p), test.body) {
			t.Errorf("%s: read %q of %+v, %v", name, p, version, err)
		}
	}
}
