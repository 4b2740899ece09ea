// Package jpeg2000 decodes JPEG 2000 (Part 1) and High-Throughput JPEG 2000 (Part 15) images, as
// JP2 or JPH files or as bare codestreams. It is pure Go, and uses all cores.
// Importing it registers the format "jpeg2000" with package image.
//
// # Image types
//
// Palettes, channel order and sYCC are applied, and subsampled components are repeated to full size.
// The type of the image follows from the channels, and from whether any has more than 8 bits:
//
//	Channels                              To 8 bits     Deeper
//	grey                                  *image.Gray   *image.Gray16
//	RGB                                   *image.RGBA   *image.RGBA64
//	grey or RGB, alpha                    *image.NRGBA  *image.NRGBA64
//	grey or RGB, premultiplied alpha      *image.RGBA   *image.RGBA64
//	CMYK                                  *image.CMYK   *image.CMYK
//
// Other channels are left out. Where a file declares no colour space, or one that is not converted,
// the samples come as stored: one to four components pass for grey, grey and alpha, RGB, and RGB and
// alpha, and of more than four the first three pass for RGB. ICC profiles are not applied.
//
// # Values
//
// Those types span their whole range from black to white, so a channel of another depth is scaled
// to it and rounded: the 12-bit value 4095 becomes 65535. A signed channel is first offset so that
// its lowest value is 0. Unsigned 8-bit and 16-bit images keep their values, except 16-bit CMYK.
// [DecodeSamples] gives the stored values instead, of any number of bands.
package jpeg2000

import (
	"bytes"
	"cmp"
	"context"
	"image"
	"io"
	"math"

	"github.com/subband-dev/subband/internal/engine/backend"
	"github.com/subband-dev/subband/internal/engine/cpu"
	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/storage/source"
)

const (
	codestreamSignature = "\xFF\x4F\xFF\x51"
	boxSignature        = "\x00\x00\x00\x0CjP  \r\n\x87\n"
)

// decoder makes concurrent calls share the cores and a bound on working memory.
var decoder = cpu.New(cpu.Config{})

func init() {
	image.RegisterFormat("jpeg2000", codestreamSignature, Decode, DecodeConfig)
	image.RegisterFormat("jpeg2000", boxSignature, Decode, DecodeConfig)
}

// Options chooses what to decode. The zero value is the whole image at its best quality.
type Options struct {
	// Region is the part to decode, in pixels of the full-resolution image, to which it is cropped.
	// The zero rectangle means all. As with SubImage, pixels keep the coordinates that they have
	// in the whole image at the same Reduce.
	Region image.Rectangle

	// Reduce halves the width and height so many times, at most once for each wavelet level of the file.
	Reduce int

	// Layers is the most quality layers to decode. 0 means all.
	Layers int

	// MaxSamples limits the pixels of the result times its channels, since a file of a few bytes
	// can describe a huge image. 0 means 1<<28.
	MaxSamples int64

	// Warn, unless it is nil, is told of each quirk that did not stop the decoding, such as missing
	// packets or a colour space that was not converted.
	Warn func(message string)
}

// Decode reads an image with the zero [Options].
func Decode(r io.Reader) (image.Image, error) {
	return DecodeWithOptions(context.Background(), r, Options{})
}

// DecodeWithOptions reads an image or a part of it, and stops early if ctx ends.
//
// If r is also an [io.ReaderAt] and an [io.Seeker], as a file is, only the bytes that are needed
// are read. Any other reader is read into memory, to its end.
func DecodeWithOptions(ctx context.Context, r io.Reader, o Options) (image.Image, error) {
	img, err := decode(ctx, r, o)
	return img, publish(err)
}

// DecodeConfig returns the size and colour model that [Decode] would give. It reads no further
// than the start of the codestream, unless the file's header box comes later or is missing.
func DecodeConfig(r io.Reader) (image.Config, error) {
	headers, err := readHeaders(r)
	if err != nil {
		return image.Config{}, publish(err)
	}
	file, err := open(source.FromBytes(headers))
	if err != nil {
		return image.Config{}, publish(err)
	}
	empty, _ := layoutOf(file.Levels[0].Channels(false)).newImage(image.Rectangle{})
	return image.Config{ColorModel: empty.ColorModel(), Width: file.Levels[0].Image.Dx(), Height: file.Levels[0].Image.Dy()}, nil
}

// open sets no limit on the whole image, because Options.MaxSamples limits the part that is decoded.
func open(src *source.Source) (*container.File, error) {
	head, err := src.View(source.Range{Length: min(container.SniffBytes, src.Size())}, nil)
	if err == nil {
		err = container.SniffPlain(head)
	}
	if err != nil {
		return nil, err
	}
	return container.Open(src, container.Limits{Samples: math.MaxInt64, Packets: math.MaxInt64})
}

func openReader(r io.Reader) (*source.Source, *container.File, error) {
	src, err := sourceOf(r)
	if err != nil {
		return nil, nil, err
	}
	file, err := open(src)
	return src, file, err
}

func decode(ctx context.Context, r io.Reader, o Options) (image.Image, error) {
	src, file, err := openReader(r)
	if err != nil {
		return nil, err
	}
	v, err := newView(file, o)
	if err != nil {
		return nil, err
	}
	pixels, err := o.decode(ctx, src, v.selection)
	if err != nil {
		return nil, err
	}
	return v.paint(pixels), nil
}

func (o Options) decode(ctx context.Context, src *source.Source, selection *plan.Selection) (*raster.Image, error) {
	pixels := selection.NewImage()
	result := decoder.Run(ctx, []backend.Task{{Source: src, Selection: selection, Pixels: pixels}})[0]
	if result.Err != nil {
		return nil, result.Err
	}
	if o.Warn != nil {
		for _, w := range fault.AddWarnings(result.Warnings, selection.Warnings...) {
			o.Warn(w.Detail)
		}
	}
	return pixels, nil
}

func (o Options) checkSamples(samples float64) error {
	const defaultMaxSamples, sampleBytes = 1 << 28, 8 // at most
	if limit := min(cmp.Or(o.MaxSamples, defaultMaxSamples), math.MaxInt/sampleBytes); samples > float64(limit) {
		return fault.New(fault.TooLarge, "the image has %.0f samples, and the limit is %d; "+
			"raise Options.MaxSamples, or decode less with Region or Reduce", samples, limit)
	}
	return nil
}

func sourceOf(r io.Reader) (*source.Source, error) {
	if src := randomAccess(r); src != nil {
		return src, nil
	}
	var data bytes.Buffer
	if _, err := data.ReadFrom(io.LimitReader(r, container.SniffBytes)); err != nil {
		return nil, err
	}
	if err := container.SniffPlain(data.Bytes()); err != nil {
		return nil, err
	}
	_, err := data.ReadFrom(r)
	return source.FromBytes(data.Bytes()), err
}

// randomAccess wraps the rest of r, or gives nil if r cannot seek. A file cannot if it is a pipe.
func randomAccess(r io.Reader) *source.Source {
	file, ok := r.(interface {
		io.ReaderAt
		io.Seeker
	})
	if !ok {
		return nil
	}
	start, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return nil
	}
	end, err := file.Seek(0, io.SeekEnd)
	if err != nil || end < start {
		return nil
	}
	return source.FromReaderAt(io.NewSectionReader(file, start, end-start), end-start)
}
