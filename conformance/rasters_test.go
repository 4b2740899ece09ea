package conformance

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"fmt"
	"image"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/subband-dev/subband/internal/testkit/fixture"
)

//go:embed testdata/write_rasters.py
var writeRasters string

// peerRaster is a file that another project wrote, with that project's reading of it.
type peerRaster struct {
	Name   string
	Shape  [3]int // bands, rows and columns
	Means  []float64
	Within int // of 8-bit samples
	Query  string

	samples []byte
}

// picked returns every step-th sample of a rectangle, band after band.
func (p *peerRaster) picked(r image.Rectangle, step int) (out []byte) {
	size := len(p.samples) / (p.Shape[0] * p.Shape[1] * p.Shape[2])
	first := func(at int) int { return (at + step - 1) / step * step }
	for band := range p.Shape[0] {
		for y := first(r.Min.Y); y < r.Max.Y; y += step {
			for x := first(r.Min.X); x < r.Max.X; x += step {
				out = append(out, p.samples[((band*p.Shape[1]+y)*p.Shape[2]+x)*size:][:size]...)
			}
		}
	}
	return out
}

func (f stored) rawPixels(t *testing.T, query string) []byte {
	t.Helper()
	_, data := request(t, http.MethodGet, f.url+"/pixels?format=raw&layout=chw&"+query, nil)
	return data
}

func wantSamples(t *testing.T, what string, got, want []byte, within int) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%s: got %d bytes, want %d", what, len(got), len(want))
	}
	for i := range got {
		if difference := int(got[i]) - int(want[i]); max(difference, -difference) > within {
			t.Fatalf("%s: byte %d is %d, want %d within %d", what, i, got[i], want[i], within)
		}
	}
}

func readFile(t *testing.T, folder, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(folder, name))
	must(t, name, err)
	return data
}

func TestRastersEqualTheirWritersReading(t *testing.T) {
	fixture.Tool(t, "tiffcp")
	folder, server := t.TempDir(), startServer(t)
	var rasters []peerRaster
	must(t, "the list", json.Unmarshal([]byte(fixture.GDAL(t, writeRasters, folder)), &rasters))
	region := image.Rect(29, 13, 69, 44)
	server.onEachBackend(t, func(t *testing.T, backend string) {
		for _, p := range rasters {
			t.Run(p.Name, func(t *testing.T) {
				file, query := upload(t, server.url, readFile(t, folder, p.Name)), "backend="+backend+"&"+p.Query
				p.samples = readFile(t, folder, p.Name+".raw")
				wantSamples(t, "a region", file.rawPixels(t, query+"&region=29,13,40,31"), p.picked(region, 1), p.Within)
				if backend == "cpu" { // the host does the same for either
					wantSamples(t, "the whole", file.rawPixels(t, query), p.samples, p.Within)
					wantSamples(t, "reduce=2", file.rawPixels(t, query+"&region=29,13,40,31&reduce=2"), p.picked(region, 4), p.Within)
				}
				p.checkStatistics(t, file, backend)
			})
		}
	})
}

func (p *peerRaster) checkStatistics(t *testing.T, file stored, backend string) {
	var result struct {
		Bands    []struct{ Count, Mean float64 }
		Backend  struct{ Kind, Decompressed string }
		Warnings []struct{ Detail string }
	}
	requestJSON(t, http.MethodGet, file.url+"/stats?nodata=none&color=raw&backend="+backend, nil, &result)
	if len(result.Bands) != len(p.Means) || p.Within > 0 { // it has a palette, or may be YCbCr
		requestJSON(t, http.MethodGet, file.url+"/stats?backend="+backend, nil, &result)
	}
	if result.Backend.Kind != backend || result.Backend.Decompressed != "host" || len(result.Bands) != len(p.Means) || len(result.Warnings) > 0 {
		t.Fatalf("got %+v", result)
	}
	for i, b := range result.Bands {
		if int(b.Count) != p.Shape[1]*p.Shape[2] || math.Abs(b.Mean-p.Means[i]) > 1e-9*math.Abs(p.Means[i])+float64(p.Within)/8 {
			t.Errorf("band %d has %+v, want the mean %v", i+1, b, p.Means[i])
		}
	}
}

