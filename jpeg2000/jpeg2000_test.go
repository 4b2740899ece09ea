package jpeg2000

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"flag"
	"image"
	"image/color"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

var update = flag.Bool("update", false, "encode the examples' file again")

func mustDecode(t *testing.T, data []byte, o Options) image.Image {
	t.Helper()
	img, err := DecodeWithOptions(t.Context(), bytes.NewReader(data), o)
	if err != nil {
		t.Fatal(err)
	}
	return img
}

// configAgrees checks DecodeConfig against the image that Decode gave.
func configAgrees(t *testing.T, data []byte, img image.Image) {
	t.Helper()
	config, format, err := image.DecodeConfig(bytes.NewReader(data))
	if err != nil || format != "jpeg2000" || config.ColorModel != img.ColorModel() || image.Rect(0, 0, config.Width, config.Height) != img.Bounds() {
		t.Errorf("config %+v of %q (%v) does not describe a %T of %v", config, format, err, img, img.Bounds())
	}
}

func samePixels(t *testing.T, img image.Image, want func(x, y int) color.Color) {
	t.Helper()
	for y := img.Bounds().Min.Y; y < img.Bounds().Max.Y; y++ {
		for x := img.Bounds().Min.X; x < img.Bounds().Max.X; x++ {
			if img.At(x, y) != want(x, y) {
				t.Fatalf("(%d, %d) of %v is %#v, want %#v", x, y, img.Bounds(), img.At(x, y), want(x, y))
			}
		}
	}
}

