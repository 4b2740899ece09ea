package geo_test

import (
	"bytes"
	"encoding/binary"
	"image"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/geo"
)

const urn = "urn:ogc:def:crs:EPSG::"

var (
	northUp = [6]float64{500000, 10, 0, 6000000, 0, -20}
	turned  = [6]float64{500000, 8, 6, 6000000, 3, -4}
	degrees = [6]float64{10, 0.5, 0, 50, 0, -0.25}
	utmGML  = gmlJP2(urn+"32629", "500005 5999990", "10 0", "0 -20")
)

// The CRSs and transforms are the answers of GDAL 3.6.2, which -gdal asks for again.
var placements = []struct {
	name        string
	geoJP2, gml []byte
	crs         string
	transform   [6]float64
	warning     string
}{
	{"scale", geoJP2(scale(10, 20), tie(0, 0, 500000, 6000000), projected(32629)), nil, "EPSG:32629", northUp, ""},
	{"big-endian", degenerateTIFF(binary.BigEndian, scale(10, 20), tie(0, 0, 500000, 6000000), projected(32629)), nil, "EPSG:32629", northUp, ""},
	{"inner tie point", geoJP2(scale(10, 20), tie(3, 5, 500030, 5999900), projected(32629)), nil, "EPSG:32629", northUp, ""},
	{"negative scale", geoJP2(scale(10, -20), tie(0, 0, 500000, 6000000), projected(32629)), nil, "EPSG:32629", northUp, ""},
	{"pixel is point", geoJP2(scale(10, 20), tie(0, 0, 500005, 5999990), keys(1024, 1, 1025, 2, 3072, 32629)), nil, "EPSG:32629", northUp, ""},
	{"matrix", geoJP2(matrix(turned), projected(32722)), nil, "EPSG:32722", turned, ""},
	{"geographic", geoJP2(scale(0.5, 0.25), tie(0, 0, 10, 50), keys(1024, 2, 1025, 1, 2048, 4326)), nil, "EPSG:4326", degrees, ""},
	{"user-defined", geoJP2(albers...), nil, geo.UserDefined, [6]float64{-2000, 30, 0, 5000, 0, -30}, ""},
	{"no keys", geoJP2(scale(10, 20), tie(0, 0, 500000, 6000000)), nil, "", northUp, ""},

	{"gml", nil, utmGML, "EPSG:32629", northUp, ""},
	{"gml turned", nil, gmlJP2(urn+"32629", "500007 5999999.5", "8 3", "6 -4"), "EPSG:32629", turned, ""},
	{"gml south up", nil, gmlJP2(urn+"32629", "500005 6000010", "10 0", "0 20"), "EPSG:32629", [6]float64{500000, 10, 0, 6000000, 0, 20}, ""},
	{"gml latitude first", nil, gmlJP2(urn+"4326", "49.875 10.25", "0 0.5", "-0.25 0"), "EPSG:4326", degrees, ""},
	{"gml url", nil, gmlJP2("http://www.opengis.net/def/crs/EPSG/0/4258", "49.875 10.25", "0 0.5", "-0.25 0"), "EPSG:4258", degrees, ""},
	{"gml short name", nil, gmlJP2("EPSG:4326", "10.25 49.875", "0.5 0", "0 -0.25"), "EPSG:4326", degrees, ""},
	{"gml named axes", nil, gmlJP2(urn+"4326", "10.25 49.875", "0.5 0", "0 -0.25", "Longitude", "Latitude"), "EPSG:4326", degrees, ""},
	{"gml northing first", nil, gmlJP2(urn+"3035", "5999990 500005", "0 10", "-20 0"), "EPSG:3035", northUp, ""},
	{"gml projected among geographic codes", nil, gmlJP2(urn+"4087", "500005 5999990", "10 0", "0 -20"), "EPSG:4087", northUp, ""},

	{"both agree", geoJP2(scale(10, 20), tie(0, 0, 500000, 6000000), projected(32629)), utmGML, "EPSG:32629", northUp, ""},
	{"both differ", geoJP2(matrix(turned), projected(32722)), utmGML, "EPSG:32722", turned, "georeference_conflict"},
	{"first is junk", []byte("no TIFF, but long enough to be one"), utmGML, "EPSG:32629", northUp, "georeference_ignored"},
}

func near(got, want [6]float64) bool {
	return slices.EqualFunc(got[:], want[:], func(a, b float64) bool { return math.Abs(a-b) < 1e-8 })
}

