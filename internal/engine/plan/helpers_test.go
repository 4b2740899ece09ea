package plan_test

import (
	"bytes"
	"image"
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

// opened is a file with its source.
type opened struct {
	*container.File
	src *source.Source
}

func openSource(t testing.TB, src *source.Source) opened {
	t.Helper()
	f, err := container.Open(src, container.Limits{})
	if err != nil {
		t.Fatal(err)
	}
	return opened{f, src}
}

func inMemory(t testing.TB, data []byte) opened {
	t.Helper()
	return openSource(t, source.FromBytes(data))
}

func onStorage(t testing.TB, data []byte) opened {
	t.Helper()
	return openSource(t, source.FromReaderAt(bytes.NewReader(data), int64(len(data))))
}

func (f opened) choose(t testing.TB, o plan.Options) *plan.Selection {
	t.Helper()
	s, err := plan.Select(f.File, o)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// units plans every part, and checks each unit.
func (f opened) units(t testing.TB, s *plan.Selection, maxSamples int64) (units []*plan.Unit) {
	t.Helper()
	for _, part := range s.Parts(maxSamples) {
		u, err := s.Plan(f.src, part)
		if err == nil {
			err = checkUnit(s, u, f.src.Size())
		}
		if err != nil {
			t.Fatalf("part %+v: %v", part, err)
		}
		units = append(units, u)
	}
	return units
}

var decoder = cpu.New(cpu.Config{})

// decode checks the units, and gives the pixels and all the warnings.
func (f opened) decode(t testing.TB, o plan.Options) (*raster.Image, []fault.Warning) {
	t.Helper()
	s := f.choose(t, o)
	img := s.NewImage()
	f.units(t, s, 32<<20)
	result := decoder.Run(t.Context(), []backend.Task{{Source: f.src, Selection: s, Pixels: img}})[0]
	if result.Err != nil {
		t.Fatal(result.Err)
	}
	return img, fault.AddWarnings(result.Warnings, s.Warnings...)
}

func (f opened) bands(t testing.TB, o plan.Options) []raster.Band {
	t.Helper()
	img, _ := f.decode(t, o)
	return img.Bands
}

// checkRegion compares a region's decode with that crop of the whole.
func (f opened) checkRegion(t testing.TB, o plan.Options, region image.Rectangle, whole []raster.Band) {
	t.Helper()
	all := f.choose(t, o).Bands
	o.Region = &region
	var want []raster.Band
	for i, b := range f.choose(t, o).Bands {
		want = append(want, fixture.Crop(whole[i], b.Rect.Sub(all[i].Rect.Min)))
	}
	if err := fixture.Compare(f.bands(t, o), want, 0); err != nil {
		t.Fatalf("region %v at reduce %d: %v", region, o.Reduce, err)
	}
}

func codes(warnings []fault.Warning) (list []string) {
	for _, w := range warnings {
		list = append(list, w.Code)
	}
	return list
}
