package conformance

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"math"
	"net/http"
	"testing"

	"github.com/subband-dev/subband/internal/testkit/fixture"
)

const (
	paddingValueTag = 0x0028_0120
	paddingLimitTag = 0x0028_0121
)

func signedShort(tag uint32, v int16) []byte {
	return fixture.Element(tag, "SS", binary.LittleEndian.AppendUint16(nil, uint16(v)))
}

// paddedCT has an intercept of -1024, and declares the padding.
func paddedCT(t *testing.T, side int, padding int16, value func(x, y int) int32, args []string, more ...[]byte) []byte {
	t.Helper()
	p := fixture.Paint(fixture.Spec{Width: side, Height: side, Depth: 16, Signed: true}, func(_, x, y int) int32 { return value(x, y) })
	return fixture.DICOM{Frames: [][]byte{fixture.OpenJPEG(t, p, args...)}, Elements: append(more,
		signedShort(paddingValueTag, padding), fixture.Text(0x0028_1052, "DS", "-1024"), fixture.Text(0x0028_1053, "DS", "1"))}.Bytes()
}

// waterBesidePadding has padding in its first 16 columns.
func waterBesidePadding(x, _ int) int32 {
	if x < 16 {
		return -2000
	}
	return 1024
}

func TestPaddingIsLeftOut(t *testing.T) {
	s := startServer(t)
	ct := upload(t, s.url, paddedCT(t, 64, -2000, waterBesidePadding, nil))
	ranged := upload(t, s.url, paddedCT(t, 64, -2000, func(x, y int) int32 { return waterBesidePadding(x, y) - int32(max(15-x, 0)) }, nil,
		signedShort(paddingLimitTag, -2014)))
	_, described := request(t, http.MethodGet, ranged.url, nil)
	wantMembers(t, described, `"nodata":-2000`, `"nodata_range":[-2014,-2000]`)

	s.onEachBackend(t, func(t *testing.T, backend string) {
		m := ct.wantBands(t, backend, "", 3072, 1024)
		wantMembers(t, m.Applied, `"nodata":-2000`, `"left_out":["nodata"]`)
		if m.Bands[0].MaskedPixels != 1024 || len(m.Warnings) > 0 {
			t.Errorf("%d pixels are masked, with the warnings %v", m.Bands[0].MaskedPixels, m.Warnings)
		}
		ct.wantBands(t, backend, "rescale=true&percentiles=2", 3072, 0)
		ct.wantBands(t, backend, "expression=b1*2", 3072, 2048)
		ct.wantBands(t, backend, "valid=-3000,3000", 3072, 1024)
		ct.wantBands(t, backend, "reduce=2", 192, 1024)
		wantMembers(t, ct.wantBands(t, backend, "rescale=true&nodata=none", 4096, -756).Applied, `"nodata":"none"`)
		ct.wantBands(t, backend, "color=raw", 4096, 268)
		ct.wantBands(t, backend, "nodata=1024", 1024, -2000)
		ct.wantBands(t, backend, "nodata=nan", 4096, 268)
		if m := ranged.measure(t, backend, ""); m.Bands[0].Count != 3072+64 {
			t.Errorf("a range of padding leaves %d pixels, want all but 15 columns", m.Bands[0].Count)
		}

		if _, stored := request(t, http.MethodGet, ct.url+"/pixels?format=raw&backend="+backend, nil); int16(binary.LittleEndian.Uint16(stored)) != -2000 {
			t.Errorf("the stored pixels begin with % x", stored[:4])
		}
		if left, right := ct.floatsAt(t, backend, "rescale=true"); left != -3024 || right != 0 {
			t.Errorf("rescaled pixels are %v and %v", left, right)
		}
		for _, query := range []string{"expression=b1", "mask=b1<2000"} {
			if left, right := ct.floatsAt(t, backend, query); !isNaN(left) || right != 1024 {
				t.Errorf("%s gives %v and %v", query, left, right)
			}
		}
		for query, want := range map[string]float64{"": 3072, "rescale=true": 3072, "mask=b1<2000": 3072, "nodata=none": 4096, "color=raw": 4096} {
			_, tiff := request(t, http.MethodGet, ct.url+"/pixels?format=tiff&backend="+backend+"&"+query, nil)
			if got := upload(t, s.url, tiff).measure(t, backend, "").Bands[0].Count; float64(got) != want {
				t.Errorf("the TIFF of %q has %d pixels of data, want %v", query, got, want)
			}
		}
	})
}

func TestSmearedPaddingIsLeftOutOrWarnedOf(t *testing.T) {
	const side = 256
	inside := func(x, y int) bool { return math.Hypot(float64(x-side/2), float64(y-side/2)) < side/2 }
	scanner := func(padding, air int32) func(x, y int) int32 {
		return func(x, y int) int32 {
			switch {
			case !inside(x, y):
				return padding
			case math.Hypot(float64(x-side/2), float64(y-side/2)) < side/3:
				return 1060 + int32(x*y%23)
			}
			return air + int32((x+3*y)%17)
		}
	}
	var pixels, sum float64
	for i := range side * side {
		if inside(i%side, i/side) {
			pixels, sum = pixels+1, sum+float64(scanner(0, 16)(i%side, i/side))
		}
	}
	s, lossy := startServer(t), []string{"-I", "-r", "40"}
	apart := upload(t, s.url, paddedCT(t, side, -2000, scanner(-2000, 16), lossy))
	beside := upload(t, s.url, paddedCT(t, side, 0, scanner(0, 16), lossy))
	s.onEachBackend(t, func(t *testing.T, backend string) {
		m := apart.measure(t, backend, "")
		if b := m.Bands[0]; math.Abs(float64(b.Count)-pixels) > pixels/500 || math.Abs(b.Mean-sum/pixels) > 2 || m.warns("nodata_inexact") {
			t.Errorf("%d pixels have the mean %v, want %v and %v; warnings: %v", b.Count, b.Mean, pixels, sum/pixels, m.Warnings)
		}
		var applied struct {
			Range [2]float64 `json:"nodata_range"`
		}
		must(t, "applied", json.Unmarshal(m.Applied, &applied))
		if applied.Range[0] > -3000 || math.Abs(applied.Range[1]+1000) > 50 {
			t.Errorf("the range is %v, want up to half way to the air", applied.Range)
		}
		if corner := apart.measure(t, backend, "region=0,0,24,24"); corner.Bands[0].Count != 0 || !bytes.Equal(corner.Applied, m.Applied) {
			t.Errorf("a corner of padding has %d pixels, by %s", corner.Bands[0].Count, corner.Applied)
		}

		m, exact := beside.measure(t, backend, ""), beside.measure(t, backend, "nodata=0")
		if m.Bands[0].Count != exact.Bands[0].Count || !m.warns("nodata_inexact") {
			t.Errorf("padding beside the air leaves %d pixels, and exact matches %d; warnings: %v", m.Bands[0].Count, exact.Bands[0].Count, m.Warnings)
		}
	})
}
