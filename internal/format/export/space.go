package export

import "github.com/subband-dev/subband/internal/raster"

// spaces holds how TIFF, JP2's boxes and ICC profiles name a colour space.
var spaces = [...]struct {
	colors, photometric int
	enumerated          uint32
	signature           string
}{raster.Gray: {1, 1, 17, "GRAY"}, raster.RGB: {3, 2, 16, "RGB "}, raster.CMYK: {4, 5, 12, "CMYK"}}

// spaceOf is the space to declare. It takes three unsigned bands of no known space for RGB, as PNG and JPEG must, and any others for grey.
func spaceOf(img *raster.Image) raster.ColorSpace {
	opaque := len(img.Bands)
	if img.Alpha {
		opaque--
	}
	switch {
	case img.Space == raster.CMYK && opaque >= 4:
		return raster.CMYK
	case img.Space == raster.RGB && opaque >= 3, img.Space == raster.Unknown && opaque == 3 && !commonType(img).signed:
		return raster.RGB
	}
	return raster.Gray
}