func TestParse(t *testing.T) {
	for _, p := range placements {
		checkWithGDAL(t, jp2With(t, p.geoJP2, p.gml), p.crs, p.transform)
		r, warnings := geo.Parse(p.geoJP2, p.gml)
		if r == nil || r.CRS != p.crs || !near(r.Transform, p.transform) {
			t.Errorf("%s: got %+v, want %s %v", p.name, r, p.crs, p.transform)
			continue
		}
		var codes string
		for _, w := range warnings {
			codes += w.Code
		}
		if codes != p.warning {
			t.Errorf("%s: warnings %v, want %q", p.name, warnings, p.warning)
		}
		if again, _ := geo.Parse(geoJP2(r.Tags()...), nil); again == nil || again.CRS != r.CRS || again.Transform != r.Transform {
			t.Errorf("%s: its tags read back as %+v", p.name, again)
		}
	}
}

// GDAL 3.6.2 writes this box for the transform turned, though it reads it back without the half pixel.
func TestAMatrixOfPoints(t *testing.T) {
	r, _ := geo.Parse(geoJP2(matrix([6]float64{500007, 8, 6, 5999999.5, 3, -4}), keys(1024, 1, 1025, 2, 3072, 32722)), nil)
	if r == nil || r.Transform != turned {
		t.Errorf("got %+v, want %v", r, turned)
	}
}

