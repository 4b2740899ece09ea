package cli

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"strings"
	"testing"

	"github.com/subband-dev/subband/internal/testkit/fixture"
)

// wantBand runs stats on one input, and checks its first band.
func wantBand(t *testing.T, count int64, mean, within float64, args ...string) string {
	t.Helper()
	var item struct {
		Result struct {
			Bands []struct {
				Count int64
				Mean  float64
			}
		}
	}
	text := call(t, 0, append([]string{"stats", "--format", "ndjson"}, args...)...).stdout
	must(t, json.Unmarshal([]byte(text), &item))
	if got := item.Result.Bands[0]; got.Count != count || math.Abs(got.Mean-mean) > within {
		t.Errorf("%q: got %+v, want %d and %v", args, got, count, mean)
	}
	return text
}

func TestSeriesEqualsPydicom(t *testing.T) {
	padded := [][]byte{fixture.Numbers(0x0028_0120, "US", 700)}
	slices := []fixture.Slice{
		{Z: 4, Value: 700, Slope: 2, Coding: "classic", Elements: padded}, {Z: -2, Value: 100, Coding: "native"}, {Z: 6, Value: 40000, Slope: 0.25, Depth: 16},
		{Z: 0, Value: 700}, {Z: 2, Value: 300, Slope: 0.5, Coding: "native"}, {Z: 8, Value: 900}, {Z: 10, Value: 950}, {Z: 12, Value: 5, Coding: "native"},
	}
	files := map[string][]byte{"ct/DICOMDIR": fixture.DICOM{}.Bytes(), "ct/index.html": []byte("<html>")}
	for i, s := range slices {
		files[fmt.Sprint("ct/", i)] = s.Bytes(t)
		s.Coding = "native" // which pydicom reads without a plugin
		files[fmt.Sprint("plain/", i)] = s.Bytes(t)
	}
	files["ct/7"] = fixture.DCMTK(t, files["ct/7"], "dcmcrle")
	packed := maps.Clone(files)
	maps.DeleteFunc(packed, func(name string, _ []byte) bool { return !strings.HasPrefix(name, "ct/") })
	files["ct.zip"] = zipOf(t, packed)
	inFolder(t, files)
	folder := t.TempDir()
	for _, backend := range []string{"cpu", "gpu"} {
		call(t, 0, "decode", "ct/", "--stack", "--backend", backend, "-o", folder+"/"+backend+".npy")
	}
	call(t, 0, "stats", "ct", "ct.zip") // slice by slice, and their side files are no errors
	call(t, 0, "decode", "ct.zip", "--stack", "-o", folder+"/zip.npy")
	call(t, 0, "decode", "ct", "--stack", "--rescale=false", "-o", folder+"/stored.npy")
	plain, err := filepath.Abs("plain")
	must(t, err)
	var mean, storedMean float64
	_, err = fmt.Sscan(fixture.Pydicom(t, `
import glob, sys, numpy, pydicom
normal = lambda d: numpy.cross(d.ImageOrientationPatient[:3], d.ImageOrientationPatient[3:])
slices = sorted(map(pydicom.dcmread, glob.glob(sys.argv[1] + "/*")), key=lambda d: numpy.dot(normal(d), d.ImagePositionPatient))
stored = numpy.stack([d.pixel_array for d in slices])
volume = numpy.stack([d.pixel_array * float(d.RescaleSlope) + float(d.RescaleIntercept) for d in slices])
for name, want in dict(cpu=volume, gpu=volume, zip=volume, stored=stored).items():
    numpy.testing.assert_array_equal(numpy.load(f"{sys.argv[2]}/{name}.npy"), want, name)
kept = numpy.stack([d.pixel_array != d.get("PixelPaddingValue", -1) for d in slices])
print(volume[kept].mean(), stored.mean())`, plain, folder), &mean, &storedMean)
	must(t, err)
	for _, backend := range []string{"cpu", "gpu"} {
		wantBand(t, 8*192-1, mean, 1e-9, "ct", "--stack", "--backend", backend, "--percentiles", "50")
		wantBand(t, 8*192, storedMean, 1e-9, "ct", "--stack", "--backend", backend, "--rescale=false", "--nodata", "none")
	}
	wantPhrases(t, call(t, 0, "info", "ct", "--stack", "--format", "ndjson").stdout, `"container":"series"`, `"frames":8`, `"slice_spacing":2`, `"warnings":[]`)
	wantPhrases(t, call(t, 0, "info", "ct/1", "ct/3", "ct/4", "ct/2", "--stack").stdout, "uneven_spacing")
}

func TestFilesThatAreNoSeries(t *testing.T) {
	first := fixture.Slice{}.Bytes(t)
	with := func(tag uint32, vr string, values ...string) []byte {
		return fixture.Slice{Z: 1, Elements: [][]byte{fixture.Text(tag, vr, values...)}}.Bytes(t)
	}
	for phrase, second := range map[string][]byte{
		"(2) 1 slices of 16x12 from 1 to 1 mm": with(0x0020_000E, "UI", "2.25.1"),
		"differ in orientation":                with(0x0020_0037, "DS", "1", "0", "0", "0", "1", "0"),
		"size of their pixels":                 with(0x0028_0030, "DS", "1", "1"),
		"neither positions nor instance":       with(0x0020_0032, "DS"),
		"at one position":                      first,
		"would be missing":                     first[:len(first)-60],
	} {
		inFolder(t, map[string][]byte{"ct/a": first, "ct/b": second})
		message := call(t, 1, "stats", "ct", "--stack").stderr
		if wantPhrases(t, message, phrase); strings.Contains(message, "2.25.") {
			t.Errorf("a UID is in %q", message)
		}
	}
	unplaced := func(instance string, value int32) []byte {
		return fixture.Slice{Value: value, Elements: [][]byte{fixture.Text(0x0020_0032, "DS"), fixture.Text(0x0020_0013, "IS", instance)}}.Bytes(t)
	}
	inFolder(t, map[string][]byte{"ct/a": unplaced("10", 0), "ct/b": unplaced("9", 1024)})
	wantPhrases(t, wantBand(t, 192, 95.5, 0, "ct", "--stack", "--frame", "0"), "no_positions")
}

