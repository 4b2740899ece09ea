package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/subband-dev/subband/internal/format/stack"
	"github.com/subband-dev/subband/internal/label"
	"github.com/subband-dev/subband/internal/memory"
	"github.com/subband-dev/subband/internal/storage/intake"
	"github.com/subband-dev/subband/internal/storage/source"
)

// memberName is the name by which a path's product is found. It starts at the folder that was named, and no higher.
func (p *inputPath) memberName(args []string) string {
	if !p.inFolder {
		return filepath.Base(p.relative)
	}
	return fmt.Sprint(p.argument, "/", path.Join(folderName(args[p.argument]), filepath.ToSlash(p.relative)))
}

func folderName(arg string) string {
	if intake.IsURL(arg) {
		return path.Base(intake.WithoutSecrets(arg))
	}
	if absolute, err := filepath.Abs(arg); err == nil {
		arg = absolute
	}
	return filepath.Base(arg)
}

// findMembers names the paths as members, gathers them into stacks if the command reads those, and drops the side files that are left in folders.
func (s *session) findMembers(ctx context.Context, args []string) {
	sides := make([]stack.SideFiles, len(args))
	for _, p := range s.paths {
		p.member = p.memberName(args)
		sides[p.argument].Note(p.member)
	}
	if s.readsStacks {
		s.gatherStacks(ctx, args)
	}
	others := slices.DeleteFunc(slices.Clone(s.paths), func(p *inputPath) bool { return p.inFolder && p.members == nil && sides[p.argument].Has(p.member) })
	if len(others) > 0 { // Side files alone are told to be no images.
		s.paths = others
	}
}

// gatherStacks puts one path in the place of each product's files. With --stack it does so for each folder,
// and for all the files that are named singly.
func (s *session) gatherStacks(ctx context.Context, args []string) {
	var products stack.Products
	for _, p := range s.paths {
		products.Note(p.member)
	}
	var paths []*inputPath
	stacks := map[string]*inputPath{}
	for _, p := range s.paths {
		key, whole := s.stackOf(ctx, p, &products, args[p.argument])
		switch {
		case whole == nil:
			paths = append(paths, p)
			continue
		case stacks[key] == nil:
			stacks[key], paths = whole, append(paths, whole)
		}
		if s.options.Stack || stack.IsProductPart(p.member) || stacks[key].members == nil {
			stacks[key].members = append(stacks[key].members, p)
		}
	}
	s.paths = paths
}

// stackOf names the stack that a path is in, if any.
func (s *session) stackOf(ctx context.Context, p *inputPath, products *stack.Products, arg string) (key string, whole *inputPath) {
	switch folder, inProduct := products.Of(p.member); {
	case s.options.Stack && p.inFolder:
		return fmt.Sprint(p.argument), wholeFolder(arg)
	case s.options.Stack && (p.err == nil || len(s.paths) > 1) && !s.isArchive(ctx, p):
		return "", &inputPath{name: p.name, relative: p.relative}
	case inProduct && p.inFolder:
		within := strings.TrimPrefix(p.member, folder)
		relative, below := strings.CutSuffix(filepath.ToSlash(p.relative), within)
		if !below {
			return folder, wholeFolder(arg)
		}
		return folder, &inputPath{name: strings.TrimSuffix(p.name, within), relative: relative, inFolder: true}
	}
	return "", nil
}

func wholeFolder(arg string) *inputPath {
	return &inputPath{name: strings.TrimSuffix(intake.WithoutSecrets(arg), "/"), relative: folderName(arg)}
}

func (s *session) isArchive(ctx context.Context, p *inputPath) bool {
	opened, err := p.open(ctx, s.stdin)
	defer opened.close()
	return err == nil && opened.archiveFormat() != ""
}

// openMembers opens the stack that a path stands for.
func (s *session) openMembers(ctx context.Context, members []*inputPath) (*file, error) {
	files := make([]stack.File, len(members))
	var opening errgroup.Group
	opening.SetLimit(urlsAhead)
	for i, p := range members {
		files[i] = stack.File{Name: p.member, ID: filepath.ToSlash(p.relative)}
		opening.Go(func() error {
			files[i].Source, files[i].Err = s.openMember(ctx, p)
			return nil
		})
	}
	_ = opening.Wait() // Each error is its file's.
	return s.join(files, nil)
}

