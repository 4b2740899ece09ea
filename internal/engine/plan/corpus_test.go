package plan_test

import (
	"image"
	"math"
	"path"
	"slices"
	"testing"

	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

func TestCorpusParsesToItsEndAndDecodes(t *testing.T) {
	for _, entry := range fixture.Corpus(t) {
		t.Run(entry.File, func(t *testing.T) {
			f := onStorage(t, entry.Read(t))
			if err := f.Verify(f.src); err != nil {
				t.Fatal(err)
			}
			info := f.Info()
			for _, code := range []string{"wrong_tlm", "wrong_plt", "padded_tile", "missing_eoc", "unknown_marker", "header_mismatch"} {
				if slices.Contains(codes(info.Warnings), code) {
					t.Errorf("a sound file has the warnings %v", info.Warnings)
				}
			}
			if info.Container != entry.Container || info.Coder != entry.Coder {
				t.Errorf("got %s and %s, want %s and %s", info.Container, info.Coder, entry.Container, entry.Coder)
			}
			for feature, code := range map[string]string{"missing-packets": "missing_packets", "tnsot-too-small": "extra_tile_parts"} {
				if entry.Has(feature) != slices.Contains(codes(info.Warnings), code) {
					t.Errorf("the features are %v, and the warnings %v", entry.Features, info.Warnings)
				}
			}
			for _, expected := range entry.Cases() {
				o := plan.Options{Raw: true, Reduce: expected.Reduce}
				whole := f.bands(t, o)
				if err := expected.CheckBands(whole); err != nil {
					t.Fatal(err)
				}
				region := image.Rect(info.Width/3, info.Height/2, info.Width/3+37, info.Height/2+21)
				onStorage(t, entry.Read(t)).checkRegion(t, o, region, whole)
			}
		})
	}
}

func TestCorpusPaletteMeans(t *testing.T) {
	corpus := fixture.Corpus(t)
	entry := corpus[slices.IndexFunc(corpus, func(e fixture.Entry) bool { return path.Base(e.File) == "file9.jp2" })]
	bands := inMemory(t, entry.Read(t)).bands(t, plan.Options{})
	for i, want := range []float64{75.000, 118.709, 134.553} {
		if got := fixture.Summarize(bands[i]).Mean; math.Abs(got-want) > 0.0005 {
			t.Errorf("band %d has the mean %.4f, want %.3f", i+1, got, want)
		}
	}
}
