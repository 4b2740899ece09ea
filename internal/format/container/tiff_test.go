package container_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"image"
	"slices"
	"testing"

	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

const (
	tagCompression = 259
	tagPhotometric = 262
)

var tileSize = image.Pt(16, 16)

func pageOf(p *fixture.Picture, encode func(*fixture.Picture) []byte) fixture.Page {
	return fixture.Page{Size: image.Pt(p.Width, p.Height), TileSize: tileSize, Tiles: fixture.Tiles(p, tileSize, encode)}
}

func withFields(p fixture.Page, fields map[int][]int) fixture.Page {
	p.Fields = fields
	return p
}

func tiffOf(pages ...fixture.Page) []byte { return fixture.TIFF{Pages: pages}.Bytes() }

// pyramid has levels of 45x37, and of a half and a quarter of that, one rounded up and one down.
func pyramid(t testing.TB, components int) (levels []*fixture.Picture, pages []fixture.Page) {
	for i, size := range []image.Point{{45, 37}, {23, 19}, {11, 9}} {
		levels = append(levels, fixture.Generate(fixture.Spec{Seed: uint64(i), Width: size.X, Height: size.Y, Components: components}))
		pages = append(pages, pageOf(levels[i], encoder(t)))
	}
	return levels, pages
}

func TestTIFFLevelsAndRegions(t *testing.T) {
	levels, pages := pyramid(t, 3)
	region := image.Rect(13, 7, 99, 34)
	crops := []image.Rectangle{image.Rect(13, 7, 45, 34), image.Rect(7, 4, 23, 17), image.Rect(4, 2, 11, 9)}
	for _, f := range []fixture.TIFF{{}, {BigEndian: true}, {Big: true}, {Big: true, BigEndian: true}, {Subdirectories: true}, {Big: true, Subdirectories: true}} {
		t.Run(fmt.Sprintf("%+v", f), func(t *testing.T) {
			f.Pages = []fixture.Page{pages[0], pages[2], pages[1]}
			data := f.Bytes()
			for level, p := range levels {
				info := check(t, data, plan.Options{Level: level}, p.Bands).info
				check(t, data, plan.Options{Level: level, Region: &region}, crop(p.Bands, crops[level]))
				if got := info.Pyramid[level]; got.Width != p.Width || got.Downsample[0] != float64(int(1)<<level) || info.Tiles != 9 || info.Container != "tiff" {
					t.Errorf("described as %+v", info)
				}
			}
			refused(t, data, plan.Options{Level: 3}, fault.InvalidRequest, "from 0 to 2")
		})
	}
}

func TestTIFFReductionLeavesOutPadding(t *testing.T) {
	levels, pages := pyramid(t, 1)
	data := tiffOf(pages[0])
	whole := check(t, data, plan.Options{Reduce: 2}, nil).Bands
	if whole[0].Width != 12 || whole[0].Height != 10 {
		t.Fatalf("%dx%d became %dx%d", levels[0].Width, levels[0].Height, whole[0].Width, whole[0].Height)
	}
	for i, tile := range pages[0].Tiles {
		cell := image.Rect(0, 0, 4, 4).Add(image.Pt(i%3*4, i/3*4)).Intersect(image.Rect(0, 0, 12, 10))
		if err := fixture.Compare(crop(whole, cell), crop(fixture.Decompress(t, tile, "-r", "2"), cell.Sub(cell.Min)), 0); err != nil {
			t.Errorf("tile %d: %v", i, err)
		}
	}
	refused(t, data, plan.Options{Reduce: 3}, fault.InvalidRequest, "from 0 to 2")
}

