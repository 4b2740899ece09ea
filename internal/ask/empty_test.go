package ask

import (
	"encoding/binary"
	"image"
	"math"
	"slices"
	"testing"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

const tagDescription, tagNodata = 270, 42113

// row is a page of one row.
func row(width int, samples []byte, fields map[int][]int, texts map[int]string) fixture.Page {
	size := image.Pt(width, 1)
	return fixture.Page{Size: size, TileSize: size, Strips: true, Tiles: [][]byte{samples}, Fields: fields, Texts: texts}
}

func tiffOf(pages ...fixture.Page) []byte { return fixture.TIFF{Pages: pages}.Bytes() }

func checkFirstBand(t *testing.T, s *Service, name string, file []byte, count int, mean float64) {
	t.Helper()
	result, _ := mustAnswer(t, s, Stats, file, "")
	band := result.Bands[0]
	if int(band.Count) != count || band.Mean.Float64() != mean || len(result.Warnings) > 0 {
		t.Errorf("%s: %d pixels with a mean of %v and warnings %v, want %d and %v", name, band.Count, band.Mean, result.Warnings, count, mean)
	}
}

func TestAFloatLimitIsNodataHoweverItIsRounded(t *testing.T) {
	s := newService(t, 1<<30)
	for text, samples := range map[string]any{
		"-3.402823e+38":           []float32{-math.MaxFloat32, -3.402823e+38, 1, 3},
		"-3.40282e+38":            []float32{-math.MaxFloat32, -3.40282e+38, 1, 3},
		"3.40282e+38":             []float32{math.MaxFloat32, 3.40282e+38, 1, 3},
		"-3.402824e+38":           []float32{-math.MaxFloat32, -math.MaxFloat32, 1, 3},
		"-3.4028234663852886e+38": []float32{-math.MaxFloat32, -math.MaxFloat32, 1, 3},
		"-1.79769e+308":           []float64{-math.MaxFloat64, -1.79769e+308, 1, 3},
	} {
		data, err := binary.Append(nil, binary.LittleEndian, samples)
		if err != nil {
			t.Fatal(err)
		}
		file := tiffOf(row(4, data, map[int][]int{258: {2 * len(data)}, 339: {3}}, map[int]string{tagNodata: text}))
		checkFirstBand(t, s, text, file, 2, 2)
		_, output := mustAnswer(t, s, Decode, file, "format=tiff")
		checkFirstBand(t, s, text+" as written", output, 2, 2)
	}
}

func TestATIFFOutputKeepsEmptyPixelsEmpty(t *testing.T) {
	s := newService(t, 1<<30)
	samples := []byte{9, 9, 9, 9, 9, 9, 9, 1, 3, 9}
	mask := row(10, []byte{0x01, 0x80}, map[int][]int{254: {4}, 258: {1}, 262: {4}}, nil)
	palette := make([]int, 3*256)
	palette[1], palette[3], palette[9] = 1000, 3000, 9000
	slide := fixture.Page{Size: image.Pt(32, 16), TileSize: image.Pt(16, 16), Tiles: [][]byte{nil, slices.Repeat([]byte{7}, 256)},
		Texts: map[int]string{tagDescription: "Aperio Image Library"}}
	for name, c := range map[string]struct {
		file       []byte
		count, all int
		mean       float64
	}{
		"mask":         {tiffOf(row(10, samples, nil, nil), mask), 2, 10, 2},
		"two frames":   {tiffOf(row(10, samples, nil, nil), mask, row(10, samples, nil, nil), mask), 4, 20, 2},
		"index":        {tiffOf(row(10, samples, map[int][]int{262: {3}, 320: palette}, map[int]string{tagNodata: "9"})), 2, 10, 2000},
		"missing tile": {tiffOf(slide), 256, 512, 7},
	} {
		for query, scale := range map[string]float64{"": 1, "&compress=deflate": 1, "&scale=2": 2} {
			_, output := mustAnswer(t, s, Decode, c.file, "format=tiff"+query)
			checkFirstBand(t, s, name+query, output, c.count, scale*c.mean)
		}
		_, output := mustAnswer(t, s, Decode, c.file, "format=tiff&nodata=none")
		if result, _ := mustAnswer(t, s, Stats, output, ""); int(result.Bands[0].Count) != c.all {
			t.Errorf("%s: with nodata=none, %d pixels count, want %d", name, result.Bands[0].Count, c.all)
		}
		result, _ := mustAnswer(t, s, Decode, c.file, "format=jph&frame=0")
		if !slices.ContainsFunc(result.Warnings, func(w fault.Warning) bool { return w.Code == "mask_dropped" }) {
			t.Errorf("%s: HTJ2K warns only of %v", name, result.Warnings)
		}
	}
}

func TestNodataReplacesADeclaredIndexWithAnIndex(t *testing.T) {
	s := newService(t, 1<<30)
	palette := make([]int, 3*256)
	palette[0], palette[2] = 500, 2000
	file := tiffOf(row(4, []byte{0, 1, 2, 2}, map[int][]int{262: {3}, 320: palette}, map[int]string{tagNodata: "0"}))
	for query, sum := range map[string]float64{"": 4000, "nodata=0": 4000, "nodata=2": 500, "nodata=none": 4500} {
		result, _ := mustAnswer(t, s, Stats, file, query)
		if red, green := result.Bands[0], result.Bands[1]; red.Sum.Float64() != sum || green.Count != red.Count {
			t.Errorf("%q: red sums to %v, want %v; %d red and %d green pixels count", query, red.Sum, sum, red.Count, green.Count)
		}
	}
}

func TestAStackWithOneDirectoryHasAllItsPages(t *testing.T) {
	s := newService(t, 1<<30)
	for _, c := range []struct {
		description string
		count       int
		mean        float64
	}{
		{"ImageJ=1.54f\nimages=4\nslices=4\n", 8, 4.5},
		{"ImageJ=1.54f\nimages=4\nchannels=2\nslices=2\n", 4, 3.5},
		{`{"shape": [2, 2, 1, 2], "truncated": true}`, 8, 4.5},
	} {
		file := append(tiffOf(row(2, []byte{1, 2}, nil, map[int]string{tagDescription: c.description})), 3, 4, 5, 6, 7, 8)
		checkFirstBand(t, s, c.description, file, c.count, c.mean)
		if result, _ := mustAnswer(t, s, Stats, file[:len(file)-6], ""); len(result.Warnings) == 0 || result.Bands[0].Count != 2 {
			t.Errorf("%s, with one page: %d pixels, and warnings %v", c.description, result.Bands[0].Count, result.Warnings)
		}
	}
}
