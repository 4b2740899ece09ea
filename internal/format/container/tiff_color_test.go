package container_test

import (
	"fmt"
	"image"
	"slices"
	"testing"

	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

const (
	tagDescription = 270
	tagSamples     = 277
	tagPlanar      = 284
	tagSoftware    = 305
)

func selectAll(t *testing.T, data []byte) *plan.Selection {
	t.Helper()
	file, err := container.Open(onStorage(data), container.Limits{})
	if err != nil {
		t.Fatal(err)
	}
	s, err := plan.Select(file, plan.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestTIFFColorsGoByTheCodestreamAndThenTheWriter(t *testing.T) {
	spec := fixture.Spec{Width: 28, Height: 20}
	stored, converted := flatRed(spec)
	spec.Subsampling = []image.Point{{1, 1}, {2, 1}, {2, 1}}
	narrow, _ := flatRed(spec)
	plainly := encoder(t, "-mct", "0")
	boxed := func(space []byte) fixture.Page {
		return pageOf(stored, func(p *fixture.Picture) []byte { return fixture.Wrap(plainly(p), space) })
	}
	plain, transformed, subsampled := pageOf(stored, plainly), pageOf(stored, encoder(t, "-mct", "1")), pageOf(narrow, plainly)
	aperio, bioFormats := map[int]string{tagDescription: "Aperio Image Library"}, map[int]string{tagSoftware: "OME Bio-Formats 7.0.0"}
	const rgb, yCbCr = 2, 6
	for i, c := range []struct {
		page         fixture.Page
		compressions []int
		photometric  int
		marks        map[int]string
		want         []raster.Band
		warnings     []string
	}{
		{transformed, []int{33003, 33005, 34712}, yCbCr, aperio, stored.Bands, nil},
		{transformed, []int{33004}, rgb, map[int]string{tagSoftware: "tifffile.py"}, stored.Bands, nil},
		{transformed, []int{33004}, rgb, nil, converted, []string{"color_guessed"}}, // as libvips writes it
		{subsampled, []int{33003, 33004}, rgb, bioFormats, converted, nil},
		{boxed(fixture.Colr(fixture.SRGB)), []int{33003, 33004}, rgb, aperio, stored.Bands, nil},
		{boxed(fixture.Colr(fixture.SYCC)), []int{33003, 33004, 34712}, rgb, bioFormats, converted, nil},
		{plain, []int{33003}, rgb, aperio, converted, nil},
		{plain, []int{33003, 33004}, rgb, bioFormats, stored.Bands, nil},
		{plain, []int{33003, 33004}, rgb, nil, converted, []string{"color_guessed"}},
		{plain, []int{33003, 33004, 34712}, yCbCr, nil, converted, nil},
		{plain, []int{33005}, yCbCr, aperio, stored.Bands, nil},
		{plain, []int{33005, 34712}, rgb, nil, stored.Bands, nil},
	} {
		for _, compression := range c.compressions {
			t.Run(fmt.Sprint(i, "/", compression), func(t *testing.T) {
				c.page.Fields, c.page.Texts = map[int][]int{tagCompression: {compression}, tagPhotometric: {c.photometric}}, c.marks
				data := tiffOf(c.page)
				check(t, data, plan.Options{}, c.want, c.warnings...)
				check(t, data, plan.Options{Color: container.RGB}, stored.Bands)
				check(t, data, plan.Options{Color: container.YCbCr}, converted)
			})
		}
	}
	check(t, tiffOf(withFields(subsampled, map[int][]int{tagCompression: {33003}})), plan.Options{Raw: true}, narrow.Bands)
	grey := pageOf(fixture.Generate(fixture.Spec{Width: 9, Height: 9}), plainly)
	refused(t, tiffOf(grey), plan.Options{Color: container.YCbCr}, fault.InvalidRequest, "three components")
}

// bandOf makes a picture of one of another's bands.
func bandOf(p *fixture.Picture, band int) *fixture.Picture {
	spec := p.Spec
	spec.Components = 1
	return &fixture.Picture{Spec: spec, Bands: p.Bands[band : band+1]}
}

func uncompressed(p *fixture.Picture) []byte { return p.Bands[0].Data }

func TestTIFFSeparatePlanes(t *testing.T) {
	p, region := fixture.Generate(fixture.Spec{Width: 45, Height: 37, Components: 3}), image.Rect(13, 7, 40, 34)
	page := fixture.Page{Size: image.Pt(45, 37), TileSize: tileSize, Fields: map[int][]int{tagSamples: {3}, tagPlanar: {2}, tagPhotometric: {2}}}
	for band := range 3 {
		page.Tiles = append(page.Tiles, fixture.Tiles(bandOf(p, band), tileSize, encoder(t))...)
	}
	if d := check(t, tiffOf(page), plan.Options{}, p.Bands); d.Space != raster.RGB || len(d.info.Components) != 3 {
		t.Errorf("got the meaning %+v of %+v", d.Meaning, d.info)
	}
	check(t, tiffOf(page), plan.Options{Region: &region, Bands: []int{3, 1}}, crop([]raster.Band{p.Bands[2], p.Bands[0]}, region))
	page.Tiles[9+4] = page.Tiles[4][:40]
	check(t, tiffOf(page), plan.Options{Bands: []int{3}}, p.Bands[2:])
	refused(t, tiffOf(page), plan.Options{}, fault.Truncated, "in tile 4 of level 0, plane 1")
}

func omeOf(pixels, content string) map[int]string {
	return map[int]string{tagDescription: `<?xml version="1.0" encoding="UTF-8"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" UUID="urn:a">` +
		`<Image><Pixels ` + pixels + `>` + content + `</Pixels></Image></OME>`}
}

func TestMicroscopeChannelsAreBands(t *testing.T) {
	p := fixture.Generate(fixture.Spec{Width: 20, Height: 18, Components: 6})
	const threeByTwo = `SizeC="3" SizeZ="2" SizeT="1" PhysicalSizeX="250" PhysicalSizeXUnit="nm" PhysicalSizeY="0.5"`
	listed := `<TiffData FirstC="0" IFD="0"><UUID>urn:b</UUID></TiffData>`
	for page := range 6 {
		listed += fmt.Sprintf(`<TiffData IFD="%d" FirstC="%d" FirstZ="%d"><UUID>urn:a</UUID></TiffData>`, page, 3-page%3, page/3)
	}
	for _, encode := range []func(*fixture.Picture) []byte{encoder(t), uncompressed} {
		var pages []fixture.Page
		for band := range p.Bands {
			pages = append(pages, pageOf(bandOf(p, band), encode))
		}
		for _, c := range []struct {
			marks       map[int]string
			secondFrame []int // by page
			warnings    []string
		}{
			{omeOf(`DimensionOrder="XYCZT" `+threeByTwo, `<TiffData/>`), []int{3, 4, 5}, nil},
			{omeOf(`DimensionOrder="XYZTC" `+threeByTwo, `<TiffData IFD="0" PlaneCount="6"/>`), []int{1, 3, 5}, nil},
			{omeOf(`DimensionOrder="XYCZT" SizeC="4" SizeZ="2" SizeT="1"`, listed), []int{5, 4, 3}, nil},
			{map[int]string{tagDescription: "ImageJ=1.54f\nimages=6\nchannels=2\nslices=3\n"}, []int{2, 3}, nil},
			{omeOf(`DimensionOrder="XYCZT" SizeC="4" SizeZ="2" SizeT="1"`, `<TiffData/>`), []int{1}, []string{"channels_as_frames"}},
			{omeOf(`DimensionOrder="XYCZT" `+threeByTwo, `<TiffData`), []int{1}, []string{"channels_as_frames"}},
			{nil, []int{1}, nil},
		} {
			var want []raster.Band
			for _, page := range c.secondFrame {
				want = append(want, p.Bands[page])
			}
			pages[0].Texts = c.marks
			if info := check(t, tiffOf(pages...), plan.Options{Frame: new(1)}, want, c.warnings...).info; info.Frames*info.Bands != 6 {
				t.Errorf("%v: described as %+v", c.marks, info)
			}
		}
	}
}

func TestMicronsPerPixel(t *testing.T) {
	page := pageOf(fixture.Generate(fixture.Spec{Width: 9, Height: 9}), uncompressed)
	for _, c := range []struct {
		texts  map[int]string
		fields map[int][]int
		want   []float64
	}{
		{map[int]string{tagDescription: "Aperio Image Library v12\n9x9|AppMag = 20|MPP = 0.4990|Left = 25"}, nil, []float64{0.499, 0.499}},
		{map[int]string{tagDescription: "Aperio Leica Biosystems GT450|MPP = 0,2640"}, nil, []float64{0.264, 0.264}},
		{omeOf(`PhysicalSizeX="250" PhysicalSizeXUnit="nm" PhysicalSizeY="0.5"`, ""), nil, []float64{0.25, 0.5}},
		{nil, map[int][]int{282: {40000}, 283: {20000}, 296: {3}}, []float64{0.25, 0.5}},
		{nil, map[int][]int{282: {1}, 283: {1}, 296: {1}}, nil},
	} {
		page.Texts, page.Fields = c.texts, c.fields
		if got := check(t, tiffOf(page), plan.Options{}, nil).info.MicronsPerPixel; (got == nil) != (c.want == nil) || got != nil && !slices.Equal(got[:], c.want) {
			t.Errorf("%v %v give %v, want %v", c.texts, c.fields, got, c.want)
		}
	}
}