func TestTIFFTilesOfEveryMake(t *testing.T) {
	levels, pages := pyramid(t, 3)
	p, tiles := levels[0], pages[0].Tiles
	for i, encode := range []func(*fixture.Picture) []byte{
		1: func(p *fixture.Picture) []byte { return fixture.OpenJPH(t, p, "-num_decomps", "2") },
		2: func(p *fixture.Picture) []byte { return fixture.Wrap(encoder(t)(p), fixture.Colr(fixture.SRGB)) },
		3: encoder(t, "-t", "8,8"),
		4: encoder(t, "-mct", "0"),
	} {
		if encode != nil {
			tiles[i] = fixture.Tiles(p, tileSize, encode)[i]
		}
	}
	corner := image.Rect(32, 32, 45, 37) // some writers do not pad
	tiles[8] = encoder(t)(&fixture.Picture{Spec: fixture.Spec{Width: 13, Height: 5, Components: 3}, Bands: crop(p.Bands, corner)})
	check(t, tiffOf(pages[0]), plan.Options{}, p.Bands)

	tiles[0] = nil
	check(t, tiffOf(pages[0]), plan.Options{}, blanked(p, image.Rect(0, 0, 16, 16)), "missing_tiles")
	tiles[5] = tiles[8]
	refused(t, tiffOf(pages[0]), plan.Options{}, fault.Malformed, "in tile 5 of level 0, the codestream is 13x5")

	strip := image.Pt(p.Width, 8)
	check(t, tiffOf(fixture.Page{Size: pages[0].Size, TileSize: strip, Strips: true, Tiles: fixture.Tiles(p, strip, encoder(t))}), plan.Options{}, p.Bands)
}

func TestTIFFPagesThatAreNotLevels(t *testing.T) {
	levels, pages := pyramid(t, 1)
	jpeg := map[int][]int{tagCompression: {7}}
	thumbnail := fixture.Page{Size: image.Pt(15, 12), TileSize: image.Pt(15, 12), Strips: true, Tiles: pages[2].Tiles, Fields: jpeg}
	mask := withFields(pages[0], map[int][]int{254: {4}})
	if info := check(t, tiffOf(pages[0], thumbnail, pages[1], mask), plan.Options{Level: 1}, levels[1].Bands).info; len(info.Pyramid) != 2 || info.Frames != 1 {
		t.Errorf("described as %+v", info)
	}
	check(t, tiffOf(pages[0], withFields(pages[1], jpeg)), plan.Options{}, levels[0].Bands, "ignored_image")

	other := fixture.Generate(fixture.Spec{Seed: 9, Width: 45, Height: 37})
	two := tiffOf(pages[0], pageOf(other, encoder(t)))
	check(t, two, plan.Options{Frame: new(1)}, other.Bands)
	if s := selectAll(t, two); len(s.Frames) != 2 {
		t.Errorf("statistics cover the frames %v", s.Frames)
	}
}

func TestTIFFMeanings(t *testing.T) {
	spec := fixture.Spec{Width: 16, Height: 16, Depth: 1}
	bits := fixture.Generate(spec)
	page := pageOf(bits, encoder(t))
	if d := check(t, tiffOf(withFields(page, map[int][]int{tagPhotometric: {0}})), plan.Options{}, bits.Bands); !d.Inverted {
		t.Error("white is not zero")
	}
	samples := fixture.Samples(bits.Bands[0])
	spec.Components, spec.Depth = 3, 16
	colors := fixture.Paint(spec, func(c, x, y int) int32 { return int32(c) + 60000*samples[16*y+x] })
	check(t, tiffOf(withFields(page, map[int][]int{tagPhotometric: {3}, 320: {0, 60000, 1, 60001, 2, 60002}})), plan.Options{}, colors.Bands)

	rgba := fixture.Generate(fixture.Spec{Width: 16, Height: 16, Components: 4})
	if d := check(t, tiffOf(withFields(pageOf(rgba, encoder(t)), map[int][]int{338: {2}})), plan.Options{}, rgba.Bands); !d.Alpha || d.Premultiplied || d.Space != raster.RGB {
		t.Errorf("got the meaning %+v", d.Meaning)
	}
}

