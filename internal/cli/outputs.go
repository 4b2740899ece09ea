package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/subband-dev/subband/internal/ask"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/label"
	"github.com/subband-dev/subband/internal/parallel"
	"github.com/subband-dev/subband/internal/query/options"
)

const standardOutput = "-"

func addOutputFlag(cmd *cobra.Command) *string {
	output := cmd.Flags().StringP("output", "o", "", "The `file` to write, or - for standard output; for several inputs, a folder.")
	cmd.PreRun = func(*cobra.Command, []string) {
		if slices.Contains([]string{"/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"}, *output) { // so that no report is mixed into the file
			*output = standardOutput
		}
	}
	return output
}

// destination names each input's output.
type destination struct {
	name      string
	isFolder  bool
	extension string // of the files in a folder

	inputs map[fileID]bool
	taken  map[string]string // the input that each output is of
}

// fileID is the same for all names of a file.
type fileID struct{ device, inode uint64 }

func idOf(info fs.FileInfo) fileID {
	stat := info.Sys().(*syscall.Stat_t)
	return fileID{uint64(stat.Dev), stat.Ino} //nolint:unconvert // Dev is narrower on macOS
}

func (s *session) newDestination(ctx context.Context, name string) (*destination, error) {
	existing, err := os.Stat(name)
	isFolder, oneFile := err == nil && existing.IsDir() || strings.HasSuffix(name, "/"), s.isOneFile(ctx)
	switch {
	case name == "":
		return nil, errors.New("name the output with -o: a file for one input, or a folder for several")
	case name == standardOutput && isTerminal(s.stdout):
		return nil, errors.New("-o - would write binary data to the terminal; pipe it on, or name a file")
	case !oneFile && !isFolder && (err == nil || name == standardOutput || filepath.Ext(name) != ""):
		return nil, fmt.Errorf("several inputs need a folder, and %s looks like a file; end a folder's name with /", options.Quote(name))
	}
	d := &destination{name: name, isFolder: isFolder || !oneFile, inputs: map[fileID]bool{}, taken: map[string]string{}}
	for _, p := range s.files {
		info := p.info
		if stdin, ok := s.stdin.(*os.File); ok && p.name == standardInput { // as in: subband decode - -o a.tif <a.tif
			info, _ = stdin.Stat()
		}
		if info != nil {
			d.inputs[idOf(info)] = true
		}
	}
	return d, nil
}

func (d *destination) nameFor(in input) string {
	if d.isFolder {
		return filepath.Join(d.name, label.WithoutExtension(in.relative)+d.extension)
	}
	return d.name
}

// assign gives an input its output, which must be neither an input nor another's output.
func (d *destination) assign(in input) (string, error) {
	name := d.nameFor(in)
	if info, err := os.Stat(name); err == nil && name != standardOutput && d.inputs[idOf(info)] {
		return "", fault.New(fault.InvalidRequest, "its output %s is an input; choose another with -o", options.Quote(name))
	}
	// Some file systems ignore case.
	key := strings.ToLower(name)
	if other, taken := d.taken[key]; taken {
		return "", fault.New(fault.InvalidRequest, "its output %s is also that of %s; give the two different folders with -o", options.Quote(name), options.Quote(other))
	}
	d.taken[key] = in.name
	return name, nil
}

// write gives each input the output of a kind that has one, and says which backend made it.
func (s *session) write(ctx context.Context, kind *ask.Kind, to *destination) error {
	assign := func(it *item) {
		if it.Err == nil {
			it.output, it.Err = to.assign(it.input)
		}
	}
	return s.each(ctx, kind, assign, func(items []*item) error {
		if err := s.writeOutputs(ctx, items); err != nil {
			return err
		}
		for _, it := range items {
			if failure := s.conclude(it).Error; failure != nil {
				s.tell(it.name, failure.Detail)
			} else if it.output != standardOutput {
				if _, err := fmt.Fprintf(s.stdout, "%s -> %s (%s)\n", forTerminals(it.name), forTerminals(it.output), it.Result.Backend.Kind); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// writeOutputs fails the items whose outputs cannot be written. Its own error is an interrupt.
func (s *session) writeOutputs(ctx context.Context, items []*item) error {
	parallel.For(len(items), func(i int) {
		if it := items[i]; it.Err == nil {
			it.Err = s.writeOutput(ctx, it.output, it.Output)
		}
	})
	return ctx.Err()
}

// writeOutput makes a file appear whole or not at all. Only a device or a pipe is written in place.
func (s *session) writeOutput(ctx context.Context, name string, write func(io.Writer) error) error {
	if name == standardOutput {
		return write(untilDone{ctx, s.stdout})
	}
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
		device, err := os.OpenFile(name, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(write(untilDone{ctx, device}), device.Close())
	}
	if target, err := filepath.EvalSymlinks(name); err == nil { // Renaming onto a link would replace it, and leave its file stale.
		name = target
	}
	folder := filepath.Dir(name)
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	pending, err := renameio.NewPendingFile(name, renameio.WithTempDir(folder), renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
	if err != nil {
		return err
	}
	if err = write(untilDone{ctx, pending}); err == nil {
		err = pending.CloseAtomicallyReplace()
	}
	return errors.Join(err, pending.Cleanup())
}

// untilDone lets an interrupt end a long write.
type untilDone struct {
	ctx context.Context
	w   io.Writer
}

func (u untilDone) Write(p []byte) (int, error) {
	if err := u.ctx.Err(); err != nil {
		return 0, err
	}
	return u.w.Write(p)
}
