package export

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/testkit/fixture"
	"github.com/subband-dev/subband/internal/view/window"
)

func unsigned(depth int) raster.Format { return raster.Format{Depth: depth} }
func signed(depth int) raster.Format   { return raster.Format{Depth: depth, Signed: true} }

func picture(width, height int, formats ...raster.Format) *raster.Image {
	img := &raster.Image{}
	for i, f := range formats {
		spec := fixture.Spec{Seed: uint64(i), Width: width, Height: height, Depth: f.Depth, Signed: f.Signed}
		img.Bands = append(img.Bands, fixture.Generate(spec).Bands[0])
	}
	return img
}

func rowOf(format raster.Format, samples ...int32) raster.Band {
	band := raster.NewBand(format, len(samples), 1)
	band.SetRow(0, 0, samples)
	return band
}

// ordered lists the samples as the layout has them.
func ordered(img *raster.Image, channelsFirst bool) []int32 {
	count := img.Bands[0].Width * img.Bands[0].Height
	all := make([]int32, count*len(img.Bands))
	for c, band := range img.Bands {
		for i, v := range fixture.Samples(band) {
			if channelsFirst {
				all[c*count+i] = v
			} else {
				all[i*len(img.Bands)+c] = v
			}
		}
	}
	return all
}

func iccProfile(space string, size int) []byte {
	icc := picture(size, 1, unsigned(8)).Bands[0].Data
	binary.BigEndian.PutUint32(icc, uint32(size))
	copy(icc[16:], space)
	return icc
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func encoded(t *testing.T, img *raster.Image, o Options) []byte {
	t.Helper()
	var out bytes.Buffer
	must(t, Write(&out, img, o))
	return out.Bytes()
}

func saved(t *testing.T, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(path, data, 0o600))
	return path
}

// output runs a reader, which must have no complaint.
func output(t *testing.T, program string, args ...string) string {
	t.Helper()
	var complaints strings.Builder
	cmd := exec.Command(program, args...)
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil || complaints.Len() > 0 {
		t.Fatalf("%s: %v: %s", program, err, &complaints)
	}
	return string(out)
}

// arrays are images whose types npy, raw and TIFF must get right.
var arrays = []struct {
	dtype   string
	formats []raster.Format
}{
	{"uint8", []raster.Format{unsigned(1)}},
	{"uint8", []raster.Format{unsigned(8), unsigned(8), unsigned(8)}},
	{"int8", []raster.Format{signed(4), unsigned(7)}},
	{"int16", []raster.Format{signed(8), unsigned(8)}},
	{"uint16", []raster.Format{unsigned(15)}},
	{"uint16", []raster.Format{unsigned(16), unsigned(8), unsigned(12), unsigned(9), unsigned(1)}},
	{"int32", []raster.Format{signed(3), unsigned(16), unsigned(31)}},
	{"uint32", []raster.Format{unsigned(24)}},
}

func TestNumpyReadsNPYAndRaw(t *testing.T) {
	const script = `import sys, numpy
for path in sys.argv[1:]:
    a = numpy.load(path)
    print(a.dtype, "[%s]" % " ".join(map(str, a.shape)), "[%s]" % " ".join(map(str, a.ravel())))`
	args, want := []string{}, ""
	for _, a := range arrays {
		for _, chw := range []bool{false, true} {
			img, o := picture(7, 4, a.formats...), Options{Format: NPY, ChannelsFirst: chw}
			npy := encoded(t, img, o)
			dtype, shape := Describe([]*raster.Image{img}, o)
			if dtype != a.dtype || (len(shape) == 2) != (len(img.Bands) == 1) {
				t.Errorf("%v is described as %s %v, want %s", a.formats, dtype, shape, a.dtype)
			}
			if raw := encoded(t, img, Options{Format: Raw, ChannelsFirst: chw}); !bytes.Equal(raw, npy[128:]) {
				t.Errorf("%v: raw is not npy's data", a.formats)
			}
			args, want = append(args, saved(t, npy)), want+fmt.Sprintln(dtype, shape, ordered(img, chw))
		}
	}
	if got := fixture.Numpy(t, script, args...); got != want {
		t.Errorf("numpy read\n%s\nwant\n%s", got, want)
	}
}

// valuesOf makes a row of any type.
func valuesOf[T float32 | float64 | int64 | uint64 | uint32 | uint16](format raster.Format, samples ...T) raster.Band {
	data, _ := binary.Append(nil, binary.LittleEndian, samples)
	return raster.Band{Format: format, Width: len(samples), Height: 1, Data: data}
}

