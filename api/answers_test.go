package api_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/subband-dev/subband/internal/testkit/fixture"
	"github.com/subband-dev/subband/internal/testkit/servertest"
)

func TestStatsBody(t *testing.T) {
	c := start(t, servertest.Config{})
	file := fixture.Read(t, fixture.Saturated)
	r := c.post("/v1/stats", file)
	body, got := as[map[string]json.RawMessage](r, http.StatusOK), as[result](r, http.StatusOK)
	equal(t, "bands", string(body["bands"]), `[{"name":"b1","count":262144,"sum":17179607040,"mean":65535,"min":65535,"max":65535,`+
		`"var":0,"std":0,"sum_exact":"17179607040","masked_pixels":0,"valid_percent":100}]`)
	equal(t, "warnings", string(body["warnings"]), "[]")
	equal(t, "region", got.Region, [4]int{0, 0, 512, 512})
	equal(t, "image", got.Image, fmt.Sprintf("%x", sha256.Sum256(file)))
	equal(t, "backend", got.Backend.Kind+" "+got.Backend.Cache, "cpu miss")
	equal(t, "the kept result", c.items(c.finish(job{ID: got.Job}, "succeeded", 1, 0))[0].Result.Bands[0], got.Bands[0])

	for _, r := range []reply{c.post("/v1/stats", file), c.get("/v1/images/" + got.Image + "/stats")} {
		again := as[result](r, http.StatusOK)
		if again.Job == got.Job || again.Backend.Cache != "hit" || again.Bands[0] != got.Bands[0] {
			t.Errorf("asked again: %+v", again)
		}
		c.finish(job{ID: again.Job}, "succeeded", 1, 0)
	}
	equal(t, "variance", as[result](c.post("/v1/stats", fixture.Read(t, fixture.Checkerboard)), http.StatusOK).Bands[0].Var, 0.25)
}

func TestEveryWayToSendAFile(t *testing.T) {
	c := start(t, servertest.Config{})
	file := fixture.Read(t, fixture.HTTiled)
	// Past a megabyte, an upload goes through the disk.
	long := slices.Concat(file, fixture.Box("free", make([]byte, 3<<20)))
	for _, r := range []reply{
		c.send("POST /v1/stats", io.MultiReader(bytes.NewReader(file))), // chunked
		c.post("/v1/stats", file, "Expect", "100-continue"),
		c.post("/v1/stats", file, "Content-Type", "multipart/form-data; boundary=x"),
		c.postForm("/v1/stats", part{"file", "scan.png", file}),
		c.post("/v1/stats?store=false", long),
		c.post("/v1/stats", long),
		c.postForm("/v1/stats", part{"upload", "", long}),
	} {
		as[result](r, http.StatusOK).Bands[0].matches(t, "b1", fixture.Original(t, fixture.HTTiled).Bands[0])
	}
	equal(t, "blobs", len(c.blobs()), 2)
}

func TestRegionAndBands(t *testing.T) {
	c := start(t, servertest.Config{})
	original := fixture.Original(t, fixture.ClassicLossless).Bands
	got := as[result](c.post("/v1/stats?region=90,10,500,20&bands=3,1", fixture.Read(t, fixture.ClassicLossless)), http.StatusOK)
	equal(t, "region", got.Region, [4]int{90, 10, 7, 20})
	got.Bands[0].matches(t, "b3", fixture.Crop(original[2], image.Rect(90, 10, 97, 30)))
	got.Bands[1].matches(t, "b1", fixture.Crop(original[0], image.Rect(90, 10, 97, 30)))

	stats := "/v1/images/" + got.Image + "/stats"
	equal(t, "count at reduce=1", as[result](c.get(stats+"?reduce=1"), http.StatusOK).Bands[0].Count, 49*31)
	for query, valid := range map[string]string{
		"region=97,0,5,5": "from 0 to 96", "region=0,0,0,5": "from 0 to 96", "region=9,9,-5,-5": "from 0 to 96",
		"bands=4": "from 1 to 3", "bands=0": "from 1 to 3", "bands=-1&nodata=0": "from 1 to 3", "bands=0&mask=b1>0": "from 1 to 3",
		"reduce=30": "from 0 to", "reduce=-1": "from 0 to", "frame=-1": "from 0 to 0", "level=-1": "from 0 to 0",
	} {
		c.get(stats+"?"+query).refused(400, "invalid_request", valid)
		c.get("/v1/images/"+got.Image+"/pixels?"+query).refused(400, "invalid_request", valid)
	}
}

