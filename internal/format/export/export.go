// Package export writes decoded samples in the formats that clients read. Values are never shifted:
// what a format cannot hold is refused, unless a Window asks for an 8-bit view.
package export

import (
	"bufio"
	"io"
	"slices"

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
	Compression   Compression      // of a TIFF
	ChannelsFirst bool             // band after band, instead of pixel after pixel
	Entries       int              // unless it is 0, the frames are of so many images, which lie along a first axis of npy or raw
	Window        *window.Choice   // nil keeps the values
	Allocator     raster.Allocator // of ScratchBytes
	TempFolder    string           // for HTJ2K's coded bytes beyond spoolBytes; if empty, the system's
	Frugal        bool             // hold one strip at a time in place of BufferBytes, which is slower and gives the same bytes
}

// addsAlpha reports whether a view gains a band that makes its empty pixels transparent.
func addsAlpha(frames []*raster.Image, o Options) bool {
	bands := len(frames[0].Bands)
	holdsAlpha := o.Format == TIFF || o.Format == PNG && !o.ChannelsFirst
	return o.Window != nil && holdsAlpha && !frames[0].Alpha && (bands == 1 || bands == 3) &&
		slices.ContainsFunc(frames, func(f *raster.Image) bool { return f.Unmasked != raster.Format{} })
}

// Describe returns numpy's name for the type of the samples, and the shape of the array that npy and raw hold.
// Several frames lie along a leading axis. They must have passed Check.
func Describe(frames []*raster.Image, o Options) (dtype string, shape []int) {
	sample, bands := commonType(frames...), frames[0].Bands
	if o.Window != nil {
		sample = sampleType{bytes: 1}
	}
	if addsAlpha(frames, o) {
		bands = append(slices.Clip(bands), bands[0])
	}
	each := len(frames)
	if o.Entries > 0 {
		shape, each = []int{o.Entries}, each/o.Entries
	}
	if each > 1 {
		shape = append(shape, each)
	}
	height, width := bands[0].Height, bands[0].Width
	switch {
	case len(bands) == 1:
		return sample.name(), append(shape, height, width)
	case o.ChannelsFirst:
		return sample.name(), append(shape, len(bands), height, width)
	}
	return sample.name(), append(shape, height, width, len(bands))
}

// Size is the length of what WriteFrames writes, or 0 for a format in which the headers do not tell it.
func Size(frames []*raster.Image, o Options) (bytes int64) {
	if o.Format != "" && o.Format != NPY && o.Format != Raw {
		return 0
	}
	sample := commonType(frames...)
	if o.Window != nil {
		sample = sampleType{bytes: 1}
	}
	_, shape := Describe(frames, o)
	bytes = int64(sample.bytes)
	for _, side := range shape {
		bytes *= int64(side)
	}
	if o.Format != Raw {
		bytes += int64(len(npyHeader(sample, shape)))
	}
	return bytes
}

// ApplyWindow gives the frames as a view shows them, and the options that then write the same output.
func ApplyWindow(frames []*raster.Image, o Options) ([]*raster.Image, Options) {
	if o.Window != nil {
		frames, o.Window = o.Window.Apply(frames, addsAlpha(frames, o), o.Allocator), nil
	}
	return frames, o
}

// ScratchBytes is the size of the copies that writing a frame takes.
func ScratchBytes(frame *raster.Image, o Options) int64 {
	perPixel := 0
	if o.Window != nil {
		perPixel += len(frame.Bands) + 1 // with any transparency
	}
	if o.Format == JPEG && len(frame.Bands) > 1 {
		perPixel += 4
	}
	return int64(perPixel) * int64(frame.Bands[0].Width) * int64(frame.Bands[0].Height)
}

// BufferBytes is about the most that strips take while they wait for a slow reader. They do not come from the Allocator.
func BufferBytes(frames []*raster.Image, o Options) int64 {
	bands := frames[0].Bands
	frameBytes := int64(bands[0].Width) * int64(bands[0].Height) * int64(len(bands)*commonType(frames...).bytes)
	bytes := min(frameBytes*int64(len(frames)), aheadBytes)
	if o.Format == TIFF && o.Compression.compresses() {
		bytes += min(frameBytes*int64(len(frames)), keptBytes)
	}
	return bytes
}

// WideRowBytes is what compressing takes, even when frugal, if a row is longer than a strip. Otherwise it is 0.
func WideRowBytes(frames []*raster.Image, o Options) int64 {
	const copies = 8 // converted, interleaved, filtered against the row above, and compressed
	bands := frames[0].Bands
	rowBytes := int64(bands[0].Width) * int64(len(bands)*commonType(frames...).bytes)
	if rowBytes <= stripBytes || o.Format != PNG && !o.Compression.compresses() {
		return 0
	}
	return copies * rowBytes
}

// Write is WriteFrames for one.
func Write(w io.Writer, img *raster.Image, o Options) error {
	return WriteFrames(w, []*raster.Image{img}, o)
}

// WriteFrames streams frames of one size to w. What fails Check fails before the first byte.
func WriteFrames(w io.Writer, frames []*raster.Image, o Options) error {
	if err := Check(frames, o); err != nil {
		return err
	}
	frames, o = ApplyWindow(frames, o)
	buffered := bufio.NewWriterSize(w, 64<<10)
	if err := write(buffered, frames, o); err != nil {
		return err
	}
	return buffered.Flush()
}

func write(w io.Writer, frames []*raster.Image, o Options) error {
	switch o.Format {
	case Raw:
		return writeSamples(w, frames, commonType(frames...), o.ChannelsFirst, o.Frugal)
	case PNG:
		return writePNG(w, frames[0], o.Frugal)
	case TIFF:
		return writeTIFF(w, frames, o, classicTIFFLimit)
	case JPEG:
		return writeJPEG(w, frames[0], o.Allocator)
	case JPH, J2C:
		return writeHTJ2K(w, frames[0], o)
	}
	return writeNPY(w, frames, o)
}
