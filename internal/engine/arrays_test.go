package engine_test

import (
	"encoding/binary"
	"image"
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/format/container"
)

func TestNaNIsLeftOutAndInfinityIsTold(t *testing.T) {
	onBoth(t, func(a asker) {
		for _, row := range []func(...float64) engine.Input{
			func(values ...float64) engine.Input { return rowOf("<f8", values...) },
			func(values ...float64) engine.Input {
				var singles []float32
				for _, v := range values {
					singles = append(singles, float32(v))
				}
				return rowOf("<f4", singles...)
			},
		} {
			a.expect(a.statistics(row(nan, -nan), `{"percentiles":[50],"bins":1}`),
				`"count":0,"sum":0,"mean":null,"min":null,"max":null,"var":null,"std":null`, `"masked_pixels":2`, `"percentile_50":null`, `[[0],[0,1]]`)
			a.expect(a.statistics(row(1, nan, inf, 3), `null`),
				`"count":3,"sum":"Infinity","mean":"Infinity","min":1,"max":"Infinity","var":null`, `"positive_infinities":1`)
			both := row(-inf, 1, 2, 3, inf, -inf)
			a.expect(a.statistics(both, `{"percentiles":[50]}`), `"sum":null`, `"min":"-Infinity"`, `"negative_infinities":2`, `"percentile_50":1.5`)
			a.expect(a.statistics(both, `{"valid":[-1e300,1e300]}`), `"count":3,"sum":6,`)
			a.expect(a.statistics(both, `{"nodata":"-inf"}`), `"count":4,"sum":"Infinity"`)
			a.expect(a.statistics(row(0.1, 0.1, 0.5), `{"nodata":0.1}`), `"count":1,`)
			if r := a.run(engine.Request{Input: both, Analysis: questionOf(a, `{"bins":4}`)}); !warns(r, "infinite_values") || !warns(r, "no_histogram") {
				a.Errorf("the warnings are %v", r.Warnings)
			}
		}
	})
}

func TestSpreadSurvivesALargeMean(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 8))
	trials := []*trial{
		{scene: arrayScene(layout{descr: "<f4", width: 50021, height: 1, bands: 1}, func(_, _, _ int) float32 { return float32(1e6 + r.NormFloat64()) })},
		{scene: arrayScene(layout{descr: "<f8", width: 301, height: 131, bands: 1}, func(_, _, _ int) float64 { return 1e14 + r.NormFloat64() })},
	}
	onBoth(t, func(a asker) { a.try(trials, false) })
}

func TestSumsAreExactAtTheEndsOfEveryType(t *testing.T) {
	onBoth(t, func(a asker) {
		a.expect(a.statistics(rowOf[int64]("<i8", math.MaxInt64, math.MinInt64, math.MaxInt64, math.MaxInt64-1, 5),
			`{"nodata":9223372036854775806,"percentiles":[75],"method":"inverted_cdf"}`),
			`"count":4,"sum":9223372036854775811,`, `"min":-9223372036854775808,"max":9223372036854775807`, `"percentile_75":9223372036854775807`)
		a.expect(a.statistics(rowOf[uint64]("<u8", math.MaxUint64, math.MaxUint64-2, math.MaxUint64-1), `{"ddof":1,"categorical":true}`),
			`"var":1,"std":1,"sum_exact":"55340232221128654842"`, `[[1,1,1],[18446744073709551613,18446744073709551614,18446744073709551615]]`)
		a.expect(a.statistics(rowOf("<f8", math.MaxFloat64, 5e-324, -math.MaxFloat64, 1e-323), `null`), `"sum":1.5e-323,`, `"std":1.2711610061536462e+308`)
		a.expect(a.statistics(rowOf[float32]("<f4", 0x1p127, 0x1p-149, -0x1p127), `null`), `"sum":1.401298464324817e-45,`)
		// float16 has 1, -2, its smallest number, NaN, and the nearest that it has to -9999.
		a.expect(a.statistics(rowOf[uint16]("<f2", 0x3C00, 0xC000, 0x0001, 0x7E00, 0xF0E2), `{"nodata":-9999}`),
			`"count":3,"sum":-0.9999999403953552,`, `"min":-2,"max":1,`)
	})
}

// Exponents that change at every sample make the most carries, and the most turns of a shader's loops.
func TestDoublesOfEverySizeSumExactly(t *testing.T) {
	r, values, want := rand.New(rand.NewPCG(9, 10)), make([]float64, 70000), new(big.Float).SetPrec(4096)
	for i := range len(values) / 2 {
		values[i] = math.Float64frombits(r.Uint64() % (2047 << 52))
		if values[len(values)-1-i] = -values[i]; values[i] < 1 {
			values[len(values)-1-i] = 0
			want.Add(want, big.NewFloat(values[i]))
		}
	}
	sum, _ := want.Float64()
	var stds []string
	onBoth(t, func(a asker) {
		band := a.statistics(rowOf("<f8", values...), `null`).Bands[0]
		if stds = append(stds, string(band.Std)); band.Sum.Float64() != sum || stds[len(stds)-1] != stds[0] {
			a.Errorf("the sum is %s, want %v; the backends' std are %v", band.Sum, sum, stds)
		}
	})
}

func TestHeaderlessFloats(t *testing.T) {
	data, _ := binary.Append(nil, binary.LittleEndian, []float32{1, 2, 3, 6})
	onBoth(t, func(a asker) {
		in := inputOf(data)
		if r := a.runAll(engine.Request{Input: in})[0]; r.Err == nil {
			a.Error("without the hint, the bytes were taken for a file")
		}
		in.Hints = container.Hints{DType: "float32"}
		a.expect(a.statistics(in, `null`), `"count":4,"sum":12,"mean":3,"min":1,"max":6,"var":3.5`)
	})
}

func TestArraysStayResident(t *testing.T) {
	a, l := onGPU(t), layout{descr: "<f4", width: 512, height: 256, bands: 1}
	in := arrayScene(l, func(_, x, y int) float32 { return float32(x ^ y) }).Input
	ask := func(region *image.Rectangle, question string) (cache string, uploaded int64) {
		before := a.engine.Devices()[0].UploadedBytes
		r := a.run(engine.Request{Input: in, Options: plan.Options{Region: region}, Analysis: questionOf(t, question)})
		return r.Cache.String(), a.engine.Devices()[0].UploadedBytes - before
	}
	a.engine.Forget(in.ID)
	if cache, uploaded := ask(new(image.Rect(0, 16, 512, 32)), `null`); cache != "miss" || uploaded == 0 || uploaded > 2*16*512*4 {
		t.Errorf("16 rows were a %s, and uploaded %d bytes", cache, uploaded)
	}
	ask(nil, `null`)
	for _, question := range []string{`null`, `{"percentiles":[50],"nodata":0}`} {
		if cache, uploaded := ask(nil, question); cache != "hit" || uploaded != 0 {
			t.Errorf("%s was a %s, and uploaded %d bytes", question, cache, uploaded)
		}
	}
}
