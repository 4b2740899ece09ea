package container

import (
	"math"
	"slices"

	"github.com/subband-dev/subband/internal/raster"
)

// lutElements are the parts of a lookup table: a Modality LUT, a VOI LUT, or one colour of a palette.
type lutElements struct{ descriptor, data, segments, unit element }

func (l *lutElements) take(e element) error {
	switch e.tag {
	case 0x0028_3002:
		l.descriptor = e
	case 0x0028_3004:
		l.unit = e
	case 0x0028_3006:
		l.data = e
	}
	return nil
}

// lut is a table as a file holds it (PS3.3 C.11.1.1 and C.7.6.3.1.5).
type lut struct {
	first   int // the input of the first entry
	bits    int // of an entry, by the descriptor
	entries []uint16
	short   bool // there are fewer entries than the descriptor says
}

// read returns nil for a table that is absent or makes no sense. signed is true if the inputs may be negative.
func (l *lutElements) read(r *elementReader, signed bool) (*lut, error) {
	descriptor, err := r.words(l.descriptor)
	if err != nil || len(descriptor) != 3 || descriptor[2] < 1 || descriptor[2] > 16 {
		return nil, err
	}
	count := int(descriptor[0]-1) + 1 // 0 stands for 65,536
	t := &lut{first: int(descriptor[1]), bits: int(descriptor[2])}
	if signed {
		t.first = int(int16(descriptor[1]))
	}
	if l.data.present() {
		t.entries, err = r.words(l.data)
		// The length tells whether entries take a byte or a word, whatever the descriptor says.
		if len(t.entries) == (count+1)/2 && count > 1 {
			t.entries = unpackBytes(t.entries)
		}
	} else {
		var segments []uint16
		if segments, err = r.words(l.segments); t.bits == 8 {
			t.entries = expandSegments(unpackBytes(segments), 1, count)
		}
		if t.entries == nil {
			t.entries = expandSegments(segments, 2, count)
		}
	}
	if err != nil || len(t.entries) == 0 {
		return nil, err
	}
	t.entries, t.short = t.entries[:min(count, len(t.entries))], len(t.entries) < count
	return t, nil
}

// unpackBytes gives each byte of OW data a word. The low one comes first.
func unpackBytes(words []uint16) []uint16 {
	bytes := make([]uint16, 0, 2*len(words))
	for _, w := range words {
		bytes = append(bytes, w&0xFF, w>>8)
	}
	return bytes
}

// The kinds of segment (PS3.3 C.7.9.2).
const (
	discreteSegment = iota
	linearSegment
	indirectSegment
)

// segmentReader expands a segmented table. Every segment adds an entry, which bounds the work.
type segmentReader struct {
	fields     []uint16
	fieldBytes int
	count      int // of the entries that the table has room for
	entries    []uint16
}

// expandSegments returns nil if the segments make no sense.
func expandSegments(fields []uint16, fieldBytes, count int) []uint16 {
	s := segmentReader{fields: fields, fieldBytes: fieldBytes, count: count}
	for at := 0; at+1 < len(fields) && len(s.entries) < count; { // A byte of padding may be left.
		next, ok := s.expand(at, false)
		if !ok {
			return nil
		}
		at = next
	}
	return s.entries
}

// expand appends the entries of the segment at a position, and returns that of the next.
func (s *segmentReader) expand(at int, nested bool) (next int, ok bool) {
	if at+2 >= len(s.fields) || s.fields[at+1] == 0 || len(s.entries) >= s.count {
		return 0, false
	}
	kind, length, rest := s.fields[at], int(s.fields[at+1]), s.fields[at+2:]
	switch offsetFields := 4 / s.fieldBytes; {
	case kind == discreteSegment && length <= len(rest):
		s.entries = append(s.entries, rest[:length]...)
		return at + 2 + length, true
	case kind == linearSegment && len(s.entries) > 0:
		from, to := float64(s.entries[len(s.entries)-1]), float64(rest[0])
		for i := 1; i <= length; i++ {
			s.entries = append(s.entries, uint16(math.RoundToEven(from+(to-from)*float64(i)/float64(length))))
		}
		return at + 3, true
	case kind == indirectSegment && !nested && offsetFields <= len(rest):
		offset := 0 // in bytes
		for _, field := range slices.Backward(rest[:offsetFields]) {
			offset = offset<<(8*s.fieldBytes) | int(field)
		}
		for copied := offset / s.fieldBytes; length > 0; length-- {
			if copied, ok = s.expand(copied, true); !ok {
				return 0, false
			}
		}
		return at + 2 + offsetFields, true
	}
	return 0, false
}

func (t *lut) highest() int { return int(slices.Max(t.entries)) }

// floats gives the entries, divided by scale.
func (t *lut) floats(scale float32) []float32 {
	values := make([]float32, len(t.entries))
	for i, v := range t.entries {
		values[i] = float32(v) / scale
	}
	return values
}

// readPalette gives the columns of a PALETTE COLOR image, or nil if it has no usable palette.
func (a *attributes) readPalette(r *elementReader, index raster.Format) ([]paletteColumn, error) {
	var tables [3]*lut
	highest, declared, short := 0, 0, false
	for i := range tables {
		t, err := a.palette[i].read(r, a.representation == 1)
		// A channel's palette starts at index 0, and takes the component's own sign.
		if t == nil || t.first < 0 || a.representation == 1 && !index.Signed {
			return nil, err
		}
		tables[i], highest, declared, short = t, max(highest, t.highest()), max(declared, t.bits), short || t.short
	}
	// Writers often declare one depth and store the other, which would give noise or a black picture.
	format := raster.Format{Depth: 8}
	if highest > 0xFF {
		format.Depth = 16
	}
	if offset := a.palette[0].descriptor.offset; format.Depth != declared {
		a.depart(offset, "bad_palette", "the palette's descriptor says %d bits, and its entries, which were followed, have %d", declared, format.Depth)
	} else if short {
		a.depart(offset, "bad_palette", "the palette has fewer entries than its descriptor says; higher indices take the last")
	}
	columns := make([]paletteColumn, len(tables))
	for i, t := range tables {
		columns[i] = paletteColumn{Format: format, values: make([]int32, t.first+len(t.entries))}
		for k := range columns[i].values {
			columns[i].values[k] = int32(t.entries[max(k-t.first, 0)])
		}
	}
	return columns, nil
}