func float(depth int) raster.Format { return raster.Format{Depth: depth, Signed: true, Float: true} }

func TestNumpyReadsFloatsAndWideIntegers(t *testing.T) {
	const script = `import sys, numpy
for path in sys.argv[1:]:
    a = numpy.load(path)
    print(a.dtype, a.ravel().tolist())`
	single := valuesOf(float(32), 0.25, float32(math.NaN()))
	args, want := []string{}, ""
	for text, bands := range map[string][]raster.Band{
		"float16 [1.0, -2.0]":                   {valuesOf[uint16](float(16), 0x3C00, 0xC000)},
		"float32 [0.25, -inf, nan, 3.0]":        {single, valuesOf(float(32), float32(math.Inf(-1)), 3)},
		"float32 [0.25, 65535.0, nan, 0.0]":     {single, rowOf(unsigned(16), 65535, 0)},
		"float64 [0.25, 16777217.0, nan, -1.0]": {single, rowOf(signed(31), 1<<24+1, -1)},
		"float64 [1e+300, 0.1]":                 {valuesOf(float(64), 1e300), valuesOf(float(64), 0.1)},
		"int64 [-9223372036854775807, 7]":       {valuesOf[int64](signed(64), math.MinInt64+1), valuesOf[int64](signed(64), 7)},
		"uint64 [18446744073709551615, 1]":      {valuesOf[uint64](unsigned(64), math.MaxUint64), valuesOf[uint64](unsigned(64), 1)},
		"int64 [4294967295, -3]":                {valuesOf[uint32](unsigned(32), math.MaxUint32), rowOf(signed(8), -3)},
	} {
		args, want = append(args, saved(t, encoded(t, &raster.Image{Bands: bands}, Options{}))), want+text+"\n"
	}
	if got := fixture.Numpy(t, script, args...); got != want {
		t.Errorf("numpy read\n%s\nwant\n%s", got, want)
	}
}

