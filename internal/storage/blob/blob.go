// Package blob keeps immutable files durably, in a folder or a bucket that several processes may share.
package blob

import (
	"context"
	"errors"
	"io"
	"net/url"
	"path/filepath"
	"time"

	"github.com/subband-dev/subband/internal/storage/bucket"
)

const signedFolder = "databases"

// Store holds blobs. A key is a relative path that this program made, never a user's text.
type Store struct {
	staging *staging
	shelf   medium
	held    chan struct{}
}

// medium is where published blobs lie.
type medium interface {
	size(key string) (int64, error)
	// prepare does what it can of publish without any effect that outlasts f.Discard.
	prepare(f *Staged, key string) error
	// send does the slow part of publish, which may leave the blob under its key.
	send(f *Staged, key string) error
	publish(f *Staged, key string) error
	reader(key string, size int64) Reader
	remove(key string) error
	list(ctx context.Context, folder string, visit func(key string, modified time.Time) error) error
	ping(ctx context.Context) error
	sign(ctx context.Context, name string) (all []string, err error)
}

// Reader reads a blob, touching the storage only when first asked. It is safe for concurrent use.
type Reader interface {
	io.ReaderAt
	// Release gives up the descriptor or memory that it holds. Reads still work afterwards.
	Release()
}

// Folder returns the folder that a file:// URL names.
func Folder(blobURL string) (string, error) {
	u, err := url.Parse(blobURL)
	switch {
	case err != nil || u.Scheme != "file" || u.Host != "" && u.Host != "localhost" || !filepath.IsAbs(u.Path):
		return "", errors.New("it must look like file:///an/absolute/path or s3://bucket/prefix")
	case u.RawQuery != "" || u.Fragment != "":
		return "", errors.New("a file:// URL takes no query or fragment: write ? as %3F and # as %23")
	}
	return u.Path, nil
}

// Open keeps blobs in the folder root, which it creates if need be.
func Open(root string) (s *Store, err error) {
	s = &Store{held: make(chan struct{}, heldFiles)}
	f := &folder{root: filepath.Clean(root), held: s.held}
	// A rename publishes a file, so both must be on one file system.
	if err := f.make(f.path(stagingFolder)); err != nil {
		return nil, err
	}
	s.shelf = f
	s.staging, err = openStaging(f.path(stagingFolder))
	return s, err
}

// OpenBucket keeps blobs in a bucket, which it creates if need be. Unfinished files wait below
// scratch, and cacheBytes of memory hold what was read last.
func OpenBucket(ctx context.Context, location *bucket.Location, scratch string, cacheBytes int64) (*Store, error) {
	b, err := location.Open()
	if err == nil {
		err = b.Create(ctx)
	}
	if err != nil {
		return nil, err
	}
	s, err := Open(scratch)
	if err != nil {
		return nil, err
	}
	s.shelf = newRemote(b, cacheBytes)
	return s, nil
}

// Close removes this process's unfinished files.
func (s *Store) Close() error { return s.staging.close() }

// Ping reports whether the storage is there and takes writes.
func (s *Store) Ping(ctx context.Context) error {
	if err := s.staging.ping(); err != nil {
		return err
	}
	return s.shelf.ping(ctx)
}

// Reader reads the blob under key, which should hold size bytes. Release must follow.
func (s *Store) Reader(key string, size int64) Reader { return s.shelf.reader(key, size) }

// Remove deletes a blob, if it is there.
func (s *Store) Remove(key string) error { return s.shelf.remove(key) }

// Forget drops what is held in memory of a blob that another process has removed.
func (s *Store) Forget(key string) {
	if r, ok := s.shelf.(*remote); ok {
		r.forget(key)
	}
}

// List visits the blobs below a folder of keys.
func (s *Store) List(ctx context.Context, folder string, visit func(key string, modified time.Time) error) error {
	return s.shelf.list(ctx, folder, visit)
}

// Sign notes in the storage that a database of this name uses it, and returns the names of all that ever have.
func (s *Store) Sign(ctx context.Context, name string) ([]string, error) {
	return s.shelf.sign(ctx, name)
}

// SweepStaging removes the unfinished files of processes that have died.
func (s *Store) SweepStaging() error { return s.staging.sweep() }

func holds(s medium, key string, size int64) bool {
	have, err := s.size(key)
	return err == nil && have == size
}