func TestPixels(t *testing.T) {
	c := start(t, servertest.Config{})
	file, original := fixture.Read(t, fixture.HTLossless), fixture.Original(t, fixture.HTLossless).Bands
	planes := slices.Concat(original[0].Data, original[1].Data, original[2].Data)

	r := c.post("/v1/decode?layout=chw", file).status(http.StatusOK)
	if !bytes.HasPrefix(r.body, []byte("\x93NUMPY")) || !bytes.HasSuffix(r.body, planes) {
		t.Errorf("the npy file does not hold the picture: %.80q", r.body)
	}
	for name, want := range map[string]string{"Dtype": "uint8", "Shape": "3,61,97", "Backend": "cpu", "Cache": "miss", "Warnings": "[]"} {
		equal(t, name, r.Header.Get("Subband-"+name), want)
	}
	if again := c.get("/v1/jobs/" + r.Header.Get("Subband-Job") + "/items/0/pixels"); !bytes.Equal(again.body, r.body) {
		t.Errorf("the job's output differs: %.200q", again.body)
	}

	pixels := "/v1/images/" + r.Header.Get("Subband-Image") + "/pixels"
	if raw := c.get(pixels + "?format=raw&bands=2"); !bytes.Equal(raw.body, original[1].Data) {
		t.Errorf("raw band 2 differs: %.200q", raw.body)
	}
	r = c.get(pixels + "?format=png&region=1,2,30,40&window=auto").status(http.StatusOK)
	config, err := png.DecodeConfig(bytes.NewReader(r.body))
	must(t, err)
	equal(t, "the view", fmt.Sprint(r.Header.Get("Content-Type"), " ", config.Width, config.Height), "image/png 30 40")
	c.post("/v1/decode?format=jpeg", fixture.Read(t, fixture.Saturated)).refused(400, "invalid_request", "window")
}

func TestStoreFalseKeepsNothing(t *testing.T) {
	c := start(t, servertest.Config{})
	for range 2 {
		got := as[result](c.post("/v1/stats?store=false", fixture.Read(t, fixture.Saturated)), http.StatusOK)
		if got.Job != "" || got.Backend.Cache != "bypass" || got.Bands[0].Sum != 17179607040 {
			t.Errorf("got %+v", got)
		}
	}
	equal(t, "bytes", len(c.post("/v1/decode?store=false&format=raw", fixture.Read(t, fixture.Saturated)).body), 512*512*2)
	c.wantEmpty()
}

func TestRefusedUploadsLeaveNothing(t *testing.T) {
	c := start(t, servertest.Config{MaxUploadBytes: 4 << 20, MaxSamples: 100_000, MaxOutputBytes: 10_000})
	good := fixture.Read(t, fixture.HTTiled)
	huge := slices.Concat(good, make([]byte, 5<<20))
	for _, route := range []string{"/v1/stats", "/v1/decode", "/v1/images"} {
		c.post(route, nil).refused(415, "unsupported_format", "empty")
		c.post(route, append([]byte("GIF89a"), make([]byte, 3<<20)...)).refused(415, "unsupported_format", "GIF")
		c.post(route, []byte(`{"image": "ID"}`)).refused(415, "unsupported_format", "POST /v1/jobs")
		c.post(route, gzipped(t, good), "Content-Encoding", "gzip").refused(415, "unsupported_format", "Content-Encoding")
		c.post(route, huge).refused(413, "too_large", "--max-upload-bytes")
		c.send("POST "+route, io.MultiReader(bytes.NewReader(huge))).refused(413, "too_large", "--max-upload-bytes")
		c.post(route, fixture.Read(t, fixture.Saturated)).refused(413, "too_large", "--max-samples")
		c.postForm(route).refused(400, "invalid_request", "no file")
		c.postForm(route, part{"file", "a", good}, part{"reduce", "", []byte("1")}).refused(400, "invalid_request", "reduce", "query")
		c.post(route, append([]byte("--x\r\nContent-Disposition: form-data; name=file\r\n\r\n"), good...),
			"Content-Type", "multipart/form-data; boundary=x").refused(400, "invalid_request", "broke off")
	}
	for _, route := range []string{"/v1/stats", "/v1/decode?region=0,0,1,1", "/v1/images"} {
		c.post(route, good[:len(good)-200]).refused(422, "truncated")
	}
	c.post("/v1/decode", good).refused(413, "too_large", "--max-output-bytes")
	c.post("/v1/stats?bands=2", good).refused(400, "invalid_request")
	c.postForm("/v1/stats", part{"file", "a", good}, part{"file", "b", good}).refused(400, "invalid_request", "one file")
	c.wantEmpty()
}

// unread fails the test if the client is asked for the body.
type unread struct{ t *testing.T }

func (u unread) Read([]byte) (int, error) {
	u.t.Error("the server asked for the body")
	return 0, io.EOF
}

func TestBadOptionsAreRefusedBeforeTheBody(t *testing.T) {
	c := start(t, servertest.Config{})
	for query, phrase := range map[string]string{
		"stats?regoin=0,0,1,1":                     `did you mean "region"`,
		"stats?Bands=1":                            `did you mean "bands"`,
		"stats?colour=raw":                         `did you mean "color"`,
		"stats?expression=b1*":                     "b1*",
		"stats?format=png":                         "does not apply",
		"stats?backend=tpu":                        "auto, gpu, cpu",
		"stats?region=1,2,3":                       "x,y,w,h",
		"stats?reduce=1.5":                         "whole number",
		"stats?layers=":                            "1 or more",
		"stats?reduce=1&reduce=2":                  "more than once",
		"stats?reduce=1;bands=1":                   "whole number",
		"stats?store=perhaps":                      "true or false",
		"decode?window=9,1":                        "lo below hi",
		"decode?window=0,NaN":                      "lo below hi",
		"decode?format=gif":                        "npy, raw, png, tiff, jpeg",
		"images?store=false":                       "does not apply",
		"images?name=" + strings.Repeat("n", 2000): "1024",
	} {
		c.send("POST /v1/"+query, unread{t}, "Expect", "100-continue").refused(400, "invalid_request", phrase)
	}
}
