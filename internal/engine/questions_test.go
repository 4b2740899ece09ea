package engine_test

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/subband-dev/subband/internal/cache"
	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/query/analysis"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

//go:generate sh -c "python3 testdata/numpy_answers.py > testdata/numpy_answers.json"

func TestDistributionsAreNumpys(t *testing.T) {
	text, err := os.ReadFile("testdata/numpy_answers.json")
	var cases []struct {
		Values      []float64
		Analysis    json.RawMessage `json:"question"`
		Histogram   analysis.Histogram
		Percentiles []float64
	}
	if err != nil || json.Unmarshal(text, &cases) != nil || len(cases) == 0 {
		t.Fatal("the recorded answers cannot be read: ", err)
	}
	onBoth(t, func(a asker) {
		for _, c := range cases {
			inputs, whole := []engine.Input{rowOf("<f8", c.Values...)}, []int16{}
			for _, v := range c.Values {
				if v == float64(int16(v)) {
					whole = append(whole, int16(v))
				}
			}
			if len(whole) == len(c.Values) {
				inputs = append(inputs, rowOf("<i2", whole...))
			}
			for _, in := range inputs {
				got := a.statistics(in, string(c.Analysis)).Bands[0]
				sameEdge := func(a, b analysis.Number) bool { return a.Float64() == b.Float64() }
				if !slices.Equal(got.Histogram.Counts, c.Histogram.Counts) || !slices.EqualFunc(got.Histogram.Marks, c.Histogram.Marks, sameEdge) ||
					!slices.EqualFunc(got.Percentiles, c.Percentiles, func(p analysis.Percentile, v float64) bool { return p.Value.Float64() == v }) {
					a.Errorf("%s of %v gives %s, and numpy %v and %v", c.Analysis, c.Values, asJSON(got), c.Histogram, c.Percentiles)
				}
			}
		}
	})
}

func TestADistributionOf16BitsTakesOnePass(t *testing.T) {
	a, in := onGPU(t), inputOf(fixture.Read(t, fixture.Checkerboard))
	blocks := func(question string) int64 {
		before := a.engine.Devices()[0].Blocks
		if r := a.run(engine.Request{Input: in, Analysis: questionOf(t, question)}); question != `null` && r.Cache != cache.Hit {
			t.Errorf("%s does not share the plain question's prepared execution", question)
		}
		return a.engine.Devices()[0].Blocks - before
	}
	plain := blocks(`null`)
	for _, question := range []string{`{"nodata":0,"bins":256,"percentiles":[2,50,98]}`, `{"grid":[1,1]}`} {
		if got := blocks(question); got != plain || got == 0 {
			t.Errorf("%s decodes %d blocks, and plain statistics %d", question, got, plain)
		}
	}
}

func TestLogarithmIsWithinItsTolerance(t *testing.T) {
	values := []float32{0, -1, 1e-30, 0.3, 1, 1.0001, 2, 1234.5, 3e38}
	onBoth(t, func(a asker) {
		got := make([]float64, len(values))
		a.run(engine.Request{Input: rowOf("<f4", values...), Analysis: questionOf(t, `{"expression":"log(b1)"}`), Pixels: true}).Pixels.Bands[0].Values(0, 0, got)
		for i, v := range values {
			if want := float64(defined(float32(math.Log(float64(v))))); !near(got[i], want, 1e-6*max(math.Abs(want), 1)) {
				a.Errorf("log(%v) is %v, want %v", v, got[i], want)
			}
		}
	})
}

