package jfif

import (
	"bytes"
	"image"
	"image/jpeg"
	"strings"
	"testing"

	"github.com/subband-dev/subband/internal/fault"
)

var testSize = image.Pt(9, 7)

func testStream(t testing.TB, picture image.Image) []byte {
	var out bytes.Buffer
	if err := jpeg.Encode(&out, picture, nil); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestRefusalsNameTheirCause(t *testing.T) {
	stream := testStream(t, image.NewGray(image.Rectangle{Max: testSize}))
	const frame = "\xFF\xC0\x00\x0B\x08\x00\x07"
	for _, c := range []struct {
		frame, cause string
		code         fault.Code
	}{
		{"\xFF\xC3\x00\x0B\x08\x00\x07", "lossless JPEG", fault.UnsupportedFeature},
		{"\xFF\xC9\x00\x0B\x08\x00\x07", "arithmetic", fault.UnsupportedFeature},
		{"\xFF\xC1\x00\x0B\x0C\x00\x07", "12-bit JPEG", fault.UnsupportedFeature},
		{"\xFF\xC0\x00\x0B\x08\xFF\xFF", "is 9x65535", ""}, // before anything of that size is allocated
	} {
		err := Decode(make([]byte, 9*7), bytes.Replace(stream, []byte(frame), []byte(c.frame), 1), Shape{testSize, testSize, 1})
		if err == nil || fault.CodeOf(err) != c.code || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("got %v, want %q with %q", err, c.code, c.cause)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(testStream(f, image.NewGray(image.Rectangle{Max: testSize})), uint8(0))
	f.Add(testStream(f, image.NewRGBA(image.Rectangle{Max: testSize})), uint8(2))
	f.Fuzz(func(t *testing.T, coded []byte, components uint8) {
		want := Shape{Least: image.Pt(1, 1), Most: image.Pt(16, 16), Components: int(components%4) + 1}
		if code := fault.CodeOf(Decode(make([]byte, 16*16*want.Components), coded, want)); code != "" && code != fault.UnsupportedFeature {
			t.Fatalf("damage has the code %s, which its container should give", code)
		}
	})
}
