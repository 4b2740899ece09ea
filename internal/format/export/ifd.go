package export

import (
	"cmp"
	"slices"
)

// fieldType is a type of TIFF value: its code and its size in bytes.
type fieldType struct{ code, size int }

var (
	typeText     = fieldType{2, 1}
	typeShort    = fieldType{3, 2}
	typeLong     = fieldType{4, 4}
	typeRational = fieldType{5, 8}
	typeBytes    = fieldType{7, 1}
	typeDouble   = fieldType{12, 8}
	typeLong8    = fieldType{16, 8}
)

type field struct {
	tag    uint64
	kind   fieldType
	values []uint64
}

func widened[T byte | uint16](values []T) []uint64 {
	wide := make([]uint64, len(values))
	for i, v := range values {
		wide[i] = uint64(v)
	}
	return wide
}

// tiffDialect holds what differs between TIFF and BigTIFF.
type tiffDialect struct {
	header     string // points at a directory right behind it
	countBytes int
	offset     fieldType
}

var (
	classicTIFF = tiffDialect{"II*\x00\x08\x00\x00\x00", 2, typeLong}
	bigTIFF     = tiffDialect{"II+\x00\x08\x00\x00\x00\x10\x00\x00\x00\x00\x00\x00\x00", 8, typeLong8}
)

// directory returns the file's header, its one directory, and the values too long for their entries.
func (d tiffDialect) directory(fields []field) []byte {
	slices.SortFunc(fields, func(a, b field) int { return cmp.Compare(a.tag, b.tag) })
	word := d.offset.size
	out := appendUints([]byte(d.header), d.countBytes, uint64(len(fields)))
	spillAt := len(out) + len(fields)*(4+2*word) + word
	var spill []byte
	for _, f := range fields {
		out = appendUints(appendUints(out, 2, f.tag, uint64(f.kind.code)), word, uint64(len(f.values)))
		value := appendUints(nil, f.kind.size, f.values...)
		if len(value) <= word {
			out = append(append(out, value...), make([]byte, word-len(value))...)
			continue
		}
		out = appendUints(out, word, uint64(spillAt+len(spill)))
		spill = append(append(spill, value...), make([]byte, len(value)%2)...)
	}
	return append(appendUints(out, word, 0), spill...)
}

// appendUints appends little-endian values of size bytes each.
func appendUints(dst []byte, size int, values ...uint64) []byte {
	for _, v := range values {
		for i := range size {
			dst = append(dst, byte(v>>(8*i)))
		}
	}
	return dst
}
