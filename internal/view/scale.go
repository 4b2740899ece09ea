package view

import (
	"context"
	"image"

	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/view/window"
)

// A strip lower than a code-block would decode the same blocks again and again.
const blockRows = 64

// scale decodes the crop of a region into 8 bits at the given size. Memory goes by that size, however large the crop is.
// With addAlpha, a last band holds the opacity of an image that has no alpha.
func (m *Renderer) scale(ctx context.Context, v crop, region image.Rectangle, size image.Point, addAlpha bool) ([]raster.Band, error) {
	w, err := m.window(ctx)
	if err != nil {
		return nil, err
	}
	widest := min(m.service.stripPixels, stripPixels/min(max(v.size().Y, 1), blockRows))
	slabs := (v.size().X + widest - 1) / widest
	if slabs == 1 {
		return m.scaleStrips(ctx, v, region, size, w, addAlpha)
	}
	// The rows are too long for a strip, as in a 1-D array. Slabs shrink alone, side by side, and then together.
	narrow, r := image.Pt((size.X+slabs-1)/slabs, size.Y), v.Region
	var joined []raster.Band
	for i := range slabs {
		slab, err := m.selectCrop(image.Rect(r.Min.X+r.Dx()*i/slabs, r.Min.Y, r.Min.X+r.Dx()*(i+1)/slabs, r.Max.Y), v.resolution())
		if err != nil {
			return nil, err
		}
		bands, err := m.scaleStrips(ctx, slab, slab.Region, narrow, w, addAlpha)
		if err != nil {
			return nil, err
		}
		for b := range bands {
			if i == 0 {
				joined = append(joined, raster.NewBand(window.EightBits, narrow.X*slabs, size.Y))
			}
			for y := range size.Y {
				copy(joined[b].Bytes(i*narrow.X, y, narrow.X), bands[b].Bytes(0, y, narrow.X))
			}
		}
	}
	for b, band := range joined {
		together := newResampler(image.Pt(band.Width, band.Height), size)
		if m.isCategorical {
			together = resamplerOf(nearest(band.Width, size.X, 0, float64(band.Width)), nearest(size.Y, size.Y, 0, float64(size.Y)))
		}
		window.Window{}.Rows(&band, together.add)
		joined[b] = together.result
	}
	return joined, nil
}

func (m *Renderer) scaleStrips(ctx context.Context, v crop, region image.Rectangle, size image.Point, w window.Window, addAlpha bool) (scaled []raster.Band, err error) {
	var resamplers []*resampler
	for i := range v.Bands {
		resamplers = append(resamplers, m.resampler(v, i, region, size))
	}
	if addAlpha {
		resamplers = append(resamplers, m.resampler(v, 0, region, size))
	}
	for _, r := range resamplers {
		scaled = append(scaled, r.result)
	}
	for _, strip := range v.strips(m.service.stripPixels) {
		result := m.decode(ctx, strip, v.resolution())
		if result.Err != nil {
			return nil, result.Err
		}
		m.note(result)
		pixels := result.Pixels
		for i := range resamplers {
			if m.isAlpha(i) || i == len(v.Bands) {
				window.Window{}.Rows(new(window.Opacity(pixels, nil)), resamplers[i].add)
			} else {
				m.windowOfBand(w, i).Of(pixels).OfBand(i).Rows(&pixels.Bands[i], resamplers[i].add)
			}
		}
	}
	return scaled, nil
}

// resampler takes a band of a region's crop to a size. A blend of classes or of a palette's colours would be one that the file does not hold.
// A product's coarser pixels are repeated, as they are in its statistics, so that zones lie on the pixels that they count.
func (m *Renderer) resampler(v crop, band int, region image.Rectangle, size image.Point) *resampler {
	rect := v.Bands[band].Rect
	origin, stepX, stepY := v.Grid(band)
	repeats := m.isProduct() && stepX*float64(size.X) > 1.5*float64(region.Dx())
	if !m.isCategorical && !repeats {
		return newResampler(rect.Size(), size)
	}
	region = region.Add(origin)
	return resamplerOf(
		nearest(rect.Dx(), size.X, float64(region.Min.X)/stepX-float64(rect.Min.X), float64(region.Max.X)/stepX-float64(rect.Min.X)),
		nearest(rect.Dy(), size.Y, float64(region.Min.Y)/stepY-float64(rect.Min.Y), float64(region.Max.Y)/stepY-float64(rect.Min.Y)))
}
