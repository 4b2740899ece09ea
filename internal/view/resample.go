package view

import (
	"image"
	"math"

	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/view/window"
)

// A tap is a triangle of weights over the source samples from first to last, which make one sample of the result.
type tap struct {
	first, last          int
	centre, radius, gain float64
}

func (t *tap) weight(at int) float32 {
	return float32((t.radius - math.Abs(float64(at)-t.centre)) * t.gain)
}

// taps makes a filter that is as wide as the coarser of the two grids' samples.
func taps(from, to int) []tap {
	ratio := float64(from) / float64(to)
	list := make([]tap, to)
	for i := range list {
		t := tap{centre: (float64(i)+0.5)*ratio - 0.5, radius: max(ratio, 1), gain: 1}
		t.first, t.last = max(int(math.Floor(t.centre-t.radius))+1, 0), min(int(math.Ceil(t.centre+t.radius))-1, from-1)
		var sum float64
		for at := t.first; at <= t.last; at++ {
			sum += float64(t.weight(at))
		}
		t.gain = 1 / sum
		list[i] = t
	}
	return list
}

// nearest makes a filter that blends nothing. The result covers the source from start to end, counted in samples.
func nearest(from, to int, start, end float64) []tap {
	list := make([]tap, to)
	for i := range list {
		at := min(max(int(start+(float64(i)+0.5)*(end-start)/float64(to)), 0), from-1)
		list[i] = tap{first: at, last: at, centre: float64(at), radius: 1, gain: 1}
	}
	return list
}

// A resampler takes a band's 8-bit rows from the top down, so that only the result is ever whole in memory.
type resampler struct {
	result       raster.Band
	across, down []tap     // nil when the size stays
	weights      []float32 // of all the taps across, which every row uses

	taken, done int         // rows of the source, and of the result
	narrowed    []float64   // the latest row, at the result's width
	open        [][]float64 // the sums of the result's rows from done on
}

func newResampler(from, to image.Point) *resampler {
	if from == to {
		return &resampler{result: raster.NewBand(window.EightBits, to.X, to.Y)}
	}
	return resamplerOf(taps(from.X, to.X), taps(from.Y, to.Y))
}

func resamplerOf(across, down []tap) *resampler {
	r := &resampler{result: raster.NewBand(window.EightBits, len(across), len(down)), across: across, down: down, narrowed: make([]float64, len(across))}
	for _, t := range r.across {
		for at := t.first; at <= t.last; at++ {
			r.weights = append(r.weights, t.weight(at))
		}
	}
	return r
}

func (r *resampler) add(row []byte) {
	y := r.taken
	r.taken++
	if r.across == nil {
		copy(r.result.Bytes(0, y, len(row)), row)
		return
	}
	weights := r.weights
	for x := range r.across {
		var sum float64 // A tap may span millions of samples.
		samples := row[r.across[x].first : r.across[x].last+1]
		for k, weight := range weights[:len(samples)] {
			sum += float64(weight * float32(samples[k]))
		}
		r.narrowed[x], weights = sum, weights[len(samples):]
	}
	for target := r.done; target < len(r.down) && r.down[target].first <= y; target++ {
		if target-r.done == len(r.open) {
			r.open = append(r.open, make([]float64, len(r.narrowed)))
		}
		t, sums := r.down[target], r.open[target-r.done]
		weight := float64(t.weight(y))
		for x, v := range r.narrowed {
			sums[x] += weight * v
		}
		if y == t.last {
			r.finishRow()
		}
	}
}

func (r *resampler) finishRow() {
	sums, out := r.open[0], r.result.Bytes(0, r.done, r.result.Width)
	for x, sum := range sums {
		out[x] = byte(min(sum+0.5, 255))
	}
	clear(sums)
	r.open = append(r.open[1:], sums)
	r.done++
}
