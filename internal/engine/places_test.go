package engine_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/query/analysis"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

// onGround is a square image whose first pixel's outer corner is at (east, 9000).
func onGround(t *testing.T, name, crs string, east, pixel float64, side int) engine.Named {
	gml := fmt.Sprintf(`<RectifiedGrid><origin><Point srsName=%q><pos>%v %v</pos></Point></origin>
		<offsetVector>%v 0</offsetVector><offsetVector>0 -%[4]v</offsetVector></RectifiedGrid>`, crs, east+pixel/2, 9000-pixel/2, pixel)
	label := func(text string) []byte { return fixture.Box("lbl ", []byte(text)) }
	boxes := fixture.Box("asoc", label("gml.data"), fixture.Box("asoc", label("gml.root-instance"), fixture.Box("xml ", []byte(gml))))
	stream := fixture.OpenJPEG(t, fixture.Generate(fixture.Spec{Width: side, Height: side}), "-n", "2")
	return engine.Named{Name: name, Input: inputOf(append(fixture.Wrap(stream, fixture.Colr(fixture.Gray)), boxes...))}
}

func TestImagesOfDifferentPlacesAreRefused(t *testing.T) {
	const utm = "EPSG:32633"
	a, red := onCPU(t), onGround(t, "red", utm, 500000, 10, 23)
	unplaced := engine.Named{Name: "blank", Input: flat(23, 23, 1)}
	for what, c := range map[string]struct {
		other   engine.Named
		refused bool
	}{
		"the same grid":                 {onGround(t, "nir", utm, 500000, 10, 23), false},
		"half the size":                 {onGround(t, "nir", utm, 500000, 20, 12), false},
		"an overview, stretched to fit": {onGround(t, "nir", utm, 500000, 230.0/6, 6), false},
		"the next tile":                 {onGround(t, "nir", utm, 500230, 10, 23), true},
		"a pixel further east":          {onGround(t, "nir", utm, 500010, 10, 23), true},
		"another zone":                  {onGround(t, "nir", "EPSG:32632", 500000, 10, 23), true},
		"the same corner, twice as far": {onGround(t, "nir", utm, 500000, 20, 23), true},
		"the first quarter":             {onGround(t, "nir", utm, 500000, 10, 12), true},
	} {
		err := a.runAll(several(t, `{"expression":"nir-red"}`, unplaced, red, c.other))[0].Err
		if refused := fault.CodeOf(err) == fault.InvalidRequest && strings.Contains(err.Error(), "different places"); refused != c.refused || !refused && err != nil {
			t.Errorf("%s gives the error %v", what, err)
		}
	}
}

func TestOneOffsetOverUnlikeImagesIsRefused(t *testing.T) {
	a := onCPU(t)
	red, nir := engine.Named{Name: "red", Input: flat(8, 2, 1400)}, engine.Named{Name: "nir", Input: flat(8, 2, 4600)}
	scl := engine.Named{Name: "scl", Input: arrayScene(layout{descr: "|u1", width: 8, height: 2, bands: 1}, func(_, _, y int) uint8 { return uint8(4 + 5*y) }).Input}
	const ndvi = `"expression":"(nir-red)/(nir+red)","mask":"scl<8"`
	for _, option := range []string{`"offset":-1000`, `"scale":0.0001`} {
		err := a.runAll(several(t, `{`+ndvi+`,`+option+`}`, red, nir, scl))[0].Err
		if fault.CodeOf(err) != fault.InvalidRequest || !strings.Contains(err.Error(), `"scl" (unsigned 8-bit)`) || !strings.Contains(err.Error(), "for each image") {
			t.Errorf("%s gives the error %v", option, err)
		}
	}
	scl.Reading = analysis.Reading{Offset: new(0.0)}
	if b := a.run(several(t, `{`+ndvi+`,"offset":-1000}`, red, nir, scl)).Aggregates.Statistics().Bands[0]; b.Count != 8 || math.Abs(b.Mean.Float64()-0.8) > 1e-6 {
		t.Errorf("with an offset of its own for the class map, the NDVI is %s", asJSON(b))
	}
}
