package engine

import (
	"slices"

	"github.com/subband-dev/subband/internal/query/analysis"
	"github.com/subband-dev/subband/internal/raster"
)

// AddMasks makes a request for pixels give each frame its Mask, if any frame needs one. It returns the masks' shapes.
func (w *Work) AddMasks() (shapes []*raster.Image, err error) {
	if !slices.ContainsFunc(w.Shapes, func(frame *raster.Image) bool { return frame.NeedsMask }) {
		return nil, nil
	}
	for _, frame := range append([]*Work{w}, w.laterFrames...) {
		mask, image := &Work{request: w.request}, frame.images[0]
		mask.request.Analysis = &analysis.Options{View: analysis.SmoothView} // which reduces as stored pixels do
		if s := frame.Selection; s.Meaning.Nodata == "" {                    // all bands are then empty alike
			image.Options.Bands = []int{s.Bands[0].Number}
		}
		if err := mask.bind([]analysis.Input{image}); err != nil {
			return nil, err
		}
		w.masks, shapes = append(w.masks, mask), append(shapes, mask.Shapes...)
	}
	return shapes, nil
}
