// Package array describes samples that a file holds uncoded, such as a .npy file's.
package array

import (
	"image"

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

// Size is a sample's length in bytes.
func (t Type) Size() int64 { return [...]int64{1, 1, 2, 2, 4, 4, 2, 4, 8, 8, 8}[t] }

// Band tells where one band's samples lie in the file. Sample (0, 0) is the first.
type Band struct {
	Type         Type
	BigEndian    bool
	Offset       int64 // of sample (0, 0)
	StepX, StepY int64 // bytes to the next sample in a row, and in a column; positive multiples of the type's size
}

// At is the offset of sample (x, y).
func (b *Band) At(x, y int) int64 { return b.Offset + int64(x)*b.StepX + int64(y)*b.StepY }

// Bytes is the shortest range that holds the samples of r, which is not empty.
func (b *Band) Bytes(r image.Rectangle) source.Range {
	first := b.At(r.Min.X, r.Min.Y)
	return source.Range{Offset: first, Length: b.At(r.Max.X-1, r.Max.Y-1) + b.Type.Size() - first}
}
