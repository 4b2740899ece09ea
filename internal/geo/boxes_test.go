package geo_test

import (
	"encoding/binary"
	"fmt"

	"github.com/subband-dev/subband/internal/geo"
)

type byteOrder interface {
	binary.ByteOrder
	binary.AppendByteOrder
}

// degenerateTIFF is GeoJP2's TIFF of one pixel. The tags must be in order.
func degenerateTIFF(order byteOrder, tags ...geo.Tag) []byte {
	var all []geo.Tag
	for _, field := range [][2]uint16{{256, 1}, {257, 1}, {258, 8}, {262, 1}, {273, 8}, {277, 1}, {279, 1}} {
		all = append(all, geo.Tag{Number: field[0], Shorts: field[1:]})
	}
	all = append(all, tags...)
	file := order.AppendUint16(order.AppendUint32(order.AppendUint16([]byte("II"), 42), 8), uint16(len(all)))
	if order == binary.BigEndian {
		copy(file, "MM")
	}
	spillAt, spill := len(file)+12*len(all)+4, []byte(nil)
	for _, tag := range all {
		kind, count, value := uint16(2), len(tag.Text), []byte(tag.Text)
		if tag.Shorts != nil {
			kind, count = 3, len(tag.Shorts)
			value, _ = binary.Append(nil, order, tag.Shorts)
		} else if tag.Doubles != nil {
			kind, count = 12, len(tag.Doubles)
			value, _ = binary.Append(nil, order, tag.Doubles)
		}
		file = order.AppendUint32(order.AppendUint16(order.AppendUint16(file, tag.Number), kind), uint32(count))
		if len(value) <= 4 {
			file = append(append(file, value...), make([]byte, 4-len(value))...)
		} else {
			file, spill = order.AppendUint32(file, uint32(spillAt+len(spill))), append(spill, value...)
		}
	}
	return append(order.AppendUint32(file, 0), spill...)
}

func geoJP2(tags ...geo.Tag) []byte { return degenerateTIFF(binary.LittleEndian, tags...) }

func scale(x, y float64) geo.Tag { return geo.Tag{Number: 33550, Doubles: []float64{x, y, 0}} }

func tie(column, row, x, y float64) geo.Tag {
	return geo.Tag{Number: 33922, Doubles: []float64{column, row, 0, x, y, 0}}
}

func matrix(t [6]float64) geo.Tag {
	return geo.Tag{Number: 34264, Doubles: []float64{t[1], t[2], 0, t[0], t[4], t[5], 0, t[3], 0, 0, 0, 0, 0, 0, 0, 1}}
}

// keys takes each key and its value in turn. From 3078 on, a value is an index into the doubles.
func keys(pairs ...uint16) geo.Tag {
	directory := []uint16{1, 1, 0, uint16(len(pairs) / 2)}
	for i := 0; i < len(pairs); i += 2 {
		var location uint16
		if pairs[i] >= 3078 {
			location = 34736
		}
		directory = append(directory, pairs[i], location, 1, pairs[i+1])
	}
	return geo.Tag{Number: 34735, Shorts: directory}
}

func projected(code uint16) geo.Tag { return keys(1024, 1, 1025, 1, 3072, code) }

// albers spells a CRS out.
var albers = []geo.Tag{
	scale(30, 30), tie(0, 0, -2000, 5000),
	keys(1024, 1, 1025, 1, 2048, 4326, 3072, 32767, 3074, 32767, 3075, 11, 3076, 9001, 3078, 0, 3079, 1, 3080, 2, 3081, 3, 3082, 4, 3083, 4),
	{Number: 34736, Doubles: []float64{29.25, 45.75, -96, 23, 0}},
}

func gmlJP2(crs, origin, across, down string, axes ...string) []byte {
	axes = append(axes, "x", "y")
	return fmt.Appendf(nil, `<?xml version="1.0" encoding="ISO-8859-1"?>
<gml:FeatureCollection xmlns:gml="http://www.opengis.net/gml"><gml:name>Gen`+"\xe8"+`ve</gml:name><gml:featureMember>
<gml:RectifiedGridCoverage><gml:rectifiedGridDomain><gml:RectifiedGrid dimension="2">
  <gml:limits><gml:GridEnvelope><gml:low>1 1</gml:low><gml:high>97 61</gml:high></gml:GridEnvelope></gml:limits>
  <gml:axisName>%s</gml:axisName><gml:axisName>%s</gml:axisName>
  <gml:origin><gml:Point srsName="%s"><gml:pos>%s</gml:pos></gml:Point></gml:origin>
  <gml:offsetVector>%s</gml:offsetVector><gml:offsetVector>%s</gml:offsetVector>
</gml:RectifiedGrid></gml:rectifiedGridDomain></gml:RectifiedGridCoverage></gml:featureMember></gml:FeatureCollection>`+"\x00",
		axes[0], axes[1], crs, origin, across, down)
}
