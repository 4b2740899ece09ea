package tiff

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/storage/source"
)

const (
	maxDirectories = 1 << 16
	// maxFieldBytes bounds one field, such as the offsets of all tiles.
	maxFieldBytes = 1 << 28
	// sharedBytes lets small pages share their fields, such as one colour map.
	sharedBytes = 4 << 20
	// readAhead holds the directories of a cloud-optimised GeoTIFF.
	readAhead = 4 << 10
)

// HasSignature reports whether a file starts as TIFF or BigTIFF does.
func HasSignature(head []byte) bool {
	return len(head) >= 4 && slices.Contains([]string{"II*\x00", "MM\x00*", "II+\x00", "MM\x00+"}, string(head[:4]))
}

// Reader reads the directories of one file, and their fields. It is not safe for concurrent use.
type Reader struct {
	bigEndian bool
	cursor    source.Cursor
	word      int64         // the bytes of an offset
	first     int64         // the offset of the first directory
	seen      map[int64]int // by offset, a directory's position from 1
	allowance int64         // the bytes of directories and fields that may yet be read; overlapping ones would multiply the work
}

// NewReader reads the header of a file that has the signature.
func NewReader(src *source.Source) (*Reader, error) {
	const what, bigTIFFVersion = "the TIFF header", 43
	r := &Reader{cursor: source.Cursor{Source: src, Reach: readAhead}, word: 4, seen: map[int64]int{}, allowance: 2*src.Size() + sharedBytes}
	head, err := r.cursor.At(0, 8, what)
	if err != nil {
		return nil, err
	}
	r.bigEndian = head[0] == 'M'
	if r.unsigned(head[2:4]) == bigTIFFVersion {
		r.word = 8
	}
	if head, err = r.cursor.At(r.word, r.word, what); err != nil {
		return nil, err
	}
	if r.first = r.unsigned(head); r.first == 0 {
		return nil, fault.DamagedAt(r.word, "the TIFF file has no directory")
	}
	return r, nil
}

// Directory is an image file directory. A field that it lacks reads as empty.
type Directory struct {
	Offset int64
	Number int // in the file's own chain, from 0; -1 for a subdirectory

	reader *Reader
	fields map[Tag]field
	next   int64
}

type field struct {
	source.Range
	kind         Type
	count, first int64 // first is set for scalarTags
}

// scalarTags are those whose first value is read with the directory.
var scalarTags = []Tag{
	SubfileType, Width, Height, BitsPerSample, Compression, Photometric, FillOrder, SamplesPerPixel, RowsPerStrip, Planar,
	T4Options, ResolutionUnit, Predictor, TileWidth, TileHeight, SampleFormat, Depth,
}

// First returns the first directory alone.
func (r *Reader) First() (*Directory, error) { return r.readDirectory(r.first) }

// All returns the directories that it could read, each before its subdirectories, along with any error.
func (r *Reader) All() ([]*Directory, error) { return r.appendChain(nil, r.first, 0) }

// appendChain follows directories from offset on. Writers both list subdirectories and chain them,
// so a listed one may have been read already.
func (r *Reader) appendChain(list []*Directory, offset int64, depth int) ([]*Directory, error) {
	const maxDepth = 4
	if depth > maxDepth {
		return list, fault.DamagedAt(offset, "TIFF subdirectories are nested more than %d deep", maxDepth)
	}
	for number := 0; offset != 0; number++ {
		d, err := r.readDirectory(offset)
		if err != nil {
			return list, err
		}
		if depth == 0 {
			d.Number = number
		}
		list = append(list, d)
		position := len(list)
		children, err := d.Integers(SubDirectories)
		for i := 0; i < len(children) && err == nil; i++ {
			if r.seen[children[i]] <= position {
				list, err = r.appendChain(list, children[i], depth+1)
			}
		}
		if err != nil {
			return list, err
		}
		offset = d.next
	}
	return list, nil
}

func (r *Reader) readDirectory(offset int64) (*Directory, error) {
	const what = "a TIFF directory"
	switch {
	case r.seen[offset] > 0:
		return nil, fault.DamagedAt(offset, "the TIFF directories form a cycle")
	case len(r.seen) == maxDirectories:
		return nil, fault.New(fault.TooLarge, "the TIFF file has more than the limit of %d directories; split it", maxDirectories)
	}
	r.seen[offset] = len(r.seen) + 1
	countBytes, entryBytes := r.word, 4+2*r.word
	if r.word == 4 {
		countBytes = 2
	}
	data, err := r.cursor.At(offset, countBytes, what)
	if err != nil {
		return nil, err
	}
	entries := source.Range{Offset: offset + countBytes, Length: r.unsigned(data) * entryBytes}
	if data, err = r.take(source.Range{Offset: entries.Offset, Length: entries.Length + r.word}, what); err != nil {
		return nil, err
	}
	d := &Directory{Offset: offset, Number: -1, reader: r, fields: map[Tag]field{}, next: r.unsigned(data[entries.Length:])}
	for at := int64(0); at < entries.Length; at += entryBytes {
		entry := data[at:][:entryBytes]
		tag, f := Tag(r.unsigned(entry[:2])), field{kind: Type(r.unsigned(entry[2:4])), count: r.unsigned(entry[4:][:r.word])}
		f.Range = source.Range{Offset: entries.Offset + at + 4 + r.word, Length: f.kind.size() * f.count}
		if f.Length > r.word {
			f.Offset = r.unsigned(entry[4+r.word:])
		}
		if f.Length > 0 && !d.Has(tag) { // of two alike, libtiff takes the first
			d.fields[tag] = f
		}
	}
	return d, d.readScalars()
}

