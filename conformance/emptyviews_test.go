package conformance

import (
	"bytes"
	"image"
	"image/color"
	_ "image/jpeg"
	_ "image/png"
	"net/http"
	"testing"

	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/testkit/fixture"
	"github.com/subband-dev/subband/internal/testkit/servertest"
)

func TestViewsHideEmptyPixels(t *testing.T) {
	// The data has two values, which a stretch without the empty pixels makes black and white.
	twoValues := func(x, y int) int32 { return int32(1000 + y/32*100) }
	ct := paddedCT(t, 64, -2000, func(x, y int) int32 {
		if x < 32 {
			return -2000
		}
		return twoValues(x, y)
	}, nil)
	grayAndAlpha := fixture.Wrap(fixture.OpenJPEG(t, fixture.Paint(fixture.Spec{Width: 64, Height: 64, Components: 2, Depth: 12}, func(c, x, y int) int32 {
		return []int32{twoValues(x, y), 4095}[c] * int32(x/32)
	})), fixture.Colr(fixture.Gray), fixture.Cdef(fixture.Definition{Color: 1}, fixture.Definition{Channel: 1, Type: 1}))
	// Red is 255 in every pixel, and so is the no-data value. Only the left half has it in every band.
	reddish := fixture.TIFF{Pages: []fixture.Page{{Size: image.Pt(64, 64), TileSize: image.Pt(64, 64), Texts: map[int]string{42113: "255"},
		Tiles: [][]byte{fixture.OpenJPEG(t, fixture.Paint(fixture.Spec{Width: 64, Height: 64, Components: 3}, func(c, x, _ int) int32 {
			return 255 - int32(x/32*c*100)
		}))}}}}.Bytes()
	hidden, black, white, glass := color.NRGBA{}, color.NRGBA{0, 0, 0, 255}, color.NRGBA{255, 255, 255, 255}, color.NRGBA{240, 240, 240, 255}
	red, gray := color.NRGBA{255, 155, 55, 255}, color.NRGBA{50, 50, 50, 255}
	palette := fixture.Wrap(fixture.OpenJPEG(t, fixture.Paint(fixture.Spec{Width: 64, Height: 64}, func(_, x, _ int) int32 { return int32(x % 2 * 2) })),
		fixture.Colr(fixture.Gray), fixture.Pclr(raster.Format{Depth: 8}, []int32{50, 255, 50}), fixture.Cmap(fixture.Mapping{}))

	for _, backend := range []string{"cpu", "gpu"} {
		t.Run(backend, func(t *testing.T) {
			s := testServer{servertest.Start(t, servertest.Config{Backend: backend})}
			if backend == "gpu" {
				s.adapter(t)
			}
			pixels := func(file []byte, query string) string { return upload(t, s.url, file).url + "/pixels?" + query }
			iiif := func(file []byte, path string) string {
				return s.url + "/iiif/3/" + upload(t, s.url, file).ID + "/full/" + path
			}
			slide := sparseSlide(t)
			// The colours of the left half, and of the right half's top and bottom.
			for url, want := range map[string][3]color.NRGBA{
				pixels(ct, "format=png&window=auto"):                {hidden, black, white},
				pixels(ct, "format=png&window=auto&reduce=1"):       {hidden, black, white},
				pixels(ct, "format=png&window=-24,76&rescale=true"): {hidden, black, white},
				pixels(ct, "format=jpeg&window=auto"):               {black, black, white},
				pixels(ct, "format=png&window=auto&nodata=none"):    {black, {247, 247, 247, 255}, white},
				iiif(ct, "max/0/default.png"):                       {hidden, black, white},
				iiif(ct, "32,/0/default.png"):                       {hidden, black, white},
				iiif(ct, "max/0/default.jpg"):                       {black, black, white},
				pixels(grayAndAlpha, "format=png&window=auto"):      {hidden, black, white},
				iiif(grayAndAlpha, "max/0/default.png"):             {hidden, black, white},
				pixels(slide, "format=png&window=auto"):             {hidden, glass, glass},
				pixels(slide, "format=jpeg&window=0,255"):           {white, glass, glass},
				iiif(slide, "max/0/default.png"):                    {hidden, glass, glass},
				iiif(slide, "32,/0/default.jpg"):                    {white, glass, glass},
				iiif(reddish, "max/0/default.png"):                  {hidden, red, red},
				iiif(palette, "32,/0/default.png"):                  {gray, gray, gray},
			} {
				_, file := request(t, http.MethodGet, url, nil)
				picture, _, err := image.Decode(bytes.NewReader(file))
				must(t, url, err)
				side := picture.Bounds().Dx()
				for i, at := range []image.Point{{side / 4, side / 4}, {3 * side / 4, side / 4}, {3 * side / 4, 3 * side / 4}} {
					got := color.NRGBAModel.Convert(picture.At(at.X, at.Y)).(color.NRGBA)
					if got.A != want[i].A || got.A > 0 && got != want[i] {
						t.Errorf("%s has %v at %v, want %v", url, got, at, want[i])
					}
				}
			}
		})
	}
}
