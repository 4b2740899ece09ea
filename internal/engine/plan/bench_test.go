package plan_test

import (
	"image"
	"testing"

	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/storage/source"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

// BenchmarkCold times all that comes before decoding: Open, Select, Parts and Plan.
func BenchmarkCold(b *testing.B) {
	tile := fixture.Spec{Width: 256, Height: 256, Components: 3}
	frame := fixture.Spec{Width: 3840, Height: 2160, Components: 3, Depth: 12}
	for _, c := range []struct {
		name   string
		encode func(testing.TB, *fixture.Picture, ...string) []byte
		spec   fixture.Spec
		args   []string
	}{
		{"ht-tile", fixture.OpenJPH, tile, nil},
		{"classic-tile", fixture.OpenJPEG, tile, []string{"-I", "-r", "10"}},
		{"ht-frame", fixture.OpenJPH, frame, nil},
	} {
		b.Run(c.name, func(b *testing.B) {
			src := source.FromBytes(c.encode(b, fixture.Generate(c.spec), c.args...))
			b.ReportAllocs()
			for b.Loop() {
				f, err := container.Open(src, container.Limits{})
				if err != nil {
					b.Fatal(err)
				}
				planAll(b, opened{f, src}, plan.Options{})
			}
		})
	}
}

// BenchmarkWindow plans a small region of a large untiled image that is already indexed.
func BenchmarkWindow(b *testing.B) {
	f := inMemory(b, fixture.OpenJPH(b, fixture.Generate(fixture.Spec{Width: 4096, Height: 4096})))
	region := image.Rect(1000, 1000, 1512, 1512)
	planAll(b, f, plan.Options{Region: &region})
	b.ReportAllocs()
	for b.Loop() {
		planAll(b, f, plan.Options{Region: &region})
	}
}

func planAll(b *testing.B, f opened, o plan.Options) {
	s, err := plan.Select(f.File, o)
	if err != nil {
		b.Fatal(err)
	}
	for _, part := range s.Parts(1 << 26) {
		if _, err := s.Plan(f.src, part); err != nil {
			b.Fatal(err)
		}
	}
}
