package raster

import (
	"encoding/binary"
	"image"
	"slices"
)

// Padding puts an image on a larger canvas. A nil Padding changes nothing.
type Padding struct {
	Rect image.Rectangle // the canvas, on which the image's first pixel is at 0, 0
}

// Shape describes the padded image. Its bands have no Data.
func (p *Padding) Shape(img *Image) *Image {
	if p == nil {
		return img
	}
	padded := &Image{Meaning: img.Meaning, Bands: slices.Clone(img.Bands)}
	padded.Geo = img.Geo.From(p.Rect.Min)
	for i := range padded.Bands {
		b := &padded.Bands[i]
		b.Width, b.Height, b.Data = p.Rect.Dx(), p.Rect.Dy(), nil
	}
	return padded
}

// Apply returns a padded copy. The new pixels are empty, as far as the image has a way to say so, and otherwise 0.
func (p *Padding) Apply(img *Image, from Allocator) *Image {
	if p == nil || img == nil {
		return img
	}
	empty := img.Nodata
	if img.Unmasked != (Format{}) {
		empty = NaN
	}
	padded := p.Shape(img).Allocate(from)
	for i := range padded.Bands {
		b := &padded.Bands[i]
		if isAlpha := img.Alpha && i == len(img.Bands)-1; !isAlpha || b.Float && empty == NaN {
			b.fill(b.BitsOf(empty))
		}
		b.Paste(&img.Bands[i], image.Point{}.Sub(p.Rect.Min))
	}
	padded.Mask = p.Apply(img.Mask, from)
	return padded
}

// fill sets every sample of a band of zeros.
func (b *Band) fill(bits uint64) {
	if bits == 0 {
		return
	}
	done := copy(b.Data, binary.LittleEndian.AppendUint64(nil, bits)[:b.SampleBytes()])
	for done < len(b.Data) {
		done += copy(b.Data[done:], b.Data[:done])
	}
}

// Paste copies the part of a band that falls within b, if its first sample is put at a point. Both have one format.
// Calls for different samples may run at once.
func (b *Band) Paste(from *Band, at image.Point) {
	r := image.Rect(0, 0, from.Width, from.Height).Add(at).Intersect(image.Rect(0, 0, b.Width, b.Height))
	for y := r.Min.Y; y < r.Max.Y; y++ {
		copy(b.Bytes(r.Min.X, y, r.Dx()), from.Bytes(r.Min.X-at.X, y-at.Y, r.Dx()))
	}
}