func TestSeveralExpressionsAndTheirExactSums(t *testing.T) {
	request := engine.Request{Input: rowOf[uint16]("<u2", 65535, 0, 7), Analysis: questionOf(t, `{"expression":"b1 > 6; b1*b1 ; 1/b1; B1"}`)}
	bands := onCPU(t).run(request).Aggregates.Statistics().Bands
	if pooled, _ := onCPU(t).pooled([]engine.Request{request}, true); asJSON(pooled) != asJSON(bands) {
		t.Errorf("a pool of the one item has %s", asJSON(pooled))
	}
	for i, want := range []string{`"b1 \u003e 6",3,"2"`, `"b1*b1",3,null`, `"1/b1",2,null`, `"B1",3,"65542"`} {
		if got := asJSON([]any{bands[i].Name, bands[i].Count, bands[i].SumExact}); got != "["+want+"]" {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestExpressionsWarnOfWhatTheyLose(t *testing.T) {
	for question, want := range map[string]bool{`{"mask":"b1 > 1"}`: true, `{"expression":"b1"}`: false} {
		request := engine.Request{Input: rowOf[uint32]("<u4", math.MaxUint32), Analysis: questionOf(t, question)}
		request.Options.Bands = []int{1}
		if r := onCPU(t).run(request); warns(r, "rounded_to_float32") != want || warns(r, "bands_ignored") == want {
			t.Errorf("%s gives the warnings %v", question, r.Warnings)
		}
	}
}

// pooled follows the recipe of analysis.Pool, and keeps everything in JSON between the steps, as a job does.
func (a asker) pooled(requests []engine.Request, withCounts bool) (bands []analysis.Band, passes int) {
	through := func(from, to any) {
		if err := json.Unmarshal([]byte(asJSON(from)), to); err != nil {
			a.Fatal(err)
		}
	}
	var pool analysis.Pool
	q := requests[0].Analysis
	for _, request := range requests {
		var item analysis.Pool
		through(a.run(request).Aggregates.Pool(), &item)
		if !withCounts {
			item = item.WithoutCounts()
		}
		pool.Merge(item)
	}
	for pass := pool.NextPass(q); pass != nil; pass = pool.NextPass(q) {
		var total, counts analysis.Counts
		for _, request := range requests {
			counts = nil
			through(pass, &request.Pass)
			through(a.run(request).Counts, &counts)
			total.Merge(counts)
		}
		pool.Take(q, total)
		through(pool, &pool)
		passes++
	}
	bands, warnings := pool.Bands(q)
	if slices.ContainsFunc(warnings, func(w fault.Warning) bool { return w.Code != "mixed_formats" }) {
		a.Error(warnings)
	}
	return bands, passes
}

func TestAPoolIsOnePopulation(t *testing.T) {
	all := scenes(t)
	for name, c := range map[string]struct {
		scenes    []*scene
		passes    bool
		tolerance float64
	}{
		"up to 16 bits": {scenes: slices.Concat(all[:2], all[3:7])},
		"float32":       {all[11:13], true, 1e-6},
		"every type":    {all[1:], true, 1e-12},
	} {
		for _, question := range []string{`{"nodata":0,"ddof":1,"percentiles":[0,2,50,99.9],"bins":9}`, `{"categorical":true,"valid":[0.9,3],"percentiles":[30]}`} {
			var requests []engine.Request
			var values []float64
			for i, s := range c.scenes {
				item := trial{scene: s, Options: *questionOf(t, question)}
				if item.options.Bands = []int{1}; i == 1 {
					item.Scale, item.Offset = new(-0.5), new(3.0)
				}
				requests, values = append(requests, item.request()), append(values, item.values(0, item.inAnyZone)...)
			}
			t.Run(name, func(t *testing.T) {
				onBoth(t, func(a asker) {
					bands, passes := a.pooled(requests, !c.passes)
					if err := checkBand(bands[0], values, requests[0].Analysis, c.tolerance); err != nil || (passes > 0) != c.passes {
						a.Errorf("%s, after %d passes: %v", question, passes, err)
					}
				})
			})
		}
	}
}

func TestBadQuestionsFailAloneAndSayWhy(t *testing.T) {
	in, r := inputOf(fixture.Read(t, fixture.Saturated)), rand.New(rand.NewPCG(1, 1))
	one := func(question string) engine.Request {
		return engine.Request{Input: in, Analysis: questionOf(t, question)}
	}
	named := func(name string, in engine.Input) engine.Named { return engine.Named{Name: name, Input: in} }
	noise := arrayScene(layout{descr: "<u4", width: 70000, height: 1, bands: 1}, func(_, _, _ int) uint32 { return r.Uint32() })
	const triangle = `{"type":"Polygon","coordinates":[[[0,0],[9,0],[0,9]]]}`
	for want, request := range map[string]engine.Request{
		`expression, at position 6 (after "b1 + ", before "b2"): there is no band 2`: one(`{"expression":"b1 + b2"}`),
		`mask, at position 1`:                  one(`{"mask":"red > 0"}`),
		"mask must be one condition":           one(`{"mask":"b1; b1"}`),
		"valid must be two numbers":            one(`{"valid":[2,1]}`),
		"scale is 0":                           one(`{"scale":0}`),
		"ddof is -1":                           one(`{"ddof":-1}`),
		"each must be from 0 to 100":           one(`{"percentiles":[101]}`),
		"bins is 65537":                        one(`{"bins":65537}`),
		"range must be two finite numbers":     one(`{"range":[1,0]}`),
		"more than 100000 cells":               one(`{"grid":[1,1]}`),
		"more than 4194304 numbers":            one(`{"grid":[8,8],"bins":65536}`),
		"grid and zones":                       one(`{"grid":[8,8],"zones":[0,0,1,1]}`),
		"the zones overlap so much":            one(`{"zones":[` + strings.Repeat(`[0,0,512,512],`, 1<<14) + `[0,0,1,1]]}`),
		"no georeference":                      one(`{"zones":` + triangle + `,"zones_crs":"lonlat"}`),
		"[0, 9e+09] has no place":              {Input: placed(t), Analysis: questionOf(t, `{"zones":`+strings.Replace(triangle, "0,9", "0,9e9", 1)+`,"zones_crs":"lonlat"}`)},
		"more than 65536 distinct values":      {Input: noise.Input, Analysis: questionOf(t, `{"categorical":true}`)},
		`images["a"]: it is 40x40, and "b" is`: several(t, `null`, named("a", flat(40, 40, 1)), named("b", flat(60, 60, 1))),
		`no image "c"; there are a, b`:         several(t, `{"expression":"a+c"}`, named("a", in), named("b", in)),
		`cannot call an image "near infrared"`: several(t, `null`, named("near infrared", in)),
	} {
		results := onCPU(t).runAll(request, engine.Request{Input: flat(2, 2, 1)})
		if err := results[0].Err; fault.CodeOf(err) != fault.InvalidRequest || !strings.Contains(err.Error(), want) || results[1].Err != nil {
			t.Errorf("got %v, and beside it %v; want %s", err, results[1].Err, want)
		}
	}
	small := onCPU(t).with(engine.Config{MaxPixelBytes: 3 * 512 * 512})
	if err := small.runAll(engine.Request{Input: in, Pixels: true, Analysis: questionOf(t, `{"scale":2}`)})[0].Err; fault.CodeOf(err) != fault.TooLarge {
		t.Errorf("float32 pixels beyond the limit give %v", err)
	}
}

// Adapters are looked for once, so this runs in a process of its own, in which Vulkan has no driver.
func TestWithoutAnAdapter(t *testing.T) {
	if os.Getenv("VK_DRIVER_FILES") != os.DevNull {
		cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestWithoutAnAdapter$")
		cmd.Env = append(os.Environ(), "VK_DRIVER_FILES="+os.DevNull, "VK_ICD_FILENAMES="+os.DevNull)
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return
	}
	if len(sharedEngine().Devices()) > 1 {
		t.Skip("this adapter is not Vulkan's")
	}
	in := inputOf(fixture.Read(t, fixture.Checkerboard))
	for _, request := range []engine.Request{{Input: in}, {Input: in, Analysis: questionOf(t, `{"bins":2}`)}, {Input: flat(2, 2, 1)}} {
		if r := (asker{t, sharedEngine(), engine.GPU}).runAll(request)[0]; fault.CodeOf(r.Err) != fault.GPUNoDevice || r.Aggregates != nil {
			t.Errorf("backend=gpu gives %v", r.Err)
		}
		if r := (asker{t, sharedEngine(), engine.Auto}).run(request); r.Backend != engine.CPU || r.Warnings != nil {
			t.Errorf("backend=auto ran on %q, with %v", r.Backend, r.Warnings)
		}
	}
}
