package export

import (
	"cmp"
	"io"
	"runtime"
	"slices"
	"sync"

	"github.com/subband-dev/subband/internal/parallel"
)

const (
	// stripBytes of samples are one core's share at a time, and stay in its cache.
	stripBytes = 256 << 10
	// aheadBytes bounds the strips that are made ahead of a slow reader, unless a single one is larger.
	aheadBytes = 8 << 20
)

// rowsPerStrip is at least 1.
func rowsPerStrip(rowBytes, height int) int { return min(max(stripBytes/rowBytes, 1), height) }

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// sized returns n bytes of any content, in the buffer if it has room.
func sized(buffer []byte, n int) []byte { return slices.Grow(buffer[:0], n)[:n] }

// withScratch lends n bytes of any content.
func withScratch(n int, use func(scratch []byte)) {
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	*buffer = sized(*buffer, n)
	use(*buffer)
}

// writeStrips makes count strips of about size bytes on all cores, or one at a time if frugal, and writes them in order.
// encode returns strip i, for which it may use the empty buffer. No call of it outlasts writeStrips.
func writeStrips(w io.Writer, count, size int, frugal bool, encode func(i int, buffer []byte) []byte) error {
	type strip struct {
		buffer *[]byte
		done   chan error
	}
	ahead := max(min(2*runtime.GOMAXPROCS(0), aheadBytes/size), 1)
	if frugal {
		ahead = 1
	}
	var queue []strip
	var err error
	for next := 0; len(queue) > 0 || next < count && err == nil; queue = queue[1:] {
		// Strips start in bursts, since waking a core holds the writer up.
		for low := 4*len(queue) <= 3*ahead; low && next < count && len(queue) < ahead && err == nil; next++ {
			s, i := strip{buffers.Get().(*[]byte), make(chan error, 1)}, next
			queue = append(queue, s)
			go func() {
				s.done <- parallel.Guard(func() error { *s.buffer = encode(i, (*s.buffer)[:0]); return nil })
			}()
		}
		err = cmp.Or(err, <-queue[0].done)
		if err == nil {
			_, err = w.Write(*queue[0].buffer)
		}
		buffers.Put(queue[0].buffer)
	}
	return err
}
