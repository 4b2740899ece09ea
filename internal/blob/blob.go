// Package blob keeps immutable files durably in a folder, which several processes may share.
package blob

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"syscall"
)

// Store is a folder of blobs. A key is a relative path that this program made, never a user's text.
type Store struct {
	root    string
	staging *os.File // this process's folder of unfinished files, locked while it lives
	made    sync.Map // the folders known to exist durably
	held    chan struct{}
}

// heldFiles bounds the descriptors that Readers keep open between reads.
const heldFiles = 128

// Folder returns the folder that a --blob-url names.
func Folder(blobURL string) (string, error) {
	u, err := url.Parse(blobURL)
	switch {
	case err == nil && u.Scheme == "s3":
		return "", errors.New("--blob-url: this version cannot store in s3://; use file:///an/absolute/path")
	case err != nil || u.Scheme != "file" || u.Host != "" && u.Host != "localhost" || !filepath.IsAbs(u.Path):
		return "", errors.New("--blob-url must look like file:///an/absolute/path")
	case u.RawQuery != "" || u.Fragment != "":
		return "", errors.New("--blob-url takes no query or fragment: write ? as %3F and # as %23")
	}
	return u.Path, nil
}

// Open creates root if need be, and removes the unfinished files of processes that have died.
func Open(root string) (*Store, error) {
	s := &Store{root: root, held: make(chan struct{}, heldFiles)}
	parent := filepath.Join(root, "staging")
	if err := s.makeFolder(parent); err != nil {
		return nil, err
	}
	// This lock keeps a sweep away from a folder that is made but not locked yet.
	all, err := lock(parent, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = all.Close() }()
	if err := sweep(parent); err != nil {
		return nil, err
	}
	own, err := os.MkdirTemp(parent, "")
	if err != nil {
		return nil, err
	}
	if s.staging, err = lock(own, syscall.LOCK_NB); err != nil {
		return nil, err
	}
	return s, nil
}

func lock(path string, flags int) (*os.File, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|flags); err != nil {
		return nil, errors.Join(fmt.Errorf("locking %s: %w", path, err), f.Close())
	}
	return f, nil
}

func sweep(parent string) error {
	entries, err := os.ReadDir(parent)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if dead, err := lock(filepath.Join(parent, entry.Name()), syscall.LOCK_NB); err == nil {
			if err := errors.Join(os.RemoveAll(dead.Name()), dead.Close()); err != nil {
				return err
			}
		}
	}
	return nil
}

// Close removes this process's unfinished files.
func (s *Store) Close() error {
	return errors.Join(os.RemoveAll(s.staging.Name()), s.staging.Close())
}

// Ping reports whether the folder is there and takes writes.
func (s *Store) Ping() error {
	f, err := os.CreateTemp(s.staging.Name(), "")
	if err != nil {
		return err
	}
	_, err = f.Write([]byte{0})
	return errors.Join(err, f.Close(), os.Remove(f.Name()))
}

func (s *Store) path(key string) string { return filepath.Join(s.root, filepath.FromSlash(key)) }

// Has reports whether a blob of this size is under key.
func (s *Store) Has(key string, size int64) bool {
	info, err := os.Stat(s.path(key))
	return err == nil && info.Mode().IsRegular() && info.Size() == size
}

// Remove deletes a blob, if it is there.
func (s *Store) Remove(key string) error {
	err := os.Remove(s.path(key))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return syncPath(filepath.Dir(s.path(key)))
}

// makeFolder creates path and its missing parents so that they survive a power cut.
func (s *Store) makeFolder(path string) error {
	if _, ok := s.made.Load(path); ok {
		return nil
	}
	parent := filepath.Dir(path)
	if _, err := os.Stat(path); err == nil && len(path) <= len(s.root) {
		return nil
	} else if parent == path {
		return err
	}
	if err := s.makeFolder(parent); err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if err := syncPath(parent); err != nil {
		return err
	}
	s.made.Store(path, true)
	return nil
}

func syncPath(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}
