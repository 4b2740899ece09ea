package conformance

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image/color"
	"image/png"
	"math"
	"net/http"
	"net/url"
	"testing"

	"github.com/subband-dev/subband/internal/testkit/fixture"
	"github.com/subband-dev/subband/internal/testkit/servertest"
)

// troubleCase is an entry of expected.json: a kind of file that people have had trouble with, and the right answer.
type troubleCase struct {
	File, What string
	Options    map[string]string
	Zones      string // a GeoJSON file

	Counts []int64
	Means  []float64
	Within float64
	Warns  bool

	View  bool // the answer is a pixel of the IIIF picture
	At    [2]int
	Pixel []int
}

func TestCasesOfTrouble(t *testing.T) {
	var cases []troubleCase
	must(t, "expected.json", json.Unmarshal(fixture.Case(t, "expected.json"), &cases))
	if len(cases) == 0 {
		t.Fatal("expected.json lists no case")
	}
	for _, backend := range []string{"cpu", "gpu"} {
		t.Run(backend, func(t *testing.T) {
			s := testServer{servertest.Start(t, servertest.Config{Backend: backend})} // IIIF takes the server's
			if backend == "gpu" {
				s.adapter(t)
			}
			for i, c := range cases {
				t.Run(fmt.Sprint(i, "-", c.File), func(t *testing.T) {
					if c.View {
						c.checkView(t, s, backend)
					} else {
						c.checkStatistics(t, s, backend)
					}
				})
			}
		})
	}
}

func (c troubleCase) checkStatistics(t *testing.T, s testServer, backend string) {
	query := url.Values{}
	for name, value := range c.Options {
		query.Set(name, value)
	}
	if c.Zones != "" {
		query.Set("zones", string(fixture.Case(t, c.Zones)))
	}
	var m measured
	requestJSON(t, http.MethodPost, s.url+"/v1/stats?"+query.Encode(), fixture.Case(t, c.File), &m)
	if m.Backend.Kind != backend || len(m.Bands) != max(len(c.Counts), len(c.Means)) || c.Warns && len(m.Warnings) == 0 {
		t.Fatalf("%s: got %d bands from %q, with the warnings %v", c.What, len(m.Bands), m.Backend.Kind, m.Warnings)
	}
	for i, b := range m.Bands {
		if c.Counts != nil && b.Count != c.Counts[i] || c.Means != nil && math.Abs(b.Mean-c.Means[i]) > c.Within {
			t.Errorf("%s: band %d has %d pixels of mean %v; want the counts %v and the means %v", c.What, i+1, b.Count, b.Mean, c.Counts, c.Means)
		}
	}
}

func (c troubleCase) checkView(t *testing.T, s testServer, backend string) {
	id := upload(t, s.url, fixture.Case(t, c.File)).ID
	header, file := request(t, http.MethodGet, s.url+"/iiif/3/"+id+"/full/max/0/default.png", nil)
	picture, err := png.Decode(bytes.NewReader(file))
	must(t, "the picture", err)
	pixel := color.NRGBAModel.Convert(picture.At(c.At[0], c.At[1])).(color.NRGBA)
	for i, got := range []uint8{pixel.R, pixel.G, pixel.B} {
		if math.Abs(float64(int(got)-c.Pixel[i%len(c.Pixel)])) > c.Within || header.Get("Subband-Backend") != backend {
			t.Fatalf("%s: the pixel is %v from %q, want %v", c.What, pixel, header.Get("Subband-Backend"), c.Pixel)
		}
	}
}
