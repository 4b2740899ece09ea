// Package blob keeps immutable files durably, in a folder or a bucket that several processes may share.
package blob

import (
	"context"
	"errors"
	"net/url"
	"path/filepath"
	"time"

	"github.com/subband-dev/subband/internal/storage/bucket"
	"github.com/subband-dev/subband/internal/storage/remote"
	"github.com/subband-dev/subband/internal/storage/source"
)

// databasesFolder has an entry for each database that has used the storage.
const databasesFolder = "databases"

// Store holds blobs. A key is a relative path that this program made, never a user's text.
type Store struct {
	staging *staging
	medium  medium
}

// medium is where published blobs lie.
type medium interface {
	// size fails with fs.ErrNotExist for a blob that is not there.
	size(key string) (int64, error)
	// open reads a blob without checksums. Reads fail with errResized if it does not hold size bytes.
	open(ctx context.Context, key string, size int64) *source.Source
	// forget drops what is cached of a blob.
	forget(key string)

	// These are the three steps of writing a blob. See Staged.Prepare, Store.Send and Store.Publish.
	prepare(f *Staged, key string) error
	send(f *Staged, key string) error
	publish(f *Staged, key string) error
	// syncFolder makes the names of the blobs that were published in a folder durable.
	syncFolder(folder string) error

	remove(key string) error
	list(ctx context.Context, folder string, visit func(key string, modified time.Time) error) error
	ping(ctx context.Context) error
	register(ctx context.Context, database string) (all []string, err error)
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
	f := &folder{root: filepath.Clean(root)}
	s = &Store{medium: f}
	// A rename publishes a file, so both must be on one file system.
	if err := f.make(f.path(stagingFolder)); err != nil {
		return nil, err
	}
	s.staging, err = openStaging(f.path(stagingFolder))
	return s, err
}

// OpenBucket keeps blobs in a bucket, which it creates if need be. Unfinished files wait below
// scratch, and the cache holds what was read last.
func OpenBucket(ctx context.Context, location *bucket.Location, scratch string, cache *remote.Cache) (*Store, error) {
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
	s.medium = &objects{bucket: b, cache: cache}
	return s, nil
}

// Close removes this process's unfinished files.
func (s *Store) Close() error { return s.staging.close() }

// Ping reports whether the storage is there and takes writes.
func (s *Store) Ping(ctx context.Context) error {
	if err := s.staging.ping(); err != nil {
		return err
	}
	return s.medium.ping(ctx)
}

// Remove deletes a blob, if it is there.
func (s *Store) Remove(key string) error { return s.medium.remove(key) }

// Forget drops what is cached of a blob that another process has removed.
func (s *Store) Forget(key string) { s.medium.forget(key) }

// List visits the blobs below a folder of keys.
func (s *Store) List(ctx context.Context, folder string, visit func(key string, modified time.Time) error) error {
	return s.medium.list(ctx, folder, visit)
}

// Register notes in the storage that a database of this name uses it, and returns the names of all that ever have.
func (s *Store) Register(ctx context.Context, database string) ([]string, error) {
	return s.medium.register(ctx, database)
}

// ScratchFolder is on this machine's disk, and is emptied after the process.
func (s *Store) ScratchFolder() string { return s.staging.Name() }

// SweepStaging removes the unfinished files of processes that have died.
func (s *Store) SweepStaging() error { return s.staging.sweep() }
