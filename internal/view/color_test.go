package view_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"image"
	"image/color"
	"math"
	"slices"
	"testing"

	"github.com/subband-dev/subband/internal/testkit/fixture"
	"github.com/subband-dev/subband/internal/view"
)

func TestADarkMasterKeepsItsTones(t *testing.T) {
	dark := func(components int) []byte {
		spec := fixture.Spec{Width: 101, Height: 32, Depth: 16, Components: components}
		return fixture.OpenJPEG(t, fixture.Paint(spec, func(_, x, _ int) int32 { return int32(257 * (10 + x)) }))
	}
	label := func(text string) []byte { return fixture.Box("lbl ", []byte(text)) }
	grid := `<RectifiedGrid><origin><Point srsName="EPSG:32633"><pos>5 5</pos></Point></origin><offsetVector>10 0</offsetVector><offsetVector>0 -10</offsetVector></RectifiedGrid>`
	place := fixture.Box("asoc", label("gml.data"), fixture.Box("asoc", label("gml.root-instance"), fixture.Box("xml ", []byte(grid))))
	rgb, profile := fixture.Wrap(dark(3), fixture.Colr(16)), slices.Concat(make([]byte, 16), []byte("GRAY"), make([]byte, 108))
	for name, c := range map[string]struct {
		file []byte
		look view.Look
		want uint8
	}{
		"sRGB":           {rgb, view.Look{}, 60},
		"one of its own": {rgb, view.Look{Bands: []int{2}}, 60},
		"a grey profile": {fixture.Wrap(dark(1), fixture.ColrICC(profile)), view.Look{}, 60},
		"asked for":      {rgb, view.Look{AutoWindow: true}, 128},
		"plain grey":     {fixture.Wrap(dark(1), fixture.Colr(fixture.Gray)), view.Look{}, 128},
		"undeclared":     {dark(3), view.Look{}, 128},
		"georeferenced":  {slices.Concat(rgb, place), view.Look{}, 128},
	} {
		t.Run(name, func(t *testing.T) {
			wantPixel(t, show(t, openAs(t, c.file, c.look), "50,1,1,1/max/0/default.png"), 0, 0, gray(c.want), 1)
		})
	}
}

// The colours are sRGB's white, mid-grey, red and blue, as CSS Color 4 gives them in Lab under D50.
func TestCIELabIsShownInRGB(t *testing.T) {
	lab := [][3]float64{{100, 0, 0}, {53.585, 0, 0}, {54.29, 80.8, 69.89}, {44.36, 36.05, -58.99}}
	want := []color.NRGBA{gray(255), gray(128), {255, 0, 0, 255}, {118, 84, 205, 255}}
	for _, c := range []struct {
		depth      int
		parameters []uint32 // the range and the offset of each
		declared   bool
	}{
		{8, []uint32{100, 0, 170, 128, 200, 96}, false},
		{16, []uint32{100, 0, 170, 1 << 15, 200, 3 << 13}, false},
		{8, []uint32{100, 0, 255, 128, 255, 128}, true},
	} {
		picture := fixture.Paint(fixture.Spec{Width: 4, Height: 4, Components: 3, Depth: c.depth}, func(band, x, _ int) int32 {
			return int32(math.Round(lab[x][band]/float64(c.parameters[2*band])*float64(int(1)<<c.depth-1))) + int32(c.parameters[2*band+1])
		})
		box := []byte{1, 0, 0, 0, 0, 0, 14}
		if c.declared {
			box, _ = binary.Append(box, binary.BigEndian, append(c.parameters, 0x00443530))
		}
		shown := show(t, open(t, fixture.Wrap(fixture.OpenJPEG(t, picture, "-n", "1", "-mct", "0"), fixture.Box("colr", box))), "full/max/0/default.png")
		for x := range want {
			wantPixel(t, shown, x, 0, want[x], map[bool]float64{false: 2, true: 8}[x == 2]) // Near 0, sRGB's curve is steep.
		}
	}
}

func TestCIELabInTIFF(t *testing.T) {
	// Every other pixel has a* and b* just below 0, which must not blend into a colour.
	for photometric, zero := range map[int]int32{8: 0, 9: 128} {
		picture := fixture.Paint(fixture.Spec{Width: 32, Height: 32, Components: 3}, func(band, x, _ int) int32 {
			return []int32{137, (zero - int32(x%2)) & 255}[min(band, 1)]
		})
		size := image.Pt(32, 32)
		page := fixture.Page{Size: size, TileSize: size, Tiles: [][]byte{fixture.OpenJPEG(t, picture, "-n", "1", "-mct", "0")}, Fields: map[int][]int{262: {photometric}}}
		wantPixel(t, show(t, open(t, fixture.TIFF{Pages: []fixture.Page{page}}.Bytes()), "full/20,/0/default.png"), 9, 9, gray(128), 3)
	}
}

