package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/subband-dev/subband/internal/storage/blob"
	"github.com/subband-dev/subband/internal/storage/remote"
)

func (c Config) openBlobs(ctx context.Context, cache *remote.Cache) (blobs *blob.Store, err error) {
	if c.Blobs.Bucket != nil {
		blobs, err = blob.OpenBucket(ctx, c.Blobs.Bucket, filepath.Join(c.Data, "scratch"), cache)
	} else {
		blobs, err = blob.Open(cmp.Or(c.Blobs.Folder, filepath.Join(c.Data, "blobs")))
	}
	if err != nil {
		return nil, fmt.Errorf("opening the blob storage (check --blob-url and --data): %w", err)
	}
	return blobs, nil
}

// lockData claims the data folder for as long as the file stays open, and no longer than the process lives.
func lockData(dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("creating the data folder (choose another with --data): %w", err)
	}
	lock, err := os.OpenFile(filepath.Join(dir, "lock"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, fmt.Errorf("opening the data folder (choose another with --data): %w", err)
	}
	// A server that was killed a moment ago may not be quite gone.
	for range 20 {
		if err = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); !errors.Is(err, syscall.EWOULDBLOCK) {
			break
		}
		time.Sleep(50 * time.Millisecond)
	}
	if errors.Is(err, syscall.EWOULDBLOCK) {
		err = fmt.Errorf("another server is already using the data folder %s: stop it, or give this one its own --data", dir)
	}
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return lock, nil
}
