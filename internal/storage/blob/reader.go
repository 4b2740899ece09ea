package blob

import (
	"bytes"
	"fmt"
	"os"
	"sync"
)

const (
	// wholeBytes is the size up to which one read of everything beats many small ones.
	wholeBytes = 256 << 10
	// heldFiles bounds the descriptors that readers keep open between reads.
	heldFiles = 128
)

// A fileReader keeps its file open while the store has descriptors to spare, and otherwise opens it for each read.
type fileReader struct {
	held chan struct{}
	path string
	size int64

	first  sync.Once
	mu     sync.RWMutex
	file   *os.File
	memory *bytes.Reader
}

func (r *fileReader) ReadAt(p []byte, offset int64) (int, error) {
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
func (r *fileReader) hold() {
	if r.size <= wholeBytes {
		if data, err := os.ReadFile(r.path); err == nil && int64(len(data)) == r.size {
			r.memory = bytes.NewReader(data)
		}
		return
	}
	select {
	case r.held <- struct{}{}:
		if r.file, _ = r.open(); r.file == nil {
			<-r.held
		}
	default:
	}
}

func (r *fileReader) open() (*os.File, error) {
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

func (r *fileReader) Release() {
	r.first.Do(func() {})
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.file != nil {
		_ = r.file.Close()
		<-r.held
	}
	r.file, r.memory = nil, nil
}
