package engine_test

import (
	"flag"
	"fmt"
	"image"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/subband-dev/subband/gpu"
	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/query/analysis"
	"github.com/subband-dev/subband/internal/query/zone"
	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

var (
	trialCount = flag.Int("trials", 60, "seeded combinations of options to try on each backend")
	allKernels = flag.Bool("kernels", false, "try every shape of band maths and more of the corpus on the GPU, which compiles some hundred kernels")
)

var expressions = []formula{
	{"($-b1)/($+b1)", func(p pixel) float32 { return (p.last() - p.first()) / defined(p.last()+p.first()) }},
	{"where(b1 != $ and not b1 < 0, sqrt(abs(b1*$)), max(-b1, min($, 7)))", func(p pixel) float32 {
		a, b := p.first(), p.last()
		if a != b && a >= 0 {
			return float32(math.Sqrt(math.Abs(float64(a * b))))
		}
		return max(-a, min(b, 7))
	}},
	{"shift(b1, 3, -2, 5) - shift(b1, -1, 0, nan)", func(p pixel) float32 { return p.shifted(3, -2, 5) - p.shifted(-1, 0, float32(nan)) }},
}

var mask = formula{"$ >= shift(b1, 0, 1, 0) or b1 + b1 == 0", func(p pixel) float32 {
	above := p.shifted(0, 1, 0)
	return truth(p.last() >= above || p.first() == 0, p.last(), above, p.first())
}}

func scenes(t testing.TB) []*scene {
	r := rand.New(rand.NewPCG(1, 2))
	holed := func(v float64) float64 { return []float64{v, v, v, v, v, v, 0, math.Copysign(0, -1), nan}[r.IntN(9)] }
	return []*scene{
		committedScene(t, fixture.HTLossless), committedScene(t, fixture.HTTiled), committedScene(t, fixture.ClassicLossless),
		arrayScene(layout{descr: "|u1", width: 33, height: 21, bands: 3}, func(_, _, _ int) uint8 { return uint8(r.IntN(256)) }),
		arrayScene(layout{descr: "|i1", width: 31, height: 9, bands: 2, excess: 1}, func(_, _, _ int) int8 { return int8(r.Uint32()) }),
		arrayScene(layout{descr: ">i2", width: 29, height: 23, bands: 2, fortran: true, excess: 1}, func(_, _, _ int) int16 { return int16(r.Uint32()) }),
		arrayScene(layout{descr: "<u2", width: 35, height: 19, bands: 1}, func(_, _, _ int) uint16 { return uint16(r.Uint32()) }),
		arrayScene(layout{descr: "<i4", width: 30, height: 20, bands: 2, excess: 2}, func(_, _, _ int) int32 { return int32(r.Uint32()) >> r.IntN(32) }),
		arrayScene(layout{descr: ">u4", width: 27, height: 17, bands: 1}, func(_, _, _ int) uint32 { return r.Uint32() >> r.IntN(32) }),
		arrayScene(layout{descr: "<i8", width: 25, height: 18, bands: 2}, func(_, _, _ int) int64 { return int64(r.Uint64()) >> (12 + r.IntN(50)) }),
		arrayScene(layout{descr: ">u8", width: 23, height: 16, bands: 1, excess: 3}, func(_, _, _ int) uint64 { return r.Uint64() >> (12 + r.IntN(50)) }),
		arrayScene(layout{descr: "<f4", width: 41, height: 22, bands: 1}, func(_, _, _ int) float32 { return float32(holed(50 * r.NormFloat64())) }),
		arrayScene(layout{descr: "<f4", width: 26, height: 24, bands: 2, fortran: true}, func(_, _, _ int) float32 {
			return float32(holed(math.Ldexp(r.NormFloat64(), r.IntN(60)-30)))
		}),
		arrayScene(layout{descr: "<f8", width: 28, height: 19, bands: 2}, func(_, _, _ int) float64 { return holed(math.Ldexp(r.NormFloat64(), r.IntN(80)-40)) }),
	}
}

// chooser sets a trial's options at random.
type chooser struct {
	*rand.Rand
	*trial
}

func (c chooser) storedValue() float64 {
	for {
		if v := c.scene.bands[0][c.IntN(len(c.scene.bands[0]))]; !math.IsNaN(v) {
			return v
		}
	}
}

func (c chooser) rectangle() image.Rectangle {
	corner := image.Pt(c.IntN(c.scene.width), c.IntN(c.scene.height))
	return image.Rectangle{Min: corner, Max: corner.Add(image.Pt(1+c.IntN(c.scene.width), 1+c.IntN(c.scene.height)))}
}

func (c chooser) textOf(f *formula) string {
	if f == nil {
		return ""
	}
	return strings.ReplaceAll(f.text, "$", bandName(len(c.scene.bands)-1))
}

// pixelOptions and statisticsOptions each set one option. They are in an order in which later ones may use earlier ones.
var pixelOptions = []func(c chooser){
	func(c chooser) { c.options.Region = new(c.rectangle()) },
	func(c chooser) { c.options.Bands = []int{1 + c.IntN(len(c.scene.bands))} },
	func(c chooser) { c.Nodata = raster.DecimalOf(c.storedValue()) },
	func(c chooser) {
		a, b := c.storedValue(), c.storedValue()
		c.Valid = []analysis.Number{analysis.Float(min(a, b)), analysis.Float(max(a, b))}
	},
	func(c chooser) {
		c.Scale, c.Offset = new([]float64{0.1, -3, 2}[c.IntN(3)]), new([]float64{-1000, 0.25}[c.IntN(2)])
	},
	func(c chooser) {
		c.expression = &expressions[c.IntN(len(expressions))]
		c.Expression = c.textOf(c.expression)
	},
	func(c chooser) { c.mask, c.Mask = &mask, c.textOf(&mask) },
}

var statisticsOptions = append(slices.Clip(pixelOptions),
	func(c chooser) { c.DDOF = 1 + c.IntN(2) },
	func(c chooser) {
		c.Percentiles, c.Method = []float64{0, 2, 2.5 + 45*c.Float64(), 50, 98, 100}, []string{"", analysis.Linear, analysis.InvertedCDF}[c.IntN(3)]
	},
	func(c chooser) { c.Categorical = true },
	func(c chooser) { c.Categorical, c.Bins = false, 1+c.IntN(40) },
	func(c chooser) {
		c.Categorical, c.Bins, c.Range = false, 1+c.IntN(40), []float64{-float64(c.IntN(99)), float64(c.IntN(300))}
	},
	chooser.grid, chooser.shapes,
)

func (c chooser) grid() {
	size, region := image.Pt(9+c.IntN(40), 9+c.IntN(40)), c.region()
	c.Grid = []int{size.X, size.Y}
	for y := region.Min.Y; y < region.Max.Y; y += size.Y {
		for x := region.Min.X; x < region.Max.X; x += size.X {
			c.zones = append(c.zones, within(image.Rect(x, y, x+size.X, y+size.Y)))
		}
	}
}

func within(r image.Rectangle) func(x, y int) bool {
	return func(x, y int) bool { return image.Pt(x, y).In(r) }
}

// shapes gives overlapping rectangles, and triangles with a hole. Their vertices are never on a centre.
func (c chooser) shapes() {
	var entries []string
	c.Grid, c.zones = nil, nil
	for range 1 + c.IntN(3) {
		r := c.rectangle().Sub(image.Pt(3, 3))
		entries, c.zones = append(entries, fmt.Sprintf("[%d,%d,%d,%d]", r.Min.X, r.Min.Y, r.Dx(), r.Dy())), append(c.zones, within(r))
		var outline, hole [3][2]float64
		for i := range outline {
			outline[i] = [2]float64{(1.4*c.Float64() - 0.2) * float64(c.scene.width), (1.4*c.Float64() - 0.2) * float64(c.scene.height)}
		}
		for i := range hole {
			for k := range 2 {
				hole[i][k] = (3*outline[i][k] + outline[(i+1)%3][k] + outline[(i+2)%3][k]) / 5
			}
		}
		entries = append(entries, fmt.Sprintf(`{"type":"Polygon","coordinates":[%s,%s]}`, asJSON(append(outline[:], outline[0])), asJSON(hole)))
		c.zones = append(c.zones, func(x, y int) bool { return inTriangle(outline, x, y) && !inTriangle(hole, x, y) })
	}
	c.Zones = zone.NewText([]byte("[" + strings.Join(entries, ",") + "]"))
}

func inTriangle(corners [3][2]float64, x, y int) bool {
	left := 0
	for i, a := range corners {
		if b := corners[(i+1)%3]; (b[0]-a[0])*(float64(y)+0.5-a[1]) > (b[1]-a[1])*(float64(x)+0.5-a[0]) {
			left++
		}
	}
	return left%3 == 0
}

// trialsOf gives every scene each option and each formula alone, and then seeded combinations.
func trialsOf(scenes []*scene, options []func(chooser), combinations int) (trials []*trial) {
	r := rand.New(rand.NewPCG(3, 4))
	for _, s := range scenes {
		trials = append(trials, &trial{scene: s})
		for _, set := range options {
			trials = append(trials, &trial{scene: s})
			set(chooser{r, trials[len(trials)-1]})
		}
		for i := range expressions {
			for _, mask := range []*formula{nil, &mask} {
				c := chooser{r, &trial{scene: s, expression: &expressions[i], mask: mask}}
				c.Expression, c.Mask, trials = c.textOf(c.expression), c.textOf(mask), append(trials, c.trial)
			}
		}
	}
	for range combinations {
		trials = append(trials, &trial{scene: scenes[r.IntN(len(scenes))]})
		for _, set := range options {
			if r.IntN(3) == 0 {
				set(chooser{r, trials[len(trials)-1]})
			}
		}
	}
	return trials
}

// affordable keeps, for a GPU, the trials that a few kernels serve. Each shape of band maths takes one for each kind of pass.
func (a asker) affordable(trials []*trial, pixels bool) []*trial {
	if a.backend == engine.CPU || *allKernels {
		return trials
	}
	return slices.DeleteFunc(slices.Clone(trials), func(t *trial) bool {
		switch several := len(t.scene.bands) > 1; {
		case t.expression == nil && t.mask == nil:
			return false
		case t.scene.wide:
			return !several || !pixels || t.expression != &expressions[0] || t.mask != nil
		case pixels:
			return !several || t.expression != &expressions[1] || t.mask == nil
		case t.mask != nil:
			return !several || t.expression != nil || !slices.Equal(t.options.Bands, []int{1})
		}
		return t.expression != &expressions[2]
	})
}

// try runs the trials together, as a job does.
func (a asker) try(trials []*trial, pixels bool) {
	a.Helper()
	requests := make([]engine.Request, len(trials))
	for i, t := range trials {
		requests[i] = t.request()
		requests[i].Pixels = pixels
	}
	for i, r := range a.runAll(requests...) {
		check := trials[i].check
		if pixels {
			check = trials[i].checkPixels
		}
		if err := check(r); err != nil || r.Backend != a.backend {
			a.Fatalf("%v, on %q: %v", trials[i], r.Backend, err)
		}
	}
}

func TestStatisticsMatchTheReference(t *testing.T) {
	trials := trialsOf(scenes(t), statisticsOptions, *trialCount)
	onBoth(t, func(a asker) { a.try(a.affordable(trials, false), false) })
}

func TestPixelsMatchTheReference(t *testing.T) {
	trials := trialsOf(scenes(t), pixelOptions, *trialCount/3)
	onBoth(t, func(a asker) { a.try(a.affordable(trials, true), true) })
}

// The roomy device takes each tile or array whole. The CPU and the small devices cut them, in different places.
func TestCuttingTheWorkChangesNoDigit(t *testing.T) {
	picture := fixture.Generate(fixture.Spec{Seed: 5, Width: 480, Height: 330, Origin: image.Pt(7, 7), Depth: 18, Signed: true})
	r := rand.New(rand.NewPCG(5, 6))
	var requests []engine.Request
	for _, s := range []*scene{
		arrayScene(layout{descr: "<f4", width: 1031, height: 1021, bands: 1}, func(_, _, _ int) float32 { return float32(1e3 + r.NormFloat64()) }),
		codedScene("deep", fixture.OpenJPEG(t, picture, "-t", "450,400"), picture),
	} {
		zoned := &trial{scene: s, Options: analysis.Options{Percentiles: []float64{1, 50}, Bins: 7}}
		chooser{r, zoned}.shapes()
		shifted := engine.Request{Input: s.Input, Analysis: &analysis.Options{Expression: expressions[2].text}}
		if requests = append(requests, engine.Request{Input: s.Input}, shifted); !s.float32s {
			requests = append(requests, zoned.request())
		}
	}
	all := scenes(t)
	for scene, question := range map[int]string{1: `{"grid":[2,2],"percentiles":[40],"bins":9}`, 6: `{"categorical":true}`, 12: `{"bins":9000,"nodata":0}`} {
		// These take more bins than one scan has on a small device.
		requests = append(requests, engine.Request{Input: all[scene].Input, Analysis: questionOf(t, question)})
	}
	cramped := onGPU(t).with(engine.Config{GPU: gpu.New(gpu.Config{DeviceMemory: 5 << 20, DevicesPerAdapter: 3, Logger: quiet})})
	for i, request := range requests {
		want, others := asJSON(onGPU(t).run(request).Aggregates.Statistics()), []asker{cramped, onCPU(t)}
		if i == 0 { // the GPU's fastest way rounds its sums
			others = others[:1]
		}
		for _, a := range others {
			if got := asJSON(a.run(request).Aggregates.Statistics()); got != want {
				t.Errorf("request %d, cut on the %s, gives %.600s, and whole %.600s", i, a.backend, got, want)
			}
		}
	}
	for _, d := range cramped.engine.Devices()[:3] {
		if d.Batches == 0 {
			t.Error("a device had no share of the work")
		}
	}
}
