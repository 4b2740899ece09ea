package container_test

import (
	"bytes"
	"image"
	"slices"
	"strings"
	"testing"

	"github.com/subband-dev/subband/internal/engine/backend"
	"github.com/subband-dev/subband/internal/engine/cpu"
	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/storage/source"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

// decoded is a frame's pixels, with what was said of them.
type decoded struct {
	*raster.Image
	info      container.Info
	selection *plan.Selection
	warnings  []fault.Warning
}

func onStorage(data []byte) *source.Source {
	return source.FromReaderAt(bytes.NewReader(data), int64(len(data)))
}

func tryDecode(t testing.TB, data []byte, o plan.Options) (d decoded, err error) {
	src := onStorage(data)
	file, err := container.OpenAs(src, container.Limits{}, container.Hints{Partial: o.Partial})
	if err != nil {
		return d, err
	}
	o.FirstFrame = true
	if d.selection, err = plan.Select(file, o); err != nil {
		return d, err
	}
	d.Image, d.info, d.warnings = d.selection.NewImage(), file.Info(), d.selection.Warnings
	result := decoder.Run(t.Context(), []backend.Task{{Source: src, Selection: d.selection, Pixels: d.Image}})[0]
	d.warnings = fault.AddWarnings(d.warnings, result.Warnings...)
	return d, result.Err
}

var decoder = cpu.New(cpu.Config{})

// check decodes, and wants exactly these samples, unless they are nil, and these warnings.
func check(t *testing.T, data []byte, o plan.Options, want []raster.Band, warnings ...string) decoded {
	t.Helper()
	d, err := tryDecode(t, data, o)
	if err == nil && want != nil {
		err = fixture.Compare(d.Bands, want, 0)
	}
	if err != nil {
		t.Fatal(err)
	}
	if !slices.EqualFunc(d.warnings, warnings, func(w fault.Warning, code string) bool { return w.Code == code }) {
		t.Errorf("got the warnings %v, want %v", d.warnings, warnings)
	}
	return d
}

func refused(t *testing.T, data []byte, o plan.Options, code fault.Code, cause string) {
	t.Helper()
	if _, err := tryDecode(t, data, o); fault.CodeOf(err) != code || !strings.Contains(err.Error(), cause) {
		t.Errorf("got %s: %v, want %s with %q", fault.CodeOf(err), err, code, cause)
	}
}

// encoder returns a lossless encoder with two wavelet levels.
func encoder(t testing.TB, args ...string) func(*fixture.Picture) []byte {
	return func(p *fixture.Picture) []byte {
		return fixture.OpenJPEG(t, p, append([]string{"-n", "3"}, args...)...)
	}
}

func crop(bands []raster.Band, r image.Rectangle) (crops []raster.Band) {
	for _, band := range bands {
		crops = append(crops, fixture.Crop(band, r))
	}
	return crops
}

// blanked returns a picture's bands with zeros in a rectangle.
func blanked(p *fixture.Picture, r image.Rectangle) []raster.Band {
	return fixture.Paint(p.Spec, func(c, x, y int) int32 {
		sample := []int32{0}
		if !image.Pt(x, y).In(r) {
			p.Bands[c].Row(x, y, sample)
		}
		return sample[0]
	}).Bands
}

// flatRed is a picture that is (200, 59, 31) in RGB, as YCbCr.
func flatRed(s fixture.Spec) (ycc *fixture.Picture, rgb []raster.Band) {
	s.Components = 3
	ycc = fixture.Paint(s, func(c, _, _ int) int32 { return [...]int32{98, 90, 201}[c] })
	s.Subsampling = nil
	return ycc, fixture.Paint(s, func(c, _, _ int) int32 { return [...]int32{200, 59, 31}[c] }).Bands
}

// checkEveryCut wants each cut of a file, up to a length, refused as cut short. With Partial it is that, or marked.
func checkEveryCut(t *testing.T, data []byte, from, to int, options ...plan.Options) {
	t.Helper()
	marked := 0
	for n := from; n < to; n++ {
		if _, err := tryDecode(t, data[:n], plan.Options{}); fault.CodeOf(err) != fault.Truncated {
			t.Fatalf("cut to %d of %d bytes: %v", n, len(data), err)
		}
		for _, o := range options {
			o.Partial = true
			d, err := tryDecode(t, data[:n], o)
			switch code := fault.CodeOf(err); {
			case err == nil && slices.ContainsFunc(d.warnings, func(w fault.Warning) bool { return w.Code == "partial" }):
				marked++
			case code != fault.Truncated && code != fault.InvalidRequest: // the frame or level may be gone
				t.Fatalf("cut to %d of %d bytes, with partial: %v, %v", n, len(data), err, d.warnings)
			}
		}
	}
	if marked == 0 {
		t.Error("no cut was decoded with partial")
	}
}