func TestTIFFRefusals(t *testing.T) {
	_, pages := pyramid(t, 3)
	for _, c := range []struct {
		fields map[int][]int
		code   fault.Code
		cause  string
	}{
		{map[int][]int{tagCompression: {34887}}, fault.UnsupportedFormat, "compression 34887 (LERC)"},
		{map[int][]int{tagCompression: {7}, 258: {12}}, fault.UnsupportedFeature, "JPEG with 12-bit samples"},
		{map[int][]int{tagCompression: {8}, 258: {8, 8, 16}}, fault.UnsupportedFeature, "differ in depth"},
		{map[int][]int{tagCompression: {8}, 339: {5}}, fault.UnsupportedFeature, "complex"},
		{map[int][]int{tagCompression: {8}, tagPhotometric: {6}}, fault.UnsupportedFeature, "subsampled YCbCr"},
		{map[int][]int{tagCompression: {8}}, fault.Malformed, "in tile 0 of level 0, the samples do not decompress"},
		{map[int][]int{tagCompression: {8}, 256: {1 << 16}, 257: {1 << 16}, 322: {1 << 15}, 323: {1 << 15}}, fault.TooLarge, "in one compressed piece"},
		{map[int][]int{tagCompression: {1}, 325: {9, 9, 9, 9}}, fault.Malformed, "9 bytes where the samples take 768"},
		{map[int][]int{284: {2}}, fault.Malformed, "4 offsets and 4 lengths for 12 tiles"},
		{map[int][]int{32997: {5}}, fault.UnsupportedFeature, "ImageDepth"},
		{map[int][]int{339: {3}}, fault.UnsupportedFeature, "floating-point"},
		{map[int][]int{322: {0}}, fault.Malformed, "empty tiles"},
		{map[int][]int{256: {64}}, fault.Malformed, "4 offsets and 4 lengths for 8 tiles"},
		{map[int][]int{256: {1 << 30}, 257: {1 << 30}}, fault.TooLarge, "tiles, and the limit is"},
		{map[int][]int{325: {9, 9, 9, 1 << 30}}, fault.Truncated, "go on to byte"},
		{map[int][]int{330: {8}}, fault.Malformed, "cycle"},
		{map[int][]int{330: {1 << 30}}, fault.Truncated, "TIFF directory"},
	} {
		refused(t, tiffOf(withFields(pages[1], c.fields)), plan.Options{}, c.code, c.cause)
	}
	loop := tiffOf(pages[2], pages[2])
	second := binary.LittleEndian.Uint32(loop[10+12*loop[8]:])
	loop[second+2+12*uint32(loop[second])] = 8
	refused(t, loop, plan.Options{}, fault.Malformed, "cycle")

	huge := fixture.TIFF{Big: true, Pages: pages[2:]}.Bytes()
	copy(huge[16:], bytes.Repeat([]byte{0xFF}, 8))
	refused(t, huge, plan.Options{}, fault.Truncated, "TIFF directory")
}

func TestTIFFTilesMayShareBytesWithinABound(t *testing.T) {
	p := fixture.Generate(fixture.Spec{Width: 16, Height: 16})
	page := pageOf(p, encoder(t))
	shared := func(count, padding int) []byte {
		tile := append(slices.Clip(page.Tiles[0]), make([]byte, padding)...)
		layout := func(offset int) []byte {
			fields := map[int][]int{256: {16 * count}, 324: slices.Repeat([]int{offset}, count), 325: slices.Repeat([]int{len(tile)}, count)}
			return tiffOf(withFields(page, fields))
		}
		return append(layout(len(layout(0))), tile...)
	}
	check(t, shared(100, 0), plan.Options{Region: new(image.Rect(16*99, 0, 16*100, 16))}, p.Bands)
	refused(t, shared(2000, 1<<16), plan.Options{}, fault.TooLarge, "sharing")
}

func TestTIFFCutShort(t *testing.T) {
	levels, pages := pyramid(t, 1)
	data := tiffOf(pages[1:]...)
	checkEveryCut(t, data, 4, len(data), plan.Options{}, plan.Options{Level: 1})
	end := bytes.Index(data, slices.Concat(pages[1].Tiles[2:]...))
	check(t, data[:end], plan.Options{Partial: true}, blanked(levels[1], image.Rect(0, 16, 32, 32)), "partial")
}
