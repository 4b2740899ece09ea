package blob

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/subband-dev/subband/internal/storage/source"
)

// folder is a medium on a file system.
type folder struct {
	root string
	made sync.Map // the folders known to exist durably
}

func (d *folder) path(key string) string { return filepath.Join(d.root, filepath.FromSlash(key)) }

func (d *folder) size(key string) (int64, error) {
	info, err := os.Stat(d.path(key))
	if err != nil {
		return 0, err
	}
	if !info.Mode().IsRegular() {
		return 0, fmt.Errorf("%s is not a plain file", d.path(key))
	}
	return info.Size(), nil
}

func (d *folder) open(_ context.Context, key string, size int64) *source.Source {
	return openFile(d.path(key), size)
}

func openFile(path string, size int64) *source.Source {
	return source.FromFile(size, func() (*os.File, error) {
		file, err := os.Open(path) // O_NONBLOCK would spare Go four calls, but fails on a file that a file server has leased.
		if err != nil {
			return nil, err
		}
		info, err := file.Stat()
		if err == nil && info.Size() != size {
			err = errResized
		}
		if err != nil {
			return nil, errors.Join(err, file.Close())
		}
		return file, nil
	}, nil)
}

// forget has nothing to do: the operating system's cache is coherent.
func (d *folder) forget(string) {}

func (d *folder) prepare(f *Staged, key string) error {
	if stored, _ := f.isStored(key); stored { // Whatever is in the way, publish reports it.
		return nil
	}
	if _, known := d.made.Load(filepath.Dir(d.path(key))); !known {
		_ = os.Mkdir(filepath.Dir(d.path(key)), 0o700) // It shares the file's flush, which leaves make little to wait for.
	}
	return f.flush()
}

func (d *folder) send(f *Staged, key string) error {
	if err := d.prepare(f, key); err != nil {
		return err
	}
	return d.make(filepath.Dir(d.path(key)))
}

func (d *folder) publish(f *Staged, key string) error {
	target := d.path(key)
	if err := d.make(filepath.Dir(target)); err != nil {
		return err
	}
	if stored, _ := f.isStored(key); stored {
		return nil
	}
	if err := f.flush(); err != nil {
		return err
	}
	if err := os.Rename(f.path, target); err != nil {
		d.made.Clear() // Someone may have removed a folder.
		return err
	}
	f.path, f.copyIsIntact = "", true
	return nil
}

func (d *folder) syncFolder(folder string) error { return syncPath(d.path(folder)) }

func (d *folder) remove(key string) error {
	err := os.Remove(d.path(key))
	if errors.Is(err, fs.ErrNotExist) {
		_, err = os.Stat(d.path(stagingFolder)) // A disk that is not mounted has lost nothing.
		return err
	} else if err != nil {
		return err
	}
	return syncPath(filepath.Dir(d.path(key)))
}

func (d *folder) list(ctx context.Context, folder string, visit func(string, time.Time) error) error {
	return fs.WalkDir(os.DirFS(d.root), folder, func(key string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = entry.Info()
		}
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil:
			return err
		case info.Mode().IsRegular():
			return visit(key, info.ModTime())
		}
		return ctx.Err()
	})
}

// ping has nothing to add to that of the staging folder, which lies inside.
func (d *folder) ping(context.Context) error { return nil }

func (d *folder) register(_ context.Context, database string) ([]string, error) {
	own := d.path(databasesFolder + "/" + database)
	d.made.Delete(own) // People remove entries here by hand.
	d.made.Delete(filepath.Dir(own))
	if err := d.make(own); err != nil {
		return nil, err
	}
	return fs.Glob(os.DirFS(d.path(databasesFolder)), "[^.]*")
}

// make creates path and its missing parents so that they survive a power cut.
func (d *folder) make(path string) error {
	if _, ok := d.made.Load(path); ok {
		return nil
	}
	parent := filepath.Dir(path)
	if _, err := os.Stat(path); err == nil && len(path) <= len(d.root) {
		return nil
	} else if parent == path {
		return err
	}
	if err := d.make(parent); err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if err := syncPath(parent); err != nil {
		return err
	}
	d.made.Store(path, true)
	return nil
}

func syncPath(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}
