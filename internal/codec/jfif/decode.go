package jfif

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/jpeg"
	"io"
	"strings"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/storage/source"
)

// Shape is what a container expects of a stream.
type Shape struct {
	Least, Most image.Point // its size
	Components  int
}

// plainAdobeMarker says that no colour transform was made. The standard library wants one for four components.
const plainAdobeMarker = "\xFF\xEE\x00\x0EAdobe\x00\x64\x00\x00\x00\x00\x00"

// Decode writes a stream's components to dst, pixel after pixel, in rows of want.Most.X pixels. Subsampled ones are
// interpolated, and no colour is converted, except that YCCK becomes the inverted inks that Adobe's CMYK holds.
// An error without a code describes damage.
func Decode(dst, coded []byte, want Shape) error {
	h, err := ReadHeader(source.FromBytes(coded), 0)
	switch {
	case fault.CodeOf(err) == fault.UnsupportedFeature:
		return err
	case err != nil:
		return errors.New("the JPEG header is damaged")
	case h.Components != want.Components || h.Size.X < want.Least.X || h.Size.Y < want.Least.Y || h.Size.X > want.Most.X || h.Size.Y > want.Most.Y:
		return fmt.Errorf("the JPEG image is %dx%d with %d components, where %dx%d with %d should be",
			h.Size.X, h.Size.Y, h.Components, want.Most.X, want.Most.Y, want.Components)
	}
	var stream io.Reader = bytes.NewReader(coded)
	if h.Components == 4 && !h.Adobe {
		stream = io.MultiReader(bytes.NewReader(coded[:2]), strings.NewReader(plainAdobeMarker), bytes.NewReader(coded[2:]))
	}
	decoded, err := jpeg.Decode(stream)
	if feature, ok := errors.AsType[jpeg.UnsupportedError](err); ok {
		return unsupported("a JPEG feature (" + string(feature) + ")")
	}
	if err != nil {
		return err
	}
	if decoded.Bounds().Size() != h.Size {
		return errors.New("the JPEG header is damaged")
	}
	return interleave(dst, want.Most.X*want.Components, decoded, want.Components)
}

func interleave(dst []byte, stride int, decoded image.Image, components int) error {
	size := decoded.Bounds().Size()
	var planes []plane
	add := func(pix []byte, stride, count, step int) {
		for c := range count {
			planes = append(planes, plane{pix: pix[c:], stride: stride, step: step, factor: image.Pt(1, 1)})
		}
	}
	switch m := decoded.(type) {
	case *image.Gray:
		add(m.Pix, m.Stride, 1, 1)
	case *image.RGBA:
		add(m.Pix, m.Stride, 3, 4)
	case *image.CMYK:
		for i := range m.Pix { // the library has inverted them
			m.Pix[i] = ^m.Pix[i]
		}
		add(m.Pix, m.Stride, 4, 4)
	case *image.YCbCr:
		add(m.Y, m.YStride, 1, 1)
		for _, pix := range [][]byte{m.Cb, m.Cr} {
			planes = append(planes, plane{pix: pix, stride: m.CStride, step: 1, factor: chromaFactors[m.SubsampleRatio]})
		}
	}
	if len(planes) != components {
		return errors.New("the JPEG header is damaged")
	}
	for y := range size.Y {
		for c := range planes {
			planes[c].row(dst[y*stride+c:], components, y, size)
		}
	}
	return nil
}

var chromaFactors = map[image.YCbCrSubsampleRatio]image.Point{
	image.YCbCrSubsampleRatio444: {1, 1}, image.YCbCrSubsampleRatio422: {2, 1}, image.YCbCrSubsampleRatio420: {2, 2},
	image.YCbCrSubsampleRatio440: {1, 2}, image.YCbCrSubsampleRatio411: {4, 1}, image.YCbCrSubsampleRatio410: {4, 2},
}

// plane is a decoded component, each of whose samples stands for factor pixels.
type plane struct {
	pix          []byte
	stride, step int
	factor       image.Point
}

// row gives every spacing-th byte of dst a pixel of row y. A sample that stands for two pixels lies between them
// (T.871 clause 9), so each takes three quarters of it and a quarter of its other neighbour. Other factors repeat, as in libjpeg.
func (p *plane) row(dst []byte, spacing, y int, size image.Point) {
	near := p.pix[y/p.factor.Y*p.stride:]
	switch {
	case p.factor == image.Pt(1, 1):
		for x := range size.X {
			dst[x*spacing] = near[x*p.step]
		}
		return
	case p.factor.X > 2:
		for x := range size.X {
			dst[x*spacing] = near[x/p.factor.X]
		}
		return
	}
	far := near
	if p.factor.Y == 2 {
		far = p.pix[otherNeighbour(y, size.Y)*p.stride:]
	}
	column := func(i int) int { return 3*int(near[i]) + int(far[i]) }
	for x := range size.X {
		own, other := x, x
		if p.factor.X == 2 {
			own, other = x>>1, otherNeighbour(x, size.X)
		}
		dst[x*spacing] = byte((3*column(own) + column(other) + 8 - x&1) >> 4) // halves round up and down in turn
	}
}

// otherNeighbour is the second nearest sample to a pixel, on an axis of that length which is subsampled by 2.
func otherNeighbour(at, length int) int { return min(max(at>>1+at&1*2-1, 0), (length-1)>>1) }
