package container_test

import (
	"encoding/json"
	"image"
	"slices"
	"testing"

	"github.com/subband-dev/subband/internal/engine/backend"
	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/storage/source"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

// tiny keeps the seeds' codestreams short, so that most changes hit the container.
func tiny(f *testing.F, components int, subsampling ...image.Point) []byte {
	spec := fixture.Spec{Width: 4, Height: 4, Components: components, Depth: 2, Subsampling: subsampling}
	return fixture.OpenJPEG(f, fixture.Generate(spec), "-n", "2", "-mct", "0", "-C", "")
}

func FuzzBoxes(f *testing.F) {
	gml := fixture.Box("asoc", fixture.Box("lbl ", []byte("gml.data")),
		fixture.Box("asoc", fixture.Box("lbl ", []byte("gml.root-instance")), fixture.Box("xml ", []byte("<a/>"))))
	geoJP2 := fixture.Box("uuid", []byte("\xB1\x4B\xF8\xBD\x08\x3D\x4B\x43\xA5\xAE\x8C\xD7\xD5\xA6\xCE\x03II*\x00\x08\x00\x00\x00\x00\x00"))
	fuzzFiles(f,
		slices.Concat(fixture.Wrap(tiny(f, 1), fixture.Colr(fixture.Gray), fixture.Res(1, 1)), gml, geoJP2),
		fixture.Wrap(tiny(f, 3, image.Pt(1, 1), image.Pt(2, 2), image.Pt(2, 2)), fixture.Colr(fixture.SYCC)),
		fixture.Wrap(tiny(f, 2), fixture.ColrICC(slices.Concat(make([]byte, 16), []byte("GRAY"), make([]byte, 108))),
			fixture.Pclr(raster.Format{Depth: 9}, []int32{1, 2}), fixture.Cmap(fixture.Mapping{}, fixture.Mapping{Component: 1, Column: -1}),
			fixture.Cdef(fixture.Definition{Channel: 1, Color: 1}, fixture.Definition{Type: 1})))
}

func FuzzDICOM(f *testing.F) {
	grey, color := tiny(f, 1), tiny(f, 3)
	palette := [][]byte{photometric("PALETTE COLOR")}
	for c := range uint32(3) {
		palette = append(palette, fixture.Numbers(0x0028_1101+c, "US", 2, 1, 16), fixture.Numbers(0x0028_1201+c, "OW", 1, 2))
	}
	groups := fixture.OpenSequence(0x5200_9230, fixture.Sequence(0x0028_9145, rescale("2", "1e3")), nil)
	window := slices.Concat(fixture.Text(0x0028_1050, "DS", "40"), fixture.Text(0x0028_1051, "DS", "400"))
	fuzzFiles(f,
		fixture.DICOM{Frames: [][]byte{grey, fixture.Wrap(grey)}, FragmentBytes: 48, Elements: [][]byte{signedBits, groups, window}}.Bytes(),
		fixture.DICOM{Frames: [][]byte{color, color}, Table: fixture.ExtendedTable, Elements: [][]byte{photometric("YBR_FULL")}}.Bytes(),
		dicomOf(grey, palette...),
		slideOf(image.Pt(7, 4), [][]byte{grey, grey}),
		slideOf(image.Pt(7, 7), [][]byte{grey, grey}, positions(image.Pt(4, 0), image.Pt(0, 4))))
}

func FuzzTIFF(f *testing.F) {
	page := func(size image.Point, tiles ...[]byte) fixture.Page {
		return fixture.Page{Size: size, TileSize: image.Pt(4, 4), Tiles: tiles}
	}
	grey, narrow := tiny(f, 1), tiny(f, 3, image.Pt(1, 1), image.Pt(2, 1), image.Pt(2, 1))
	levels := []fixture.Page{page(image.Pt(7, 4), grey, grey), page(image.Pt(4, 2), grey)}
	strips := page(image.Pt(4, 6), nil, fixture.Wrap(grey))
	strips.Strips, strips.Fields = true, map[int][]int{tagPhotometric: {3}, 320: {1, 2, 3, 4, 5, 6}}
	fuzzFiles(f,
		tiffOf(levels...),
		fixture.TIFF{Big: true, BigEndian: true, Subdirectories: true, Pages: levels}.Bytes(),
		tiffOf(withFields(page(image.Pt(7, 3), narrow, narrow), map[int][]int{tagCompression: {33003}})),
		tiffOf(strips))
}

func FuzzNPY(f *testing.F) {
	data := make([]byte, 48)
	fuzzFiles(f, npyOf("'<f4'", "(12,)", data), npyOf("'>u2'", "(2, 4, 3)", data), npyOf("'<i8'", "(2L, 3L)", data),
		slices.Concat([]byte("\x93NUMPY\x02\x00\x37\x00\x00\x00{'descr':'|b1','fortran_order':True,'shape':(2,8,3),}\n "), data))
}

// fuzzFiles holds any bytes to the contract: a coded error, or a file that can be described, validated and decoded.
func fuzzFiles(f *testing.F, seeds ...[]byte) {
	for i, seed := range seeds {
		if _, err := tryDecode(f, seed, plan.Options{}); err != nil {
			f.Fatalf("seed %d: %v", i, err)
		}
		f.Add(seed, uint8(0))
		f.Add(seed[:len(seed)-20], uint8(0x47))
	}
	f.Fuzz(func(t *testing.T, data []byte, choice uint8) {
		src := onStorage(data)
		o := plan.Options{Partial: choice&1 != 0, Reduce: int(choice >> 1 & 1), Raw: choice&8 != 0}
		file, err := container.OpenAs(src, container.Limits{Samples: 1 << 16, Packets: 1 << 16}, container.Hints{Partial: o.Partial})
		if wantCode(t, err); err != nil {
			return
		}
		if _, err := json.Marshal(file.Info()); err != nil {
			t.Fatal(err)
		}
		if corner := int(choice >> 5); corner > 0 {
			o.Region = new(image.Rect(corner, corner, 3*corner, 3*corner))
		}
		o.Level = int(choice>>2&1) % len(file.Levels)
		o.Frame = new(int(choice>>4&1) % file.Levels[o.Level].Frames)
		wantCode(t, decodeAny(t, file, src, o))
		defects := container.NoDefects()
		wantCode(t, file.FindDefects(t.Context(), src, &defects))
		if err := file.Verify(src); err == nil && file.Cut == nil && !o.Partial && defects.DamagedTileCount > 0 {
			t.Fatalf("Verify passes what has %+v", defects.DamagedTiles)
		} else {
			wantCode(t, err)
		}
	})
}

func wantCode(t *testing.T, err error) {
	t.Helper()
	if err != nil && fault.CodeOf(err) == "" {
		t.Fatal(err)
	}
}

func decodeAny(t *testing.T, file *container.File, src *source.Source, o plan.Options) error {
	s, err := plan.Select(file, o)
	if err != nil {
		return err
	}
	return decoder.Run(t.Context(), []backend.Task{{Source: src, Selection: s, Pixels: s.NewImage()}})[0].Err
}