func TestProducts(t *testing.T) {
	recent, old, level1C := fixture.Product{Date: "2023-06-01", Offset: -1000}, fixture.Product{Date: "2021-06-01"}, fixture.Product{Date: "2024-06-01", Offset: -1000, Level1C: true}
	files := recent.Files(t)
	files["old.zip"] = zipOf(t, old.Files(t))
	maps.Copy(files, level1C.Files(t))
	for name, data := range recent.Files(t) {
		if !strings.HasSuffix(name, ".xml") {
			files["bare/"+name] = data
		}
	}
	inFolder(t, files)
	for _, backend := range []string{"--backend=cpu", "--backend=gpu"} {
		for _, product := range []string{recent.Name(), "old.zip"} {
			wantBand(t, 83*96, 0.65, 1e-6, product, backend, "--expression", "(B08-B04)/(B08+B04)", "--mask", "SCL in (4,5)")
			wantBand(t, 24*48, 0.2, 1e-9, product, backend, "--bands", "B11,b4", "--region", "0,24,48,24")
			wantBand(t, 4*8, 0.11, 1e-9, product, backend, "--bands", "b04", "--resolution", "60", "--region", "48,24,48,24")
			wantBand(t, 12*6, 5, 0, product, backend, "--bands", "SCL", "--region", "48,24,48,24", "--reduce", "1", "--rescale=false", "--offset", "-1000")
		}
		wantBand(t, 12*24, 0.25, 1e-9, level1C.Name(), backend, "--bands", "B11", "--region", "48,24,48,24")
	}
	wantPhrases(t, call(t, 0, "stats", "old.zip", recent.Name(), "--bands", "B08", "--format", "csv").stdout,
		"old.zip,succeeded,B08", "2021-06-01T10:00:00.024Z", recent.Name()+",succeeded,B08", "2023-06-01T10:00:00.024Z")
	wantPhrases(t, call(t, 1, "stats", recent.Name(), "--bands", "B12").stderr, `no band "B12"; it has B04, B08, B11, SCL`)
	for _, input := range []string{"old.zip", recent.Name()} {
		if rows := call(t, 0, "validate", input, "--format", "csv").stdout; strings.Count(rows, ".jp2,") != 5 || strings.Contains(rows, "ml,") {
			t.Errorf("%s should have a verdict on each band, and none on a side file:\n%s", input, rows)
		}
	}
	wantPhrases(t, call(t, 1, "stats", "bare").stderr, "lacks its MTD_MSIL2A.xml")
	wantPhrases(t, call(t, 1, "stats", recent.Name(), "--offset", "-1000").stderr, "in its own units already")
	folder := t.TempDir()
	call(t, 0, "decode", "old.zip", "--bands", "B04,B11,SCL", "-o", folder+"/bands.npy")
	call(t, 0, "decode", recent.Name(), "--bands", "SCL", "-o", folder+"/classes.npy")
	wantPhrases(t, fixture.Numpy(t, `
import sys, numpy
bands, classes = (numpy.load(f"{sys.argv[1]}/{name}.npy") for name in ("bands", "classes"))
print(bands.shape, [round(float(v), 4) for v in bands[50, 50]], numpy.isnan(bands[0]).all(), classes.dtype, classes.shape)`, folder),
		"(96, 96, 3) [0.1, 0.25, 5.0] True uint8 (48, 48)")
}

func TestRealProduct(t *testing.T) {
	const product = "S2A_MSIL2A_20221005T115411_N0400_R023_T29UNU_20221005T164454.SAFE"
	files := map[string][]byte{product + "/MTD_MSIL2A.xml": fixture.Case(t, product+"/MTD_MSIL2A.xml")}
	for _, band := range []string{"B04_60m", "B8A_60m", "SCL_60m", "SCL_20m"} {
		name := product + "/GRANULE/L2A_T29UNU_A038058_20221005T115407/IMG_DATA/R" + band[4:] + "/T29UNU_20221005T115411_" + band + ".jp2"
		files[name] = fixture.Case(t, name)
	}
	inFolder(t, files)
	for _, backend := range []string{"--backend=cpu", "--backend=gpu"} {
		ndvi := []string{product, backend, "--expression", "(B8A-B04)/(B8A+B04)", "--mask", "SCL in (4, 5)"}
		wantBand(t, 117823, 0.575510, 1e-6, product, backend, "--bands", "B04")
		wantBand(t, 222276, 0.81956, 1e-5, ndvi...)
		wantBand(t, 24686, 0.81810, 1e-5, append(ndvi, "--resolution", "60")...)
	}
	call(t, 0, "decode", product, "--bands", "B04,SCL", "--region=-30,-30,120,120", "--pad", "-o", "mixed.tif")
	wantPhrases(t, fixture.GDAL(t, "from osgeo import gdal; print(gdal.Open('mixed.tif').GetGeoTransform())"), "(540780.0, 20.0, 0.0, 5839440.0, 0.0, -20.0)")
}
