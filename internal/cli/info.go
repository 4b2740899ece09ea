package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/subband-dev/subband/internal/ask"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/container"
)

func newInfo(env environment) *cobra.Command {
	c := newListCommand(env, ask.Info, &cobra.Command{
		Use:   "info INPUT...",
		Short: "Describe files, without decoding them",
		Long:  "Info gives each file's size, bands, coding and place on the map. The JSON formats have all that its headers say.",
		Example: `  subband info scenes/
  subband info B04.jp2 --format json`,
	}, "container", "coder", "width", "height", "frames", "bands", "depth", "signed", "levels", "reversible", "crs", "warnings")
	c.listName, c.entry = "images", describedImage
	c.RunE = func(cmd *cobra.Command, args []string) error {
		return c.run(cmd.Context(), args, func(ctx context.Context, s *session) error {
			if s.isOneFile(ctx) { // as POST /v1/images answers one file
				c.listName = ""
			}
			return c.list(ctx, s)
		})
	}
	return c.Command
}

// image is what the API calls one, less what only a store knows.
type image struct {
	ID    string `json:"id,omitempty"`
	Name  string `json:"name"`
	Bytes int64  `json:"bytes,omitempty"`
	*container.Info
	Error *fault.Error `json:"error,omitempty"`
}

func describedImage(it *item, concluded ask.Item) any {
	if concluded.Error != nil {
		return image{Name: it.name, Error: concluded.Error}
	}
	return image{ID: concluded.Image, Name: it.name, Bytes: it.Size(), Info: it.Result.Info}
}
