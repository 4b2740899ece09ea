package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/storage/intake"
	"github.com/subband-dev/subband/internal/storage/remote"
)

// An inputPath is a file that the arguments name, directly or through a folder. It may be an archive.
type inputPath struct {
	name     string
	relative string // to the folder that was named, for the names of outputs
	inFolder bool
	info     fs.FileInfo // nil for standard input and URLs
	remote   *remoteFile // set for a URL
	err      error       // why it cannot be read

	// A pipe can be read only once, so what came through it is kept until the command ends.
	// A download is kept until its turn.
	piped *file

	argument int          // the index of the one that named it
	member   string       // its name as a stack's
	members  []*inputPath // set if it stands for a stack, and is no file
}

const standardInput = "-"

// listPaths expands folders, in order of name. Listing them first means that no output of a command becomes its input.
func listPaths(ctx context.Context, args []string, getenv func(string) string) (paths []*inputPath) {
	fetched := remote.NewCache(fetchedBytes)
	for i, arg := range args {
		first := len(paths)
		switch {
		case arg == standardInput:
			paths = append(paths, &inputPath{name: arg, relative: "stdin"})
		case intake.IsURL(arg):
			paths = append(paths, listURL(ctx, arg, getenv, fetched)...)
		default:
			paths = append(paths, listPath(arg)...)
		}
		for _, p := range paths[first:] {
			p.argument = i
		}
	}
	return paths
}

func listPath(name string) []*inputPath {
	p := statPath(name, filepath.Base(name))
	if p.err != nil || !p.info.IsDir() {
		return []*inputPath{p}
	}
	paths := listFolder(name)
	if paths == nil {
		return []*inputPath{{name: name, err: errEmptyFolder}}
	}
	for _, p := range paths {
		p.inFolder = true
	}
	return paths
}

var errEmptyFolder = fault.New(fault.NotFound, "the folder holds no file, other than hidden ones and sidecars")

func statPath(name, relative string) *inputPath {
	info, err := os.Stat(name)
	return &inputPath{name: name, relative: relative, info: info, err: unreadable(err)}
}

// listFolder follows links to files, but none to a folder, so it meets no cycle.
func listFolder(folder string) (paths []*inputPath) {
	root := folder + string(filepath.Separator)                                        // which follows the folder's own link
	_ = filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error { // Each error is one path's.
		relative, _ := filepath.Rel(folder, name) // It lies within.
		switch {
		case err != nil:
			paths = append(paths, &inputPath{name: name, relative: relative, err: unreadable(err)})
		case intake.Hidden(relative) && entry.IsDir():
			return fs.SkipDir
		case !intake.Hidden(relative) && !entry.IsDir() && !isSidecar(name):
			p := statPath(name, relative)
			if p.err == nil && !p.info.Mode().IsRegular() {
				p.err = fault.New(fault.InvalidRequest, "this is not a plain file; if it is a pipe or a link to a folder, name it as an input itself")
			}
			paths = append(paths, p)
		}
		return nil
	})
	return paths
}

// unreadable gives an error of the file system its code.
func unreadable(err error) error {
	cause, ok := errors.AsType[*fs.PathError](err)
	switch {
	case !ok:
		return err
	case errors.Is(err, fs.ErrNotExist):
		return fault.New(fault.NotFound, "there is no such file or folder")
	case errors.Is(err, fs.ErrPermission):
		return fault.New(fault.Forbidden, "you may not read this; change its permissions")
	}
	return fault.New(fault.Unavailable, "it cannot be read: %v", cause.Err)
}

// input is a file to work on: a path, or an entry of an archive.
type input struct {
	name, relative string
	path           int // the index of the path that it came from
	*file
	err error // set if file is nil
}

