// Package raster holds decoded samples on the host.
package raster

import (
	"encoding/binary"
	"slices"

	"github.com/subband-dev/subband/internal/geo"
)

// Image is a set of bands, which may differ in size and depth.
type Image struct {
	Bands []Band
	Meaning

	// Mask, if it was asked for, is a view of the same pixels, in which the empty ones are NaN.
	Mask *Image
}

// Bytes is the memory that the bands' samples take, whether they are allocated or not. It saturates.
func (img *Image) Bytes() int64 {
	size := 0.0
	for _, b := range img.Bands {
		size += float64(b.Width) * float64(b.Height) * float64(b.SampleBytes())
	}
	return int64(min(size, 1<<60))
}

// Allocator gives zeroed bytes. Nil takes them from the heap.
type Allocator func(bytes int) []byte

// Bytes calls the allocator.
func (a Allocator) Bytes(bytes int) []byte {
	if a == nil {
		return make([]byte, bytes)
	}
	return a(bytes)
}

// Allocate returns an image of img's shape whose bands have zeroed samples.
func (img *Image) Allocate(from Allocator) *Image {
	own := *img
	own.Bands = slices.Clone(img.Bands)
	for i, b := range own.Bands {
		own.Bands[i].Data = from.Bytes(b.Width * b.Height * b.SampleBytes())
	}
	return &own
}

// Meaning is what a container says of the bands, for output formats that can carry it.
type Meaning struct {
	Space ColorSpace
	ICC   []byte // the profile of the colour bands, or nil

	// Alpha is set when the last band is opacity, and Premultiplied when the colours include it.
	Alpha, Premultiplied bool

	// Nodata is the value of the empty pixels in every band but alpha, or "".
	Nodata Decimal
	// NeedsMask is set if pixels may be empty that neither Nodata nor Alpha tells of.
	NeedsMask bool
	// Unmasked is set for a view whose empty pixels have become NaN: it is the format that the colours had before.
	Unmasked Format

	// Rescales turns each band's stored values into the file's units. It is nil if there are none, or the values are not as stored.
	Rescales []Rescale

	// Pixels per metre, or 0 when unknown.
	ResolutionX, ResolutionY float64

	Shading

	Geo *geo.Reference // where these very pixels lie on the Earth, or nil
}

// Rescale maps a stored value v to v*Scale + Offset.
type Rescale struct{ Scale, Offset float64 }

// ColorSpace tells what the leading bands are.
type ColorSpace uint8

// Unknown also stands for a choice of bands that is not a whole colour space.
const (
	Unknown ColorSpace = iota
	Gray
	RGB
	CMYK
)

// Format is the range of a band's samples.
type Format struct {
	Depth  int // 1 to 31 bits, or for an array's samples up to 64
	Signed bool
	Float  bool // IEEE 754, of 16, 32 or 64 bits; such a format is also Signed
}

// FitsInt32 reports whether every value does. Min, Max, Row and SetRow serve only such formats.
func (f Format) FitsInt32() bool { return !f.Float && (f.Depth < 32 || f.Depth == 32 && f.Signed) }

// Min is the lowest value of the format.
func (f Format) Min() int32 {
	if f.Signed {
		return -1 << (f.Depth - 1)
	}
	return 0
}

// Max is the highest value of the format.
func (f Format) Max() int32 { return f.Min() + int32(uint32(1)<<f.Depth-1) }

// SampleBytes is the size of the smallest type that holds the format: 1, 2, 4 or 8.
func (f Format) SampleBytes() int {
	switch {
	case f.Depth <= 8:
		return 1
	case f.Depth <= 16:
		return 2
	case f.Depth <= 32:
		return 4
	}
	return 8
}

// Band holds samples row after row, little-endian, in SampleBytes each.
type Band struct {
	Format
	Width, Height int
	Data          []byte
}

// NewBand allocates a band of zeros.
func NewBand(format Format, width, height int) Band {
	return Band{Format: format, Width: width, Height: height, Data: make([]byte, width*height*format.SampleBytes())}
}

// Bytes returns the storage of n samples from (x, y) on. They may run on into the rows below.
func (b *Band) Bytes(x, y, n int) []byte {
	size := b.SampleBytes()
	return b.Data[(y*b.Width+x)*size:][:n*size]
}

// SetRow stores samples from (x, y) on. Calls for different samples may run at once.
func (b *Band) SetRow(x, y int, samples []int32) {
	data := b.Bytes(x, y, len(samples))
	switch b.SampleBytes() {
	case 1:
		for i, v := range samples {
			data[i] = byte(v)
		}
	case 2:
		for i, v := range samples {
			binary.LittleEndian.PutUint16(data[2*i:], uint16(v))
		}
	default:
		for i, v := range samples {
			binary.LittleEndian.PutUint32(data[4*i:], uint32(v))
		}
	}
}

// Row fills samples from (x, y) on.
func (b *Band) Row(x, y int, samples []int32) {
	data := b.Bytes(x, y, len(samples))
	switch b.SampleBytes() {
	case 1:
		for i := range samples {
			samples[i] = int32(data[i])
		}
	case 2:
		for i := range samples {
			samples[i] = int32(binary.LittleEndian.Uint16(data[2*i:]))
		}
	default:
		for i := range samples {
			samples[i] = int32(binary.LittleEndian.Uint32(data[4*i:]))
		}
	}
	if spare := 32 - 8*b.SampleBytes(); b.Signed && spare > 0 {
		for i, v := range samples {
			samples[i] = v << spare >> spare
		}
	}
}