func TestOwnPicturesReadBack(t *testing.T) {
	server := startServer(t)
	for _, spec := range []fixture.Spec{{}, {Components: 3}, {Depth: 16}, {Components: 3, Depth: 16}, {Components: 5, Depth: 16, Signed: true}} {
		spec.Width, spec.Height = 400, 350
		ramp := fixture.Paint(spec, func(c, x, y int) int32 { return int32(20*c+(x+y)/4) << max(spec.Depth-9, 0) })
		original := upload(t, server.url, fixture.OpenJPEG(t, ramp))
		for _, c := range []struct {
			output, meaning string // the options that write the file, and those that give the same samples
			within          int
			suits           bool
		}{
			{"format=tif", "", 0, true},
			{"format=tif&layout=chw", "", 0, true},
			{"format=tif&compress=deflate", "", 0, true},
			{"format=tif&compress=zstd&layout=chw", "", 0, true},
			{"format=tif&compress=deflate&expression=b1/3", "expression=b1/3", 0, true},
			{"format=tif&expression=b1/3", "expression=b1/3", 0, true},
			{"format=png", "", 0, !spec.Signed},
			{"format=jpg", "", 4, spec.Depth == 0},
		} {
			if c.suits {
				_, written := request(t, http.MethodGet, original.url+"/pixels?"+c.output, nil)
				what := fmt.Sprintf("%s of %+v", c.output, spec)
				wantSamples(t, what, upload(t, server.url, written).rawPixels(t, ""), original.rawPixels(t, c.meaning), c.within)
			}
		}
	}
}

// writeGeoTIFFs makes files whose left half is empty in one way or another. The right half is 3x+y.
const writeGeoTIFFs = `
import sys, numpy as np
from osgeo import gdal, gdal_array
gdal.UseExceptions()
gdal.SetConfigOption("GDAL_TIFF_INTERNAL_MASK", "YES")
y, x = np.mgrid[:128, :256]
def scene(empty, dtype, bands=1):
    image = gdal.GetDriverByName("MEM").CreateCopy("", gdal_array.OpenArray(np.array([np.where(x < 128, empty, 3 * x + y)] * bands, dtype)))
    image.SetGeoTransform([500000, 10, 0, 6000000, 0, -10])
    image.SetProjection("EPSG:32632")
    return image
def save(name, image, driver, *options):
    gdal.GetDriverByName(driver).CreateCopy(sys.argv[1] + "/" + name, image, options=list(options))
    smallest = gdal.Open(sys.argv[1] + "/" + name)
    if smallest.GetRasterBand(1).GetOverviewCount():
        smallest.GetRasterBand(1).GetOverview(0).ReadAsArray().tofile(sys.argv[1] + "/" + name + ".half")
tiles = ["TILED=YES", "BLOCKXSIZE=64", "BLOCKYSIZE=64", "SPARSE_OK=YES", "COMPRESS=DEFLATE"]
for name, empty, dtype in [("nodata", -9999, "int16"), ("nan", np.nan, "float32"), ("lowest", np.finfo("float32").min, "float32")]:
    image = scene(empty, dtype)
    image.GetRasterBand(1).SetNoDataValue(float(empty))
    save(name, image, "GTiff", "COMPRESS=LZW")
    save(name + "_sparse", image, "GTiff", *tiles)
image = scene(7, "uint16")
save("cog", image, "COG", "BLOCKSIZE=128", "RESAMPLING=AVERAGE")
image.CreateMaskBand(gdal.GMF_PER_DATASET)
image.GetRasterBand(1).GetMaskBand().WriteArray(np.where(x < 128, 0, 255))
save("mask", image, "COG", "BLOCKSIZE=128")
save("mask_strips", image, "GTiff")
save("zeros_sparse", scene(0, "uint16"), "GTiff", *tiles)
image = scene(0, "uint16", 2)
for band, scale in [(1, 0.5), (2, 2)]:
    image.GetRasterBand(band).SetScale(scale)
    image.GetRasterBand(band).SetOffset(-100 * band)
save("scaled", image, "GTiff")
image.GetRasterBand(1).SetNoDataValue(0)
save("scaled_nodata", image, "GTiff")
`

