package api_test

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"net/http"
	"testing"

	"golang.org/x/image/tiff"

	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/testkit/fixture"
	"github.com/subband-dev/subband/internal/testkit/servertest"
)

func (c client) decoded(path string) image.Image {
	c.t.Helper()
	picture, _, err := image.Decode(bytes.NewReader(c.get(path).status(http.StatusOK).body))
	must(c.t, err)
	return picture
}

func colorAt(picture image.Image, x, y int) color.NRGBA {
	return color.NRGBAModel.Convert(picture.At(x, y)).(color.NRGBA)
}

// wantOnly checks that a picture has all of the colours, and no others.
func (c client) wantOnly(path string, colors ...color.NRGBA) {
	c.t.Helper()
	picture, found := c.decoded(path), map[color.NRGBA]bool{}
	for y := range picture.Bounds().Dy() {
		for x := range picture.Bounds().Dx() {
			found[colorAt(picture, x, y)] = true
		}
	}
	for _, want := range colors {
		if !found[want] || len(found) != len(colors) {
			c.t.Fatalf("%s has the colours %v, want %v", path, found, colors)
		}
	}
}

func TestPalettesAreNeverBlended(t *testing.T) {
	c := start(t, servertest.Config{})
	colors := []color.NRGBA{{255, 0, 0, 255}, {0, 255, 0, 255}, {0, 0, 255, 255}}
	index := func(_, x, y int) int32 { return int32((x/3 + y/5) % 3) }
	paletted := image.NewPaletted(image.Rect(0, 0, 101, 67), color.Palette{colors[0], colors[1], colors[2]})
	for i := range paletted.Pix {
		paletted.Pix[i] = byte(index(0, i%101, i/101))
	}
	var asPNG, asTIFF bytes.Buffer
	must(t, png.Encode(&asPNG, paletted))
	must(t, tiff.Encode(&asTIFF, paletted, nil))
	asJP2 := fixture.Wrap(fixture.OpenJPEG(t, fixture.Paint(fixture.Spec{Width: 101, Height: 67}, index), "-n", "4"), fixture.Colr(16),
		fixture.Pclr(raster.Format{Depth: 8}, []int32{255, 0, 0}, []int32{0, 255, 0}, []int32{0, 0, 255}),
		fixture.Cmap(fixture.Mapping{}, fixture.Mapping{Column: 1}, fixture.Mapping{Column: 2}))
	for _, file := range [][]byte{asPNG.Bytes(), asTIFF.Bytes(), asJP2} {
		id := as[storedImage](c.post("/v1/images", file), http.StatusCreated).ID
		for _, part := range []string{"full/51,", "full/37,", "full/!10,10", "7,9,80,41/33,", "full/^150,"} {
			c.wantOnly("/iiif/3/"+id+"/"+part+"/0/default.png", colors...)
		}
		c.wantOnly("/v1/images/"+id+"/pixels?format=png&window=auto&reduce=2", colors...)
	}
}

func TestAProductsPictures(t *testing.T) {
	c := start(t, servertest.Config{})
	var parts []part
	for name, content := range (fixture.Product{Date: "2024-05-01", Offset: -1000}).Files(t) {
		parts = append(parts, part{"file", name, content})
	}
	id := as[storedStacks](c.post("/v1/images", zipOf(t, parts...)), http.StatusCreated).Stacks[0].ID

	// Under this window a class is its shade. The first row is empty.
	classes := []color.NRGBA{{4, 4, 4, 255}, {5, 5, 5, 255}, {9, 9, 9, 255}}
	for _, size := range []string{"max", "48,", "37,", "13,", "^150,"} {
		c.wantOnly("/iiif/3/"+id+";bands=SCL;window=0,255/0,8,96,88/"+size+"/0/default.png", classes...)
	}
	c.wantOnly("/v1/images/"+id+"/pixels?format=png&window=0,255&bands=SCL&region=0,8,96,88&reduce=2", classes...)

	// A sample of SCL is two pixels wide, so these regions start halfway through the last of its class.
	for _, width := range []int{1, 2, 9} {
		picture := c.decoded(fmt.Sprintf("/iiif/3/%s;bands=SCL;window=0,255/47,11,%d,4/max/0/default.png", id, width))
		equal(t, "the cloud's last row", colorAt(picture, 0, 0), classes[2])
		equal(t, "the west's last column", colorAt(picture, 0, 1), classes[0])
		equal(t, "the last column", colorAt(picture, width-1, 1), classes[min(width-1, 1)])
	}
	c.wantOnly("/iiif/3/"+id+";bands=B11;window=0.2,0.25/47,20,9,4/max/0/default.png", color.NRGBA{0, 0, 0, 255}, color.NRGBA{255, 255, 255, 255})
	equal(t, "class 9 of 11 by default", colorAt(c.decoded("/iiif/3/"+id+";bands=SCL/0,8,1,1/max/0/default.png"), 0, 0).R, 209)

	clouded := as[struct{ Window [2]float64 }](c.get("/iiif/3/"+id+";bands=B04/view.json"), http.StatusOK).Window
	equal(t, "the default window of B04", fmt.Sprintf("%.4g", clouded), "[0.05 0.8]")

	// One window in physical units serves bands with different scales: 0.05, 0.45 and 4 of 5.
	wantColor(t, c.decoded("/iiif/3/"+id+";bands=B04,B08,SCL;window=0,5/full/max/0/default.png"), 10, 50, [3]uint8{3, 23, 204})
	stretched := as[struct{ Window [2]float64 }](c.get("/iiif/3/"+id+";bands=SCL,B04,B08/view.json"), http.StatusOK).Window
	equal(t, "their stretch", fmt.Sprintf("%.4g", stretched), "[0.05 9]")
}

func TestIIIFLeavesOutANoDataValue(t *testing.T) {
	c := start(t, servertest.Config{})
	collared := c.iiifBase(fixture.OpenJPEG(t, fixture.Paint(fixture.Spec{Width: 600, Height: 64, Depth: 12}, func(_, x, _ int) int32 {
		return []int32{0, 1000, 1100}[x/200]
	}), "-n", "3"))
	for options, want := range map[string][2]float64{";nodata=0": {1000, 1100}, ";nodata=0;window=auto": {1000, 1100}, ";nodata=1100": {0, 1000}} {
		equal(t, options, as[struct{ Window [2]float64 }](c.get(collared+options+"/view.json"), http.StatusOK).Window, want)
	}
	c.wantOnly(collared+";nodata=0/200,0,400,64/max/0/default.png", color.NRGBA{0, 0, 0, 255}, color.NRGBA{255, 255, 255, 255})
	equal(t, "the opacity of the collar", colorAt(c.decoded(collared+";nodata=0/full/150,/0/default.png"), 9, 9).A, 0)

	// Bytes keep their tones, and alpha is no data value.
	picture := image.NewNRGBA(image.Rect(0, 0, 3, 1))
	copy(picture.Pix, []byte{255, 255, 255, 255, 10, 20, 30, 255, 40, 50, 60, 128})
	var file bytes.Buffer
	must(t, png.Encode(&file, picture))
	shown := c.decoded(c.iiifBase(file.Bytes()) + ";nodata=255/full/max/0/default.png")
	equal(t, "the opacity of white", colorAt(shown, 0, 0).A, 0)
	equal(t, "an opaque pixel", colorAt(shown, 1, 0), picture.NRGBAAt(1, 0))
	equal(t, "a faint pixel", colorAt(shown, 2, 0), picture.NRGBAAt(2, 0))
}