func TestViewsFollowTheFileAndSkipWhatIsNotFinite(t *testing.T) {
	ct, own := rowOf(signed(12), -1000, 40, 2000), &[2]float64{-160, 240}
	auto, inf := &window.Choice{Auto: true}, math.Inf(1)
	for name, c := range map[string]struct {
		band    raster.Band
		meaning raster.Meaning
		window  *window.Choice
		want    []byte
	}{
		"its window":         {ct, raster.Meaning{Shading: raster.Shading{Window: own}}, auto, []byte{0, 128, 255}},
		"ours instead":       {ct, raster.Meaning{Shading: raster.Shading{Window: own}}, &window.Choice{Low: 40, High: 41}, []byte{0, 0, 255}},
		"lowest is white":    {ct, raster.Meaning{Shading: raster.Shading{Window: own, Inverted: true}}, auto, []byte{255, 127, 0}},
		"no view, no change": {rowOf(unsigned(8), 1, 2), raster.Meaning{Shading: raster.Shading{Window: own, Inverted: true}}, nil, []byte{1, 2}},
		"floats":             {valuesOf(float(64), -inf, 1, 2, 5, inf, math.NaN()), raster.Meaning{}, auto, []byte{0, 0, 64, 255, 255, 0}},
		"masked stays black": {valuesOf(float(64), 1, 2, math.NaN()), raster.Meaning{Shading: raster.Shading{Inverted: true}}, auto, []byte{255, 0, 0}},
		"huge floats":        {valuesOf(float(64), -1e308, 0, 1e308), raster.Meaning{}, auto, []byte{0, 128, 255}},
		"flat uint64":        {valuesOf[uint64](unsigned(64), math.MaxUint64), raster.Meaning{}, auto, []byte{255}},
	} {
		img := &raster.Image{Bands: []raster.Band{c.band}, Meaning: c.meaning}
		if got := encoded(t, img, Options{Format: Raw, Window: c.window}); !bytes.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestShapes(t *testing.T) {
	img := picture(7, 4, signed(12), signed(12))
	for want, o := range map[string]Options{
		"int16 [4 7 2]": {},
		"int16 [2 4 7]": {ChannelsFirst: true},
		"uint8 [4 7 2]": {Window: &window.Choice{Auto: true}},
	} {
		if dtype, shape := Describe([]*raster.Image{img}, o); fmt.Sprint(dtype, " ", shape) != want {
			t.Errorf("got %s %v, want %s", dtype, shape, want)
		}
	}
}

func TestWindow(t *testing.T) {
	ct := rowOf(signed(12), -1000, -160, 40, 240, 2000)
	for name, c := range map[string]struct {
		window window.Choice
		alpha  bool
		bands  []raster.Band
		want   []byte
	}{
		"range":         {window.Choice{Low: -160, High: 240}, false, []raster.Band{ct}, []byte{0, 0, 128, 255, 255}},
		"auto":          {window.Choice{Auto: true}, false, []raster.Band{ct}, []byte{0, 71, 88, 105, 255}},
		"bands jointly": {window.Choice{Auto: true}, false, []raster.Band{rowOf(unsigned(8), 10, 20), rowOf(unsigned(8), 20, 61)}, []byte{0, 50, 50, 255}},
		"flat":          {window.Choice{Auto: true}, false, []raster.Band{rowOf(unsigned(16), 65535)}, []byte{255}},
		"alpha apart":   {window.Choice{Auto: true}, true, []raster.Band{rowOf(unsigned(12), 5, 9), rowOf(unsigned(12), 4095, 819)}, []byte{0, 255, 255, 51}},
	} {
		img := &raster.Image{Bands: c.bands, Meaning: raster.Meaning{Alpha: c.alpha}}
		if got := encoded(t, img, Options{Format: Raw, ChannelsFirst: true, Window: &c.window}); !bytes.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestRefusalsNameTheWayOut(t *testing.T) {
	bytewide := func(n int) *raster.Image { return picture(4, 4, slices.Repeat([]raster.Format{unsigned(8)}, n)...) }
	meaning := func(m raster.Meaning) *raster.Image { return &raster.Image{Bands: bytewide(4).Bands, Meaning: m} }
	for i, c := range []struct {
		img    *raster.Image
		o      Options
		wayOut string
	}{
		{picture(4, 4, signed(8)), Options{Format: PNG}, "window="},
		{&raster.Image{Bands: []raster.Band{valuesOf(float(64), 1.0)}}, Options{Format: PNG}, "floating-point samples; add window="},
		{picture(4, 4, unsigned(17)), Options{Format: PNG}, "window="},
		{picture(4, 4, unsigned(9)), Options{Format: JPEG}, "window="},
		{picture(65536, 1, unsigned(8)), Options{Format: JPEG}, "reduce"},
		{bytewide(5), Options{Format: PNG}, "bands="},
		{bytewide(4), Options{Format: JPEG}, "bands="},
		{bytewide(3), Options{Format: PNG, ChannelsFirst: true}, "layout"},
		{bytewide(1), Options{Format: "gif"}, "npy"},
		{bytewide(1), Options{Window: &window.Choice{Low: 3, High: 3}}, "lo below hi"},
		{bytewide(1), Options{Window: &window.Choice{Low: math.NaN(), High: 3}}, "finite"},
		{bytewide(1), Options{Window: &window.Choice{High: math.Inf(1)}}, "finite"},
		{meaning(raster.Meaning{Space: raster.CMYK}), Options{Format: PNG}, "tiff"},
		{meaning(raster.Meaning{Alpha: true, Premultiplied: true}), Options{Format: PNG}, "tiff"},
		{&raster.Image{Bands: []raster.Band{rowOf(unsigned(8), 1, 2), rowOf(unsigned(8), 1)}}, Options{}, "bands=1"},
		{&raster.Image{Bands: []raster.Band{rowOf(unsigned(8))}}, Options{}, "region"},
	} {
		var out bytes.Buffer
		err := Write(&out, c.img, c.o)
		if fault.CodeOf(err) != fault.InvalidRequest || !strings.Contains(err.Error(), c.wayOut) || out.Len() > 0 {
			t.Errorf("case %d: got %v after %d bytes, want a refusal that names %q", i, err, out.Len(), c.wayOut)
		}
	}
}

func TestWriteReportsAClosedReader(t *testing.T) {
	reader, writer := io.Pipe()
	must(t, reader.Close())
	img := picture(400, 400, unsigned(8), unsigned(8), unsigned(8))
	for _, format := range Formats() {
		if err := Write(writer, img, Options{Format: format}); !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("%s: got %v", format, err)
		}
	}
}

func BenchmarkWrite(b *testing.B) {
	img := picture(2048, 2048, unsigned(8), unsigned(8), unsigned(8))
	all := []Options{{Format: TIFF, Compression: Deflate}, {Format: TIFF, Compression: Zstd}}
	for _, format := range Formats() {
		all = append(all, Options{Format: format})
	}
	for _, o := range all {
		b.Run(string(o.Format)+string(o.Compression), func(b *testing.B) {
			b.SetBytes(3 * 2048 * 2048)
			for b.Loop() {
				if err := Write(io.Discard, img, o); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
