package blob

import (
	"context"
	"errors"
	"io/fs"
	"path"

	"golang.org/x/sync/errgroup"
)

// filesAtOnce wait on storage together, which lets a file system share one flush among them.
const filesAtOnce = 32

// Prepare does some of Publish's work ahead of time, and leaves nothing that Discard does not remove.
func (f *Staged) Prepare(key string) error { return f.locked(f.store.medium.prepare, key) }

// Send makes a later Publish quick, however large the files. It may put them under their keys already.
func (s *Store) Send(byKey map[string]*Staged) error {
	return forEach(byKey, func(key string, f *Staged) error { return f.locked(s.medium.send, key) })
}

// Publish puts files durably under their keys, which must stand for their content.
// A damaged blob under such a key is replaced.
func (s *Store) Publish(byKey map[string]*Staged) error {
	if err := forEach(byKey, func(key string, f *Staged) error { return f.locked(s.medium.publish, key) }); err != nil {
		return err
	}
	// Even a blob that was there may have been renamed into place only a moment ago.
	folders := map[string]bool{}
	for key := range byKey {
		folders[path.Dir(key)] = true
	}
	return forEach(folders, func(folder string, _ bool) error { return s.medium.syncFolder(folder) })
}

func forEach[V any](byKey map[string]V, step func(string, V) error) error {
	var group errgroup.Group
	group.SetLimit(filesAtOnce)
	for key, value := range byKey {
		group.Go(func() error { return step(key, value) })
	}
	return group.Wait()
}

func (f *Staged) locked(step func(*Staged, string) error, key string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return step(f, key)
}

// isStored reports whether an intact copy of the file lies under key. It reads that copy only the
// first time, but always looks whether it is still there.
func (f *Staged) isStored(key string) (bool, error) {
	size, err := f.store.medium.size(key)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil || size != f.Size {
		return false, err
	}
	if !f.copyIsIntact {
		f.copyIsIntact = f.store.matches(context.Background(), key, f.Size, f.Checksums)
	}
	return f.copyIsIntact, nil
}
