package array

import (
	"image"
	"slices"

	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/storage/source"
)

func (t Type) String() string {
	return [...]string{"int8", "uint8", "int16", "uint16", "int32", "uint32", "float16", "float32", "int64", "uint64", "float64"}[t]
}

// Format is the range of the type's values.
func (t Type) Format() raster.Format {
	return raster.Format{
		Depth:  8 * int(t.Size()),
		Signed: t != Uint8 && t != Uint16 && t != Uint32 && t != Uint64,
		Float:  t == Float16 || t == Float32 || t == Float64,
	}
}

// ByColumns reports whether the samples of a column lie closer together than those of a row.
func (b *Band) ByColumns() bool { return b.StepY < b.StepX }

// place moves the samples of r into dst, whose first sample is the band's sample at corner.
// data holds the file's bytes from offset on, those of r among them.
func (b *Band) place(dst *raster.Band, corner image.Point, r image.Rectangle, data []byte, offset int64) {
	size := int(b.Type.Size())
	for y := r.Min.Y; y < r.Max.Y; y++ {
		row, from := dst.Bytes(r.Min.X-corner.X, y-corner.Y, r.Dx()), data[b.At(r.Min.X, y)-offset:]
		if int(b.StepX) == size {
			copy(row, from)
		} else {
			for x := range r.Dx() {
				copy(row[x*size:][:size], from[x*int(b.StepX):])
			}
		}
		if b.BigEndian {
			for sample := range slices.Chunk(row, size) {
				slices.Reverse(sample)
			}
		}
	}
}

// Read fills that part of dst from the file. It reads all of b.Bytes(r) at once, into *scratch.
func (b *Band) Read(dst *raster.Band, corner image.Point, r image.Rectangle, src *source.Source, scratch *[]byte) error {
	span := b.Bytes(r)
	data, err := src.View(span, scratch)
	if err == nil {
		b.place(dst, corner, r, data, span.Offset)
	}
	return err
}
