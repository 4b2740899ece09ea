package source

import (
	"os"
	"sync"
	"sync/atomic"
)

// openFiles are the latest files that sources have opened, over the whole process. They stay open between reads.
// Reads of a file come in bursts, so however many files are in use, each is opened about once for a burst.
var openFiles struct {
	ring [128]atomic.Pointer[fileReader]
	next atomic.Uint64
}

// FromFile wraps a file on disk, which is opened when it is first read. Release must follow.
// If check is not nil, it runs after each read, and its error replaces what was read.
func FromFile(size int64, open func() (*os.File, error), check func(*os.File) error) *Source {
	return FromReaderAt(&fileReader{open: open, check: check}, size)
}

type fileReader struct {
	open  func() (*os.File, error)
	check func(*os.File) error

	mu       sync.RWMutex
	file     *os.File // while the reader is among openFiles
	released bool
}

func (r *fileReader) ReadAt(p []byte, offset int64) (int, error) {
	r.mu.RLock()
	if r.file != nil {
		defer r.mu.RUnlock()
		return r.read(r.file, p, offset)
	}
	r.mu.RUnlock()
	file, err := r.open()
	if err != nil {
		return 0, err
	}
	defer r.keep(file)
	return r.read(file, p, offset)
}

func (r *fileReader) read(file *os.File, p []byte, offset int64) (int, error) {
	n, err := file.ReadAt(p, offset)
	if r.check != nil {
		if err := r.check(file); err != nil {
			return 0, err
		}
	}
	return n, err
}

// keep leaves the file open in place of the oldest, unless a read beside this one has left its own.
func (r *fileReader) keep(file *os.File) {
	r.mu.Lock()
	if r.file != nil || r.released {
		r.mu.Unlock()
		_ = file.Close()
		return
	}
	r.file = file
	r.mu.Unlock()
	place := &openFiles.ring[openFiles.next.Add(1)%uint64(len(openFiles.ring))]
	if oldest := place.Swap(r); oldest != nil && oldest != r {
		oldest.close(false)
	}
}

func (r *fileReader) close(release bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.file != nil {
		_ = r.file.Close()
	}
	r.file, r.released = nil, r.released || release
}

func (r *fileReader) Release() { r.close(true) }
