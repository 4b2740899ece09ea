package zone_test

import (
	"errors"
	"fmt"
	"image"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/query/zone"
)

func unmapped(x, y float64) (float64, float64) { return x, y }

// pixelsOf checks what a scan relies on.
func pixelsOf(rects []image.Rectangle, bounds image.Rectangle) (map[image.Point]bool, error) {
	pixels := map[image.Point]bool{}
	for i, r := range rects {
		if r.Empty() || !r.In(bounds) || i > 0 && r.Min.Y < rects[i-1].Min.Y {
			return nil, fmt.Errorf("%v is empty, out of bounds or out of order", r)
		}
		for k := range r.Dx() * r.Dy() {
			p := r.Min.Add(image.Pt(k%r.Dx(), k/r.Dx()))
			if pixels[p] {
				return nil, errors.New("two rectangles overlap")
			}
			pixels[p] = true
		}
	}
	return pixels, nil
}

// draw marks each zone's pixels with its number, in 6 by 4 pixels whose rows are parted by spaces. Overlaps are stars.
func draw(text string, allTouched bool) (string, error) {
	list, err := zone.Parse([]byte(text))
	if err != nil {
		return "", err
	}
	canvas, filler := []byte("...... ...... ...... ......"), zone.Canvas{Bounds: image.Rect(0, 0, 6, 4), ToGrid: unmapped, AllTouched: allTouched}
	filled, err := filler.Fill(list.Shapes)
	if err != nil {
		return "", err
	}
	for i, shape := range list.Shapes {
		rects := filled[i]
		if r := shape.Rect.Intersect(filler.Bounds); !r.Empty() {
			rects = append(rects, r)
		}
		pixels, err := pixelsOf(rects, filler.Bounds)
		if err != nil {
			return "", err
		}
		for p := range pixels {
			if at := &canvas[7*p.Y+p.X]; *at == '.' {
				*at = byte('0' + i)
			} else {
				*at = '*'
			}
		}
	}
	return string(canvas), nil
}

func polygon(rings string) string { return `{"type":"Polygon","coordinates":[` + rings + `]}` }

const line = `{"type":"LineString","coordinates":[[0,0],[5,3]]}`

var drawings = map[string]string{
	`[1,1,2,9]`:                  "...... .00... .00... .00...",
	` [[-1,-1,3,3],[1.0,1,2,2]]`: "00.... 0*1... .11... ......",

	polygon(`[[0,0],[5,0],[5,4],[0,4],[0,0]],[[1,1],[3,1],[3,3],[1,3],[1,1]]`): "00000. 0..00. 0..00. 00000.",
	polygon(`[[0.6,0.6,99],[1.4,0.6,99],[1.4,9,99],[0.6,9,99]]`):               "...... ...... ...... ......",
	polygon(`[[-1e12,1],[1e12,1],[0,1e12]]`):                                   "...... 000000 000000 000000",

	// The diagonal and the square's edges run through centres.
	`[` + polygon(`[[0,0],[4,4],[0,4]]`) + `,` + polygon(`[[0,0],[4,0],[4,4]]`) + `]`: "0111.. 0011.. 0001.. 0000..",
	polygon(`[[0.5,0.5],[2.5,0.5],[2.5,2.5],[0.5,2.5]]`):                              ".00... .00... ...... ......",

	`{"type":"MultiPolygon","coordinates":[[[[0,0],[2,0],[2,2],[0,2]]],[[[1,1],[3,1],[3,3],[1,3]]]]}`: "00.... 000... .00... ......",
	`{"type":"FeatureCollection","features":[{"type":"Feature","geometry":null,"properties":null},{"type":"Feature","geometry":` +
		`{"type":"GeometryCollection","geometries":[` + polygon(`[[4,0],[6,0],[6,1],[4,1]]`) + `]}}]}`: "....11 ...... ...... ......",

	`[{"type":"Point","coordinates":[1,2,7]},{"type":"Point","coordinates":[ ]},{"type":"Point","coordinates":[6,0]},` +
		`{"coordinates":[[3.9,0.1],[3.1,0.9],[-0.5,1],[5.5,3.5]],"type":"MultiPoint"}]`: "...3.. ...... .0.... .....3",
	`{"features":[{"geometry":` + line + `,"type":"Feature"},{"geometry":{"geometries":[` + line + `,` + polygon(`[[4,0],[6,0],[6,1],[4,1]]`) +
		`,{"type":"Point","coordinates":[0,3]}],"type":"GeometryCollection"},"type":"Feature"}],"type":"FeatureCollection"}`: "....11 ...... ...... 1.....",
}

func TestPixelsBelongWhereTheirCentresLie(t *testing.T) {
	for text, want := range drawings {
		if got, err := draw(text, false); got != want {
			t.Errorf("%s gives %q (%v), want %q", text, got, err, want)
		}
	}
}