func TestAProfileWithoutRealPrimariesIsLeftOut(t *testing.T) {
	profile := func(columns ...[3]float64) []byte {
		data := slices.Concat(make([]byte, 16), []byte("RGB "), make([]byte, 108), []byte{0, 0, 0, 3})
		for i, name := range []string{"rXYZ", "gXYZ", "bXYZ"} {
			data = append(append(data, name...), 0, 0, 0, byte(168+20*i), 0, 0, 0, 20)
		}
		for _, column := range columns {
			data = append(data, "XYZ \x00\x00\x00\x00"...)
			for _, v := range column {
				data = binary.BigEndian.AppendUint32(data, uint32(int32(v*65536)))
			}
		}
		return data
	}
	for kept, icc := range map[bool][]byte{
		true:  profile([3]float64{0.436, 0.222, 0.014}, [3]float64{0.385, 0.717, 0.097}, [3]float64{0.143, 0.061, 0.714}),
		false: profile([3]float64{}, [3]float64{-32768}, [3]float64{}),
	} {
		m := open(t, fixture.Wrap(fixture.Read(t, fixture.HTLossless), fixture.ColrICC(icc)))
		for format, mark := range map[string]string{"png": "iCCP", "jpg": "ICC_PROFILE", "tif": "gXYZ"} {
			r, err := parse(m.Size(), "full/9,/0/default."+format)
			must(t, err)
			picture, err := m.Render(t.Context(), r)
			if err != nil || bytes.Contains(picture.File, []byte(mark)) != kept {
				t.Errorf("%s: %v; the profile should be kept: %v", format, err, kept)
			}
		}
	}
}

func TestVOIAndModalityTables(t *testing.T) {
	ramp := fixture.OpenJPEG(t, fixture.Paint(fixture.Spec{Width: 101, Height: 32, Depth: 12}, func(_, x, _ int) int32 { return int32(x) }))
	table := func(tag uint32, first, bits int, entry func(i float64) float64) []byte {
		entries := make([]int, 101)
		for i := range entries {
			entries[i] = int(math.Round(entry(float64(i))))
		}
		return fixture.Sequence(tag, slices.Concat(fixture.Numbers(0x0028_3002, "US", 101, first, bits), fixture.Numbers(0x0028_3006, "OW", entries...)))
	}
	root := func(first, bits int, top float64) []byte {
		return table(0x0028_3010, first, bits, func(i float64) float64 { return top * math.Sqrt(i/100) })
	}
	decimal := func(tag uint32, v float64) []byte { return fixture.Text(tag, "DS", fmt.Sprint(v)) }
	squares := table(0x0028_3000, 0, 16, func(i float64) float64 { return i * i })
	for name, c := range map[string]struct {
		elements [][]byte
		look     view.Look
		at25     uint8
	}{
		"a VOI LUT":             {[][]byte{root(0, 16, 65535)}, view.Look{}, 128},
		"12 bits said to be 16": {[][]byte{root(0, 16, 4095)}, view.Look{}, 128},
		"beside a window":       {[][]byte{root(9, 10, 1023), decimal(0x0028_1050, 900), decimal(0x0028_1051, 10)}, view.Look{}, 102},
		"inverted":              {[][]byte{root(9, 10, 1023), fixture.Text(0x0028_0004, "CS", "MONOCHROME1")}, view.Look{}, 153},
		"after a slope":         {[][]byte{root(-100, 16, 65535), decimal(0x0028_1052, -59), decimal(0x0028_1053, -1)}, view.Look{}, 102},
		"replaced":              {[][]byte{root(0, 16, 65535)}, view.Look{Window: []float64{0, 255}}, 25},
		"a sigmoid":             {[][]byte{decimal(0x0028_1050, 20), decimal(0x0028_1051, 20), fixture.Text(0x0028_1056, "CS", "SIGMOID")}, view.Look{}, 186},
		"a Modality LUT":        {[][]byte{squares}, view.Look{}, 16},
		"and a window":          {[][]byte{squares, decimal(0x0028_1050, 628), decimal(0x0028_1051, 256)}, view.Look{}, 125},
		"and ours in its units": {[][]byte{squares}, view.Look{Window: []float64{600, 855}, Rescale: true}, 25},
	} {
		t.Run(name, func(t *testing.T) {
			m := openAs(t, fixture.DICOM{Frames: [][]byte{ramp}, Elements: c.elements}.Bytes(), c.look)
			wantPixel(t, show(t, m, "25,1,1,1/max/0/default.png"), 0, 0, gray(c.at25), 1)
		})
	}
}
