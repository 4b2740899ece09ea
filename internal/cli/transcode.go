package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/subband-dev/subband/internal/ask"
	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/query/options"
)

func newTranscode(env environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "transcode INPUT... -o OUTPUT",
		Short: "Convert JPEG 2000 files to HTJ2K with the same samples",
		Long: "Transcode recodes JP2 files as .jph and bare codestreams as .j2c, lossy ones too, and keeps a folder's structure.\n" +
			"Each output is decoded again, and appears only if its samples are the input's. None replaces an input.\n" +
			"When it is run again, it skips the inputs whose outputs are there.",
		Example: `  subband transcode masters/ -o fast/
  subband transcode masters/ -o fast/ --format csv > proof.csv
  subband transcode map.jp2 -o map.jph`,
	}
	output := addOutputFlag(cmd)
	c := newListCommand(env, ask.Transcode, cmd, "state", "source_bytes", "output_bytes", "output_sha256", "backend")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c.tempFolder = existingFolder(*output)
		s, err := c.start(args)
		if err != nil {
			return err
		}
		defer s.close()
		to, err := s.newDestination(cmd.Context(), *output)
		if err != nil {
			return err
		}
		if !to.isFolder {
			if err := containerFromExtension(&s.options, *output); err != nil {
				return err
			}
		}
		s.leaveOutEarlierOutputs(to, args)
		return s.finish(transcodeAll(cmd.Context(), c, s, to))
	}
	return cmd
}

// existingFolder gives the nearest folder at or above an output, so that large temporary files lie on the disk that
// was chosen for it. For standard output or a device, it gives "".
func existingFolder(output string) string {
	for name := output; output != standardOutput; name = filepath.Dir(name) {
		switch info, err := os.Stat(name); {
		case err == nil && info.IsDir():
			return name
		case err == nil && !info.Mode().IsRegular(), name == filepath.Dir(name):
			return ""
		}
	}
	return ""
}

// containerFromExtension sets the container that a file's name asks for. An HTJ2K file under a classic name would mislead other programs.
func containerFromExtension(o *options.Set, name string) error {
	extension := strings.ToLower(filepath.Ext(name))
	named, known := map[string]string{".jph": "jph", ".j2c": "j2c", ".jhc": "j2c", ".j2k": "j2c"}[extension]
	switch {
	case !known && extension != "":
		return fmt.Errorf("%s is not the name of an HTJ2K file; end it with .jph or .j2c, or a folder's name with /", options.Quote(name))
	case known && o.Format != "" && o.Format != named:
		return fmt.Errorf("--container is %s, but %s is the name of a %s file; leave --container out, or change the name", o.Format, options.Quote(name), named)
	}
	o.Format = cmp.Or(o.Format, named)
	return nil
}

// leaveOutEarlierOutputs serves an output folder that lies within an input folder.
func (s *session) leaveOutEarlierOutputs(to *destination, args []string) {
	if !to.isFolder || slices.ContainsFunc(args, func(arg string) bool { return isWithin(arg, to.name) }) {
		return
	}
	s.paths = slices.DeleteFunc(s.paths, func(p *inputPath) bool {
		if p.info == nil || !isWithin(p.name, to.name) {
			return false
		}
		if info, err := os.Lstat(p.name); err == nil && info.Mode().IsRegular() && s.sourceOf(p.name) != "" {
			delete(to.inputs, idOf(p.info))
			return true
		}
		return false
	})
	s.progress = newProgress(s.stderr, len(s.paths))
}

func isWithin(name, folder string) bool {
	name, nameErr := filepath.Abs(name)
	folder, folderErr := filepath.Abs(folder)
	relative, err := filepath.Rel(folder, name)
	return cmp.Or(nameErr, folderErr, err) == nil && filepath.IsLocal(relative)
}

// sourceOf gives the hash of the file that a whole output was made from, and "" if there is no such output by that name.
func (s *session) sourceOf(name string) string {
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() || name == standardOutput {
		return ""
	}
	output, err := openFile(name)
	if err != nil {
		return ""
	}
	defer output.close()
	return s.engine.TranscodedFrom(output.Source)
}

// errFinished keeps an input from the engine, because its output is there already.
var errFinished = errors.New("it was transcoded before")

// assignTranscoded names an input's output. A file that cannot be transcoded gets none, and the engine says why.
func (s *session) assignTranscoded(ctx context.Context, it *item, to *destination) error {
	info, err := s.engine.Inspect(it.Inputs[0])
	if err != nil {
		return err
	}
	format := engine.TranscodedFormat(&info)
	if format == "" {
		return nil
	}
	format = cmp.Or(s.options.Format, format)
	to.extension = "." + format
	name := to.nameFor(it.input)
	// An output names its source by the hash, which unlike a date cannot mistake one file for another.
	if earlier := s.sourceOf(name); earlier != "" {
		if it.digest, err = engine.FileSHA256(ctx, it.Source); err != nil {
			return err
		}
		if earlier == it.digest || to.isFolder && isWithin(it.name, name) { // the second is an earlier output among the inputs
			it.output, to.taken[strings.ToLower(name)] = name, it.name
			return errFinished
		}
	}
	it.output, err = to.assign(it.input)
	return err
}

// transcodedItem is a job's item with the name of its file.
type transcodedItem struct {
	ask.Item
	Output string `json:"output,omitempty"`
}

func transcodeAll(ctx context.Context, c *listCommand, s *session, to *destination) error {
	report := s.stdout
	if to.name == standardOutput {
		report = s.stderr
	}
	out := c.newPrinter(report, s.options)
	assign := func(it *item) {
		if it.Err == nil {
			it.Err = s.assignTranscoded(ctx, it, to)
		}
	}
	err := s.each(ctx, ask.Transcode, assign, func(items []*item) error {
		if err := s.writeOutputs(ctx, items); err != nil {
			return err
		}
		lines := make([]line, len(items))
		for i, it := range items {
			lines[i].Item = s.concludeTranscoded(it)
			lines[i].entry = transcodedItem{lines[i].Item, it.output}
			if failure := lines[i].Error; failure != nil && !isTerminal(report) {
				s.tell(it.name, failure.Detail)
			}
		}
		return out.print(lines)
	})
	if err != nil {
		return err
	}
	return out.end()
}

func (s *session) concludeTranscoded(it *item) ask.Item {
	switch {
	case errors.Is(it.Err, errFinished):
		return ask.Item{Index: it.index, Image: it.digest, Name: it.name, State: "skipped"}
	case it.Err != nil:
		it.output = ""
	default:
		it.digest = it.Result.Transcoding.SourceFile
	}
	return s.conclude(it)
}
