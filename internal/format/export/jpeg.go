package export

import (
	"encoding/binary"
	"image"
	"image/jpeg"
	"io"
	"math"
	"slices"

	"github.com/subband-dev/subband/internal/raster"
)

const jpegQuality = 90

// writeJPEG puts our own head, with the resolution and the profile, in place of the encoder's SOI marker.
func writeJPEG(w io.Writer, img *raster.Image, scratch raster.Allocator) error {
	if _, err := w.Write(jpegHead(img)); err != nil {
		return err
	}
	return jpeg.Encode(&skipper{w: w, skip: 2}, jpegPicture(img.Bands, scratch), &jpeg.Options{Quality: jpegQuality})
}

func jpegPicture(bands []raster.Band, scratch raster.Allocator) image.Image {
	bounds := image.Rect(0, 0, bands[0].Width, bands[0].Height)
	if len(bands) == 1 {
		return &image.Gray{Pix: bands[0].Data, Stride: bounds.Dx(), Rect: bounds}
	}
	picture := &image.RGBA{Pix: scratch.Bytes(4 * len(bands[0].Data)), Stride: 4 * bounds.Dx(), Rect: bounds}
	for i, red := range bands[0].Data {
		pixel := picture.Pix[4*i:][:4]
		pixel[0], pixel[1], pixel[2], pixel[3] = red, bands[1].Data[i], bands[2].Data[i], 0xFF
	}
	return picture
}

func jpegHead(img *raster.Image) []byte {
	const app0, app2, inch = 0xE0, 0xE2, 0.0254
	unit := byte(1)
	x, y, ok := density(img.Meaning, inch, math.MaxUint16)
	if !ok {
		unit, x, y = 0, 1, 1
	}
	head := appendSegment([]byte{0xFF, 0xD8}, app0, []byte("JFIF\x00\x01\x02"), []byte{unit, byte(x >> 8), byte(x), byte(y >> 8), byte(y), 0, 0})

	// ICC.1 annex B.4: a profile is cut into at most 255 numbered segments.
	const label, room = "ICC_PROFILE\x00", math.MaxUint16 - 16
	if pieces := slices.Collect(slices.Chunk(grayOrRGBProfile(img), room)); len(pieces) <= 255 {
		for i, piece := range pieces {
			head = appendSegment(head, app2, []byte(label), []byte{byte(i + 1), byte(len(pieces))}, piece)
		}
	}
	return head
}

func appendSegment(dst []byte, marker byte, parts ...[]byte) []byte {
	body := slices.Concat(parts...)
	return append(binary.BigEndian.AppendUint16(append(dst, 0xFF, marker), uint16(2+len(body))), body...)
}

// skipper drops the first bytes of a stream.
type skipper struct {
	w    io.Writer
	skip int
}

func (s *skipper) Write(p []byte) (int, error) {
	dropped := min(s.skip, len(p))
	s.skip -= dropped
	n, err := s.w.Write(p[dropped:])
	return dropped + n, err
}
