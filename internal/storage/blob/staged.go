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

// MemoryBytes is the size up to which a file reaches the disk only if it is kept.
const MemoryBytes = 1 << 20

// Staged is a whole file that is not yet under a key. Discard must follow, published or not.
type Staged struct {
	Digest    string // SHA-256, in hex
	Checksums []byte // for the blob's row, from which Expected.Checksums gives them back
	Size      int64

	store *Store

	mu      sync.Mutex
	memory  []byte
	path    string
	synced  bool
	sources []*source.Source

	copyIsIntact bool // the blob under the file's key was written by us, or has been compared
}

// Stage takes in what fill writes, hashing it on the way. An error of fill's comes back as it is.
func (s *Store) Stage(fill func(io.Writer) error) (*Staged, error) {
	return s.stage(&spool{hash: sha256.New()}, fill)
}

// StageScratch is a quicker Stage, for a file that is only read and discarded. It has no Digest.
func (s *Store) StageScratch(fill func(io.Writer) error) (*Staged, error) {
	return s.stage(&spool{}, fill)
}

// StageBytes is Stage for a file in memory, which the caller must not change afterwards.
func (s *Store) StageBytes(data []byte) *Staged {
	w := &spool{hash: sha256.New(), filling: data, size: int64(len(data))}
	w.digest(data)
	return s.staged(w)
}

func (s *Store) stage(w *spool, fill func(io.Writer) error) (*Staged, error) {
	w.staging = s.staging
	w.writeBack.SetLimit(1)
	err := fill(w)
	if finishErr := w.finish(); err == nil {
		err = finishErr
	}
	staged := s.staged(w)
	if err != nil {
		staged.Discard()
		return nil, err
	}
	return staged, nil
}

func (s *Store) staged(w *spool) *Staged {
	staged := &Staged{Checksums: w.checksums, Size: w.size, store: s}
	if w.hash != nil {
		staged.Digest = hex.EncodeToString(w.hash.Sum(nil))
	}
	if w.file != nil {
		staged.path = w.file.Name()
	} else {
		staged.memory = w.filling
	}
	return staged
}

// Source reads the file, until it is published or discarded.
func (f *Staged) Source() *source.Source {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.memory != nil || f.path == "" {
		return source.FromBytes(f.memory)
	}
	src := openFile(f.path, f.Size)
	f.sources = append(f.sources, src)
	return src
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

// Discard removes what was not published.
func (f *Staged) Discard() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, src := range f.sources {
		src.Release()
	}
	if f.path != "" {
		_ = os.Remove(f.path) // What stays goes with the staging folder.
	}
	f.memory, f.path, f.sources = nil, "", nil
}

// StagingMemory is the most memory that staging a file of this size holds. A negative size is unknown.
func StagingMemory(size int64) int64 {
	if size < 0 || size > MemoryBytes {
		return 2 * MemoryBytes
	}
	return 2 * size
}
