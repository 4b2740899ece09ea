// Package export writes decoded samples in the formats that clients read. Values are never shifted:
// what a format cannot hold is refused, unless a Window asks for an 8-bit view.
package export

import (
	"bufio"
	"io"

	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/view/window"
)

// Format is a file format for pixels. The values are part of the HTTP contract.
type Format string

// The formats. The zero Format means NPY.
const (
	NPY  Format = "npy"
	Raw  Format = "raw"
	PNG  Format = "png"
	TIFF Format = "tiff"
	JPEG Format = "jpeg"
	JPH  Format = "jph" // lossless HTJ2K
	J2C  Format = "j2c" // the same without boxes
)

// Formats lists every format, the default first.
func Formats() []Format { return []Format{NPY, Raw, PNG, TIFF, JPEG, JPH, J2C} }

// MediaType is the Content-Type of the format.
func (f Format) MediaType() string {
	switch f {
	case PNG, TIFF, JPEG, JPH:
		return "image/" + string(f)
	case J2C:
		return "image/jphc"
	case Raw:
		return "application/octet-stream"
	}
	return "application/x-npy"
}

// Extension is the usual end of a file's name, dot included.
func (f Format) Extension() string {
	switch f {
	case "":
		return ".npy"
	case TIFF:
		return ".tif"
	case JPEG:
		return ".jpg"
	}
	return "." + string(f)
}

// Options choose the form of the output.
type Options struct {
	Format        Format
	Compression   Compression    // of a TIFF
	ChannelsFirst bool           // band after band, instead of pixel after pixel
	Window        *window.Choice // nil keeps the values
}

// Shape is a band without its samples.
type Shape struct {
	raster.Format
	Width, Height int
}

func shapesOf(img *raster.Image) []Shape {
	shapes := make([]Shape, len(img.Bands))
	for i, b := range img.Bands {
		shapes[i] = Shape{Format: b.Format, Width: b.Width, Height: b.Height}
	}
	return shapes
}

// Describe returns numpy's name for the type of the samples, and the shape of the array that npy and raw hold.
// The bands must have passed Check.
func Describe(img *raster.Image, o Options) (dtype string, shape []int) {
	bands := shapesOf(img)
	sample := commonType(bands)
	if o.Window != nil {
		sample = sampleType{bytes: 1}
	}
	height, width := bands[0].Height, bands[0].Width
	switch {
	case len(bands) == 1:
		return sample.name(), []int{height, width}
	case o.ChannelsFirst:
		return sample.name(), []int{len(bands), height, width}
	}
	return sample.name(), []int{height, width, len(bands)}
}

// Write streams img to w. What fails Check fails before the first byte.
func Write(w io.Writer, img *raster.Image, o Options) error {
	if err := Check(img, o); err != nil {
		return err
	}
	if o.Window != nil {
		img = o.Window.Apply(img)
	}
	buffered := bufio.NewWriterSize(w, 64<<10)
	if err := write(buffered, img, o); err != nil {
		return err
	}
	return buffered.Flush()
}

func write(w io.Writer, img *raster.Image, o Options) error {
	switch o.Format {
	case Raw:
		return writeSamples(w, img, o.ChannelsFirst)
	case PNG:
		return writePNG(w, img)
	case TIFF:
		return writeTIFF(w, img, o, classicTIFFLimit)
	case JPEG:
		return writeJPEG(w, img)
	case JPH, J2C:
		return writeHTJ2K(w, img, o.Format == JPH)
	}
	return writeNPY(w, img, o)
}
