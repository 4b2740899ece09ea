package memory

import (
	"slices"
	"sync"
	"time"

	"github.com/subband-dev/subband/internal/parallel"
)

const (
	// smallestReused is the size from which fresh memory costs more in page faults than a lock does.
	smallestReused = 16 << 10
	idleTime       = 10 * time.Second
	// clearedAtOnce is one core's share.
	clearedAtOnce = 1 << 20
)

// Lease is a claim that also gives the memory. Its buffers serve later leases, since a loop over
// like requests would otherwise spend as long on page faults as on decoding.
type Lease struct {
	pool  *Pool
	bytes int64

	mu        sync.Mutex
	given     [][]byte
	abandoned bool
}

// Lease takes over bytes that TryClaim took.
func (p *Pool) Lease(bytes int64) *Lease { return &Lease{pool: p, bytes: bytes} }

// Allocate gives zeroed bytes.
func (l *Lease) Allocate(bytes int) []byte {
	if bytes < smallestReused {
		return make([]byte, bytes)
	}
	buffer := l.pool.idle.take(bytes, l.pool.unclaimed())
	if buffer == nil {
		buffer = make([]byte, bytes)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.given = append(l.given, buffer)
	return buffer
}

// Abandon leaves the buffers to the garbage collector, because someone may still read them after Close.
func (l *Lease) Abandon() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.abandoned = true
}

// Close ends the life of all that Allocate gave, and releases the claim.
func (l *Lease) Close() {
	if l.abandoned || len(l.given) == 0 {
		l.pool.Release(l.bytes)
		return
	}
	// Zeroing them now, once the answer has gone, takes that time out of the next request's.
	var spans [][]byte
	for _, buffer := range l.given {
		spans = slices.AppendSeq(spans, slices.Chunk(buffer, clearedAtOnce))
	}
	parallel.Spans(len(spans), 1+len(spans)*clearedAtOnce/int(max(l.bytes, clearedAtOnce)), func(first, end int) {
		for _, span := range spans[first:end] {
			clear(span)
		}
	})
	l.pool.Release(l.bytes)
	l.pool.idle.put(l.given, l.pool.unclaimed())
}

func (p *Pool) unclaimed() int64 { return p.size - p.Claimed() }

// idleBuffers keeps zeroed buffers in the part of a pool that is not claimed, until it has been left alone for idleTime.
type idleBuffers struct {
	mu     sync.Mutex
	bySize map[int][][]byte
	bytes  int64
	sweep  *time.Timer
}

// take returns nil if it has no buffer of that size, and then makes way for a new one.
func (b *idleBuffers) take(size int, room int64) []byte {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.bySize[size]) > 0 {
		return b.pop(size)
	}
	b.shrinkTo(room)
	return nil
}

func (b *idleBuffers) pop(size int) []byte {
	list := b.bySize[size]
	last := len(list) - 1
	buffer := list[last]
	list[last], b.bySize[size], b.bytes = nil, list[:last], b.bytes-int64(size)
	if last == 0 {
		delete(b.bySize, size)
	}
	return buffer
}

func (b *idleBuffers) shrinkTo(room int64) {
	for size := range b.bySize {
		if b.bytes <= room {
			return
		}
		for b.bytes > room && len(b.bySize[size]) > 0 {
			b.pop(size)
		}
	}
}

// put prefers the new buffers to those that it has.
func (b *idleBuffers) put(buffers [][]byte, room int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.sweep == nil {
		b.bySize, b.sweep = map[int][][]byte{}, time.AfterFunc(idleTime, b.dropAll)
	}
	b.sweep.Reset(idleTime)
	var bytes int64
	for _, buffer := range buffers {
		bytes += int64(len(buffer))
	}
	b.shrinkTo(room - bytes)
	for _, buffer := range buffers {
		if size := int64(len(buffer)); b.bytes+size <= room {
			b.bySize[len(buffer)], b.bytes = append(b.bySize[len(buffer)], buffer), b.bytes+size
		}
	}
}

func (b *idleBuffers) dropAll() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.shrinkTo(0)
}
