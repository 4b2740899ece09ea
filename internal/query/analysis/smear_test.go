package analysis

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/subband-dev/subband/internal/format/container"
)

func TestOnlyAGapWidensTheNodataValue(t *testing.T) {
	type cluster struct{ pixels, mean, spread float64 }
	for what, c := range map[string]struct {
		first, nodata int
		clusters      []cluster
		low, high     float64 // within a twentieth of their distance; both 0 for no gap
	}{
		"padding far below the air":     {-32768, -2000, []cluster{{5e4, -2000, 40}, {8e4, 30, 10}, {9e4, 1060, 30}}, -4000, -1000},
		"no padding in the image":       {-32768, -2000, []cluster{{8e4, 30, 10}}, -4000, -1000},
		"the highest value":             {0, 65535, []cluster{{5e4, 65535, 20}, {9e4, 1000, 200}}, 33500, 65535},
		"a wide spread of data":         {-32768, -9999, []cluster{{5e4, -9999, 20}, {9e4, 0, 30}, {9e4, 9000, 2000}}, -20000, -5000},
		"air just above the padding":    {0, 0, []cluster{{9e4, 0, 6}, {4e4, 24, 8}, {9e4, 1060, 30}}, 0, 0},
		"dark water beside bright land": {0, 0, []cluster{{9e4, 0, 40}, {3e4, 250, 90}, {9e4, 3000, 200}}, 0, 0},
		"a value among the data":        {-32768, 0, []cluster{{2e4, 0, 3}, {2e5, 100, 500}}, 0, 0},
		"nothing but padding":           {-32768, -2000, []cluster{{5e4, -2000, 40}}, 0, 0},
	} {
		random := rand.New(rand.NewPCG(1, 2))
		h := valueHistogram{first: c.first, counts: make([]int64, 1<<16), edgePixels: edgePixelsPerSide * 512}
		for _, cl := range c.clusters {
			for range int(cl.pixels) {
				h.counts[min(max(int(math.Round(cl.mean+cl.spread*random.NormFloat64()))-c.first, 0), 1<<16-1)]++
			}
		}
		declared := container.Between(c.nodata, c.nodata)
		got := h.smearOf(declared)
		if c.low == c.high {
			if got != (smear{Values: declared}) {
				t.Errorf("%s gives %+v, want exact matches", what, got)
			}
			continue
		}
		if within := (c.high - c.low) / 20; !got.Apart || math.Abs(got.Low.Float64()-c.low) > within || math.Abs(got.High.Float64()-c.high) > within {
			t.Errorf("%s gives %+v, want %v to %v", what, got, c.low, c.high)
		}
	}
}