func TestUserDefinedKeysAreWrittenBack(t *testing.T) {
	r, _ := geo.Parse(geoJP2(albers...), nil)
	want := slices.Concat([]geo.Tag{scale(60, 120), tie(0, 0, -1700, 4400)}, albers[2:])
	if got := r.Part(image.Pt(100, 100), image.Rect(1, 1, 51, 26), image.Rect(6, 6, 9, 9)).Tags(); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestWhatPlacesNothing(t *testing.T) {
	good := geoJP2(scale(10, 20), tie(0, 0, 1, 2), projected(32629))
	for _, c := range []struct {
		geoJP2, gml []byte
		cause       string
	}{
		{nil, nil, ""},
		{geoJP2(), []byte("<notes/>"), ""},
		{good[:20], nil, "within or before a TIFF directory"},
		{good[:len(good)-1], nil, "within or before the values of TIFF tag 34735"},
		{geoJP2(tie(0, 0, 1, 2)), nil, "control points"},
		{geoJP2(scale(0, 1), tie(0, 0, 1, 2)), nil, "no area"},
		{geoJP2(scale(1, 1), tie(0, 0, math.NaN(), 2)), nil, "NaN"},
		{geoJP2(matrix(turned), geo.Tag{Number: 34735, Shorts: []uint16{1, 1, 0, 9}}), nil, "keys is cut short"},
		{nil, gmlJP2(urn+"32629", "5", "10 0", "0 -20"), "pair of numbers"},
		{nil, gmlJP2(urn+"32629", "5 Inf", "10 0", "0 -20"), "Inf"},
		{nil, bytes.Repeat([]byte("<a>"), 1<<20), "first MiB"},
	} {
		r, warnings := geo.Parse(c.geoJP2, c.gml)
		if r != nil || (len(warnings) == 0) != (c.cause == "") || c.cause != "" && !strings.Contains(warnings[0].Detail, c.cause) {
			t.Errorf("got %+v and %v, want nothing, because of %q", r, warnings, c.cause)
		}
	}
}

// The coordinates are those of gdaltransform 3.6.2.
func TestProjections(t *testing.T) {
	for _, c := range []struct {
		crs                       string
		longitude, latitude, x, y float64
	}{
		{"EPSG:32629", -9, 53.2, 500000, 5894519.25488431},
		{"EPSG:32629", -7.35, 52.26, 612612.096322502, 5791239.22437606},
		{"EPSG:32722", -54.4, -37, 197432.010065069, 5899721.2705667},
		{"EPSG:32601", 179.5, 65, 335017.680624146, 7213023.48587773},
		{"EPSG:32660", -179.5, 10, 883810.155376427, 1107450.02805899},
		{"EPSG:32633", 30, 84, 673100.947069784, 9350760.97542546},
		{"EPSG:32756", 151.2, -80, 465111.082931898, 1117874.42897689},
		{"EPSG:32631", 38, 1, 4663561.08820618, 135149.31238591},
		{"EPSG:25832", 6.1, 50.7, 295215.95424586, 5620476.61397074},
		{"EPSG:26911", -117.6, 33.9, 444526.070371292, 3751230.27267369},
		{"EPSG:3043", 3.9, 52, 561784.878065726, 5761420.61431212},
		{"EPSG:3717", -122.1, 40, 576824.28530695, 4428145.07904416},
		{"EPSG:6346", -81, 30, 500000, 3318785.35248588},
		{"EPSG:6348", -70, 44, 419825.74015692, 4872358.88531078},
		{"EPSG:31965", -116, 30, 596450.152567384, 3319206.22266139},
		{"EPSG:31976", -50, 2, 611213.301271288, 221094.866831213},
		{"EPSG:31983", -46.6, -23.5, 336625.131856923, 7400218.86025481},
		{"EPSG:28356", 151.2, -33.9, 333568.941010702, 6247473.33694763},
		{"EPSG:7850", 115.9, -32, 396096.300826661, 6459035.72328392},
		{"EPSG:6691", 139.7, 35.7, 382388.694058349, 3951453.57363744},
		{"EPSG:3857", -122.4, 37.8, -13625505.6730967, 4551210.91969189},
		{"EPSG:3857", 179, -85, 19926188.851996, -19971868.8804086},
		{"EPSG:4258", 6.1, 50.7, 6.1, 50.7},
	} {
		toPixels, err := (&geo.Reference{CRS: c.crs, Transform: [6]float64{0, 1, 0, 0, 0, 1}}).ToPixels("OGC:CRS84")
		if err != nil {
			t.Fatal(err)
		}
		if x, y := toPixels(c.longitude, c.latitude); !(math.Hypot(x-c.x, y-c.y) < 1e-4) {
			t.Errorf("%+v: got %f, %f", c, x, y)
		}
	}
}

func TestAZoneSpelledOutTakesDegrees(t *testing.T) {
	r, _ := geo.Parse(geoJP2(scale(1, 1), tie(0, 0, 197432, 5899722), keys(1024, 1, 2048, 4326, 3072, 32767, 3074, 16122, 3076, 9001)), nil)
	toPixels, err := r.ToPixels("")
	must(t, err)
	if x, y := toPixels(-54.4, -37); r.CRS != geo.UserDefined || !(math.Hypot(x-0.010065, y-0.729433) < 1e-4) {
		t.Errorf("got %v, %v in %s", x, y, r.CRS)
	}
}

func TestToPixels(t *testing.T) {
	r := &geo.Reference{CRS: "EPSG:32629", Transform: turned}
	for _, name := range []string{"image", "EPSG:32629", "epsg:32629", urn + "32629"} {
		toPixels, err := r.ToPixels(name)
		if err != nil {
			t.Fatal(err)
		}
		if x, y := toPixels(500000+8*7+6*2.5, 6000000+3*7-4*2.5); x != 7 || y != 2.5 {
			t.Errorf("%s: got %v, %v", name, x, y)
		}
	}
	toPixels, _ := r.ToPixels("")
	for _, far := range [][2]float64{{81, 0}, {171, 50}, {500000, 6000000}} {
		if x, _ := toPixels(far[0], far[1]); !math.IsNaN(x) {
			t.Errorf("%v has a place in the zone: %v", far, x)
		}
	}
	feet, _ := geo.Parse(geoJP2(matrix(turned), keys(1024, 1, 3072, 32629, 3076, 9002)), nil)
	for _, c := range []struct {
		r    *geo.Reference
		crs  string
		code fault.Code
	}{
		{nil, "image", fault.InvalidRequest},
		{r, "EPSG:32630", fault.InvalidRequest},
		{&geo.Reference{CRS: "EPSG:26711", Transform: turned}, "EPSG:4326", fault.UnsupportedFeature}, // NAD27
		{&geo.Reference{Transform: turned}, "", fault.UnsupportedFeature},
		{feet, "EPSG:4326", fault.UnsupportedFeature},
	} {
		if _, err := c.r.ToPixels(c.crs); fault.CodeOf(err) != c.code {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func FuzzGeoTIFF(f *testing.F) {
	for _, p := range placements {
		f.Add(p.geoJP2)
	}
	f.Fuzz(func(t *testing.T, tiff []byte) { checkUsable(t, tiff, nil) })
}

func FuzzGML(f *testing.F) {
	for _, p := range placements {
		f.Add(p.gml)
	}
	f.Fuzz(func(t *testing.T, gml []byte) { checkUsable(t, nil, gml) })
}

// checkUsable requires that whatever is accepted can be inverted, and written as GeoTIFF.
func checkUsable(t *testing.T, tiff, gml []byte) {
	r, _ := geo.Parse(tiff, gml)
	if r == nil {
		return
	}
	toPixels, err := r.ToPixels("image")
	must(t, err)
	if x, y := toPixels(r.Transform[0], r.Transform[3]); x != 0 || y != 0 {
		t.Errorf("%+v: the corner is at %v, %v", r, x, y)
	}
	if again, _ := geo.Parse(geoJP2(r.Tags()...), nil); again == nil || again.Transform != r.Transform {
		t.Errorf("%+v reads back as %+v", r, again)
	}
}
