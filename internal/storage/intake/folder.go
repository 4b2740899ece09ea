package intake

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/query/options"
)

// Folder is a Root on this machine.
type Folder struct {
	root *os.Root
	path string
}

// OpenFolder makes a Root of the folder at path.
func OpenFolder(path string) (*Folder, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(path)
	if err != nil {
		return nil, err
	}
	return &Folder{root, path}, nil
}

// Close releases the folder.
func (f *Folder) Close() error { return f.root.Close() }

// Walk implements Root. An absolute path may spell out the root.
func (f *Folder) Walk(ctx context.Context, path string, visit func(Entry, bool) error) error {
	name := filepath.Clean(path)
	if inside, err := filepath.Rel(f.path, name); filepath.IsAbs(name) && err == nil {
		name = inside
	}
	info, err := f.root.Stat(name)
	if err != nil {
		return unreachable(path, err)
	}
	if !info.IsDir() {
		return visit(f.file(name), false)
	}
	return f.walkFolder(ctx, name, func(file Entry) error { return visit(file, true) })
}

// walkFolder follows no link to a folder, so it meets no cycle.
func (f *Folder) walkFolder(ctx context.Context, folder string, visit func(Entry) error) error {
	entries, err := f.list(folder)
	if err != nil {
		return visit(refused(folder, unreachable(folder, err)))
	}
	for _, entry := range entries {
		name := filepath.Join(folder, entry.Name())
		switch err = ctx.Err(); {
		case err != nil, Hidden(entry.Name()):
		case entry.IsDir():
			err = f.walkFolder(ctx, name, visit)
		default:
			err = visit(f.file(name))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *Folder) list(folder string) ([]fs.DirEntry, error) {
	dir, err := f.root.OpenFile(folder, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	entries, err := dir.ReadDir(-1)
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, errors.Join(err, dir.Close())
}

func (f *Folder) file(name string) Entry {
	return Entry{name, func() (io.ReadCloser, error) {
		// Without O_NONBLOCK, opening a named pipe would wait for a writer.
		file, err := f.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		if err != nil {
			return nil, unreachable(name, err)
		}
		if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
			_ = file.Close()
			return nil, fault.New(fault.InvalidRequest, "%s is not a plain file: if it links to a folder, import that by its own path", options.Quote(name))
		}
		return file, nil
	}}
}

// unreachable says nothing of what lies outside the root, not even whether it exists.
func unreachable(path string, err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR), errors.Is(err, syscall.EINVAL), errors.Is(err, syscall.ENAMETOOLONG):
		return fault.New(fault.NotFound, "there is no file or folder %s below --import-root: give a path from that folder", options.Quote(path))
	case errors.Is(err, fs.ErrPermission):
		return fault.New(fault.Forbidden, "the server's user may not read %s: change its permissions", options.Quote(path))
	case errors.Is(err, syscall.ELOOP):
		return fault.New(fault.InvalidRequest, "%s leads through too many links: name the file itself", options.Quote(path))
	}
	if _, ok := errors.AsType[syscall.Errno](err); ok {
		return err
	}
	// Package os does not export its error for a path that escapes.
	return fault.New(fault.Forbidden, "%s leads outside --import-root, or through an absolute link: give a path that stays below that folder", options.Quote(path))
}
