// Package array describes samples that lie uncompressed, in a file or in a cell that the host has decompressed.
package array

import (
	"encoding/binary"
	"image"
	"slices"

	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/storage/source"
)

// Type is how one sample is stored.
type Type uint8

// The types, with numpy's names.
const (
	Int8 Type = iota
	Uint8
	Int16
	Uint16
	Int32
	Uint32
	Float16
	Float32
	Int64
	Uint64
	Float64
)

// TypeOf returns the type in which a raster.Band holds a format.
func TypeOf(f raster.Format) Type {
	size := f.SampleBytes()
	switch {
	case f.Float:
		return [...]Type{2: Float16, 4: Float32, 8: Float64}[size]
	case f.Signed || size == 4 && f.FitsInt32():
		return [...]Type{1: Int8, 2: Int16, 4: Int32, 8: Int64}[size]
	}
	return [...]Type{1: Uint8, 2: Uint16, 4: Uint32, 8: Uint64}[size]
}

// Size is a sample's length in bytes.
func (t Type) Size() int64 { return [...]int64{1, 1, 2, 2, 4, 4, 2, 4, 8, 8, 8}[t] }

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

// Band tells where one band's samples lie among some bytes.
type Band struct {
	Type         Type
	BigEndian    bool
	Offset       int64 // of sample (0, 0)
	StepX, StepY int64 // bytes to the next sample in a row, and in a column; positive multiples of the type's size
}

// BandOf describes the Data of a raster.Band that holds the samples of rect.
func BandOf(format raster.Format, rect image.Rectangle) Band {
	b := Interleaved(TypeOf(format), rect.Size(), 1).Band
	b.Offset = -b.At(rect.Min.X, rect.Min.Y)
	return b
}

// At is the offset of sample (x, y).
func (b *Band) At(x, y int) int64 { return b.Offset + int64(x)*b.StepX + int64(y)*b.StepY }

// Bytes is the shortest range that holds the samples of r, which is not empty.
func (b *Band) Bytes(r image.Rectangle) source.Range {
	first := b.At(r.Min.X, r.Min.Y)
	return source.Range{Offset: first, Length: b.At(r.Max.X-1, r.Max.Y-1) + b.Type.Size() - first}
}

// byColumns reports whether the samples of a column lie closer together than those of a row.
func (b *Band) byColumns() bool { return b.StepY < b.StepX }

// Row fills dst from data with every stride-th sample from (x, y) on, as a raster.Band holds the format.
// Bits above the format's depth are dropped.
func (b *Band) Row(dst, data []byte, x, y, stride int, format raster.Format) {
	size := int(b.Type.Size())
	gather(dst, data[b.At(x, y):], size, stride*int(b.StepX))
	if b.BigEndian {
		Swap(dst, size)
	}
	if format.Depth < 8*size {
		trim(dst, size, format)
	}
}

func gather(dst, from []byte, size, step int) {
	switch {
	case step == size:
		copy(dst, from[:len(dst)])
	case size == 1:
		for i := range dst {
			dst[i] = from[i*step]
		}
	case size == 2:
		for i := range len(dst) / 2 {
			*(*[2]byte)(dst[2*i:]) = [2]byte(from[i*step:])
		}
	case size == 4:
		for i := range len(dst) / 4 {
			*(*[4]byte)(dst[4*i:]) = [4]byte(from[i*step:])
		}
	default:
		for i := range len(dst) / 8 {
			*(*[8]byte)(dst[8*i:]) = [8]byte(from[i*step:])
		}
	}
}

// Swap changes the byte order of samples of that size.
func Swap(data []byte, size int) {
	if size == 2 {
		for i := 1; i < len(data); i += 2 {
			data[i-1], data[i] = data[i], data[i-1]
		}
	} else if size > 2 {
		for sample := range slices.Chunk(data, size) {
			slices.Reverse(sample)
		}
	}
}

// trim replaces the bits above the format's depth with zeros, or with the sign.
func trim(data []byte, size int, format raster.Format) {
	spare := (64 - format.Depth) & 63
	extend := func(v uint64) uint64 {
		if format.Signed {
			return uint64(int64(v<<spare) >> spare)
		}
		return v << spare >> spare
	}
	le := binary.LittleEndian
	for ; len(data) > 0; data = data[size:] {
		switch size {
		case 1:
			data[0] = byte(extend(uint64(data[0])))
		case 2:
			le.PutUint16(data, uint16(extend(uint64(le.Uint16(data)))))
		case 4:
			le.PutUint32(data, uint32(extend(uint64(le.Uint32(data)))))
		default:
			le.PutUint64(data, extend(le.Uint64(data)))
		}
	}
}
