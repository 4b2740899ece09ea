package conformance

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"image"
	"math"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/subband-dev/subband/internal/testkit/fixture"
)

// measured is the result of a request for statistics.
type measured struct {
	Bands []struct {
		Count        int64
		Mean         float64
		MaskedPixels int64 `json:"masked_pixels"`
		Histogram    [2][]float64
	}
	Applied  json.RawMessage
	Warnings []struct{ Code string }
	Backend  struct{ Kind string }
}

func (f stored) measure(t *testing.T, backend, query string) (m measured) {
	t.Helper()
	requestJSON(t, http.MethodGet, f.url+"/stats?backend="+backend+"&"+query, nil, &m)
	if m.Backend.Kind != backend {
		t.Fatalf("%s: ran on %q, want %q", query, m.Backend.Kind, backend)
	}
	return m
}

func (m measured) warns(code string) bool {
	return slices.ContainsFunc(m.Warnings, func(w struct{ Code string }) bool { return w.Code == code })
}

// wantBands checks a count and a mean for each band.
func (f stored) wantBands(t *testing.T, backend, query string, countsAndMeans ...float64) measured {
	t.Helper()
	m := f.measure(t, backend, query)
	var got []float64
	for _, b := range m.Bands {
		got = append(got, float64(b.Count), b.Mean)
	}
	if !slices.Equal(got, countsAndMeans) {
		t.Errorf("%q gives the counts and means %v, want %v", query, got, countsAndMeans)
	}
	return m
}

func wantMembers(t *testing.T, object []byte, members ...string) {
	t.Helper()
	var compact bytes.Buffer
	must(t, "JSON", json.Compact(&compact, object))
	for _, member := range members {
		if !strings.Contains(compact.String(), member) {
			t.Errorf("%s lacks %s", &compact, member)
		}
	}
}

// floatsAt returns two samples of a float32 output of one band, 64 wide: from the first column, and from the last.
func (f stored) floatsAt(t *testing.T, backend, query string) (left, right float32) {
	t.Helper()
	_, data := request(t, http.MethodGet, f.url+"/pixels?format=raw&backend="+backend+"&"+query, nil)
	if len(data) != 4*64*64 {
		t.Fatalf("%q gives %d bytes, want 64x64 floats", query, len(data))
	}
	return math.Float32frombits(binary.LittleEndian.Uint32(data)), math.Float32frombits(binary.LittleEndian.Uint32(data[4*63:]))
}

func isNaN(v float32) bool { return math.IsNaN(float64(v)) }

// collar is 64x64, and transparent black in its first 32 columns.
func collar(t *testing.T) []byte {
	t.Helper()
	p := fixture.Paint(fixture.Spec{Width: 64, Height: 64, Components: 4}, func(c, x, _ int) int32 {
		return []int32{200, 100, 50, 255}[c] * int32(x/32)
	})
	return fixture.Wrap(fixture.OpenJPEG(t, p), fixture.Colr(fixture.SRGB), fixture.Cdef(fixture.Definition{Channel: 0, Color: 1},
		fixture.Definition{Channel: 1, Color: 2}, fixture.Definition{Channel: 2, Color: 3}, fixture.Definition{Channel: 3, Type: 1}))
}

func TestTransparentPixelsAreLeftOut(t *testing.T) {
	s := startServer(t)
	file := upload(t, s.url, collar(t))
	s.onEachBackend(t, func(t *testing.T, backend string) {
		wantMembers(t, file.wantBands(t, backend, "", 2048, 200, 2048, 100, 2048, 50, 4096, 127.5).Applied, `"left_out":["alpha"]`)
		file.wantBands(t, backend, "bands=2&nodata=255&valid=0,254&offset=-255", 2048, -155)
		file.wantBands(t, backend, "bands=1&reduce=2", 128, 200)
		file.wantBands(t, backend, "bands=1&mask=b2<200", 2048, 200)
		file.wantBands(t, backend, "expression=shift(b1,8,0,200)-b2", 24*64, 100)
		file.wantBands(t, backend, "bands=1&nodata=none", 4096, 100)
		file.wantBands(t, backend, "bands=1&color=raw", 4096, 100)
		if left, right := file.floatsAt(t, backend, "expression=b1-b2"); !isNaN(left) || right != 100 {
			t.Errorf("an expression gives %v and %v", left, right)
		}
	})
}

// sparseSlide is 64x64, of 240 in every band. It omits its two left tiles.
func sparseSlide(t *testing.T) []byte {
	t.Helper()
	tile := fixture.OpenJPEG(t, fixture.Paint(fixture.Spec{Width: 32, Height: 32, Components: 3}, func(_, _, _ int) int32 { return 240 }))
	return fixture.TIFF{Pages: []fixture.Page{{
		Size: image.Pt(64, 64), TileSize: image.Pt(32, 32), Tiles: [][]byte{nil, tile, nil, tile}, Fields: map[int][]int{259: {33005}},
	}}}.Bytes()
}

func TestMissingTilesAreLeftOut(t *testing.T) {
	s := startServer(t)
	slide := upload(t, s.url, sparseSlide(t))
	whole := fixture.OpenJPEG(t, fixture.Paint(fixture.Spec{Width: 64, Height: 64}, func(_, _, _ int) int32 { return 10 }), "-t", "32,32")
	var cut stored
	requestJSON(t, http.MethodPost, s.url+"/v1/images?partial=true", whole[:bytes.LastIndex(whole, []byte{0xFF, 0x90})], &cut)
	cut.url = s.url + "/v1/images/" + cut.ID
	s.onEachBackend(t, func(t *testing.T, backend string) {
		wantMembers(t, slide.wantBands(t, backend, "", 2048, 240, 2048, 240, 2048, 240).Applied, `"left_out":["missing_tiles"]`)
		slide.wantBands(t, backend, "bands=3&nodata=7&percentiles=50", 2048, 240)
		slide.wantBands(t, backend, "bands=1&reduce=1&region=10,10,40,40", 9*20, 240)
		slide.wantBands(t, backend, "expression=shift(b1,4,0,0)&region=32,0,32,64", 28*64, 240)
		slide.wantBands(t, backend, "bands=1&nodata=none", 4096, 120)
		if left, right := slide.floatsAt(t, backend, "expression=b2"); !isNaN(left) || right != 240 {
			t.Errorf("an expression gives %v and %v", left, right)
		}
		cut.wantBands(t, backend, "partial=true", 3072, 10)
		cut.wantBands(t, backend, "partial=true&nodata=none", 4096, 39.5)
	})
}
