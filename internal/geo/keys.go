package geo

import (
	"errors"
	"slices"
	"strings"
)

// GeoTIFF's keys, and their values.
const (
	keyModelType    = 1024
	keyRasterType   = 1025
	keyGeographic   = 2048
	keyAngularUnits = 2054
	keyProjected    = 3072
	keyProjection   = 3074
	keyLinearUnits  = 3076

	modelProjected, modelGeographic = 1, 2
	pixelIsArea, pixelIsPoint       = 1, 2
	userDefinedCode                 = 32767
)

// keySet describes a CRS. A nil set has no keys.
type keySet struct {
	// directory is a header and then the keys, of four shorts each: the key, the tag that holds
	// its value or 0, the count, and the value's offset or the value itself.
	directory []uint16
	doubles   []float64
	text      string
}

func parseKeys(tags map[uint16]Tag) (*keySet, error) {
	directory := tags[tagKeys].Shorts
	if len(directory) == 0 {
		return nil, nil
	}
	if len(directory) < 4 || len(directory) < 4+4*int(directory[3]) {
		return nil, errors.New("its directory of keys is cut short")
	}
	return &keySet{directory, tags[tagKeyDoubles].Doubles, strings.TrimRight(tags[tagKeyText].Text, "\x00")}, nil
}

// keysFor names an EPSG code, if a key can hold it.
func keysFor(code int) *keySet {
	if code == 900913 {
		code = 3857
	}
	if code == 0 || code >= userDefinedCode {
		return nil
	}
	model, key := uint16(modelProjected), uint16(keyProjected)
	if geographicCodes.has(code) {
		model, key = modelGeographic, keyGeographic
	}
	return &keySet{directory: []uint16{1, 1, 0, 3, keyModelType, 0, 1, model, keyRasterType, 0, 1, pixelIsArea, key, 0, 1, uint16(code)}}
}

// find returns where the directory holds a key's own value, or 0.
func (k *keySet) find(key uint16) int {
	for i := 1; k != nil && i <= int(k.directory[3]); i++ {
		if k.directory[4*i] == key && k.directory[4*i+1] == 0 {
			return 4*i + 3
		}
	}
	return 0
}

// value returns a key's value, or 0, which GeoTIFF keeps for "undefined".
func (k *keySet) value(key uint16) int {
	if i := k.find(key); i != 0 {
		return int(k.directory[i])
	}
	return 0
}

func (k *keySet) crs() string {
	model, code := k.value(keyModelType), k.value(keyProjected)
	if model == modelGeographic || model == 0 && code == 0 {
		code = k.value(keyGeographic)
	}
	switch {
	case 0 < code && code < userDefinedCode:
		return nameOf(code)
	case code == 0 && model == 0:
		return ""
	}
	return UserDefined
}

// utmCode returns the EPSG code of a user-defined CRS that is a UTM zone of WGS 84, or 0.
// The zones' projections are 16001 to 16060 in the north, and 16101 to 16160 in the south.
func (k *keySet) utmCode() int {
	zone := k.value(keyProjection) - 16000
	if k.crs() != UserDefined || k.value(keyGeographic) != wgs84 || zone > 160 || zone%100 < 1 || zone%100 > 60 {
		return 0
	}
	return 32600 + zone
}

// hasUsualUnits is false when a key replaces the metres or degrees of the named CRS.
func (k *keySet) hasUsualUnits() bool {
	const metre, degree, degreeAsShown = 9001, 9102, 9122
	if k.value(keyModelType) == modelGeographic {
		return slices.Contains([]int{0, degree, degreeAsShown}, k.value(keyAngularUnits))
	}
	return slices.Contains([]int{0, metre}, k.value(keyLinearUnits))
}

// tags writes the keys back. Pixels become areas, since a Transform counts from a corner.
func (k *keySet) tags() []Tag {
	if k == nil {
		return nil
	}
	directory := slices.Clone(k.directory)
	if i := k.find(keyRasterType); i != 0 {
		directory[i] = pixelIsArea
	}
	tags := []Tag{{Number: tagKeys, Shorts: directory}}
	if len(k.doubles) > 0 {
		tags = append(tags, Tag{Number: tagKeyDoubles, Doubles: k.doubles})
	}
	if k.text != "" {
		tags = append(tags, Tag{Number: tagKeyText, Text: k.text + "\x00"})
	}
	return tags
}
