package ask

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"image"
	"image/jpeg"
	"slices"
	"testing"
)

const tagMetadata = 42112

func gdalMetadata(items string) map[int]string {
	return map[int]string{tagMetadata: "<GDALMetadata>" + items + "</GDALMetadata>"}
}

func TestNodataValuesMustMatchInAllBands(t *testing.T) {
	s := newService(t, 1<<30)
	rgb := func(values string) []byte {
		samples := []byte{1, 2, 3, 1, 2, 9, 7, 2, 3, 1, 2, 3}
		return tiffOf(row(4, samples, map[int][]int{258: {8, 8, 8}, 262: {2}, 277: {3}}, gdalMetadata(`<Item name="NODATA_VALUES">`+values+`</Item>`)))
	}
	checkFirstBand(t, s, "two pixels match", rgb("1 2 3"), 2, 4)
	checkFirstBand(t, s, "decimals", rgb("1.0 2.0 3.0"), 2, 4)
	checkFirstBand(t, s, "none can match", rgb("1 2 -9999"), 4, 2.5)
	_, output := mustAnswer(t, s, Decode, rgb("1 2 3"), "format=tiff")
	checkFirstBand(t, s, "as written", output, 2, 4)
	for _, values := range []string{"1 2", "1 2 x"} {
		if result, _ := mustAnswer(t, s, Stats, rgb(values), ""); len(result.Warnings) != 1 || result.Warnings[0].Code != "nodata_ignored" {
			t.Errorf("%q warns of %v", values, result.Warnings)
		}
	}
}

func TestTheMaskAfterAJPEGImageIsApplied(t *testing.T) {
	picture := image.NewGray(image.Rect(0, 0, 2, 5))
	picture.Pix = slices.Repeat([]byte{128}, 10)
	var file bytes.Buffer
	err := jpeg.Encode(&file, picture, nil)
	start, deflater := file.Len(), zlib.NewWriter(&file)
	_, writeErr := deflater.Write([]byte{0b0000_0001, 0b0000_0011, 0, 0, 0})
	if err := errors.Join(err, writeErr, deflater.Close()); err != nil {
		t.Fatal(err)
	}
	s := newService(t, 1<<30)
	checkFirstBand(t, s, "a mask", binary.LittleEndian.AppendUint32(file.Bytes(), uint32(start)), 3, 128)
	checkFirstBand(t, s, "another trailer", append(file.Bytes(), "tail"...), 10, 128)
}

func TestATIFFOfStoredValuesKeepsScaleAndOffset(t *testing.T) {
	s := newService(t, 1<<30)
	file := tiffOf(row(1, []byte{10, 20}, map[int][]int{258: {8, 8}, 277: {2}}, gdalMetadata(
		`<Item sample="0" role="scale">2</Item><Item sample="1" role="scale">0.5</Item><Item sample="1" role="offset">-3</Item>`)))
	for query, want := range map[string]float64{
		"": 20, "&bands=2": 7, "&bands=2&nodata=0": 7, "&rescale=true": 20, "&scale=3": 30, "&expression=b1": 10, "&bands=1&window=0,10": 255,
	} {
		_, output := mustAnswer(t, s, Decode, file, "format=tiff"+query)
		if result, _ := mustAnswer(t, s, Stats, output, "rescale=true"); result.Bands[0].Mean.Float64() != want {
			t.Errorf("%q: the output's value in units is %v, want %v", query, result.Bands[0].Mean, want)
		}
	}
}
