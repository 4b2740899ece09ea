package conformance

import (
	"image"
	"testing"

	"github.com/subband-dev/subband/internal/testkit/fixture"
	"github.com/subband-dev/subband/internal/testkit/servertest"
)

// The coefficients of each picture alone exceed the budget, so it has to stream through in parts.
func TestSmallDeviceBudgetChangesNothing(t *testing.T) {
	const budget = 8 << 20
	roomy, tight := startServer(t), testServer{servertest.Start(t, servertest.Config{DeviceMemory: budget})}
	t.Log("on", roomy.adapter(t).Name)
	rgb := fixture.Spec{Width: 1001, Height: 803, Origin: image.Pt(5, 3), Components: 3}
	ycc := fixture.Spec{Width: 1501, Height: 1003, Components: 3, Subsampling: []image.Point{{1, 1}, {2, 2}, {2, 2}}}
	for _, r := range []recipe{
		{name: "ht-53", Spec: rgb, ht: true, levels: 5},
		{name: "ht-97", Spec: rgb, ht: true, levels: 5, lossy: true},
		{name: "ht-sycc-tiles", Spec: ycc, ht: true, levels: 3, args: "-tile_size {777,333}"},
		{name: "classic", Spec: fixture.Spec{Width: 1700, Height: 1300, Depth: 4}, levels: 4},
	} {
		t.Run(r.name, func(t *testing.T) {
			s := r.encode(t)
			if r.Subsampling != nil {
				s.data = fixture.Wrap(s.data, fixture.Colr(fixture.SYCC))
			}
			formats := formatsOf(s.original)
			want := upload(t, roomy.url, s.data).pixels(t, "gpu", "", formats...)
			file := upload(t, tight.url, s.data)
			must(t, "pixels", fixture.Compare(file.pixels(t, "gpu", "", formats...), want, 0))
			file.checkStats(t, "gpu", "", want)
			if memory := tight.adapter(t).Memory; memory.Budget != budget || memory.Used > budget {
				t.Errorf("the device's memory is %+v, want a budget of %d that holds", memory, budget)
			}
		})
	}
}