func TestTheExamplesFile(t *testing.T) {
	const path = "testdata/gradient.jph"
	if *update {
		picture := fixture.Paint(fixture.Spec{Width: 256, Height: 128, Components: 3}, func(c, x, y int) int32 { return int32([]int{x, y, 200}[c]) })
		if err := os.WriteFile(path, fixture.Wrap(fixture.OpenJPH(t, picture), fixture.Colr(fixture.SRGB)), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	samePixels(t, mustDecode(t, data, Options{}), func(x, y int) color.Color { return color.RGBA{uint8(x), uint8(y), 200, 255} })
}

func TestTypesAndValues(t *testing.T) {
	gray, rgb := fixture.Colr(fixture.Gray), fixture.Colr(fixture.SRGB)
	alphaFirst := func(kind uint16) []byte {
		return fixture.Cdef(fixture.Definition{Type: kind}, fixture.Definition{Channel: 1, Color: 3},
			fixture.Definition{Channel: 2, Color: 2}, fixture.Definition{Channel: 3, Color: 1})
	}
	palette := slices.Concat(fixture.Pclr(raster.Format{Depth: 8}, []int32{0, 7}, []int32{0, 8}, []int32{0, 9}),
		fixture.Cmap(fixture.Mapping{}, fixture.Mapping{Column: 1}, fixture.Mapping{Column: 2}))
	for name, test := range map[string]struct {
		depth   int // negative if signed
		samples []int32
		boxes   []byte
		want    color.Color
	}{
		"grey":               {8, []int32{77}, nil, color.Gray{77}},
		"1 bit":              {1, []int32{1}, nil, color.Gray{255}},
		"5 bits":             {5, []int32{3}, gray, color.Gray{25}},
		"12 bits":            {12, []int32{4095}, nil, color.Gray16{65535}},
		"16 bits":            {16, []int32{2999}, nil, color.Gray16{2999}},
		"20 bits":            {20, []int32{1 << 19}, nil, color.Gray16{32768}},
		"signed":             {-16, []int32{-1000}, nil, color.Gray16{31768}},
		"two components":     {8, []int32{5, 6}, nil, color.NRGBA{5, 5, 5, 6}},
		"three components":   {8, []int32{5, 6, 7}, nil, color.RGBA{5, 6, 7, 255}},
		"four components":    {16, []int32{5, 6, 7, 8}, nil, color.NRGBA64{5, 6, 7, 8}},
		"five components":    {8, []int32{5, 6, 7, 8, 9}, nil, color.RGBA{5, 6, 7, 255}},
		"grey and another":   {8, []int32{5, 6}, gray, color.Gray{5}},
		"RGB and another":    {10, []int32{0, 1023, 512, 8}, rgb, color.RGBA64{0, 65535, 32800, 65535}},
		"alpha, then BGR":    {8, []int32{6, 5, 7, 8}, slices.Concat(rgb, alphaFirst(1)), color.NRGBA{8, 7, 5, 6}},
		"beyond their alpha": {8, []int32{6, 5, 7, 8}, slices.Concat(rgb, alphaFirst(2)), color.RGBA{6, 6, 5, 6}},
		"palette":            {1, []int32{1}, slices.Concat(rgb, palette), color.RGBA{7, 8, 9, 255}},
		"sYCC":               {8, []int32{100, 128, 178}, fixture.Colr(fixture.SYCC), color.RGBA{170, 64, 100, 255}},
		"CMYK":               {16, []int32{0, 257, 514, 65535}, fixture.Colr(fixture.CMYK), color.CMYK{0, 1, 2, 255}},
	} {
		t.Run(name, func(t *testing.T) {
			spec := fixture.Spec{Width: 6, Height: 8, Components: len(test.samples), Depth: max(test.depth, -test.depth), Signed: test.depth < 0}
			data := fixture.OpenJPEG(t, fixture.Paint(spec, func(c, _, _ int) int32 { return test.samples[c] }), "-n", "2")
			if test.boxes != nil {
				data = fixture.Wrap(data, test.boxes)
			}
			img := mustDecode(t, data, Options{})
			samePixels(t, img, func(_, _ int) color.Color { return test.want })
			configAgrees(t, data, img)
		})
	}
}

func TestSubsampledComponentsAreRepeated(t *testing.T) {
	spec := fixture.Spec{Seed: 1, Width: paintWidth + 14, Height: 24, Origin: image.Pt(6, 4), Components: 3, Subsampling: []image.Point{{1, 1}, {2, 2}, {3, 4}}}
	picture := fixture.Generate(spec)
	data := fixture.OpenJPH(t, picture, "-prog_order", "LRCP")
	samePixels(t, mustDecode(t, data, Options{}), func(x, y int) color.Color {
		at := func(c int) uint8 { return picture.Bands[c].Bytes(x/spec.Step(c).X, y/spec.Step(c).Y, 1)[0] }
		return color.RGBA{at(0), at(1), at(2), 255}
	})
	regionsAreCrops(t, data)
}

func regionsAreCrops(t *testing.T, data []byte) {
	t.Helper()
	r, size := rand.New(rand.NewPCG(1, 1)), mustDecode(t, data, Options{}).Bounds().Size()
	for reduce := range 3 {
		whole := mustDecode(t, data, Options{Reduce: reduce})
		for range 10 {
			region := image.Rect(0, 0, 4+r.IntN(40), 4+r.IntN(40)).Add(image.Pt(r.IntN(size.X-4), r.IntN(size.Y-4)))
			img := mustDecode(t, data, Options{Region: region, Reduce: reduce})
			if reduce == 0 && img.Bounds() != region.Intersect(whole.Bounds()) || img.Bounds().Empty() || !img.Bounds().In(whole.Bounds()) {
				t.Fatalf("region %v at reduce %d has bounds %v", region, reduce, img.Bounds())
			}
			samePixels(t, img, whole.At)
		}
	}
}

func TestRegionsAreCrops(t *testing.T) {
	regionsAreCrops(t, fixture.Read(t, fixture.HTTiled))
	regionsAreCrops(t, fixture.Read(t, fixture.ClassicLayers))
}

func TestLayers(t *testing.T) {
	data := fixture.Read(t, fixture.ClassicLayers)
	all := mustDecode(t, data, Options{})
	for layers, wantAll := range map[int]bool{1: false, 2: false, 3: true, 9: true} {
		if reflect.DeepEqual(mustDecode(t, data, Options{Layers: layers}), all) != wantAll {
			t.Errorf("%d of 3 layers equal the whole: %v", layers, !wantAll)
		}
	}
}

func TestReaders(t *testing.T) {
	data := fixture.Read(t, fixture.ClassicLossless)
	advanced := bytes.NewReader(append([]byte{0}, data...))
	_, _ = advanced.ReadByte()
	pipe, input, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = pipe.Close() }()
	go func() {
		_, _ = input.Write(data)
		_ = input.Close()
	}()
	want := mustDecode(t, data, Options{})
	for name, r := range map[string]io.Reader{"advanced": advanced, "pipe": pipe, "slow": iotest.OneByteReader(bytes.NewReader(data))} {
		if got, err := Decode(r); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: another image, or %v", name, err)
		}
	}
}

func TestDecodeConfigStopsAfterTheGeometry(t *testing.T) {
	for _, name := range []string{fixture.HTLossy, fixture.HTTiled, fixture.ClassicLossless} {
		data := fixture.Read(t, name)
		configAgrees(t, data, mustDecode(t, data, Options{}))
		start := bytes.Index(data, []byte(codestreamSignature))
		end := start + sizLength + int(binary.BigEndian.Uint16(data[start+sizLength:]))
		if _, err := DecodeConfig(io.MultiReader(bytes.NewReader(data[:end]), iotest.ErrReader(os.ErrClosed))); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		for cut := 1; cut < end; cut++ {
			if _, err := DecodeConfig(bytes.NewReader(data[:cut])); !errors.Is(err, io.ErrUnexpectedEOF) {
				t.Fatalf("%s, cut at %d: %v", name, cut, err)
			}
		}
	}
}

func TestHeaderAfterTheCodestream(t *testing.T) {
	data := fixture.Wrap(fixture.Read(t, fixture.HTLossless), fixture.Colr(fixture.Gray))
	header, stream := bytes.Index(data, []byte("jp2h"))-4, bytes.Index(data, []byte("jp2c"))-4
	data = slices.Concat(data[:header], data[stream:], data[header:stream])
	img := mustDecode(t, data, Options{})
	if configAgrees(t, data, img); img.ColorModel() != color.GrayModel {
		t.Errorf("got a %T", img)
	}
}

