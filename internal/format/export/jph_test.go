package export_test

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/export"
	"github.com/subband-dev/subband/internal/geo"
	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/storage/source"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

// throughHTJ2K writes an image, wants the file valid and its samples the same, and returns it and what it decodes to.
func throughHTJ2K(t *testing.T, img *raster.Image, format export.Format) ([]byte, *raster.Image) {
	t.Helper()
	var file bytes.Buffer
	if err := export.Write(&file, img, export.Options{Format: format}); err != nil {
		t.Fatal(err)
	}
	e := engine.New(engine.Config{})
	defer e.Close()
	request := engine.Request{Input: engine.Input{Source: source.FromBytes(file.Bytes())}, Backend: engine.CPU, Pixels: true}
	if verdict, err := e.Validate(t.Context(), request); err != nil || !verdict.Valid || verdict.Coding.Coder != "ht" {
		t.Fatalf("%+v, %v", verdict, err)
	}
	result := e.Run(t.Context(), e.Prepare(request))[0]
	if result.Err != nil {
		t.Fatal(result.Err)
	}
	if err := fixture.Compare(result.Pixels.Bands, img.Bands, 0); err != nil {
		t.Fatal(err)
	}
	return file.Bytes(), result.Pixels
}

// Noise between the two extremes gives the wavelet its largest coefficients.
func TestHTJ2KHoldsEveryDepth(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 19))
	for depth := 1; depth <= 30; depth++ {
		for _, signed := range []bool{false, true} {
			f := raster.Format{Depth: depth, Signed: signed}
			spec := fixture.Spec{Width: 1 + r.IntN(90), Height: 1 + r.IntN(90), Components: 1 + 2*r.IntN(2), Depth: depth, Signed: signed}
			picture := fixture.Paint(spec, func(_, _, _ int) int32 { return []int32{f.Min(), f.Max()}[r.IntN(2)] })
			throughHTJ2K(t, &raster.Image{Bands: picture.Bands, Meaning: raster.Meaning{Space: raster.RGB}}, export.J2C)
		}
	}
}

func iccOf(class, space string) []byte {
	icc := make([]byte, 140)
	binary.BigEndian.PutUint32(icc, uint32(len(icc)))
	copy(icc[12:], class+space+"XYZ ")
	copy(icc[36:], "acsp")
	return icc
}

func TestJPHSaysWhatItsBandsMean(t *testing.T) {
	for _, c := range []struct {
		depths []int
		raster.Meaning
	}{
		{[]int{16}, raster.Meaning{Space: raster.Gray, ICC: iccOf("scnr", "GRAY"), ResolutionX: 300 / 0.0254, ResolutionY: 4e6}},
		{[]int{8, 1}, raster.Meaning{Space: raster.Gray, Alpha: true}},
		{[]int{8, 8, 8}, raster.Meaning{Space: raster.RGB, ICC: iccOf("spac", "RGB ")}},
		{[]int{5, 6, 5, 12, 8}, raster.Meaning{Space: raster.RGB, Alpha: true, Premultiplied: true}},
		{[]int{8, 8, 8, 8}, raster.Meaning{Space: raster.CMYK, ICC: iccOf("prtr", "CMYK")}},
		{[]int{8, 8, 8, 8}, raster.Meaning{Space: raster.CMYK}},
	} {
		picture := fixture.Generate(fixture.Spec{Width: 1030, Height: 9, Components: len(c.depths), Depths: c.depths})
		_, got := throughHTJ2K(t, &raster.Image{Bands: picture.Bands, Meaning: c.Meaning}, export.JPH)
		if math.Abs(got.ResolutionX-c.ResolutionX) < 1e-6 {
			got.ResolutionX = c.ResolutionX
		}
		if !reflect.DeepEqual(got.Meaning, c.Meaning) {
			t.Errorf("got %+v, want %+v", got.Meaning, c.Meaning)
		}
	}
}

func TestOthersReadJPHAndItsPlace(t *testing.T) {
	place := &geo.Reference{CRS: "EPSG:32632", Transform: [6]float64{500000, 10, 0, 4100000, 0, -10}}
	picture := fixture.Generate(fixture.Spec{Width: 1100, Height: 30, Components: 3, Depth: 12})
	file, got := throughHTJ2K(t, &raster.Image{Bands: picture.Bands, Meaning: raster.Meaning{Geo: place}}, export.JPH)
	if got.Geo == nil || got.Geo.CRS != place.CRS || got.Geo.Transform != place.Transform {
		t.Errorf("the place is %+v", got.Geo)
	}
	if err := fixture.Compare(fixture.Expand(t, file), picture.Bands, 0); err != nil {
		t.Errorf("in OpenJPH, %v", err)
	}
	path := filepath.Join(t.TempDir(), "placed.jph")
	if err := os.WriteFile(path, file, 0o600); err != nil {
		t.Fatal(err)
	}
	said := fixture.GDAL(t, `import sys
from osgeo import gdal
gdal.UseExceptions()
image = gdal.Open(sys.argv[1])
print(image.GetSpatialRef().GetAuthorityCode(None), *image.GetGeoTransform())`, path)
	if want := "32632 500000.0 10.0 0.0 4100000.0 0.0 -10.0"; !strings.Contains(said, want) {
		t.Errorf("GDAL says %s", said)
	}
}

func TestHTJ2KRefusesFloatsAndWideSamples(t *testing.T) {
	for says, f := range map[string]raster.Format{"floating-point": {Depth: 32, Signed: true, Float: true}, "at most 30 bits": {Depth: 31}} {
		err := export.Check([]*raster.Image{{Bands: []raster.Band{raster.NewBand(f, 2, 2)}}}, export.Options{Format: export.JPH})
		if fault.CodeOf(err) != fault.InvalidRequest || !strings.Contains(err.Error(), says) || !strings.Contains(err.Error(), "format=tiff") {
			t.Errorf("%+v: %v", f, err)
		}
	}
}

func TestHTJ2KTellsWhatItCannotDeclare(t *testing.T) {
	img := &raster.Image{Meaning: raster.Meaning{Nodata: "-9999", Shading: raster.Shading{Inverted: true}}}
	got := export.Losses(img, export.Options{Format: export.JPH})
	if len(got) != 2 || !strings.Contains(got[0].Detail, "nodata=-9999") || got[1].Code != "inversion_dropped" {
		t.Errorf("%+v", got)
	}
	if got := export.Losses(&raster.Image{}, export.Options{Format: export.JPH}); got != nil {
		t.Errorf("a plain image loses %+v", got)
	}
}
