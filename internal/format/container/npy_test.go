package container_test

import (
	"encoding/binary"
	"fmt"
	"image"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/subband-dev/subband/internal/engine/backend"
	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

// saveArrays has numpy write every type in both byte orders, both layouts and each rank.
// A sample is 20y + 3x + band, less 50 if the type has a sign.
const saveArrays = `import itertools, sys, numpy
y, x, band = numpy.indices((5, 6, 3))
types = "i1 u1 i2 u2 i4 u4 i8 u8 f2 f4 f8".split()
for i, (code, endian, order, rank) in enumerate(itertools.product(types, "<>", "CF", (1, 2, 3))):
    a = 20 * y + 3 * x + band - 50 * (code[0] != "u")
    a = numpy.array((a[0, :, 0], a[:, :, 0], a)[rank - 1], dtype=endian + code, order=order)
    with open(f"{sys.argv[1]}/{i}", "wb") as file:
        numpy.lib.format.write_array(file, a, version=(1 + i // 3 % 3, 0))
    print(i, a.dtype.name, rank)`

func TestArraysThatNumpyWrote(t *testing.T) {
	dir, count := t.TempDir(), 0
	for line := range strings.Lines(fixture.Numpy(t, saveArrays, dir)) {
		var name, dtype string
		var rank int
		if _, err := fmt.Sscan(line, &name, &dtype, &rank); err != nil {
			t.Fatal(line)
		}
		data, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			t.Fatal(err)
		}
		whole, bands := image.Rect(0, 0, 6, []int{1, 5, 5}[rank-1]), []int{1, 1, 3}[rank-1]
		for _, region := range []image.Rectangle{whole, image.Rect(1, 0, 4, 3).Intersect(whole), image.Rect(5, whole.Dy()-1, 6, whole.Dy())} {
			d := check(t, data, plan.Options{Region: &region}, nil)
			if i := d.info; i.DType != dtype || i.Container != "npy" || i.Width != 6 || i.Height != whole.Dy() || len(d.Bands) != bands {
				t.Fatalf("%s is described as %+v", line, i)
			}
			checkRamp(t, line, d, region)
		}
		count++
	}
	if count != 132 {
		t.Errorf("numpy wrote %d arrays", count)
	}
}

func checkRamp(t *testing.T, name string, d decoded, region image.Rectangle) {
	t.Helper()
	for c, band := range d.Bands {
		values := make([]float64, region.Dx()*region.Dy())
		band.Values(0, 0, values)
		for i, got := range values {
			want := 20*(region.Min.Y+i/region.Dx()) + 3*(region.Min.X+i%region.Dx()) + c
			if band.Signed {
				want -= 50
			}
			if got != float64(want) {
				t.Fatalf("%s: sample %d of band %d in %v is %v, want %d", name, i, c, region, got, want)
			}
		}
	}
}

func npyOf(descr, shape string, data []byte) []byte {
	header := fmt.Sprintf("{'descr': %s, 'fortran_order': False, 'shape': %s, }\n", descr, shape)
	return slices.Concat(binary.LittleEndian.AppendUint16([]byte("\x93NUMPY\x01\x00"), uint16(len(header))), []byte(header), data)
}

func TestArrayRefusals(t *testing.T) {
	data := make([]byte, 64)
	for _, c := range []struct {
		descr, shape string
		code         fault.Code
		cause        string
	}{
		{"'<c8'", "(8,)", fault.UnsupportedFeature, "complex"},
		{"'|O'", "(8,)", fault.UnsupportedFeature, "Python objects"},
		{"'<f16'", "(4,)", fault.UnsupportedFeature, "extended precision"},
		{"[('a', '<i4')]", "(16,)", fault.UnsupportedFeature, "structured"},
		{"'<f8'", "()", fault.UnsupportedFeature, "0 dimensions"},
		{"'<f4'", "(2, 2, 2, 2)", fault.UnsupportedFeature, "4 dimensions"},
		{"'<f4'", "(0, 3)", fault.UnsupportedFeature, "empty"},
		{"'<f4'", "(-16,)", fault.Malformed, "shape"},
		{"'<f4'", "(17,)", fault.Truncated, "lacks 4 of its 68 bytes"},
		{"'|u1'", "(99999999999999999999, 4294967296)", fault.TooLarge, "samples, and the limit is"},
		{"'|u1'", "(3, 512, 20000)", fault.TooLarge, "height, width and bands"},
	} {
		refused(t, npyOf(c.descr, c.shape, data), plan.Options{}, c.code, c.cause)
	}
	whole := npyOf("'<u2'", "(4, 8)", data)
	refused(t, whole, plan.Options{Reduce: 1}, fault.InvalidRequest, "no lower resolutions")
	check(t, append(whole, 0), plan.Options{}, nil, "trailing_bytes")
	for n := 1; n < len(whole); n++ {
		refused(t, whole[:n], plan.Options{}, fault.Truncated, "cut short")
	}
}

func TestBareFloats(t *testing.T) {
	open := func(data []byte, dtype string) (*container.File, error) {
		return container.OpenAs(onStorage(data), container.Limits{}, container.Hints{DType: dtype})
	}
	data := []byte("\xFF\x4F\xFF\x51\x00\x00\xC0\x3F") // a float may look like the start of a codestream
	file, err := open(data, "float32")
	if err != nil {
		t.Fatal(err)
	}
	s, err := plan.Select(file, plan.Options{})
	if err != nil {
		t.Fatal(err)
	}
	img, values := s.NewImage(), make([]float64, 2)
	if err := decoder.Run(t.Context(), []backend.Task{{Source: onStorage(data), Selection: s, Pixels: img}})[0].Err; err != nil {
		t.Fatal(err)
	}
	if img.Bands[0].Values(0, 0, values); values[1] != 1.5 || file.Info().Width != 2 || file.Info().Container != "raw" {
		t.Errorf("got %v and %+v", values, file.Info())
	}
	for _, c := range []struct {
		data         []byte
		dtype, cause string
	}{
		{data[:7], "float32", "no multiple"},
		{nil, "float32", "empty"},
		{data, "int16", "must be float32"},
		{npyOf("'<f4'", "(2,)", data), "float32", "leave dtype out"},
		{dicomOf(fixture.Read(t, fixture.Checkerboard)), "float32", "leave dtype out"},
	} {
		if _, err := open(c.data, c.dtype); fault.CodeOf(err) == "" || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("got %v, want %q", err, c.cause)
		}
	}
}
