package api_test

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/subband-dev/subband/internal/testkit/fixture"
	"github.com/subband-dev/subband/internal/testkit/postgrestest"
	"github.com/subband-dev/subband/internal/testkit/servertest"
)

func flipBit(t *testing.T, path string, offset int) {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	data[offset] ^= 1
	must(t, os.WriteFile(path, data, 0o600))
}

func (c client) blobOf(id string) string { return filepath.Join(c.BlobFolder, "images", id[:2], id) }

// floats is a headerless file of whole numbers, in which no damage can show but by a checksum.
func floats(count int) []byte {
	values, r := make([]float32, count), rand.New(rand.NewPCG(1, 1))
	for i := range values {
		values[i] = float32(r.IntN(100))
	}
	return float32s(values...)
}

func TestAFlippedBitIsRefusedAndAnUploadRepairsIt(t *testing.T) {
	c := start(t, servertest.Config{})
	for _, test := range []struct {
		file          []byte
		query, repair string
	}{
		{fixture.Read(t, fixture.HTLossless), "", "/v1/images"},
		{fixture.Read(t, fixture.HTTiled), "", "/v1/stats"},
		{floats(2_200_000), "?dtype=float32", "/v1/images"}, // Its checksums do not come with its row.
	} {
		want := as[result](c.post("/v1/stats"+test.query+map[bool]string{true: "?", false: "&"}[test.query == ""]+"store=false", test.file), http.StatusOK)
		id := as[storedImage](c.post("/v1/images"+test.query, test.file), http.StatusCreated).ID
		flipBit(t, c.blobOf(id), len(test.file)-10)

		c.get("/v1/images/"+id+"/stats").refused(500, "storage_damaged", id, "upload the file again")
		c.get("/iiif/3/"+id+"/full/!64,64/0/default.png").refused(500, "storage_damaged")
		c.send("GET /v1/images/"+id+"/file", nil, "Range", "bytes=-20").refused(500, "storage_damaged")
		for _, kind := range []string{"stats", "decode", "validate"} {
			j := c.finish(c.submit(kind, nil, object{"image": id}), "failed", 0, 1)
			equal(t, "the error of "+kind, c.items(j)[0].Error.Code, "storage_damaged")
		}

		c.post(test.repair+test.query, test.file).status(http.StatusOK)
		equal(t, "the sum after the repair", as[result](c.get("/v1/images/"+id+"/stats"), http.StatusOK).Bands[0], want.Bands[0])
		c.finish(c.submit("validate", nil, object{"image": id}), "succeeded", 1, 0)
	}
}

func TestADownloadBreaksOffAtDamage(t *testing.T) {
	c := start(t, servertest.Config{})
	id := as[storedImage](c.post("/v1/images?dtype=float32", floats(200_000)), http.StatusCreated).ID
	flipBit(t, c.blobOf(id), 700_000)
	response, err := http.Get(c.base + "/v1/images/" + id + "/file")
	must(t, err)
	defer func() { _ = response.Body.Close() }()
	if got, err := io.ReadAll(response.Body); err == nil || len(got) > 700_000 {
		t.Errorf("got %d bytes, and the error %v", len(got), err)
	}
}

func TestValidationChecksTheIdAndNotOnlyTheChecksums(t *testing.T) {
	c := start(t, servertest.Config{})
	file := floats(100)
	other := slices.Concat(file[4:], file[:4])
	id := as[storedImage](c.post("/v1/images?dtype=float32", file), http.StatusCreated).ID
	otherID := as[storedImage](c.post("/v1/images?dtype=float32", other), http.StatusCreated).ID
	must(t, os.WriteFile(c.blobOf(id), other, 0o600))
	postgrestest.Exec(t, c.DatabaseURL, "UPDATE images SET checksums = (SELECT checksums FROM images WHERE id = $1)", otherID)
	j := c.finish(c.submit("validate", nil, object{"image": id}), "failed", 0, 1)
	equal(t, "the error", c.items(j)[0].Error.Code, "storage_damaged")
}

func TestFilesOfEarlierVersionsGainChecksumsOnceTheirHashIsConfirmed(t *testing.T) {
	c := start(t, servertest.Config{})
	sound, damaged := c.upload(fixture.HTLossless), c.upload(fixture.HTTiled)
	postgrestest.Exec(t, c.DatabaseURL, "UPDATE images SET checksums = NULL")
	flipBit(t, c.blobOf(damaged), 5000)
	for range 2 { // The first must not have taken the damage for the truth.
		c.get("/v1/images/"+damaged+"/stats").refused(500, "storage_damaged", "SHA-256")
	}
	c.get("/v1/images/" + sound + "/stats").status(http.StatusOK)

	flipBit(t, c.blobOf(sound), 5000)
	restarted := client{c.Config, t, servertest.Start(t, c.Config)}
	restarted.get("/v1/images/"+sound+"/stats").refused(500, "storage_damaged", "checksum")
}

func TestADamagedOutputIsRefused(t *testing.T) {
	c := start(t, servertest.Config{})
	j := c.finish(c.submit("decode", nil, object{"image": c.upload(fixture.HTLossless)}), "succeeded", 1, 0)
	outputs, err := filepath.Glob(filepath.Join(c.BlobFolder, "outputs", "*", "*"))
	must(t, err)
	flipBit(t, outputs[0], 200)
	c.get("/v1/jobs/"+j.ID+"/items/0/pixels").refused(500, "storage_damaged", "run the job again")
}

func TestOriginalsComeBackWithRanges(t *testing.T) {
	c := start(t, servertest.Config{})
	file := fixture.Read(t, fixture.HTLossless)
	path := "/v1/images/" + as[storedImage](c.post("/v1/images?name=set/a.j2c", file), http.StatusCreated).ID + "/file"
	whole := c.get(path).status(http.StatusOK)
	part := c.send("GET "+path, nil, "Range", "bytes=10-19").status(http.StatusPartialContent)
	if !bytes.Equal(whole.body, file) || !bytes.Equal(part.body, file[10:20]) {
		t.Error("other bytes came back")
	}
	equal(t, "the file's name", whole.Header.Get("Content-Disposition"), "attachment; filename=a.j2c")
	equal(t, "the length that HEAD gives", c.send("HEAD "+path, nil).status(http.StatusOK).ContentLength, int64(len(file)))
	c.send("GET "+path, nil, "If-None-Match", whole.Header.Get("ETag")).status(http.StatusNotModified)
	c.send("GET "+path, nil, "Range", "bytes=99999999-").status(http.StatusRequestedRangeNotSatisfiable)
	c.get("/v1/images/none/file").refused(404, "not_found")
}

func TestGDALOpensAnOriginal(t *testing.T) {
	gdalinfo := fixture.Tool(t, "gdalinfo")
	c := start(t, servertest.Config{})
	file, local := fixture.Read(t, fixture.ClassicLossless), filepath.Join(t.TempDir(), "local.jp2")
	must(t, os.WriteFile(local, file, 0o600))
	checksums := func(path string) string {
		out, err := exec.Command(gdalinfo, "-checksum", path).CombinedOutput()
		found := regexp.MustCompile(`Checksum=\d+`).FindAllString(string(out), -1)
		if err != nil || found == nil {
			t.Fatalf("gdalinfo %s: %v\n%s", path, err, out)
		}
		return strings.Join(found, " ")
	}
	equal(t, "GDAL's checksums", checksums("/vsicurl/"+c.base+"/v1/images/"+c.upload(fixture.ClassicLossless)+"/file"), checksums(local))
}
