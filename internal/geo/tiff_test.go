package geo_test

import (
	"bytes"
	"image"
	"path"
	"testing"

	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/format/export"
	"github.com/subband-dev/subband/internal/geo"
	"github.com/subband-dev/subband/internal/storage/source"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

func open(t *testing.T, file []byte) *container.File {
	t.Helper()
	f, err := container.Open(source.FromBytes(file), container.Limits{})
	must(t, err)
	return f
}

func wantGeoTIFF(t *testing.T, file []byte, o plan.Options, crs string, transform [6]float64) {
	t.Helper()
	selection, err := plan.Select(open(t, file), o)
	must(t, err)
	var tiff bytes.Buffer
	must(t, export.Write(&tiff, selection.NewImage(), export.Options{Format: export.TIFF}))
	if r, warnings := geo.Parse(tiff.Bytes(), nil); r == nil || r.CRS != crs || !near(r.Transform, transform) {
		t.Errorf("the TIFF is at %+v (%v), want %s %v", r, warnings, crs, transform)
	}
	checkWithGDAL(t, tiff.Bytes(), crs, transform)
}

func TestGeoTIFFIsWhereItsSourceIs(t *testing.T) {
	for _, p := range placements {
		t.Run(p.name, func(t *testing.T) { wantGeoTIFF(t, jp2With(t, p.geoJP2, p.gml), plan.Options{}, p.crs, p.transform) })
	}
}

// Each transform is that of gdal_translate 3.6.2 with the arguments beside it.
func TestGeoTIFFOfARegionOrALevel(t *testing.T) {
	stream := fixture.OpenJPEG(t, fixture.Generate(fixture.Spec{Width: 531, Height: 301}), "-t", "256,256")
	region := image.Rect(101, 50, 300, 290)
	for _, c := range []struct {
		source    [6]float64
		options   plan.Options
		arguments string
		want      [6]float64
	}{
		{northUp, plan.Options{Region: &region}, "-srcwin 101 50 199 240", [6]float64{501010, 10, 0, 5999000, 0, -20}},
		{northUp, plan.Options{Reduce: 2}, "-oo OVERVIEW_LEVEL=1",
			[6]float64{500000, 39.92481203007519, 0, 6000000, 0, -79.21052631578948}},
		{northUp, plan.Options{Region: &region, Reduce: 1}, "-oo OVERVIEW_LEVEL=0 -srcwin 51 25 99 120",
			[6]float64{501018.0827067669, 19.962406015037594, 0, 5999003.311258278, 0, -39.86754966887417}},
		{turned, plan.Options{Region: &region}, "-srcwin 101 50 199 240", [6]float64{501108, 8, 6, 6000103, 3, -4}},
		{turned, plan.Options{Region: &region, Reduce: 2}, "-oo OVERVIEW_LEVEL=1 -srcwin 26 13 49 60",
			[6]float64{501139.35714285716, 31.93984962406015, 23.763157894736842, 6000105.466165413, 11.977443609022558, -15.842105263157896}},
	} {
		file := withBoxes(fixture.Wrap(stream, fixture.Colr(fixture.Gray)), geoJP2(matrix(c.source), projected(32629)), nil)
		checkWithGDAL(t, file, "EPSG:32629", c.want, c.arguments)
		wantGeoTIFF(t, file, c.options, "EPSG:32629", c.want)
	}
}

// These are the answers of gdalinfo 3.6.2, which finds no place for the other files.
func TestCorpus(t *testing.T) {
	placed := map[string]geo.Reference{
		"byte.jph":                                      {CRS: "EPSG:26711", Transform: [6]float64{440720, 60, 0, 3751320, 0, -60}},
		"MSK_QUALIT_B01.jp2":                            {CRS: "EPSG:32629", Transform: [6]float64{499980, 60, 0, 5900040, 0, -60}},
		"T29UNU_20221005T115411_AOT_60m.jp2":            {CRS: "EPSG:32629", Transform: [6]float64{499980, 60, 0, 5900040, 0, -60}},
		"T29UNU_20221005T115411_PVI.jp2":                {CRS: "EPSG:32629", Transform: [6]float64{499980, 320, 0, 5900040, 0, -320}},
		"T22HBD_20210122T133229_B04_10m.jp2":            {CRS: "EPSG:32722", Transform: [6]float64{199980, 1098, 0, 5900020, 0, -1098}},
		"erdas-nullinput-uint8-rgb-null-2tileparts.jp2": {CRS: "EPSG:4326", Transform: [6]float64{-123.2323223, 0.1, 0, 43.234234, 0, -0.1}},
		"small_world_non_consecutive_tilepart_tlm.jp2":  {CRS: "EPSG:4326", Transform: [6]float64{-180, 0.9, 0, 90, 0, -0.9}},
	}
	for _, entry := range fixture.Corpus(t) {
		name, file := path.Base(entry.File), entry.Read(t)
		want, isPlaced := placed[name]
		delete(placed, name)
		if info := open(t, file).Info(); info.CRS != want.CRS || (info.Transform != nil) != isPlaced || isPlaced && !near(*info.Transform, want.Transform) {
			t.Errorf("%s is at %s %v, want %+v", name, info.CRS, info.Transform, want)
		} else if isPlaced {
			checkWithGDAL(t, file, want.CRS, want.Transform)
			wantGeoTIFF(t, file, plan.Options{}, want.CRS, want.Transform)
		}
	}
	if len(placed) > 0 {
		t.Errorf("the corpus lacks %v", placed)
	}
}
