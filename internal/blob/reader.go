package blob

import (
	"bytes"
	"fmt"
	"os"
	"sync"
)

// wholeBytes is the size up to which one read of everything beats many small ones.
const wholeBytes = 256 << 10

// Reader reads a blob, touching the storage only when first asked. It keeps the file open while
// the store has descriptors to spare, and otherwise opens it for each read.
type Reader struct {
	store *Store
	path  string
	size  int64

	first  sync.Once
	mu     sync.RWMutex
	file   *os.File
	memory *bytes.Reader
}

// Reader reads the blob under key, which should hold size bytes. Release must follow.
func (s *Store) Reader(key string, size int64) *Reader {
	return &Reader{store: s, path: s.path(key), size: size}
}

// ReadAt is safe for concurrent use, and works after Release too.
func (r *Reader) ReadAt(p []byte, offset int64) (int, error) {
	r.first.Do(r.hold)
	r.mu.RLock()
	defer r.mu.RUnlock()
	if r.memory != nil {
		return r.memory.ReadAt(p, offset)
	}
	if r.file != nil {
		return r.file.ReadAt(p, offset)
	}
	file, err := r.open()
	if err != nil {
		return 0, err
	}
	defer func() { _ = file.Close() }()
	return file.ReadAt(p, offset)
}

// hold is only a saving, so it leaves any failure for the read itself to meet and report.
func (r *Reader) hold() {
	if r.size <= wholeBytes {
		if data, err := os.ReadFile(r.path); err == nil && int64(len(data)) == r.size {
			r.memory = bytes.NewReader(data)
		}
		return
	}
	select {
	case r.store.held <- struct{}{}:
		if r.file, _ = r.open(); r.file == nil {
			<-r.store.held
		}
	default:
	}
}

func (r *Reader) open() (*os.File, error) {
	file, err := os.Open(r.path)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil && info.Size() != r.size {
		err = fmt.Errorf("%s holds %d bytes, not %d", r.path, info.Size(), r.size)
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

// Release gives up the descriptor or memory that the Reader holds.
func (r *Reader) Release() {
	r.first.Do(func() {})
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.file != nil {
		_ = r.file.Close()
		<-r.store.held
	}
	r.file, r.memory = nil, nil
}
