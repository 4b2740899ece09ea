package geo

import (
	"errors"
	"math"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/tiff"
	"github.com/subband-dev/subband/internal/storage/source"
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

// FromTIFF reads the place of a GeoTIFF's image, which is nil if it has none. An error is the storage's or a cut.
func FromTIFF(d *tiff.Directory) (*Reference, []fault.Warning, error) {
	tags, err := readTags(d)
	if err != nil && fault.CodeOf(err) != fault.Malformed {
		return nil, nil, err
	}
	var r *Reference
	if err == nil {
		r, err = fromTags(tags)
	}
	r, warnings := checked("the GeoTIFF georeference", r, err)
	return r, warnings, nil
}

// parseGeoJP2 reads GeoJP2's TIFF, whose own single pixel means nothing.
func parseGeoJP2(file []byte) (*Reference, error) {
	if !tiff.HasSignature(file) {
		return nil, errors.New("it does not hold a TIFF")
	}
	reader, err := tiff.NewReader(source.FromBytes(file))
	if err != nil {
		return nil, err
	}
	d, err := reader.First()
	if err != nil {
		return nil, err
	}
	tags, err := readTags(d)
	if err != nil {
		return nil, err
	}
	return fromTags(tags)
}

func fromTags(tags map[uint16]Tag) (*Reference, error) {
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

// readTags returns GeoTIFF's fields.
func readTags(d *tiff.Directory) (map[uint16]Tag, error) {
	tags := map[uint16]Tag{}
	for _, number := range [...]tiff.Tag{tagPixelScale, tagTiePoints, tagMatrix, tagKeys, tagKeyDoubles, tagKeyText} {
		if count := d.Count(number); count > maxTagValues {
			return nil, fault.DamagedAt(d.Offset, "TIFF tag %d has %d values", number, count)
		}
		tag, err := readTag(d, number)
		if err != nil {
			return nil, err
		}
		tags[tag.Number] = tag
	}
	return tags, nil
}

func readTag(d *tiff.Directory, number tiff.Tag) (tag Tag, err error) {
	tag.Number = uint16(number)
	switch number {
	case tagKeyText:
		tag.Text, err = d.Text(number)
	case tagKeys:
		var values []int64
		values, err = d.Integers(number)
		for _, v := range values {
			tag.Shorts = append(tag.Shorts, uint16(v))
		}
	default:
		tag.Doubles, err = d.Floats(number)
	}
	return tag, err
}
