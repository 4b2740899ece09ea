package engine

import (
	"image"
	"math"
	"slices"

	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/query/analysis"
	"github.com/subband-dev/subband/internal/raster"
)

// longestPaddedSide keeps a region's edges from overflowing as they are mapped to a pyramid's level.
const longestPaddedSide = 1 << 30

// Grid is that of the pixels that w gives. It is false if their bands lie on several.
func (w *Work) Grid() (plan.BandGrid, bool) {
	if w.query != nil {
		return w.query.Grid()
	}
	grid := w.Selection.BandGrid(0)
	for band := range w.Selection.Bands {
		if !grid.Equal(w.Selection.BandGrid(band)) {
			return grid, false
		}
	}
	return grid, true
}

// bindPadded is bind for a region that keeps its size at the border. It may change the images' regions.
func (w *Work) bindPadded(images []analysis.Input) error {
	region := *w.request.Options.Region
	if max(region.Dx(), region.Dy()) > longestPaddedSide {
		return fault.New(fault.TooLarge, "with pad=true a region is at most %d pixels a side; ask for a smaller one", longestPaddedSide)
	}
	err := w.bind(images)
	if err != nil || slices.ContainsFunc(w.Shapes[0].Bands, func(b raster.Band) bool { return b.Width == 0 || b.Height == 0 }) {
		// What lies within the image may fall between its reduced samples. Some nearby are read instead, which the padding crops away.
		if wider, crosses := w.widened(images); crosses {
			for i := range images {
				images[i].Options.Region = &wider
			}
			w.query = nil
			err = w.bind(images)
		}
	}
	if err != nil {
		return err
	}
	grid, isOne := w.Grid()
	if !isOne {
		return fault.New(fault.InvalidRequest, "the bands are subsampled differently; with pad=true, ask for those of one size at a time, as in bands=1")
	}
	if padded, own := grid.Place(region), grid.Rect(); padded != own {
		w.Padding = &raster.Padding{Rect: padded.Sub(own.Min)}
	}
	return nil
}

// widened grows a region by a few reduced samples, if it crosses the border of the largest image.
func (w *Work) widened(images []analysis.Input) (wider image.Rectangle, crosses bool) {
	const coarsestBand = 8 // times the finest: a Sentinel-2 product's is 6
	o, whole, pitch := &w.request.Options, image.Rectangle{}, 1.0
	for _, im := range images {
		whole = whole.Union(image.Rectangle{Max: im.File.Levels[0].Image.Size()})
		if o.Level > 0 && o.Level < len(im.File.Levels) {
			x, y := im.File.Levels[o.Level].Downsample()
			pitch = max(pitch, x, y)
		}
	}
	margin := min(math.Ldexp(coarsestBand*pitch, o.Reduce), longestPaddedSide)
	return o.Region.Inset(-int(margin)), o.Region.Overlaps(whole) && !o.Region.In(whole)
}
