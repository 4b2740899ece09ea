// Package conformance checks the whole service through HTTP, on each backend.
package conformance

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

func must(t *testing.T, what string, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%s: %v", what, err)
	}
}

func send(t *testing.T, method, url string, body []byte) (status int, header http.Header, answer []byte) {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, url, bytes.NewReader(body))
	must(t, url, err)
	response, err := http.DefaultClient.Do(req)
	must(t, url, err)
	defer func() { _ = response.Body.Close() }()
	answer, err = io.ReadAll(response.Body)
	must(t, url, err)
	return response.StatusCode, response.Header, answer
}

func request(t *testing.T, method, url string, body []byte) (http.Header, []byte) {
	t.Helper()
	status, header, answer := send(t, method, url, body)
	if status >= 300 {
		t.Fatalf("%s %s: %d: %s", method, url, status, answer)
	}
	return header, answer
}

func requestJSON(t *testing.T, method, url string, body []byte, into any) {
	t.Helper()
	_, answer := request(t, method, url, body)
	must(t, url, json.Unmarshal(answer, into))
}

// stored is a file on a server.
type stored struct {
	url        string
	ID         string
	Coder      string
	Container  string
	Frames     int
	Components []component
}

type component struct {
	Width, Height int
	raster.Format
}

func upload(t *testing.T, server string, data []byte) stored {
	t.Helper()
	var file stored
	requestJSON(t, http.MethodPost, server+"/v1/images", data, &file)
	file.url = server + "/v1/images/" + file.ID
	return file
}

// stats returns each band's statistics, and what the cache of prepared executions did.
func (f stored) stats(t *testing.T, backend, query string) (bands []fixture.Summary, cache string) {
	t.Helper()
	var result struct {
		Bands []struct {
			Count, Min, Max int64
			Sum             string `json:"sum_exact"`
			Mean, Std       float64
		}
		Backend struct{ Kind, Cache string }
	}
	requestJSON(t, http.MethodGet, f.url+"/stats?backend="+backend+"&"+query, nil, &result)
	if result.Backend.Kind != backend {
		t.Fatalf("%s: ran on %q, want %q", query, result.Backend.Kind, backend)
	}
	for _, b := range result.Bands {
		sum, err := strconv.ParseInt(b.Sum, 10, 64)
		must(t, "sum_exact", err)
		bands = append(bands, fixture.Summary{Count: b.Count, Sum: sum, Min: b.Min, Max: b.Max, Mean: b.Mean, Std: b.Std})
	}
	return bands, result.Backend.Cache
}

var npyHeader = regexp.MustCompile(`'descr': '[<|]([ui])(\d)'.*'shape': \((?:(\d+), )?(\d+), (\d+)\), } *\n`)

// pixels returns bands of one size, whose samples must lie within the given formats.
func (f stored) pixels(t *testing.T, backend, query string, formats ...raster.Format) []raster.Band {
	t.Helper()
	header, npy := request(t, http.MethodGet, f.url+"/pixels?layout=chw&backend="+backend+"&"+query, nil)
	if kind := header.Get("Subband-Backend"); kind != backend {
		t.Fatalf("%s: ran on %q, want %q", query, kind, backend)
	}
	match := npyHeader.FindSubmatch(npy[:min(len(npy), 256)])
	if match == nil {
		t.Fatalf("%s: not an npy file: %.128q", query, npy)
	}
	number := func(i int) int {
		n, _ := strconv.Atoi(string(match[i]))
		return n
	}
	array := raster.Format{Depth: 8 * number(2), Signed: match[1][0] == 'i'}
	height, width, data := number(4), number(5), npy[bytes.Index(npy, match[0])+len(match[0]):]
	bandBytes := width * height * number(2)
	if max(number(3), 1) != len(formats) || len(data) != len(formats)*bandBytes {
		t.Fatalf("%s: got %d bytes of %s, want %d bands", query, len(data), match[0], len(formats))
	}
	bands := make([]raster.Band, len(formats))
	for i, format := range formats {
		samples := fixture.Samples(raster.Band{Format: array, Width: width, Height: height, Data: data[i*bandBytes:]})
		if slices.Min(samples) < format.Min() || slices.Max(samples) > format.Max() {
			t.Fatalf("%s: band %d has samples outside %+v", query, i+1, format)
		}
		bands[i] = raster.NewBand(format, width, height)
		bands[i].SetRow(0, 0, samples)
	}
	return bands
}

func formatsOf(bands []raster.Band) []raster.Format {
	formats := make([]raster.Format, len(bands))
	for i, band := range bands {
		formats[i] = band.Format
	}
	return formats
}

// components returns the raw components: together if they are of one size, and otherwise one by one.
func (f stored) components(t *testing.T, backend, query string) []raster.Band {
	t.Helper()
	var formats []raster.Format
	alike := true
	for _, c := range f.Components {
		formats = append(formats, c.Format)
		alike = alike && c.Width == f.Components[0].Width && c.Height == f.Components[0].Height
	}
	if alike {
		return f.pixels(t, backend, "color=raw&"+query, formats...)
	}
	var bands []raster.Band
	for c, format := range formats {
		bands = append(bands, f.pixels(t, backend, fmt.Sprintf("color=raw&bands=%d&%s", c+1, query), format)...)
	}
	return bands
}

// checkStats checks that the statistics are exactly those of the given pixels.
func (f stored) checkStats(t *testing.T, backend, query string, pixels []raster.Band) (bands []fixture.Summary, cache string) {
	t.Helper()
	bands, cache = f.stats(t, backend, query)
	if len(bands) != len(pixels) {
		t.Fatalf("%s: statistics of %d bands, want %d", query, len(bands), len(pixels))
	}
	for i, band := range pixels {
		must(t, fmt.Sprintf("%s: statistics of band %d against its pixels", query, i+1), bands[i].Within(fixture.Summarize(band), 0, 0))
	}
	return bands, cache
}
