package engine_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/query/analysis"
)

func TestAPoolOfManyBandsStaysSmall(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	floats := func(bands int) *scene {
		return arrayScene(layout{descr: "<f4", width: 4, height: 4, bands: bands}, func(int, int, int) float32 { return float32(random.NormFloat64()) })
	}
	everyValue := arrayScene(layout{descr: "<u2", width: 256, height: 256, bands: 17}, func(band, x, y int) uint16 { return uint16(band + x + 256*y) })
	for name, c := range map[string]struct {
		question string
		scenes   []*scene
	}{
		"bands share a pass's bins":      {`{"percentiles":[50]}`, []*scene{floats(300), floats(300)}},
		"bands wait for a later pass":    {`{"percentiles":[50],"bins":65536}`, []*scene{floats(18)}},
		"counts of every value make way": {`{"percentiles":[50]}`, []*scene{everyValue}},
	} {
		t.Run(name, func(t *testing.T) {
			a, q := onCPU(t), questionOf(t, c.question)
			var pool analysis.Pool
			for _, s := range c.scenes {
				pool.Merge(a.run(engine.Request{Input: s.Input, Analysis: q}).Aggregates.Pool())
			}
			if stored := len(asJSON(pool)); stored > 1<<20 {
				t.Errorf("the pool takes %d bytes", stored)
			}
			for pass := pool.NextPass(q); pass != nil; pass = pool.NextPass(q) {
				if pass.HostBytes() > 72<<20 {
					t.Fatalf("a pass takes %d bytes", pass.HostBytes())
				}
				var total analysis.Counts
				for _, s := range c.scenes {
					total.Merge(a.run(engine.Request{Input: s.Input, Analysis: q, Pass: pass}).Counts)
				}
				pool.Take(q, total)
			}
			bands, warnings := pool.Bands(q)
			if len(bands) != len(c.scenes[0].bands) || warnings != nil {
				t.Fatalf("%d bands, and the warnings %v", len(bands), warnings)
			}
			for i, band := range bands {
				var values []float64
				for _, s := range c.scenes {
					values = slices.Concat(values, s.bands[i])
				}
				if err := checkBand(band, values, q, 1e-6); err != nil {
					t.Fatalf("%s: %v", band.Name, err)
				}
			}
		})
	}
}

func TestAPassThatWasBegunWithMoreBinsIsTakenAgain(t *testing.T) {
	a, q := onCPU(t), questionOf(t, `{"percentiles":[50]}`)
	request := engine.Request{Analysis: q, Input: arrayScene(layout{descr: "<f4", width: 5, height: 1, bands: 100},
		func(_, x, _ int) float32 { return float32(x) + 0.5 }).Input}
	var alone, all analysis.Pool // The band of the first has all the bins that a band can.
	all.Merge(a.run(request).Aggregates.Pool())
	request.Options.Bands = []int{1}
	alone.Merge(a.run(request).Aggregates.Pool())
	request.Pass = alone.NextPass(q)
	before := asJSON(all.NextPass(q).Bands["b1"])
	all.Take(q, a.run(request).Counts)
	if after := asJSON(all.NextPass(q).Bands["b1"]); after != before {
		t.Errorf("the next pass counts %s, not %s again", after, before)
	}
}

func TestAPoolLeavesOutTheBinsOfTooManyDifferentBands(t *testing.T) {
	a, q := onCPU(t), questionOf(t, `{"bins":65536}`)
	request := engine.Request{Analysis: q, Input: arrayScene(layout{descr: "<f4", width: 2, height: 1, bands: 17},
		func(_, x, _ int) float32 { return float32(x) }).Input}
	limited := func(pool analysis.Pool) bool {
		bands, warnings := pool.Bands(q)
		warned := slices.ContainsFunc(warnings, func(w fault.Warning) bool { return w.Code == "pool_limited" })
		if last := bands[len(bands)-1]; last.Count != 2 || warned != (last.Histogram == nil && pool.NextPass(q) == nil) {
			t.Errorf("of %d bands, the last counts %d, with the warnings %v", len(bands), last.Count, warnings)
		}
		return warned
	}
	var whole, byBand analysis.Pool
	if whole.Merge(a.run(request).Aggregates.Pool()); limited(whole) {
		t.Error("a pool lacks what its one item has")
	}
	for band := 1; band <= 17; band++ {
		request.Options.Bands = []int{band}
		if byBand.Merge(a.run(request).Aggregates.Pool()); band >= 16 && limited(byBand) != (band == 17) {
			t.Errorf("the limit is misplaced, at %d bands", band)
		}
	}
}
