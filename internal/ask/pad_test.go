package ask

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/subband-dev/subband/internal/testkit/fixture"
)

func TestPaddingEqualsGDALs(t *testing.T) {
	s, folder := newService(t, 1<<30), t.TempDir()
	const create = `import sys, numpy
from osgeo import gdal
for name, nodata in ("plain", None), ("nodata", -77):
    f = gdal.GetDriverByName("GTiff").Create(f"{sys.argv[1]}/{name}.tif", 40, 24, 2, gdal.GDT_Int16)
    f.SetGeoTransform([600000, 10, 0, 5900000, 0, -20])
    f.SetProjection("EPSG:32629")
    f.WriteArray(numpy.arange(1, 1 + 2 * 24 * 40).reshape(2, 24, 40))
    if nodata:
        f.GetRasterBand(1).SetNoDataValue(nodata)
    f = None`
	const compare = `import sys, numpy
from osgeo import gdal
gdal.PushErrorHandler("CPLQuietErrorHandler")
for case in sys.argv[2:]:
    name, region, reduce, scale = case.split("_")
    ours, step = gdal.Open(f"{sys.argv[1]}/{case}"), 2 ** int(reduce)
    theirs = gdal.Translate("", f"{sys.argv[1]}/{name}.tif", format="MEM", srcWin=[int(n) for n in region.split(",")])
    x, dx, _, y, _, dy = theirs.GetGeoTransform()
    want = theirs.ReadAsArray()[:, ::step, ::step] * int(scale)
    assert ours.GetGeoTransform() == (x, dx * step, 0, y, 0, dy * step), (case, ours.GetGeoTransform())
    assert numpy.array_equal(ours.ReadAsArray(), want), case
    assert name == "plain" or ours.GetRasterBand(1).GetNoDataValue() == -77 * int(scale), case
    print("equal")`
	fixture.GDAL(t, create, folder)
	arguments := []string{folder}
	for _, name := range []string{"plain", "nodata"} {
		file, err := os.ReadFile(filepath.Join(folder, name+".tif"))
		if err != nil {
			t.Fatal(err)
		}
		for _, region := range []string{"-8,-4,16,12", "32,20,16,12", "-4,-4,48,32", "4,4,8,8"} {
			for _, more := range [][2]int{{0, 1}, {2, 1}, {1, 3}} {
				query := fmt.Sprintf("format=tiff&pad=true&region=%s&reduce=%d", region, more[0])
				if more[1] != 1 {
					query += fmt.Sprint("&scale=", more[1])
				}
				result, output := mustAnswer(t, s, Decode, file, query)
				if got := strings.Trim(strings.ReplaceAll(fmt.Sprint(result.Region), " ", ","), "[]"); got != region {
					t.Errorf("%s reports the region %s", query, got)
				}
				arguments = append(arguments, fmt.Sprintf("%s_%s_%d_%d", name, region, more[0], more[1]))
				if err := os.WriteFile(filepath.Join(folder, arguments[len(arguments)-1]), output, 0o600); err != nil {
					t.Fatal(err)
				}
			}
		}
	}
	if got := strings.Count(fixture.GDAL(t, compare, arguments...), "equal"); got != len(arguments)-1 {
		t.Errorf("GDAL compared %d outputs", got)
	}
}

func TestPaddingHoldsWhatIsEmpty(t *testing.T) {
	s := newService(t, 1<<30)
	line := tiffOf(row(3, []byte{10, 20, 30}, nil, nil))
	coded := fixture.OpenJPEG(t, fixture.Paint(fixture.Spec{Width: 6, Height: 4}, func(_, _, _ int) int32 { return 9 }), "-n", "3")
	nan := []byte{0, 0, 0xC0, 0x7F}
	for _, test := range []struct {
		file  []byte
		query string
		want  []byte
	}{
		{line, "region=-1,0,5,1", []byte{0, 10, 20, 30, 0}},
		{line, "region=-1,0,5,1&window=auto", []byte{0, 0, 128, 255, 0}},
		{line, "region=2,0,2,1&expression=b1/15", append([]byte{0, 0, 0, 0x40}, nan...)},
		{line, "region=2,0,2,1&nodata=30", bytes.Repeat(nan, 2)},
		{threeFrames(t), "region=4,2,2,1", []byte{10, 0, 20, 0, 30, 0}},
		{coded, "region=3,0,8,4&reduce=2", []byte{9, 0}},
		{coded, "region=5,0,8,4&reduce=2", []byte{0, 0}}, // whose one column lies between the reduced samples
		{coded, "region=5,0,8,4&reduce=2&expression=b1", bytes.Repeat(nan, 2)},
	} {
		if _, got := mustAnswer(t, s, Decode, test.file, "format=raw&pad=true&"+test.query); !bytes.Equal(got, test.want) {
			t.Errorf("%s gives %v, want %v", test.query, got, test.want)
		}
	}

	size := image.Pt(16, 16)
	sparse := tiffOf(fixture.Page{Size: image.Pt(32, 16), TileSize: size, Tiles: [][]byte{nil, fixture.OpenJPH(t, fixture.Generate(fixture.Spec{Width: 16, Height: 16}))}})
	_, masked := mustAnswer(t, s, Decode, sparse, "format=tiff&pad=true&region=8,8,32,16")
	if result, _ := mustAnswer(t, s, Stats, masked, ""); result.Bands[0].Count != 16*8 {
		t.Errorf("the mask of a padded TIFF keeps %d pixels", result.Bands[0].Count)
	}
	_, view := mustAnswer(t, s, Decode, sparse, "format=png&window=0,255&pad=true&region=8,8,32,16")
	picture, err := png.Decode(bytes.NewReader(view))
	if err != nil {
		t.Fatal(err)
	}
	for at, want := range map[image.Point]uint32{{7, 0}: 0, {8, 7}: 0xFFFF, {24, 0}: 0, {8, 8}: 0} {
		if _, _, _, alpha := picture.At(at.X, at.Y).RGBA(); alpha != want {
			t.Errorf("the view's alpha at %v is %d", at, alpha)
		}
	}
}
