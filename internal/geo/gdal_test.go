package geo_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/subband-dev/subband/internal/geo"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

var askGDAL = flag.Bool("gdal", false, "check the recorded answers against gdalinfo")

// jp2With returns a file of 97x61 pixels that has the boxes.
func jp2With(t *testing.T, tiff, gml []byte) []byte {
	return withBoxes(fixture.Read(t, fixture.ClassicLossless), tiff, gml)
}

func withBoxes(file, tiff, gml []byte) []byte {
	var boxes []byte
	if tiff != nil {
		boxes = fixture.Box("uuid", []byte("\xb1\x4b\xf8\xbd\x08\x3d\x4b\x43\xa5\xae\x8c\xd7\xd5\xa6\xce\x03"), tiff)
	}
	if gml != nil {
		boxes = append(boxes, fixture.Box("asoc", fixture.Box("lbl ", []byte("gml.data")),
			fixture.Box("asoc", fixture.Box("lbl ", []byte("gml.root-instance")), fixture.Box("xml ", gml)))...)
	}
	return slices.Insert(file, bytes.Index(file, []byte("jp2c"))-4, boxes...)
}

// checkWithGDAL does nothing without -gdal. With arguments, it asks about what gdal_translate makes of the file.
func checkWithGDAL(t *testing.T, file []byte, crs string, transform [6]float64, arguments ...string) {
	t.Helper()
	if !*askGDAL {
		return
	}
	path := filepath.Join(t.TempDir(), "image")
	must(t, os.WriteFile(path, file, 0o600))
	for _, list := range arguments {
		must(t, exec.Command("gdal_translate", append(strings.Fields(list), path, path+".tif")...).Run())
		path += ".tif"
	}
	text, err := exec.Command("gdalinfo", "-json", path).Output()
	must(t, err)
	var info struct {
		GeoTransform     [6]float64
		CoordinateSystem struct{ WKT string }
	}
	must(t, json.Unmarshal(text, &info))
	var got string
	if code := regexp.MustCompile(`ID\["EPSG",(\d+)]]$`).FindStringSubmatch(info.CoordinateSystem.WKT); code != nil {
		got = "EPSG:" + code[1]
	} else if regexp.MustCompile(`(?s)Albers.*29\.25.*45\.75`).MatchString(info.CoordinateSystem.WKT) {
		got = geo.UserDefined
	}
	if got != crs || !near(info.GeoTransform, transform) {
		t.Errorf("GDAL finds %q %v, not %q %v", got, info.GeoTransform, crs, transform)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