func TestGeoTIFFsMeanWhatGDALDeclares(t *testing.T) {
	folder, server := t.TempDir(), startServer(t)
	fixture.GDAL(t, writeGeoTIFFs, folder)
	file := func(name string) stored { return upload(t, server.url, readFile(t, folder, name)) }
	const half, mean = 128 * 128, 3*191.5 + 63.5
	server.onEachBackend(t, func(t *testing.T, backend string) {
		for _, name := range []string{"nodata", "nodata_sparse", "nan", "nan_sparse", "lowest", "lowest_sparse", "mask", "mask_strips"} {
			t.Run(name, func(t *testing.T) {
				file(name).wantBands(t, backend, "", half, mean)
				file(name).wantBands(t, backend, "reduce=1", half/4, mean-2)
			})
		}
		file("zeros_sparse").wantBands(t, backend, "", 2*half, mean/2)
		file("scaled").wantBands(t, backend, "rescale=true", 2*half, mean/4-100, 2*half, mean-200)
		file("scaled").wantBands(t, backend, "rescale=true&expression=b2-4*b1", 2*half, 200)
		_, scaled := request(t, http.MethodGet, file("scaled_nodata").url+"/pixels?format=tif&rescale=true&backend="+backend, nil)
		upload(t, server.url, scaled).wantBands(t, backend, "", half, mean/2-100, half, 2*mean-200)
		file("mask").wantBands(t, backend, "level=1&expression=b1>100", half/4, 1)
		for _, name := range []string{"nodata", "nan", "lowest"} { // omitted tiles hold the no-data value
			query := "backend=" + backend
			wantSamples(t, name, file(name+"_sparse").rawPixels(t, query), file(name).rawPixels(t, query), 0)
		}
		overview := readFile(t, folder, "cog.half")
		wantSamples(t, "reduce=1", file("cog").rawPixels(t, "reduce=1&backend="+backend), overview, 0)
		wantSamples(t, "level=1", file("cog").rawPixels(t, "level=1&backend="+backend), overview, 0)
		quarter := (&peerRaster{Shape: [3]int{1, 64, 128}, samples: overview}).picked(image.Rect(0, 0, 128, 64), 2)
		wantSamples(t, "reduce=2", file("cog").rawPixels(t, "reduce=2&backend="+backend), quarter, 0)
	})
	_, described := request(t, http.MethodGet, file("cog").url, nil)
	wantMembers(t, described, `"crs":"EPSG:32632"`, `"transform":[500000,10,0,6000000,0,-10]`, `"container":"tiff"`, `"compression":5`)
	_, view := request(t, http.MethodGet, server.url+"/iiif/3/"+file("cog").ID+"/full/64,/0/default.png", nil)
	if shown := upload(t, server.url, view); shown.Components[0].Height != 32 || !bytes.Contains(shown.rawPixels(t, ""), []byte{0, 0, 0}) {
		t.Errorf("the view is %+v", shown)
	}
}

// flatPage is a page of 40x20 pixels in two tiles, with one value for each component.
func flatPage(encode func(*fixture.Picture) []byte, fields map[int][]int, values ...int32) fixture.Page {
	size, tile := image.Pt(40, 20), image.Pt(32, 32)
	p := fixture.Paint(fixture.Spec{Width: size.X, Height: size.Y, Components: len(values)}, func(c, _, _ int) int32 { return values[c] })
	return fixture.Page{Size: size, TileSize: tile, Tiles: fixture.Tiles(p, tile, encode), Fields: fields}
}

func TestTIFFPagesChannelsAndColours(t *testing.T) {
	server := startServer(t)
	store := func(pages ...fixture.Page) stored { return upload(t, server.url, fixture.TIFF{Pages: pages}.Bytes()) }
	coded := func(p *fixture.Picture) []byte { return fixture.OpenJPEG(t, p, "-n", "3", "-mct", "0") }
	plain := func(p *fixture.Picture) []byte { return p.Bands[0].Data }
	unmarked := store(flatPage(coded, map[int][]int{259: {33003}}, 98, 90, 201))
	server.onEachBackend(t, func(t *testing.T, backend string) {
		for _, encode := range []func(*fixture.Picture) []byte{coded, plain} {
			first, second := flatPage(encode, nil, 10), flatPage(encode, nil, 30)
			store(first, second).wantBands(t, backend, "", 1600, 20)
			store(first, second).wantBands(t, backend, "frame=1", 800, 30)
			first.Texts = map[int]string{270: `<OME><Image><Pixels DimensionOrder="XYCZT" SizeC="2" SizeZ="1" SizeT="1"><TiffData/></Pixels></Image></OME>`}
			store(first, second).wantBands(t, backend, "", 800, 10, 800, 30)
			store(first, second).wantBands(t, backend, "expression=b2-b1&region=0,0,16,8&reduce=1", 32, 20)
			wantSamples(t, "channels", store(first, second).rawPixels(t, "region=31,0,2,1&backend="+backend), []byte{10, 10, 30, 30}, 0)
		}
		if !unmarked.wantBands(t, backend, "", 800, 200, 800, 59, 800, 31).warns("color_guessed") ||
			unmarked.wantBands(t, backend, "color=rgb", 800, 98, 800, 90, 800, 201).warns("color_guessed") {
			t.Error("a guess of the colour should warn, and only a guess")
		}
	})
	for look, want := range map[string][]byte{"": {200, 59, 31}, ";color=rgb": {98, 90, 201}} {
		_, view := request(t, http.MethodGet, server.url+"/iiif/3/"+unmarked.ID+look+"/0,0,1,1/max/0/default.png", nil)
		wantSamples(t, "the view"+look, upload(t, server.url, view).rawPixels(t, ""), want, 0)
	}
}
