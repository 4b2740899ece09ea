// Package source gives random access to a file's bytes, in memory, on disk or on a server, and counts what is read.
package source

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/subband-dev/subband/internal/fault"
)

// Range is a run of a file's bytes.
type Range struct{ Offset, Length int64 }

// End is the offset just past the range.
func (r Range) End() int64 { return r.Offset + r.Length }

// Source is one version of a file, and is safe for concurrent use. Callers keep their ranges within
// Size, so an error from a read is the storage's and says nothing about the content.
//
// A remote source belongs to the request that opened it: its reads end with that request's context.
type Source struct {
	memory  []byte
	storage io.ReaderAt
	remote  Prefetcher // storage, if it is on another machine
	joined  *joined    // storage, if it is several files
	release func()     // or nil
	size    int64
	read    atomic.Int64
}

// FromBytes wraps a file held in memory.
func FromBytes(data []byte) *Source { return &Source{memory: data, size: int64(len(data))} }

// A Prefetcher is storage where each request takes a round trip over a network.
type Prefetcher interface {
	// Prefetch starts to fetch ranges that will be read soon. It may reorder the list.
	Prefetch(ranges []Range)
}

// FromReaderAt wraps a file on storage, which may be a Prefetcher and may have a Release method.
func FromReaderAt(r io.ReaderAt, size int64) *Source {
	remote, _ := r.(Prefetcher)
	return &Source{storage: r, remote: remote, size: size}
}

// Remote reports whether reads that depend on each other are slow, however small they are.
func (f *Source) Remote() bool { return f.remote != nil }

// Prefetch lets a remote source fetch, in parallel, ranges that will be read one by one.
// It may reorder the list.
func (f *Source) Prefetch(ranges ...Range) {
	if f.Remote() {
		f.remote.Prefetch(ranges)
	}
}

// Release gives up the descriptor or memory that the storage holds. Reads still work afterwards, unless it is Holding more.
func (f *Source) Release() {
	if holder, ok := f.storage.(interface{ Release() }); ok {
		holder.Release()
	}
	if f.release != nil {
		f.release()
	}
}

// ReadAt implements io.ReaderAt, and so takes ranges that pass the end.
func (f *Source) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < 0 || offset >= f.size {
		return 0, io.EOF
	}
	if n = int(min(int64(len(p)), f.size-offset)); f.InMemory() {
		copy(p, f.memory[offset:])
	} else if err := f.fetch(p[:n], offset); err != nil {
		return 0, err
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

// Size is the file's length in bytes.
func (f *Source) Size() int64 { return f.size }

// InMemory reports whether View is free, however long the range.
func (f *Source) InMemory() bool { return f.storage == nil }

// BytesRead counts the bytes fetched from storage so far.
func (f *Source) BytesRead() int64 { return f.read.Load() }

// View returns the bytes of r, which the caller must not change. A file on storage is read
// into *scratch, which grows as needed; with a nil scratch the bytes are the caller's to keep.
func (f *Source) View(r Range, scratch *[]byte) ([]byte, error) {
	if f.InMemory() {
		return f.memory[r.Offset:r.End():r.End()], nil
	}
	if scratch == nil {
		scratch = new([]byte)
	}
	*scratch = slices.Grow((*scratch)[:0], int(r.Length))[:r.Length]
	return *scratch, f.fetch(*scratch, r.Offset)
}

func (f *Source) fetch(dst []byte, offset int64) error {
	n, err := f.storage.ReadAt(dst, offset)
	f.read.Add(int64(n))
	switch {
	case n == len(dst):
		return nil
	case fault.CodeOf(err) != "": // It is worded for the user already.
		return err
	}
	return fmt.Errorf("reading %d bytes at offset %d: %w", len(dst), offset, err)
}

// Copy moves the bytes of From to position To of a destination.
type Copy struct {
	From Range
	To   int64
}

// Ranges closer than bridgedGap share one read of at most longestRead bytes: a call to
// storage costs more than the bytes between them.
const (
	bridgedGap  = 256
	longestRead = 1 << 20
)

var scratchPool = sync.Pool{New: func() any { return new([]byte) }}

// Gather performs the copies into dst. It may reorder the list.
func (f *Source) Gather(dst []byte, copies []Copy) error {
	if f.InMemory() {
		for _, c := range copies {
			copy(dst[c.To:], f.memory[c.From.Offset:c.From.End()])
		}
		return nil
	}
	slices.SortFunc(copies, func(a, b Copy) int { return cmp.Compare(a.From.Offset, b.From.Offset) })
	if f.Remote() {
		ranges := make([]Range, len(copies))
		for i, c := range copies {
			ranges[i] = c.From
		}
		f.Prefetch(ranges...)
	}
	scratch := scratchPool.Get().(*[]byte)
	defer scratchPool.Put(scratch)
	for len(copies) > 0 {
		span, n := sharedRead(copies)
		if err := f.gatherSpan(dst, span, copies[:n], scratch); err != nil {
			return err
		}
		copies = copies[n:]
	}
	return nil
}

// sharedRead returns the range that serves the first n of the sorted copies.
func sharedRead(copies []Copy) (span Range, n int) {
	span = copies[0].From
	for n = 1; n < len(copies); n++ {
		next := copies[n].From
		if next.Offset > span.End()+bridgedGap || next.End()-span.Offset > longestRead {
			break
		}
		span.Length = max(span.Length, next.End()-span.Offset)
	}
	return span, n
}

func (f *Source) gatherSpan(dst []byte, span Range, copies []Copy, scratch *[]byte) error {
	if len(copies) == 1 {
		return f.fetch(dst[copies[0].To:][:span.Length], span.Offset)
	}
	data, err := f.View(span, scratch)
	if err != nil {
		return err
	}
	for _, c := range copies {
		copy(dst[c.To:], data[c.From.Offset-span.Offset:][:c.From.Length])
	}
	return nil
}
