package tiff

import (
	"cmp"
	"math"
	"slices"
)

// Entry is a field to be written. A Rational has its numerator in the low word.
type Entry struct {
	Tag    Tag
	Type   Type
	Values []uint64
}

// Integers returns an entry of whole numbers, or of bytes.
func Integers[T byte | uint16 | int | uint64](tag Tag, kind Type, values ...T) Entry {
	e := Entry{Tag: tag, Type: kind, Values: make([]uint64, len(values))}
	for i, v := range values {
		e.Values[i] = uint64(v)
	}
	return e
}

// Doubles returns an entry of floats.
func Doubles(tag Tag, values ...float64) Entry {
	e := Entry{Tag: tag, Type: Double}
	for _, v := range values {
		e.Values = append(e.Values, math.Float64bits(v))
	}
	return e
}

// Text returns an entry of a string, to which it adds the final NUL.
func Text(tag Tag, text string) Entry { return Integers(tag, ASCII, []byte(text+"\x00")...) }

// Dialect holds what differs between TIFF and BigTIFF. Both are written little-endian.
type Dialect struct {
	Header string // points at a directory right behind it
	Offset Type

	countBytes int64
}

// The two dialects.
var (
	Classic = Dialect{"II*\x00\x08\x00\x00\x00", Long, 2}
	Big     = Dialect{"II+\x00\x08\x00\x00\x00\x10\x00\x00\x00\x00\x00\x00\x00", Long8, 8}
)

// Directory returns a directory that will lie at an offset, followed by the values too long for their entries.
// next is the offset of the next directory, or 0. The length does not depend on either.
func (d Dialect) Directory(entries []Entry, offset, next uint64) []byte {
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Compare(a.Tag, b.Tag) })
	word := d.Offset.size()
	out := appendUints(nil, d.countBytes, uint64(len(entries)))
	spillAt := offset + uint64(d.countBytes+int64(len(entries))*(4+2*word)+word)
	var spill []byte
	for _, e := range entries {
		out = appendUints(out, 2, uint64(e.Tag), uint64(e.Type))
		out = appendUints(out, word, uint64(len(e.Values)))
		value := appendUints(nil, e.Type.size(), e.Values...)
		if spare := word - int64(len(value)); spare >= 0 {
			out = append(append(out, value...), make([]byte, spare)...)
			continue
		}
		out = appendUints(out, word, spillAt+uint64(len(spill)))
		spill = append(append(spill, value...), make([]byte, len(value)%2)...)
	}
	return append(appendUints(out, word, next), spill...)
}

// appendUints appends little-endian values of size bytes each.
func appendUints(dst []byte, size int64, values ...uint64) []byte {
	for _, v := range values {
		for i := range size {
			dst = append(dst, byte(v>>(8*i)))
		}
	}
	return dst
}
