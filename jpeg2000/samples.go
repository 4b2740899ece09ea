package jpeg2000

import (
	"context"
	"image"
	"io"

	"github.com/subband-dev/subband/internal/engine/plan"
)

// Samples are an image's values, neither scaled nor offset. Palettes, channel order and sYCC are applied.
type Samples struct {
	Bands []Band
	// ICCProfile describes the colour bands, or is nil. It is not applied.
	ICCProfile []byte
}

// Band is one channel. A subsampled one is smaller than the image.
type Band struct {
	Width, Height int
	Depth         int // in bits
	Signed        bool
	Values        []int32 // row after row
}

// DecodeSamples is [DecodeWithOptions] for measurements rather than pictures: it gives every band, with the values that were stored.
func DecodeSamples(ctx context.Context, r io.Reader, o Options) (*Samples, error) {
	samples, err := decodeSamples(ctx, r, o)
	return samples, publish(err)
}

func decodeSamples(ctx context.Context, r io.Reader, o Options) (*Samples, error) {
	src, file, err := openReader(r)
	if err != nil {
		return nil, err
	}
	options := plan.Options{Reduce: o.Reduce, Layers: o.Layers}
	if o.Region != (image.Rectangle{}) {
		options.Region = &o.Region
	}
	selection, err := plan.Select(file, options)
	if err != nil {
		return nil, err
	}
	if err := o.checkSamples(float64(selection.Samples())); err != nil {
		return nil, err
	}
	pixels, err := o.decode(ctx, src, selection)
	if err != nil {
		return nil, err
	}
	samples := &Samples{ICCProfile: pixels.ICC}
	for i, stored := range pixels.Bands {
		band := Band{Width: stored.Width, Height: stored.Height, Depth: stored.Depth, Signed: stored.Signed, Values: make([]int32, stored.Width*stored.Height)}
		stored.Row(0, 0, band.Values)
		samples.Bands, pixels.Bands[i].Data = append(samples.Bands, band), nil
	}
	return samples, nil
}
