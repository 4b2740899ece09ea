package plan_test

import (
	"bytes"
	"image"
	"testing"

	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/storage/source"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

// FuzzPlan holds any bytes to the contract: a coded error, or units that keep their promises.
func FuzzPlan(f *testing.F) {
	step := image.Pt(2, 2)
	small := fixture.Generate(fixture.Spec{Width: 12, Height: 10, Components: 3})
	subsampled := fixture.Generate(fixture.Spec{Width: 12, Height: 10, Components: 3, Subsampling: []image.Point{{1, 1}, step, step}})
	for _, seed := range [][]byte{
		fixture.Read(f, fixture.Checkerboard),
		fixture.OpenJPH(f, small, "-num_decomps", "2", "-qstep", "0.1", "-tile_size", "{7,7}", "-prog_order", "PCRL"),
		fixture.OpenJPEG(f, small, "-n", "2", "-c", "[8,8],[8,8]", "-r", "3,1", "-PLT", "-TLM", "-M", "1"),
		fixture.OpenJPEG(f, small, "-n", "2", "-SOP", "-EPH", "-ROI", "c=0,U=3", "-POC", "T1=0,0,1,1,3,CPRL/T1=1,0,1,2,3,RPCL"),
		fixture.Wrap(fixture.OpenJPH(f, subsampled, "-num_decomps", "1", "-tile_size", "{5,5}"), fixture.Colr(fixture.SYCC)),
		fixture.Wrap(fixture.OpenJPEG(f, small, "-n", "1"), fixture.Colr(fixture.Gray), fixture.Res(1, 1), fixture.Pclr(raster.Format{Depth: 9}, []int32{1, 2}),
			fixture.Cmap(fixture.Mapping{}, fixture.Mapping{Component: 1, Column: -1}), fixture.Cdef(fixture.Definition{Channel: 1, Color: 1})),
	} {
		f.Add(seed, uint8(0))
		f.Add(seed, uint8(0x35))
	}
	f.Fuzz(func(t *testing.T, data []byte, choice uint8) {
		o := plan.Options{Reduce: int(choice & 3), Layers: int(choice >> 2 & 3)}
		if corner := int(choice >> 4); corner > 0 {
			o.Region = new(image.Rect(corner, corner, 2*corner, 2*corner))
		}
		if err := planHostile(source.FromReaderAt(bytes.NewReader(data), int64(len(data))), o); err != nil && fault.CodeOf(err) == "" {
			t.Fatal(err)
		}
	})
}

func planHostile(src *source.Source, o plan.Options) error {
	f, err := container.Open(src, container.Limits{Samples: 1 << 22})
	if err != nil {
		return err
	}
	f.Info()
	s, err := plan.Select(f, o)
	if err != nil {
		return err
	}
	for _, part := range s.Parts(1 << 18) {
		u, err := s.Plan(src, part)
		if err != nil {
			return err
		}
		if err := checkUnit(s, u, src.Size()); err != nil {
			return err
		}
	}
	return f.Verify(src)
}
