package cli

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/subband-dev/subband/internal/ask"
	"github.com/subband-dev/subband/internal/query/options"
)

func newDecode(env environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "decode INPUT... -o OUTPUT",
		Short: "Write pixels as npy, TIFF, PNG, JPEG or HTJ2K",
		Long: "Decode writes one input's pixels to a file, in the format that its extension names, or several inputs' into a folder.\n" +
			"An output appears whole or not at all, and never replaces an input.",
		Example: `  subband decode B04.jp2 --region 0,0,512,512 -o part.tif
  subband decode ct.dcm --rescale -o ct.npy
  subband decode ct/ --stack -o volume.npy
  subband decode scans/ --reduce 3 --window auto -o thumbnails/ --format png`,
	}
	output := addOutputFlag(cmd)
	c := newFileCommand(env, ask.Decode.Scope, cmd)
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
			if err := formatFromExtension(&s.options, *output); err != nil {
				return err
			}
		}
		to.extension = s.options.Encoding().Format.Extension()
		return s.finish(s.write(cmd.Context(), ask.Decode, to))
	}
	return cmd
}

// formatFromExtension sets the format that a file's name asks for, and refuses one that contradicts --format.
func formatFromExtension(o *options.Set, name string) error {
	var named options.Set
	extension := strings.ToLower(strings.TrimPrefix(filepath.Ext(name), "."))
	switch err := named.Apply("format", extension, options.Pixels); {
	case err != nil && o.Format == "" && name != standardOutput:
		return fmt.Errorf("the extension of %s names no format; use one such as .npy, .tif or .png, give --format, or end a folder's name with /", options.Quote(name))
	case err == nil && o.Format != "" && o.Format != named.Format:
		return fmt.Errorf("--format is %s, but %s is the name of a %s file; leave --format out, or change the name", o.Format, options.Quote(name), named.Format)
	}
	o.Format = cmp.Or(o.Format, named.Format)
	return nil
}
