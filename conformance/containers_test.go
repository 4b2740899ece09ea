package conformance

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"image"
	"io/fs"
	"log/slog"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/server"
	"github.com/subband-dev/subband/internal/testkit/fixture"
	"github.com/subband-dev/subband/internal/testkit/servertest"
)

// ctScan has 13-bit samples that the header calls signed and the codestream unsigned.
// Its columns are -2000, 864, 1264 and 3000, or in Hounsfield units 1024 less.
func ctScan(t *testing.T, elements ...[]byte) (data []byte, want []raster.Band) {
	spec, values := fixture.Spec{Width: 4, Height: 2, Depth: 13}, []int32{-2000, 864, 1264, 3000}
	stream := fixture.OpenJPEG(t, fixture.Paint(spec, func(_, x, _ int) int32 { return values[x] & 0x1FFF }), "-n", "2")
	elements = append(elements, fixture.Numbers(0x0028_0103, "US", 1), fixture.Text(0x0028_1052, "DS", "-1024"), fixture.Text(0x0028_1053, "DS", "1"))
	spec.Signed = true
	return fixture.DICOM{Frames: [][]byte{stream, stream}, FragmentBytes: 16, Elements: elements}.Bytes(),
		fixture.Paint(spec, func(_, x, _ int) int32 { return values[x] }).Bands
}

type answer struct {
	Bands    []struct{ Count, Min, Max float64 }
	Warnings []struct{ Code string }
}

func TestDICOMValuesAndViews(t *testing.T) {
	server := startServer(t)
	data, want := ctScan(t, fixture.Text(0x0028_0004, "CS", "MONOCHROME1"), fixture.Text(0x0028_1050, "DS", "40.5"), fixture.Text(0x0028_1051, "DS", "401"))
	server.onEachBackend(t, func(t *testing.T, backend string) {
		file := upload(t, server.url, data)
		must(t, "pixels", fixture.Compare(file.pixels(t, backend, "frame=1", want[0].Format), want, 0))
		for query, want := range map[string]string{
			"":                     "{[{16 -2000 3000}] [{sign_extended}]}",
			"rescale=true&frame=1": "{[{8 -3024 1976}] [{sign_extended}]}",
			"nodata=-2000":         "{[{12 864 3000}] [{sign_extended}]}",
			"color=raw":            "{[{16 864 6192}] []}",
		} {
			var got answer
			if requestJSON(t, http.MethodPost, server.url+"/v1/stats?backend="+backend+"&"+query, data, &got); fmt.Sprint(got) != want {
				t.Errorf("%s: got %v, want %s", query, got, want)
			}
		}
		// The file's window is from -160 to 240 Hounsfield units, and its lowest value is white.
		for query, want := range map[string][]byte{
			"window=auto":                  {255, 255, 0, 0},
			"window=auto&rescale=true":     {255, 255, 0, 0},
			"window=-2000,864":             {255, 0, 0, 0},
			"window=240,1976&rescale=true": {255, 255, 255, 0},
		} {
			if _, got := request(t, http.MethodGet, file.url+"/pixels?format=raw&region=0,0,4,1&frame=0&backend="+backend+"&"+query, nil); !bytes.Equal(got, want) {
				t.Errorf("%s: got %v, want %v", query, got, want)
			}
		}
	})
}

// transcript collects a server's log.
type transcript struct {
	mu   sync.Mutex
	text []byte
}

func (l *transcript) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.text = append(l.text, p...)
	return len(p), nil
}

func TestPatientStaysInTheFile(t *testing.T) {
	var said transcript
	blobs := t.TempDir()
	url := servertest.Start(t, servertest.Config{BlobFolder: blobs, Adjust: func(c *server.Config) {
		c.Logger = slog.New(slog.NewTextHandler(&said, &slog.HandlerOptions{Level: slog.LevelDebug}))
	}})
	data, _ := ctScan(t)
	for _, path := range []string{"/v1/stats", "/v1/decode"} {
		request(t, http.MethodPost, url+path, data)
	}
	var list struct{ Images []stored }
	requestJSON(t, http.MethodGet, url+"/v1/images", nil, &list)
	must(t, "the blobs", filepath.WalkDir(blobs, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() || len(list.Images) > 0 {
			return fmt.Errorf("a DICOM request kept %s and %v", path, list.Images)
		}
		return err
	}))

	var result struct{ Job, Image string }
	requestJSON(t, http.MethodPost, url+"/v1/stats?store=true", data, &result)
	for _, path := range []string{"/v1/images", "/v1/images/" + result.Image, "/v1/jobs/" + result.Job + "/items", "/images/" + result.Image, "/jobs/" + result.Job} {
		_, page := request(t, http.MethodGet, url+path, nil)
		_, _ = said.Write(page)
	}
	_, _, refusal := send(t, http.MethodPost, url+"/v1/stats", data[:len(data)-40])
	_, _ = said.Write(refusal)
	said.mu.Lock()
	defer said.mu.Unlock()
	if family, _, _ := strings.Cut(fixture.Patient, "^"); bytes.Contains(said.text, []byte(family)) || !bytes.Contains(data, []byte(family)) {
		t.Errorf("the patient is named in %s", said.text)
	}
}

