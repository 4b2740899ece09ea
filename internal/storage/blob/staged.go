package blob

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"os"
	"sync"

	"github.com/subband-dev/subband/internal/storage/source"
)

// memoryBytes is the size up to which a file reaches the disk only if it is kept.
const memoryBytes = 1 << 20

// Staged is a whole file that is not yet under a key. Discard must follow, published or not.
type Staged struct {
	Digest string // SHA-256, in hex
	Size   int64

	store *Store

	mu      sync.Mutex
	memory  []byte
	path    string
	synced  bool
	readers []Reader
}

// Stage takes in what fill writes, hashing it on the way. An error of fill's comes back as it is.
func (s *Store) Stage(fill func(io.Writer) error) (*Staged, error) {
	w := &spool{staging: s.staging, hash: sha256.New()}
	w.writeBack.SetLimit(1)
	err := fill(w)
	if finishErr := w.finish(); err == nil {
		err = finishErr
	}
	staged := &Staged{Digest: hex.EncodeToString(w.hash.Sum(nil)), Size: w.size, store: s}
	if w.file != nil {
		staged.path = w.file.Name()
	} else {
		staged.memory = w.filling
	}
	if err != nil {
		staged.Discard()
		return nil, err
	}
	return staged, nil
}

// Source reads the file, until it is published or discarded.
func (f *Staged) Source() *source.Source {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.memory != nil || f.path == "" {
		return source.FromBytes(f.memory)
	}
	reader := &fileReader{held: f.store.held, path: f.path, size: f.Size}
	f.readers = append(f.readers, reader)
	return source.FromReaderAt(reader, f.Size)
}

// Memory is the bytes of memory that the file holds until it is flushed or discarded.
func (f *Staged) Memory() int64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	return int64(cap(f.memory))
}

// Flush moves the bytes from memory to this machine's disk, durably.
func (f *Staged) Flush() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.flush()
}

func (f *Staged) flush() (err error) {
	if f.synced {
		return nil
	}
	if f.path != "" {
		err = syncPath(f.path)
	} else {
		f.path, err = writeSynced(f.store.staging, f.memory)
	}
	if err == nil {
		f.synced, f.memory = true, nil
	}
	return err
}

func writeSynced(folder *staging, data []byte) (string, error) {
	file, err := folder.create()
	if err != nil {
		return "", err
	}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return "", errors.Join(err, os.Remove(file.Name()))
	}
	return file.Name(), nil
}

func (f *Staged) read(use func(*io.SectionReader) error) error {
	if f.path == "" {
		return use(io.NewSectionReader(bytes.NewReader(f.memory), 0, f.Size))
	}
	file, err := os.Open(f.path)
	if err != nil {
		return err
	}
	return errors.Join(use(io.NewSectionReader(file, 0, f.Size)), file.Close())
}

// Prepare does some of Publish's work ahead of time, and leaves nothing that Discard does not remove.
func (f *Staged) Prepare(key string) error { return f.locked(f.store.shelf.prepare, key) }

// Send makes a later Publish quick, however large the file. It may put the blob under key already.
func (f *Staged) Send(key string) error { return f.locked(f.store.shelf.send, key) }

// Publish puts the file durably under key, which must stand for its content.
func (f *Staged) Publish(key string) error { return f.locked(f.store.shelf.publish, key) }

func (f *Staged) locked(step func(*Staged, string) error, key string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return step(f, key)
}

// Discard removes what was not published.
func (f *Staged) Discard() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, reader := range f.readers {
		reader.Release()
	}
	if f.path != "" {
		_ = os.Remove(f.path) // What stays goes with the staging folder.
	}
	f.memory, f.path, f.readers = nil, "", nil
}

// StagingMemory is the most memory that staging a file of this size holds. A negative size is unknown.
func StagingMemory(size int64) int64 {
	if size < 0 || size > memoryBytes {
		return 2 * memoryBytes
	}
	return 2 * size
}
