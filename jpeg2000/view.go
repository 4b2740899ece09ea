package jpeg2000

import (
	"cmp"
	"image"

	"github.com/subband-dev/subband/internal/codec/codestream"
	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/container"
)

const maxLevels = 32 // T.800 table A.15

// view is the part of a file that Options ask for.
type view struct {
	layout
	selection *plan.Selection
	steps     []image.Point // by band

	// On the reference grid after the reduction.
	rect   image.Rectangle
	origin image.Point // the whole image's first pixel
}

func newView(file *container.File, o Options) (*view, error) {
	channels, whole := file.Levels[0].Channels(false), file.Levels[0].Image
	v := &view{layout: layoutOf(channels)}
	region := cmp.Or(o.Region, whole.Sub(whole.Min))
	cropped := region.Intersect(whole.Sub(whole.Min))
	reduce := min(max(o.Reduce, 0), maxLevels) // Select refuses any other
	v.rect = codestream.Scale(cropped.Add(whole.Min), image.Pt(1, 1), reduce)
	v.origin = codestream.Scale(whole, image.Pt(1, 1), reduce).Min
	if err := o.checkSamples(float64(v.rect.Dx()) * float64(v.rect.Dy()) * float64(len(v.channels))); err != nil {
		return nil, err
	}

	options := plan.Options{Region: &region, Reduce: o.Reduce, Layers: o.Layers}
	for _, i := range v.channels {
		step := channels.Channels[i].Step
		options.Bands, v.steps = append(options.Bands, i+1), append(v.steps, step)
		if !cropped.Empty() { // A pixel may repeat a sample that lies outside the region.
			margin := step.Sub(image.Pt(1, 1)).Mul(1 << reduce)
			region = region.Union(image.Rectangle{Min: cropped.Min.Sub(margin), Max: cropped.Max.Add(margin)})
		}
	}
	var err error
	if v.selection, err = plan.Select(file, options); err != nil {
		return nil, err
	}
	return v, v.checkNotEmpty()
}

func (v *view) checkNotEmpty() error {
	for _, band := range v.selection.Bands {
		switch {
		case !v.rect.Empty() && !band.Rect.Empty():
		case v.selection.Reduce > 0:
			return fault.New(fault.InvalidRequest, "Reduce %d leaves band %s no samples in the region; lower it, or widen Region",
				v.selection.Reduce, band.Name)
		default:
			return codestream.Unsupported("subsampling that leaves band %s no samples", band.Name)
		}
	}
	return nil
}