func (s *session) openMember(ctx context.Context, p *inputPath) (*source.Source, error) {
	if p.err == nil && p.info != nil && p.info.Mode().IsRegular() { // A series may have more slices than a process has descriptors.
		return source.FromReaderAt(reopened{p.name, p.info}, p.info.Size()), nil
	}
	opened, err := p.open(ctx, s.stdin)
	if err != nil {
		return nil, err
	}
	return opened.Source, nil
}

func (s *session) join(files []stack.File, closer io.Closer) (*file, error) {
	stack.Read(files, s.engine.Limits(), s.options.Partial)
	only, err := stack.Only(files)
	if err != nil {
		(&file{closer: closer}).close()
		return nil, err
	}
	return &file{Source: only.Join(), closer: closer}, nil
}

// archiveStacks tells which entries of an archive are in stacks.
type archiveStacks struct {
	whole    bool // with --stack, all are in one
	products stack.Products
	folders  []string // of the stacks
	others   int      // entries that are in none
	sides    stack.SideFiles
	reads    bool // the command reads stacks
}

// listStacks leaves damage for the reading of the entries to meet.
func (s *session) listStacks(ctx context.Context, archive intake.Archive) *archiveStacks {
	list := &archiveStacks{whole: s.options.Stack, reads: s.readsStacks}
	var names []string
	_ = archive.Walk(ctx, func(entry intake.Entry) error {
		list.products.Note(entry.Name)
		list.sides.Note(entry.Name)
		names = append(names, entry.Name)
		return nil
	})
	for _, name := range names {
		if folder, found := list.of(name); !found {
			list.others++
		} else if !slices.Contains(list.folders, folder) {
			list.folders = append(list.folders, folder)
		}
	}
	return list
}

func (list *archiveStacks) of(name string) (folder string, found bool) {
	if list.whole || !list.reads {
		return ".", list.reads
	}
	return list.products.Of(name)
}

func (list *archiveStacks) isOne() bool { return len(list.folders) == 1 && list.others == 0 }

// stackInput opens one of an archive's stacks. If that is all that the archive holds, it takes the archive's name.
func (s *session) stackInput(ctx context.Context, from input, archive intake.Archive, list *archiveStacks, folder string) input {
	in := input{name: from.name, relative: archiveStem(from), path: from.path}
	if !list.isOne() {
		in.name, in.relative = path.Join(in.name, folder), filepath.Join(in.relative, filepath.Clean("/"+folder))
	}
	files, closer, err := packedMembers(ctx, from.file, archive, func(name string) bool {
		own, found := list.of(name)
		return found && own == folder && (list.whole || stack.IsProductPart(name))
	})
	if in.err = err; err == nil {
		in.file, in.err = s.join(files, closer)
	}
	return in
}

// packedMembers opens some of an archive's files where they lie. Only those that cannot be read by themselves, as in a gzipped tar, are copied.
func packedMembers(ctx context.Context, from *file, archive intake.Archive, wanted func(name string) bool) (files []stack.File, _ io.Closer, err error) {
	temporary, err := memory.TempFile("")
	if err != nil {
		return nil, nil, err
	}
	var spool stack.Spool
	scratch := new(intake.Scratch)
	all := closers{from.share(), temporary, scratch}
	err = archive.Walk(ctx, func(entry intake.Entry) error {
		if !wanted(entry.Name) {
			return nil
		} else if entry.Locate == nil {
			return spool.Copy(temporary, entry.Name, entry.Open)
		}
		f := stack.File{Name: entry.Name, ID: entry.Name}
		member, err := entry.Locate()
		if f.Err = err; err == nil {
			f.Source = member.Open(ctx, from.Source, scratch, !from.Remote()) // A checksum would fetch all of a band for a region.
		}
		files = append(files, f)
		return nil
	})
	if err != nil {
		return nil, nil, errors.Join(err, all.Close())
	}
	return append(files, spool.Files(temporary)...), all, nil
}

func archiveStem(archive input) string {
	return strings.TrimSuffix(label.WithoutExtension(archive.relative), ".tar")
}