// inputs opens each path's files in turn. The caller closes them.
func (s *session) inputs(ctx context.Context) iter.Seq[input] {
	return func(yield func(input) bool) {
		for i, p := range s.paths {
			in := input{name: p.name, relative: p.relative, path: i}
			if p.name == standardInput {
				in.name = cmp.Or(s.options.Name, p.name)
			}
			if ctx.Err() != nil {
				return
			}
			openAhead(s.paths, i)
			var format intake.Format
			if p.members != nil {
				in.file, in.err = s.openMembers(ctx, p.members)
			} else if in.file, in.err = p.open(ctx, s.stdin); in.err == nil {
				format = in.archiveFormat()
			}
			if p.remote != nil && p.piped != nil {
				in.file, p.piped = p.piped, nil
			}
			if format == "" && !yield(in) || format != "" && !s.entries(ctx, in, format, yield) {
				return
			}
		}
	}
}

func (p *inputPath) open(ctx context.Context, stdin io.Reader) (_ *file, err error) {
	switch {
	case p.err != nil:
		return nil, p.err
	case p.remote != nil:
		return p.openRemote()
	case p.info != nil && p.info.Mode().IsRegular():
		opened, err := openFile(p.name)
		return opened, unreadable(err)
	case p.piped == nil:
		if p.piped, err = p.drainUntilDone(ctx, stdin); err != nil {
			p.err = unreadable(err)
			return nil, p.err
		}
	}
	return &file{Source: p.piped.Source}, nil
}

// drainUntilDone lets an interrupt end the wait for a pipe or a terminal. The read itself ends only with the process.
func (p *inputPath) drainUntilDone(ctx context.Context, stdin io.Reader) (*file, error) {
	var drained *file
	done := make(chan error, 1)
	go func() {
		var err error
		drained, err = p.drain(stdin)
		done <- err
	}()
	select {
	case err := <-done:
		return drained, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (p *inputPath) drain(stdin io.Reader) (*file, error) {
	if p.info == nil {
		return spool(stdin)
	}
	pipe, err := os.Open(p.name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = pipe.Close() }()
	return spool(pipe)
}

var errEnough = errors.New("no more entries are wanted")

// entries yields an archive's stacks and other files, and then the archive itself as a failure if it is damaged.
func (s *session) entries(ctx context.Context, archive input, format intake.Format, yield func(input) bool) bool {
	defer archive.close()
	stem, packed := archiveStem(archive), intake.Archive{Format: format, Data: archive.file, Size: archive.Size()}
	stacks := s.listStacks(ctx, packed)
	for _, folder := range stacks.folders {
		if !yield(s.stackInput(ctx, archive, packed, stacks, folder)) {
			return false
		}
	}
	if stacks.isOne() {
		return true
	}
	err := packed.Walk(ctx, func(entry intake.Entry) error {
		if _, inStack := stacks.of(entry.Name); inStack || stacks.sides.Has(entry.Name) {
			return nil
		}
		// Cleaning from the root keeps an entry called ../x inside the output folder.
		in := input{name: archive.name + "/" + entry.Name, relative: filepath.Join(stem, filepath.Clean("/"+entry.Name)), path: archive.path}
		content, err := entry.Open()
		if in.err = err; err == nil {
			in.file, in.err = spool(content)
			_ = content.Close() // Reading to the end has checked it.
		}
		if !yield(in) {
			return errEnough
		}
		return nil
	})
	if err == nil || errors.Is(err, errEnough) {
		return err == nil
	}
	return yield(input{name: archive.name, relative: archive.relative, path: archive.path, err: err})
}

// isOneFile reports whether the arguments name a single file that is no archive, or a single stack.
func (s *session) isOneFile(ctx context.Context) bool {
	if len(s.paths) != 1 || s.paths[0].inFolder {
		return false
	} else if s.paths[0].members != nil {
		return true
	}
	opened, err := s.paths[0].open(ctx, s.stdin)
	defer opened.close()
	return err != nil || opened.archiveFormat() == "" ||
		s.listStacks(ctx, intake.Archive{Format: opened.archiveFormat(), Data: opened, Size: opened.Size()}).isOne()
}