func (d *Directory) readScalars() error {
	for _, tag := range scalarTags {
		f, ok := d.fields[tag]
		if !ok || !f.kind.isInteger() {
			delete(d.fields, tag)
			continue
		}
		data, err := d.reader.cursor.At(f.Offset, f.kind.size(), tag.describe())
		if err != nil {
			return err
		}
		f.first = d.reader.unsigned(data)
		d.fields[tag] = f
	}
	return nil
}

func (r *Reader) bits(data []byte) uint64 {
	var wide [8]byte
	if r.bigEndian {
		copy(wide[8-len(data):], data)
		return binary.BigEndian.Uint64(wide[:])
	}
	copy(wide[:], data)
	return binary.LittleEndian.Uint64(wide[:])
}

// unsigned decodes an integer, and caps it so that sums cannot overflow.
func (r *Reader) unsigned(data []byte) int64 { return int64(min(r.bits(data), math.MaxInt64>>8)) }

// take returns bytes that count against the allowance. They last until the next read.
func (r *Reader) take(span source.Range, what string) ([]byte, error) {
	if span.End() <= r.cursor.Source.Size() {
		if r.allowance -= span.Length; r.allowance < 0 || span.Length > maxFieldBytes {
			return nil, fault.DamagedAt(span.Offset, "%s is too long, or overlaps others", what)
		}
	}
	return r.cursor.At(span.Offset, span.Length, what)
}

func (t Tag) describe() string { return fmt.Sprintf("the values of TIFF tag %d", t) }

// BigEndian reports the byte order of the file.
func (d *Directory) BigEndian() bool { return d.reader.bigEndian }

// Has reports whether the directory has a field.
func (d *Directory) Has(tag Tag) bool { return d.Count(tag) > 0 }

// Count is how many values a field has.
func (d *Directory) Count(tag Tag) int64 { return d.fields[tag].count }

// Value returns the first integer of a field that describes the image's layout, or absent.
func (d *Directory) Value(tag Tag, absent int64) int64 {
	if f, ok := d.fields[tag]; ok {
		return f.first
	}
	return absent
}

// values decodes each of a field's values, if they are of an accepted type.
func values[T any](d *Directory, tag Tag, accepted func(Type) bool, decode func(Type, []byte) T) ([]T, error) {
	f, ok := d.fields[tag]
	if !ok {
		return nil, nil
	}
	if !accepted(f.kind) || f.count > maxFieldBytes/8 {
		return nil, fault.DamagedAt(d.Offset, "TIFF tag %d cannot have %d values of type %d", tag, f.count, f.kind)
	}
	data, err := d.reader.take(f.Range, tag.describe())
	if err != nil {
		return nil, err
	}
	list := make([]T, 0, f.count)
	for value := range slices.Chunk(data, int(f.kind.size())) {
		list = append(list, decode(f.kind, value))
	}
	return list, nil
}

// Integers returns the values of a field of unsigned integers.
func (d *Directory) Integers(tag Tag) ([]int64, error) {
	return values(d, tag, Type.isInteger, func(_ Type, data []byte) int64 { return d.reader.unsigned(data) })
}

// Floats returns the values of a field of numbers of any type.
func (d *Directory) Floats(tag Tag) ([]float64, error) {
	r := d.reader
	return values(d, tag, func(t Type) bool { return t != ASCII }, func(t Type, data []byte) float64 {
		switch t {
		case Double:
			return math.Float64frombits(r.bits(data))
		case Rational:
			return float64(r.bits(data[:4])) / float64(r.bits(data[4:]))
		}
		return float64(r.bits(data))
	})
}

// Bytes returns a field as it is stored.
func (d *Directory) Bytes(tag Tag) ([]byte, error) {
	f, ok := d.fields[tag]
	if !ok {
		return nil, nil
	}
	data, err := d.reader.take(f.Range, tag.describe())
	return slices.Clone(data), err
}

// Text returns a field without its final NULs.
func (d *Directory) Text(tag Tag) (string, error) {
	data, err := d.Bytes(tag)
	return strings.TrimRight(string(data), "\x00"), err
}

// Unsupported names a legal feature of TIFF that is not read.
func Unsupported(format string, args ...any) error {
	return fault.New(fault.UnsupportedFeature, "the TIFF file has %s, which is not supported; write it again without that", fmt.Sprintf(format, args...))
}
