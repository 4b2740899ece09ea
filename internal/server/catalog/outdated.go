package catalog

import (
	"context"
	"encoding/json"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/query/options"
	"github.com/subband-dev/subband/store"
)

// A version that reads more from a file's headers marks the stored images as outdated, by a migration.
// Each is described again when it is first shown, so an upgrade need not read every file.

// Image returns one image as this version describes it, or not_found.
func (c *Catalog) Image(ctx context.Context, id string) (store.Image, error) {
	image, err := c.store.Image(ctx, id)
	if err != nil {
		return image, err
	}
	return image, c.update(ctx, &image)
}

// SearchImages is the store's, with the images as this version describes them.
func (c *Catalog) SearchImages(ctx context.Context, search store.Search, cursor string, limit int) (images []store.Image, next string, err error) {
	if images, next, err = c.store.SearchImages(ctx, search, cursor, limit); err != nil {
		return nil, "", err
	}
	var updates errgroup.Group
	updates.SetLimit(linksAtOnce)
	for i := range images {
		if images[i].Outdated {
			updates.Go(func() error { return c.update(ctx, &images[i]) })
		}
	}
	return images, next, updates.Wait()
}

// update reads an outdated image's headers again. If they cannot be read just now, or at all, the image keeps its description.
func (c *Catalog) update(ctx context.Context, image *store.Image) error {
	if !image.Outdated {
		return nil
	}
	var before container.Info
	if err := json.Unmarshal(image.Info, &before); err != nil {
		return err
	}
	src := c.store.OpenUnchecked(ctx, *image)
	defer src.Release()
	described, err := c.describe(store.Upload{}, src, options.Set{DType: image.DType}, func(input engine.Input, o options.Set) (container.Info, error) {
		return c.describeAgain(input, o, before.Warnings)
	})
	if err != nil {
		return ctx.Err()
	}
	image.Info, image.DType, image.Outdated = described.Info, described.DType, false
	return c.store.UpdateDescription(ctx, *image)
}

// judgedByHeaders lists the warnings that only tell what a version could not do with a file's headers.
var judgedByHeaders = []string{"color_not_converted", "bad_component_mapping", "rescale_ignored", "ignored_image", "missing_tiles", "georeference_ignored"}

// describeAgain keeps the warnings that the upload found in the packets, and reads only the headers, unless the file was not whole.
func (c *Catalog) describeAgain(input engine.Input, o options.Set, warnings []fault.Warning) (container.Info, error) {
	if slices.ContainsFunc(warnings, func(w fault.Warning) bool { return w.Code == "partial" || w.Code == "damaged" }) {
		o.Partial = true
		return c.ask.Describe(input, o)
	}
	info, err := c.ask.DescribeHeaders(input, o)
	for _, w := range warnings {
		if !slices.Contains(judgedByHeaders, w.Code) {
			info.Warnings = fault.AddWarnings(info.Warnings, w)
		}
	}
	return info, err
}