func TestErrors(t *testing.T) {
	sound := fixture.Read(t, fixture.HTLossless)
	changed := func(at int, with string) []byte { return slices.Concat(sound[:at], []byte(with), sound[at+len(with):]) }
	huge := changed(sizImageEnd, "\x00\x00\x80\x00\x00\x00\x80\x00"+strings.Repeat("\x00", 8)+"\x00\x00\x80\x00\x00\x00\x80\x00")
	for name, test := range map[string]struct {
		data    []byte
		options Options
		want    error
		says    string
	}{
		"empty":             {nil, Options{}, ErrMalformed, "empty"},
		"foreign":           {[]byte("\x89PNG\r\n"), Options{}, ErrMalformed, "PNG"},
		"in DICOM":          {fixture.DICOM{Frames: [][]byte{sound}}.Bytes(), Options{}, ErrMalformed, "DICOM"},
		"an array":          {[]byte("\x93NUMPY\x01\x00"), Options{}, ErrMalformed, "npy"},
		"cut":               {sound[:len(sound)/2], Options{}, ErrMalformed, "cut short"},
		"damaged block":     {changed(len(sound)-3, "\xFF"), Options{}, ErrMalformed, "code-block"},
		"35 bits":           {changed(sizComponents+2, "\x22"), Options{}, ErrUnsupported, "35 bits"},
		"huge":              {huge, Options{}, ErrTooLarge, "MaxSamples"},
		"over the limit":    {sound, Options{MaxSamples: 97*61*3 - 1}, ErrTooLarge, "MaxSamples"},
		"region outside":    {sound, Options{Region: image.Rect(97, 0, 99, 9)}, ErrOptions, "0 to 96"},
		"empty region":      {sound, Options{Region: image.Rect(5, 5, 5, 9)}, ErrOptions, "at least 1"},
		"reduced away":      {sound, Options{Region: image.Rect(1, 1, 2, 2), Reduce: 1}, ErrOptions, "widen"},
		"too many levels":   {sound, Options{Reduce: math.MaxInt}, ErrOptions, "from 0 to"},
		"a negative reduce": {sound, Options{Reduce: -1}, ErrOptions, "from 0 to"},
	} {
		img, err := DecodeWithOptions(t.Context(), bytes.NewReader(test.data), test.options)
		if img != nil || !errors.Is(err, test.want) || !strings.Contains(err.Error(), test.says) {
			t.Errorf("%s: got %v, want %v and %q", name, err, test.want, test.says)
		}
	}
	mustDecode(t, sound, Options{MaxSamples: 97 * 61 * 3})
	mustDecode(t, sound, Options{MaxSamples: 12, Region: image.Rect(math.MinInt, math.MinInt, 2, 2)})
}

func TestOthersErrorsPassThrough(t *testing.T) {
	data := fixture.Read(t, fixture.HTTiled)
	failing := func() io.Reader { return io.MultiReader(bytes.NewReader(data[:40]), iotest.ErrReader(os.ErrClosed)) }
	if _, err := Decode(failing()); !errors.Is(err, os.ErrClosed) {
		t.Errorf("Decode: %v", err)
	}
	if _, err := DecodeConfig(failing()); !errors.Is(err, os.ErrClosed) {
		t.Errorf("DecodeConfig: %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := DecodeWithOptions(ctx, bytes.NewReader(data), Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: %v", err)
	}
}

func TestWarn(t *testing.T) {
	const cieLab = 14
	var told []string
	mustDecode(t, fixture.Wrap(fixture.Read(t, fixture.HTLossless), fixture.Colr(cieLab)), Options{Warn: func(m string) { told = append(told, m) }})
	if len(told) != 1 || !strings.Contains(told[0], "CIELab") {
		t.Errorf("told %q", told)
	}
}

func TestCorpusConfigsAgree(t *testing.T) {
	for _, entry := range fixture.Corpus(t) {
		t.Run(entry.File, func(t *testing.T) {
			data := entry.Read(t)
			configAgrees(t, data, mustDecode(t, data, Options{}))
		})
	}
}

func FuzzDecode(f *testing.F) {
	for _, name := range []string{fixture.HTLossy, fixture.HTTiled, fixture.ClassicLayers, fixture.Checkerboard} {
		f.Add(fixture.Read(f, name))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		_, configErr := DecodeConfig(bytes.NewReader(data))
		img, err := DecodeWithOptions(t.Context(), bytes.NewReader(data), Options{MaxSamples: 1 << 18})
		for _, err := range []error{configErr, err} {
			if _, ours := errors.AsType[*decodeError](err); err != nil && !ours {
				t.Fatal(err)
			}
		}
		if err == nil {
			configAgrees(t, data, img)
		}
	})
}
