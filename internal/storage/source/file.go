package source

import (
	"os"
	"sync"
)

// descriptors bounds the files that sources keep open between reads, over the whole process.
var descriptors = make(chan struct{}, 128)

// FromFile wraps a file on disk, which is opened when it is first read. Release must follow.
// If check is not nil, it runs after each read, and its error replaces what was read.
func FromFile(size int64, open func() (*os.File, error), check func(*os.File) error) *Source {
	return FromReaderAt(&fileReader{open: open, check: check}, size)
}

// A fileReader keeps its file open while there are descriptors to spare, and otherwise opens it for each read.
type fileReader struct {
	open  func() (*os.File, error)
	check func(*os.File) error

	first sync.Once
	mu    sync.RWMutex
	file  *os.File
}

func (r *fileReader) ReadAt(p []byte, offset int64) (n int, err error) {
	r.first.Do(r.keepOpen)
	r.mu.RLock()
	defer r.mu.RUnlock()
	file := r.file
	if file == nil {
		if file, err = r.open(); err != nil {
			return 0, err
		}
		defer func() { _ = file.Close() }()
	}
	n, err = file.ReadAt(p, offset)
	if r.check != nil {
		if err := r.check(file); err != nil {
			return 0, err
		}
	}
	return n, err
}

// keepOpen is only a saving, so it leaves any failure for the read itself to meet and report.
func (r *fileReader) keepOpen() {
	select {
	case descriptors <- struct{}{}:
		if r.file, _ = r.open(); r.file == nil {
			<-descriptors
		}
	default:
	}
}

func (r *fileReader) Release() {
	r.first.Do(func() {})
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.file != nil {
		_ = r.file.Close()
		<-descriptors
	}
	r.file = nil
}
