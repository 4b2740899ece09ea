package engine

import (
	"slices"

	"github.com/subband-dev/subband/internal/query/analysis"
	"github.com/subband-dev/subband/internal/raster"
)

// AddMasks makes a request for pixels give each frame its Mask, if any frame needs one. It returns the masks' shapes.
func (w *Work) AddMasks() (shapes []*raster.Image, err error) {
	if w.withMasks = w.needsMasks(); !w.withMasks {
		return nil, nil
	}
	return shapesOf(len(w.Shapes), func(i int) *Work { return w.frame(i).mask() })
}

func (w *Work) needsMasks() bool {
	return slices.ContainsFunc(w.Shapes, func(frame *raster.Image) bool { return frame.NeedsMask })
}

// mask returns the work of a frame's mask.
func (w *Work) mask() *Work {
	mask, image := &Work{request: w.request}, w.images[0]
	mask.request.Analysis = &analysis.Options{View: analysis.SmoothView} // which reduces as stored pixels do
	if s := w.Selection; s.Meaning.Nodata == "" {                        // all bands are then empty alike
		image.Options.Bands = []int{s.Bands[0].Number}
	}
	mask.Err = mask.bind([]analysis.Input{image})
	return mask
}
