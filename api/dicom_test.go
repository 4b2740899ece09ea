package api_test

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/subband-dev/subband/internal/testkit/fixture"
	"github.com/subband-dev/subband/internal/testkit/servertest"
)

// scan has two frames of 60000 and 60001. Rescaled they are 0 and 2, which its window shows as white and black.
func scan(t *testing.T) []byte {
	frame := fixture.Read(t, fixture.Checkerboard)
	return fixture.DICOM{Syntax: "1.2.840.10008.1.2.4.201", Frames: [][]byte{frame, frame}, Elements: [][]byte{
		fixture.Text(0x0028_0004, "CS", "MONOCHROME1"),
		fixture.Text(0x0028_1050, "DS", "1.5"), fixture.Text(0x0028_1051, "DS", "3"),
		fixture.Text(0x0028_1052, "DS", "-120000"), fixture.Text(0x0028_1053, "DS", "2"),
	}}.Bytes()
}

func TestFramesUnitsAndViewsOfAScan(t *testing.T) {
	c := start(t, servertest.Config{})
	image := "/v1/images/" + as[storedImage](c.post("/v1/images", scan(t)), http.StatusCreated).ID
	for query, want := range map[string]string{"": "0 2 8192 60000.5", "frame=1&rescale=true": "1 1 4096 1"} {
		got := as[struct {
			Frame, Frames int
			Bands         []spread
		}](c.get(image+"/stats?"+query), http.StatusOK)
		equal(t, "stats?"+query, fmt.Sprint(got.Frame, got.Frames, got.Bands[0].Count, got.Bands[0].Mean), want)
	}
	c.get(image+"/stats?frame=2").refused(400, "invalid_request", "0 to 1")
	c.get(image+"/stats?level=1").refused(400, "invalid_request", "level")

	for query, want := range map[string][]byte{
		"":                         {0x60, 0xEA, 0x61, 0xEA},
		"rescale=true":             float32s[float32](0, 2),
		"window=auto":              {255, 0},
		"window=auto&rescale=true": {255, 0},
		"window=60000,60005":       {255, 204},
	} {
		if got := c.get(image + "/pixels?format=raw&region=0,0,2,1&frame=0&" + query).status(http.StatusOK).body; !bytes.Equal(got, want) {
			t.Errorf("pixels?%s gives %v, want %v", query, got, want)
		}
	}
}

func TestNoRowHoldsThePatient(t *testing.T) {
	c := start(t, servertest.Config{})
	file := scan(t)
	inputs := []object{{"image": as[result](c.post("/v1/stats?store=true", file), http.StatusOK).Image},
		{"image": as[storedImage](c.post("/v1/images?partial=true", file[:len(file)-40]), http.StatusCreated).ID}}
	c.finish(c.submit("stats", nil, inputs...), "succeeded", 1, 1)
	c.finish(c.submit("validate", nil, inputs...), "succeeded", 2, 0)

	if rows := c.rows(); !strings.Contains(rows, "MONOCHROME1") || strings.Contains(rows, fixture.Patient) {
		t.Errorf("the rows should describe the image, and not the patient: %s", rows)
	}
}

// A lower exponent in QCD leaves the block three passes too many, and halves its coefficients.
func TestAFileWithSurplusPassesIsAnsweredAndKeptWithPartial(t *testing.T) {
	c := start(t, servertest.Config{})
	file := fixture.OpenJPEG(t, fixture.Paint(fixture.Spec{Width: 8, Height: 8}, func(_, _, _ int) int32 { return 168 }), "-n", "1")
	file[bytes.Index(file, []byte("\xFF\x5C\x00\x04"))+5] -= 1 << 3
	c.post("/v1/stats", file).refused(422, "malformed", "partial=true")
	got := as[struct {
		Image string
		Bands []spread
	}](c.post("/v1/stats?partial=true", file), http.StatusOK)
	equal(t, "the mean", fmt.Sprint(got.Bands[0].Mean), "148")
	c.get("/v1/images/" + got.Image + "/stats?partial=true").status(http.StatusOK)
}
