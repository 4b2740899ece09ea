package intake

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/query/options"
	"github.com/subband-dev/subband/internal/storage/source"
)

// folderRoot is a root on this machine.
type folderRoot struct {
	root *os.Root
	path string // absolute
}

func openFolder(path string) (*folderRoot, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(path)
	if err != nil {
		return nil, err
	}
	return &folderRoot{root, path}, nil
}

func (f *folderRoot) close() { _ = f.root.Close() } // It was only read.

// name makes an absolute path or a file URL count from the root.
func (f *folderRoot) name(path string) string {
	if u, err := url.Parse(path); err == nil && u.Scheme == "file" && u.Host == "" && u.Path != "" {
		path = u.Path
	}
	if inside, err := filepath.Rel(f.path, path); filepath.IsAbs(path) && err == nil {
		return inside
	}
	return filepath.Clean(path)
}

func (f *folderRoot) holds(place string) bool {
	name := f.name(place)
	return filepath.IsLocal(name) && (filepath.IsAbs(place) || name != filepath.Clean(place))
}

func (f *folderRoot) walk(ctx context.Context, path string, visit func(Entry, bool) error) error {
	name := f.name(path)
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
func (f *folderRoot) walkFolder(ctx context.Context, folder string, visit func(Entry) error) error {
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

func (f *folderRoot) list(folder string) ([]fs.DirEntry, error) {
	dir, err := f.root.OpenFile(folder, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	entries, err := dir.ReadDir(-1)
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, errors.Join(err, dir.Close())
}

func (f *folderRoot) file(name string) Entry {
	return Entry{Name: name,
		Open: func() (io.ReadCloser, error) { return f.open(name) },
		Link: func(ctx context.Context) (Linked, error) { return f.link(ctx, filepath.Join(f.path, name)) }}
}

func (f *folderRoot) open(name string) (*os.File, error) {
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
}

// fileVersion has the time of the inode's last change too, because programs can set the other one back.
type fileVersion struct{ size, modified, changed int64 }

func versionOf(file *os.File) (fileVersion, error) {
	var info unix.Stat_t
	err := unix.Fstat(int(file.Fd()), &info)
	return fileVersion{info.Size, info.Mtim.Nano(), info.Ctim.Nano()}, err
}

func (f *folderRoot) link(_ context.Context, path string) (Linked, error) {
	name := f.name(path)
	file, err := f.open(name)
	if err != nil {
		return Linked{}, err
	}
	version, err := versionOf(file)
	if err := errors.Join(err, file.Close()); err != nil {
		return Linked{}, err
	}
	place := (&url.URL{Scheme: "file", Path: filepath.Join(f.path, name)}).String()
	reopen := func() (*os.File, error) {
		file, err := f.open(name)
		if err != nil {
			return nil, changed(place, err)
		}
		return file, nil
	}
	// A write sets the times before it changes the bytes, so a check after each read catches it.
	check := func(file *os.File) error {
		if now, err := versionOf(file); err != nil || now != version {
			return changed(place, err)
		}
		return nil
	}
	return Linked{source.FromFile(version.size, reopen, check), Link{Place: place, Version: fmt.Sprint(version.size, version.modified, version.changed)}}, nil
}

// unreachable says nothing of what lies outside the root, not even whether it exists.
func unreachable(path string, err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR), errors.Is(err, syscall.EINVAL), errors.Is(err, syscall.ENAMETOOLONG):
		return fault.New(fault.NotFound, "there is no file or folder %s below the import root: give a path from that folder", options.Quote(path))
	case errors.Is(err, fs.ErrPermission):
		return fault.New(fault.Forbidden, "the server's user may not read %s: change its permissions", options.Quote(path))
	case errors.Is(err, syscall.ELOOP):
		return fault.New(fault.InvalidRequest, "%s leads through too many links: name the file itself", options.Quote(path))
	}
	if _, ok := errors.AsType[syscall.Errno](err); ok {
		return err
	}
	// Package os does not export its error for a path that escapes.
	return forbidden("%s leads outside the import root, or through an absolute link: give a path that stays below that folder", options.Quote(path))
}
