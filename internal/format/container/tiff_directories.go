package container

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/subband-dev/subband/internal/codec/codestream"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/storage/source"
)

// The tags of TIFF 6.0 and its technical notes that are read.
const (
	tagSubfileType     = 254
	tagWidth           = 256
	tagHeight          = 257
	tagBitsPerSample   = 258
	tagCompression     = 259
	tagPhotometric     = 262
	tagStripOffsets    = 273
	tagSamplesPerPixel = 277
	tagRowsPerStrip    = 278
	tagStripBytes      = 279
	tagPlanar          = 284
	tagColorMap        = 320
	tagTileWidth       = 322
	tagTileHeight      = 323
	tagTileOffsets     = 324
	tagTileBytes       = 325
	tagSubDirectories  = 330
	tagExtraSamples    = 338
	tagSampleFormat    = 339
	tagICCProfile      = 34675
)

var readTags = []int64{
	tagSubfileType, tagWidth, tagHeight, tagBitsPerSample, tagCompression, tagPhotometric, tagStripOffsets, tagSamplesPerPixel,
	tagRowsPerStrip, tagStripBytes, tagPlanar, tagColorMap, tagTileWidth, tagTileHeight, tagTileOffsets, tagTileBytes,
	tagSubDirectories, tagExtraSamples, tagSampleFormat, tagICCProfile,
}

// integerBytes gives the sizes of the field types that hold unsigned integers.
var integerBytes = map[int64]int64{1: 1, 3: 2, 4: 4, 7: 1, 13: 4, 16: 8, 18: 8}

const maxDirectories = 1 << 16

// directory is an image file directory.
type directory struct {
	offset int64
	fields map[int64]field
}

// field is a list of integers.
type field struct {
	source.Range
	count, first int64
}

// value returns a field's first integer, or absent.
func (d *directory) value(tag, absent int64) int64 {
	if f, ok := d.fields[tag]; ok {
		return f.first
	}
	return absent
}

// tiffReader reads classic TIFF and BigTIFF.
type tiffReader struct {
	cursor
	bigEndian   bool
	word        int64 // the bytes of an offset
	directories []directory
	seen        map[int64]int // by offset, a directory's position from 1
	allowance   int64         // the bytes of directories and lists that may yet be read; overlapping ones would multiply the work
	tileBytes   int64         // of all the tiles so far
}

// unsigned decodes an integer, and caps it so that sums cannot overflow.
func (r *tiffReader) unsigned(data []byte) int64 {
	var wide [8]byte
	if r.bigEndian {
		copy(wide[8-len(data):], data)
		return int64(min(binary.BigEndian.Uint64(wide[:]), math.MaxInt64>>8))
	}
	copy(wide[:], data)
	return int64(min(binary.LittleEndian.Uint64(wide[:]), math.MaxInt64>>8))
}

// take returns bytes that count against the allowance.
func (r *tiffReader) take(span source.Range, what string) ([]byte, error) {
	if span.End() <= r.src.Size() {
		if r.allowance -= span.Length; r.allowance < 0 || span.Length > maxListBytes {
			return nil, codestream.Malformed(span.Offset, "%s is too long, or overlaps others", what)
		}
	}
	return r.at(span.Offset, span.Length, what)
}

// readDirectories returns those that it could read, each before its subdirectories, along with any error.
func (r *tiffReader) readDirectories() ([]directory, error) {
	head, err := r.at(0, 8, "the TIFF header")
	if err != nil {
		return nil, err
	}
	const bigTIFFVersion = 43
	r.bigEndian, r.word, r.seen, r.allowance = head[0] == 'M', 4, map[int64]int{}, 2*r.src.Size()
	if r.unsigned(head[2:4]) == bigTIFFVersion {
		r.word = 8
	}
	if head, err = r.at(r.word, r.word, "the TIFF header"); err != nil {
		return nil, err
	}
	err = r.readChain(r.unsigned(head), 0)
	return r.directories, err
}

// readChain follows directories from offset on. Writers both list subdirectories and chain them,
// so a listed one may have been read already.
func (r *tiffReader) readChain(offset int64, depth int) error {
	const maxDepth = 4
	if depth > maxDepth {
		return codestream.Malformed(offset, "TIFF subdirectories are nested more than %d deep", maxDepth)
	}
	for offset != 0 {
		d, next, err := r.readDirectory(offset)
		if err != nil {
			return err
		}
		r.directories = append(r.directories, d)
		position := len(r.directories)
		children, err := r.integers(d.fields[tagSubDirectories], "a list of TIFF subdirectories")
		for i := 0; i < len(children) && err == nil; i++ {
			if r.seen[children[i]] <= position {
				err = r.readChain(children[i], depth+1)
			}
		}
		if offset = next; err != nil {
			return err
		}
	}
	return nil
}

func (r *tiffReader) readDirectory(offset int64) (d directory, next int64, err error) {
	const what = "a TIFF directory"
	switch {
	case r.seen[offset] > 0:
		return d, 0, codestream.Malformed(offset, "the TIFF directories form a cycle")
	case len(r.seen) == maxDirectories:
		return d, 0, fault.New(fault.TooLarge, "the TIFF file has more than the limit of %d directories; split it", maxDirectories)
	}
	r.seen[offset] = len(r.directories) + 1
	countBytes, entryBytes := r.word, 4+2*r.word
	if r.word == 4 {
		countBytes = 2
	}
	data, err := r.at(offset, countBytes, what)
	if err != nil {
		return d, 0, err
	}
	entries := source.Range{Offset: offset + countBytes, Length: r.unsigned(data) * entryBytes}
	if data, err = r.take(source.Range{Offset: entries.Offset, Length: entries.Length + r.word}, what); err != nil {
		return d, 0, err
	}
	d, next = directory{offset: offset, fields: map[int64]field{}}, r.unsigned(data[entries.Length:])
	for at := int64(0); at < entries.Length; at += entryBytes {
		entry := data[at:][:entryBytes]
		tag, size, count := r.unsigned(entry[:2]), integerBytes[r.unsigned(entry[2:4])], r.unsigned(entry[4:][:r.word])
		f := field{Range: source.Range{Offset: entries.Offset + at + 4 + r.word, Length: size * count}, count: count}
		if f.Length > r.word {
			f.Offset = r.unsigned(entry[4+r.word:])
		}
		if f.Length > 0 && slices.Contains(readTags, tag) {
			d.fields[tag] = f
		}
	}
	return d, next, r.readFirstValues(d)
}

func (r *tiffReader) readFirstValues(d directory) error {
	for _, tag := range readTags {
		f, ok := d.fields[tag]
		if !ok {
			continue
		}
		data, err := r.at(f.Offset, f.Length/f.count, "the values of a TIFF field")
		if err != nil {
			return err
		}
		f.first = r.unsigned(data)
		d.fields[tag] = f
	}
	return nil
}

// integers returns all of a field's values.
func (r *tiffReader) integers(f field, what string) ([]int64, error) {
	if f.count > maxListBytes/8 {
		return nil, codestream.Malformed(f.Offset, "%s cannot have %d values", what, f.count)
	}
	data, err := r.take(f.Range, what)
	if err != nil || f.count == 0 {
		return nil, err
	}
	values := make([]int64, 0, f.count)
	for value := range slices.Chunk(data, int(f.Length/f.count)) {
		values = append(values, r.unsigned(value))
	}
	return values, nil
}
