package jpeg2000

import (
	"image"

	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/raster"
)

// layout tells which channels make an image, and of which type.
type layout struct {
	channels             []int // the colours, then alpha if there is one
	colors               int   // 1, 3 or 4
	alpha, premultiplied bool
	deep                 bool // 16 bits to a value
}

func layoutOf(m *container.ChannelMap) layout {
	count := len(m.Channels)
	l := layout{colors: m.Colors, alpha: m.Meaning.Alpha, premultiplied: m.Meaning.Premultiplied}
	switch m.Meaning.Space {
	case raster.CMYK:
		return layout{channels: []int{0, 1, 2, 3}, colors: 4}
	case raster.Unknown:
		l.alpha = l.alpha || count == 2 || count == 4
		if l.colors = 3; count < 3 || count == 3 && l.alpha {
			l.colors = 1
		}
	}
	for i := range l.colors {
		l.channels = append(l.channels, i)
	}
	if l.alpha {
		l.channels = append(l.channels, count-1)
	}
	for _, i := range l.channels {
		l.deep = l.deep || m.Channels[i].Depth > 8
	}
	return l
}

// slots lists, for each value of a pixel, its index in l.channels. Beyond those it is an opaque alpha.
func (l layout) slots() []int {
	switch {
	case l.colors > 1:
		return []int{0, 1, 2, 3}
	case l.alpha:
		return []int{0, 0, 0, 1}
	}
	return []int{0}
}

// newImage also returns the image's values: without padding, and big-endian if they are deep.
func (l layout) newImage(bounds image.Rectangle) (image.Image, []byte) {
	gray, straight := l.colors == 1 && !l.alpha, l.alpha && !l.premultiplied
	switch {
	case l.colors == 4:
		img := image.NewCMYK(bounds)
		return img, img.Pix
	case gray && l.deep:
		img := image.NewGray16(bounds)
		return img, img.Pix
	case gray:
		img := image.NewGray(bounds)
		return img, img.Pix
	case straight && l.deep:
		img := image.NewNRGBA64(bounds)
		return img, img.Pix
	case straight:
		img := image.NewNRGBA(bounds)
		return img, img.Pix
	case l.deep:
		img := image.NewRGBA64(bounds)
		return img, img.Pix
	}
	img := image.NewRGBA(bounds)
	return img, img.Pix
}
