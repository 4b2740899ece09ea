package plan

import (
	"context"
	"image"

	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/storage/source"
)

func (s *Selection) placeArrayBands() error {
	if s.Reduce != 0 {
		return invalid("reduce is %d; an array has no lower resolutions, so it must be 0", s.Reduce)
	}
	for i := range s.Bands {
		s.Bands[i].Rect = s.area
	}
	return nil
}

// arrayWindows takes whole lines of the file where they fit: rows, or in Fortran order columns.
// The samples beside the region and those of other bands count, since they lie between the wanted ones.
func (s *Selection) arrayWindows(maxSamples int64) (windows []Area) {
	if maxSamples <= 0 {
		return []Area{{Rect: s.area}}
	}
	a := s.Bands[0].Array
	along, across, turn := a.StepX, a.StepY, func(r image.Rectangle) image.Rectangle { return r }
	if a.ByColumns() {
		along, across = across*int64(len(s.Bands)), along*int64(len(s.Bands))
		turn = func(r image.Rectangle) image.Rectangle { return image.Rect(r.Min.Y, r.Min.X, r.Max.Y, r.Max.X) }
	}
	rect := turn(s.area)
	along, across = max(along/a.Type.Size(), int64(len(s.Bands))), max(across/a.Type.Size(), int64(len(s.Bands)))
	length := int(min(max(maxSamples/along, 1), int64(rect.Dx())))
	lines := int(min(max(maxSamples/across, 1), int64(rect.Dy())))
	for y := rect.Min.Y; y < rect.Max.Y; y += lines {
		for x := rect.Min.X; x < rect.Max.X; x += length {
			windows = append(windows, Area{Rect: turn(image.Rect(x, y, x+length, y+lines).Intersect(rect))})
		}
	}
	return windows
}

// ReadArray fills an image from NewImage with an array's samples.
func (s *Selection) ReadArray(ctx context.Context, src *source.Source, img *raster.Image) error {
	const samplesAtOnce = 1 << 20
	var scratch []byte
	for _, w := range s.arrayWindows(samplesAtOnce) {
		for i, b := range s.Bands {
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := b.Array.Read(&img.Bands[i], b.Rect.Min, w.Rect, src, &scratch); err != nil {
				return err
			}
		}
	}
	return nil
}