func TestFeaturesKeepTheirLabels(t *testing.T) {
	list, err := zone.Parse([]byte(`[{"type":"Feature","id":12345678901234567890,"properties":{"NAME":"=<b>", "ha": 1.50}},
		{"type":"Feature","properties":{"id":"a","name":{}},"crs":{"properties":{"name":"EPSG:3857"}}}]`))
	if err != nil {
		t.Fatal(err)
	}
	got := []string{list.Shapes[0].ID, list.Shapes[0].Name, list.Shapes[1].ID, list.Shapes[1].Name, list.CRS, string(list.Shapes[0].Properties)}
	if want := []string{"12345678901234567890", "=<b>", "a", "", "EPSG:3857", `{"NAME":"=<b>","ha":1.50}`}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestBadZones(t *testing.T) {
	const collection, named = `{"type":"GeometryCollection","geometries":[`, `{"type":"Feature","crs":{"properties":{"name":"%s"}}}`
	for text, want := range map[string]string{
		`[]`:                                     "there are none",
		`"field"`:                                "a zone must be",
		`[[0,0,1,1],[0,0,1]]`:                    "at index 1: a zone must be",
		`[[0,0,0,1]]`:                            "at least 1",
		`[0,0,0,1]`:                              "at least 1",
		`[[0,null,1,1]]`:                         "whole numbers",
		`[[0.5,0,1,1]]`:                          "whole numbers",
		line:                                     "a LineString has no area",
		`{"type":"Point","coordinates":[[1,2]]}`: "must be [x, y] for a Point",
		"// fields\n[0,0,1,1]":                   "line 1, byte 1, at index 0: this is not JSON",
		`{"type":"Topology"}`:                    `the type "Topology"`,
		"[0,0,1,1]\n[0,0,1,1]":                   "line 2, byte 11, at index 1: more follows",
		"[[0,0,1,1],\n{\"a\": NaN}]":             "line 2, byte 19, at index 1: this is not JSON",
		"[[0,0,1,1],\n[0,":                       "not JSON (unexpected EOF)",
		"[[0,0,1,1],\n" + polygon("[[0,0],\n[1,true],[0,1]]") + "]":                            "line 3, byte 54, at index 1: the coordinates",
		`{"features":[` + strings.Repeat(`{"type":"Feature"},`, zone.MaxZones+1) + "cut short": "the limit is 100000 zones",
		`{"type":"Polygon"}`:               "needs coordinates",
		polygon(`[0,0],[1,0],[0,1]`):       "must be rings",
		polygon(`[[0,0],[1,null],[0,1]]`):  "must be rings",
		polygon(`[[0,0],[1,1e300],[0,1]]`): "must be rings",
		polygon(`[[0,0],[1,1]]`):           "needs at least 3",
		polygon(`[[0,0],[1],[0,1]]`):       "a position must be",

		fmt.Sprintf("["+named+","+named+"]", "a", "b"):                   "give all zones in one",
		strings.Repeat(collection, 12) + strings.Repeat("]}", 12):        "nested more than 8",
		"[" + strings.Repeat("[0,0,1,1],", zone.MaxZones) + "[0,0,1,1]]": "the limit is 100000 zones",
	} {
		if _, err := draw(text, false); fault.CodeOf(err) != fault.InvalidRequest || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s gives %v, want %s", text, err, want)
		}
	}
	var many []string
	for i := range zone.MaxProperties + 1 {
		many = append(many, fmt.Sprintf(`{"type":"Feature","properties":{"p%d":0}}`, i))
	}
	if _, err := draw("["+strings.Join(many, ",")+"]", false); err == nil || !strings.Contains(err.Error(), "at index 4096: the limit is 4096 different") {
		t.Errorf("too many properties give %v", err)
	}
	tall := zone.Canvas{Bounds: image.Rect(0, 0, 1, 1<<30), ToGrid: unmapped}
	if _, err := tall.Fill([]zone.Shape{{Polygons: []zone.Polygon{{{{X: 0, Y: 0}, {X: 1, Y: 0}, {X: 0, Y: 1 << 30}}}}}}); fault.CodeOf(err) != fault.InvalidRequest {
		t.Errorf("too many crossings give %v", err)
	}
}

func TestUnionHoldsEachPixelOnce(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for trial := range 300 {
		count, side := r.IntN(9), 12
		if trial == 0 { // enough for several strips
			count, side = 13_000, 400
		}
		bounds := image.Rect(0, 0, side+8, side+8)
		var zones [][]image.Rectangle
		want := map[image.Point]bool{}
		for range count {
			x, y := r.IntN(side), r.IntN(side)
			zones = append(zones, []image.Rectangle{image.Rect(x, y, x+1+r.IntN(8), y+1+r.IntN(8))})
			own, _ := pixelsOf(zones[len(zones)-1], bounds)
			maps.Copy(want, own)
		}
		if got, err := pixelsOf(zone.Union(zones), bounds); err != nil || !maps.Equal(got, want) {
			t.Fatalf("trial %d: the union has %d pixels, want %d: %v", trial, len(got), len(want), err)
		}
	}
}

func FuzzZones(f *testing.F) {
	for text := range drawings {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := draw(text, len(text)%2 == 0); err != nil && fault.CodeOf(err) != fault.InvalidRequest {
			t.Error(err)
		}
	})
}
