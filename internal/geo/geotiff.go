package geo

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
)

// The tags of GeoTIFF (OGC 19-008r4).
const (
	tagPixelScale = 33550
	tagTiePoints  = 33922
	tagMatrix     = 34264
	tagKeys       = 34735
	tagKeyDoubles = 34736
	tagKeyText    = 34737
)

// maxTagValues is all that a key's 16-bit offset can reach.
const maxTagValues = 1 << 16

// Tag is a TIFF field. Exactly one kind of value is set.
type Tag struct {
	Number  uint16
	Shorts  []uint16
	Doubles []float64
	Text    string // with its final NUL
}

// Tags returns the fields that make a TIFF a GeoTIFF in this place.
func (r *Reference) Tags() []Tag {
	if r == nil {
		return nil
	}
	t := r.Transform
	tags := []Tag{{Number: tagMatrix, Doubles: []float64{t[1], t[2], 0, t[0], t[4], t[5], 0, t[3], 0, 0, 0, 0, 0, 0, 0, 1}}}
	if northUp := t[2] == 0 && t[4] == 0 && t[1] > 0 && t[5] < 0; northUp {
		tags = []Tag{
			{Number: tagPixelScale, Doubles: []float64{t[1], -t[5], 0}},
			{Number: tagTiePoints, Doubles: []float64{0, 0, 0, t[0], t[3], 0}},
		}
	}
	keys := r.keys
	if keys == nil {
		keys = keysFor(epsgCode(r.CRS))
	}
	return append(tags, keys.tags()...)
}

// parseGeoTIFF reads GeoJP2's TIFF, whose own single pixel means nothing.
func parseGeoTIFF(file []byte) (*Reference, error) {
	tags, err := readTags(file)
	if err != nil {
		return nil, err
	}
	keys, err := parseKeys(tags)
	if err != nil {
		return nil, err
	}
	r := &Reference{CRS: keys.crs(), keys: keys}
	scale, tie, m := tags[tagPixelScale].Doubles, tags[tagTiePoints].Doubles, tags[tagMatrix].Doubles
	switch {
	case len(scale) >= 2 && len(tie) >= 6:
		dx, dy := scale[0], -math.Abs(scale[1]) // Some writers give the sign that readers are to add.
		r.Transform = [6]float64{tie[3] - tie[0]*dx, dx, 0, tie[4] - tie[1]*dy, 0, dy}
	case len(m) == 16:
		r.Transform = [6]float64{m[3], m[0], m[1], m[7], m[4], m[5]}
	case len(tie) >= 6:
		return nil, errors.New("it has control points, and no transform")
	default:
		return nil, nil
	}
	if keys.value(keyRasterType) == pixelIsPoint {
		r = r.viewAt(-0.5, -0.5, 1, 1)
	}
	return r, nil
}

// readTags returns GeoTIFF's fields from the first directory.
func readTags(file []byte) (map[uint16]Tag, error) {
	const headerBytes, entryBytes = 8, 12
	var order binary.ByteOrder
	switch string(file[:min(4, len(file))]) {
	case "II*\x00":
		order = binary.LittleEndian
	case "MM\x00*":
		order = binary.BigEndian
	}
	if order == nil || len(file) < headerBytes {
		return nil, errors.New("it does not hold a TIFF")
	}
	directory := file[min(uint64(order.Uint32(file[4:])), uint64(len(file))):]
	if len(directory) < 2 || len(directory) < 2+entryBytes*int(order.Uint16(directory)) {
		return nil, errors.New("its TIFF directory is cut short")
	}
	tags := map[uint16]Tag{}
	for i := range int(order.Uint16(directory)) {
		entry := directory[2+entryBytes*i:][:entryBytes]
		switch number := order.Uint16(entry); number {
		case tagPixelScale, tagTiePoints, tagMatrix, tagKeys, tagKeyDoubles, tagKeyText:
			if _, seen := tags[number]; seen {
				continue
			}
			tag, err := readTag(file, entry, order)
			if err != nil {
				return nil, fmt.Errorf("its TIFF tag %d %w", number, err)
			}
			tags[number] = tag
		}
	}
	return tags, nil
}

func readTag(file, entry []byte, order binary.ByteOrder) (Tag, error) {
	const ascii, short, double = 2, 3, 12
	tag, kind, count := Tag{Number: order.Uint16(entry)}, order.Uint16(entry[2:]), uint64(order.Uint32(entry[4:]))
	size := map[uint16]uint64{ascii: 1, short: 2, double: 8}[kind]
	if size == 0 || count > maxTagValues {
		return tag, fmt.Errorf("has %d values of type %d", count, kind)
	}
	data := entry[8:]
	if count*size > 4 {
		data = file[min(uint64(order.Uint32(data)), uint64(len(file))):]
	}
	if uint64(len(data)) < count*size {
		return tag, errors.New("is cut short")
	}
	if kind == ascii {
		tag.Text = string(data[:count])
		return tag, nil
	}
	for i := range count {
		if kind == short {
			tag.Shorts = append(tag.Shorts, order.Uint16(data[2*i:]))
		} else {
			tag.Doubles = append(tag.Doubles, math.Float64frombits(order.Uint64(data[8*i:])))
		}
	}
	return tag, nil
}