func TestSlideLevelsAndMissingTiles(t *testing.T) {
	server, size := startServer(t), image.Pt(32, 32)
	var pages []fixture.Page
	var levels [][]raster.Band
	for _, side := range []int{90, 46} {
		r := recipe{Spec: fixture.Spec{Seed: 5, Width: side, Height: side * 8 / 9, Components: 3, Subsampling: []image.Point{{1, 1}, {2, 1}, {2, 1}}}}
		p := fixture.Generate(r.Spec)
		tiles := fixture.Tiles(p, size, func(p *fixture.Picture) []byte { return fixture.OpenJPEG(t, p, "-n", "3") })
		pages = append(pages, fixture.Page{Size: image.Pt(r.Width, r.Height), TileSize: size, Tiles: tiles, Fields: map[int][]int{259: {33003}}})
		levels = append(levels, rgbOfYCC(r, 0, p.Bands))
	}
	whole := fixture.TIFF{Big: true, Pages: pages}.Bytes()
	pages[0].Tiles[4] = nil
	sparse := fixture.TIFF{Pages: pages}.Bytes()
	server.onEachBackend(t, func(t *testing.T, backend string) {
		file := upload(t, server.url, whole)
		checkColors(t, file, backend, "", levels[0], 1)
		checkColors(t, file, backend, "level=1", levels[1], 1)

		file = upload(t, server.url, sparse)
		bands := file.pixels(t, backend, "", formatsOf(levels[0])...)
		file.checkStats(t, backend, "nodata=none", bands)
		if gap := fixture.Summarize(fixture.Crop(bands[1], image.Rect(32, 32, 64, 64))); gap.Max != 0 {
			t.Errorf("the missing tile has %+v", gap)
		}
	})
}

func TestArraysComeBackAsTheyWent(t *testing.T) {
	const script = `import io, sys, numpy
for code in "|i1 >u2 <u4 >i8 <u8 <f2 >f4 <f8".split():
    a = numpy.asfortranarray(numpy.arange(24).reshape(2, 4, 3) * 5.25).astype(code)
    file = io.BytesIO()
    numpy.save(file, a)
    print(a.dtype.name, file.getvalue().hex(), a[:, 1:3].astype("<" + code[1:]).tobytes("C").hex())`
	url := startServer(t).url
	for line := range strings.Lines(fixture.Numpy(t, script)) {
		var dtype string
		var npy, want []byte
		_, err := fmt.Sscanf(line, "%s %x %x", &dtype, &npy, &want)
		must(t, line, err)
		header, got := request(t, http.MethodPost, url+"/v1/decode?format=raw&region=1,0,2,2", npy)
		if header.Get("Subband-Dtype") != dtype || !bytes.Equal(got, want) {
			t.Errorf("%s: got %s %x, want %x", dtype, header.Get("Subband-Dtype"), got, want)
		}
	}
	floats, _ := binary.Append(nil, binary.LittleEndian, []float32{1.5, -2, 7})
	var got answer
	if requestJSON(t, http.MethodPost, url+"/v1/stats?dtype=float32", floats, &got); fmt.Sprint(got) != "{[{3 -2 7}] []}" {
		t.Errorf("bare floats gave %v", got)
	}
}

func TestRefusalsSayWhatTheFileIs(t *testing.T) {
	url, stream := startServer(t).url, fixture.Read(t, fixture.HTTiled)
	for _, c := range []struct {
		data   []byte
		status int
		detail string
	}{
		{nil, 415, "empty"},
		{[]byte("\x89PNG\r\n\x1A\n\x00\x00\x00\rIHDR"), 422, "PNG"},
		{[]byte("\xFF\xD8\xFF\xE0\x00\x10JFIF\x00"), 422, "JPEG"},
		{[]byte("GIF89a"), 415, "GIF image"},
		{[]byte("<html><body>404 Not Found</body></html>"), 415, "HTML"},
		{fixture.DICOM{Syntax: "1.2.840.10008.1.2.4.80", Frames: [][]byte{stream}}.Bytes(), 415, "1.2.840.10008.1.2.4.80 (JPEG-LS Lossless)"},
		{stream[:len(stream)-100], 422, "partial=true"},
	} {
		for _, path := range []string{"/v1/stats", "/v1/decode", "/v1/images"} {
			if status, _, body := send(t, http.MethodPost, url+path+"?name=scan.jp2", c.data); status != c.status || !bytes.Contains(body, []byte(c.detail)) {
				t.Errorf("%s: got %d %s, want %d with %q", path, status, body, c.status, c.detail)
			}
		}
	}
}

func TestPartialResultsAreMarked(t *testing.T) {
	server, data := startServer(t), fixture.Read(t, fixture.HTTiled)
	want := fixture.Original(t, fixture.HTTiled).Bands
	server.onEachBackend(t, func(t *testing.T, backend string) {
		var result struct {
			answer
			Image string
		}
		requestJSON(t, http.MethodPost, server.url+"/v1/stats?partial=true&nodata=none&backend="+backend, data[:len(data)/2], &result)
		if result.Bands[0].Count != 7500 || !slices.ContainsFunc(result.Warnings, func(w struct{ Code string }) bool { return w.Code == "partial" }) {
			t.Errorf("got %v", result)
		}
		file, top := stored{url: server.url + "/v1/images/" + result.Image}, image.Rect(0, 0, 100, 27)
		got := file.pixels(t, backend, "partial=true&"+regionQuery(top), want[0].Format)
		must(t, "the tiles that are there", fixture.Compare(got, []raster.Band{fixture.Crop(want[0], top)}, 0))
		if status, _, body := send(t, http.MethodGet, file.url+"/stats", nil); status != 422 || !bytes.Contains(body, []byte(`"truncated"`)) {
			t.Errorf("without partial: %d %s", status, body)
		}
	})
}
