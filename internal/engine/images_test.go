package engine_test

import (
	"image"
	"math"
	"slices"
	"testing"

	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/query/analysis"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

func several(t testing.TB, question string, images ...engine.Named) engine.Request {
	return engine.Request{Input: images[0].Input, Images: images, Analysis: questionOf(t, question)}
}

func flat(width, height int, value uint16) engine.Input {
	return arrayScene(layout{descr: "<u2", width: width, height: height, bands: 1}, func(_, _, _ int) uint16 { return value }).Input
}

func TestNDVIOfTwoImages(t *testing.T) {
	band := func(value int32) engine.Input {
		return inputOf(fixture.OpenJPEG(t, fixture.Paint(fixture.Spec{Width: 64, Height: 48, Depth: 15}, func(_, _, _ int) int32 { return value })))
	}
	nir := engine.Named{Name: "nir", Input: band(3338)}
	red := engine.Named{Name: "red", Input: band(1718), Reading: analysis.Reading{Offset: new(-1000.0), Nodata: "0"}}
	onBoth(t, func(a asker) {
		got := a.run(several(t, `{"expression":"(nir-red)/(nir+red)","offset":-1000}`, red, nir)).Aggregates.Statistics()
		if b := got.Bands[0]; math.Abs(b.Mean.Float64()-0.5301) > 5e-5 || b.Count != 64*48 || b.Std != "0" || b.SumExact != nil {
			a.Errorf("the NDVI is %s", asJSON(b))
		}
		a.expect(got.Applied, `"images":{"nir":{"offset":-1000},"red":{"nodata":0,"offset":-1000}}`)
		a.expect(a.run(several(t, `null`, red, nir)).Aggregates.Statistics(), `"name":"red"`, `"mean":718,`, `"name":"nir"`, `"mean":3338,`)
	})
}

// repeated is a scene of two bands: a fine one, and a coarse one whose samples are found by position.
func repeated(fine, coarse *scene, sampleAt func(x, y int) (int, int)) *scene {
	s := &scene{name: fine.name, Input: fine.Input, width: fine.width, height: fine.height, bands: [][]float64{fine.bands[0], nil}}
	for i := range fine.bands[0] {
		x, y := sampleAt(i%fine.width, i/fine.width)
		s.bands[1] = append(s.bands[1], coarse.bands[0][y*coarse.width+x])
	}
	return s
}

var coarseLessFine = formula{"shift(b2, -1, 2, 9) - b1", func(p pixel) float32 {
	if !p.inside(1, -2) {
		return 9 - p.first()
	}
	return p.at(1, 1, -2) - p.first()
}}

var someRegions = []*image.Rectangle{nil, new(image.Rect(37, 28, 82, 66)), new(image.Rect(99, 0, 100, 75))}

func TestACoarserImageIsRepeated(t *testing.T) {
	fine := committedScene(t, fixture.HTTiled)
	coarse := arrayScene(layout{descr: "<i2", width: 34, height: 25, bands: 1}, func(_, x, y int) int16 { return int16(100*y - x) })
	both := repeated(fine, coarse, func(x, y int) (int, int) { return x / 3, y / 3 })
	onBoth(t, func(a asker) {
		for _, region := range someRegions {
			want := trial{scene: both, options: plan.Options{Region: region}, expression: &coarseLessFine}
			request := several(t, asJSON(analysis.Options{Expression: coarseLessFine.text}),
				engine.Named{Name: "b2", Input: coarse.Input}, engine.Named{Name: "b1", Input: fine.Input})
			request.Options, request.Pixels = want.options, true
			if err := want.checkPixels(a.run(request)); err != nil {
				a.Errorf("region %v: %v", region, err)
			}
		}
	})
}

func TestSubsampledComponents(t *testing.T) {
	p := fixture.Generate(fixture.Spec{Seed: 3, Width: 100, Height: 75, Origin: image.Pt(4, 6), Components: 3, Subsampling: []image.Point{{1, 1}, {2, 2}, {2, 2}}})
	fine := codedScene("4:2:0", fixture.OpenJPH(t, p, "-tile_size", "{48,40}"), p)
	chroma := &scene{Input: fine.Input, width: p.Bands[1].Width, height: p.Bands[1].Height, bands: fine.bands[1:]}
	both := repeated(fine, chroma, func(x, y int) (int, int) { return x / 2, y / 2 })
	onBoth(t, func(a asker) {
		for _, region := range someRegions {
			a.try([]*trial{{scene: both, options: plan.Options{Region: region, Raw: true}, expression: &coarseLessFine,
				Options: analysis.Options{Expression: coarseLessFine.text}}}, true)
		}
		q := questionOf(t, `{"percentiles":[50]}`)
		for i, band := range a.run(engine.Request{Input: fine.Input, Options: plan.Options{Raw: true}, Analysis: q}).Aggregates.Statistics().Bands {
			if err := checkBand(band, fine.bands[i], q, 0); err != nil {
				a.Errorf("%s at its own size: %v", band.Name, err)
			}
		}
	})
}

// Each tile of a slide is a codestream with an origin of its own. Borders at odd columns cut words of 16-bit samples in two.
func TestTilesOfEveryKindMeetInOneWindow(t *testing.T) {
	p := fixture.Generate(fixture.Spec{Seed: 4, Width: 45, Height: 37, Depth: 16, Signed: true})
	encode := func(p *fixture.Picture) []byte { return fixture.OpenJPEG(t, p, "-n", "2") }
	slide := func(tile image.Point) []byte {
		return fixture.TIFF{Pages: []fixture.Page{{Size: image.Pt(p.Width, p.Height), TileSize: tile, Tiles: fixture.Tiles(p, tile, encode)}}}.Bytes()
	}
	var trials []*trial
	for name, file := range map[string][]byte{
		"slide": slide(image.Pt(16, 16)), "slide of odd tiles": slide(image.Pt(15, 20)),
		"odd tiles": fixture.OpenJPEG(t, p, "-n", "2", "-t", "17,13"), "no wavelet": fixture.OpenJPEG(t, p, "-n", "1"),
	} {
		s, shift := codedScene(name, file, p), &expressions[2]
		for _, options := range []plan.Options{{}, {Region: new(image.Rect(3, 1, 39, 34))}} {
			trials = append(trials, &trial{scene: s, options: options, Options: analysis.Options{Categorical: true}},
				&trial{scene: s, options: options, expression: shift, Options: analysis.Options{Expression: shift.text}})
		}
	}
	onBoth(t, func(a asker) { a.try(trials, false) })
}

// Lossy samples and reduced ones are the backend's own, so its pixels are the reference.
func TestQuestionsSeeThePixelsThatADecodeGives(t *testing.T) {
	onBoth(t, func(a asker) {
		for _, name := range []string{fixture.HTLossy, fixture.HTTiled} {
			request := engine.Request{Input: inputOf(fixture.Read(t, name)), Options: plan.Options{Reduce: 1, Pick: true, Region: new(image.Rect(5, 7, 90, 55))}, Pixels: true}
			band := a.run(request).Pixels.Bands[0]
			values := make([]float64, band.Width*band.Height)
			band.Values(0, 0, values)
			request.Options.Pick = false // categories ask for it
			request.Pixels, request.Analysis = false, questionOf(t, `{"categorical":true,"grid":[33,21]}`)
			r := a.run(request)
			got, counted := r.Aggregates.Statistics(), int64(0)
			for _, zone := range got.Zones {
				counted += zone.Bands[0].Count
			}
			if err := checkBand(got.Bands[0], values, request.Analysis, 0); err != nil || counted != int64(len(values)) {
				a.Errorf("%s: %v; the cells hold %d of %d pixels; warnings %v", name, err, counted, len(values), r.Warnings)
			}
			a.expect(got.Zones[len(got.Zones)-1], `{"index":8,"region":[71,49,19,6],`)
		}
	})
}

func TestFramesAndTheFilesRescale(t *testing.T) {
	in := inputOf(fixture.DICOM{
		Frames:   slices.Repeat([][]byte{fixture.Read(t, fixture.Checkerboard)}, 3),
		Elements: [][]byte{fixture.Text(0x00281050, "DS", "1"), fixture.Text(0x00281051, "DS", "5"), fixture.Text(0x00281052, "DS", "-120000"), fixture.Text(0x00281053, "DS", "2")},
	}.Bytes())
	onBoth(t, func(a asker) {
		a.expect(a.statistics(in, `{"rescale":true}`), `"count":12288,"sum":12288,"mean":1,"min":0,"max":2,"var":1,`, `"applied":{"scale":2,"offset":-120000,"rescale":true}`)
		a.expect(a.statistics(in, `{"rescale":true,"categorical":true,"zones":[[0,0,3,1]]}`), `"masked_pixels":0`, `[[6,3],[0,2]]`)
		stored := a.run(engine.Request{Input: in, Options: plan.Options{FirstFrame: true}, Pixels: true}).Pixels.Window
		scaled := a.run(engine.Request{Input: in, Pixels: true, Analysis: questionOf(t, `{"rescale":true}`)}).Pixels.Window
		if *scaled != [2]float64{2*stored[0] - 120000, 2*stored[1] - 120000} {
			a.Errorf("the window %v became %v", stored, scaled)
		}
	})
	if r := onCPU(t).run(engine.Request{Input: inputOf(fixture.Read(t, fixture.HTTiled)), Analysis: questionOf(t, `{"rescale":true}`)}); !warns(r, "no_rescale") {
		t.Errorf("without a rescale, the warnings are %v", r.Warnings)
	}
}
