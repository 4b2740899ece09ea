package iiif

import (
	"image"
	"math"

	"github.com/subband-dev/subband/internal/raster"
)

// A tap gives the weights of the source samples, from first on, that make one sample of the result.
type tap struct {
	first   int
	weights []float32
}

// taps makes a triangle filter that is as wide as the coarser of the two grids' samples.
func taps(from, to int) []tap {
	ratio := float64(from) / float64(to)
	radius := max(ratio, 1)
	list := make([]tap, to)
	for i := range list {
		centre := (float64(i)+0.5)*ratio - 0.5
		first, last := max(int(math.Floor(centre-radius))+1, 0), min(int(math.Ceil(centre+radius))-1, from-1)
		weights, sum := make([]float32, last-first+1), 0.0
		for k := range weights {
			weights[k] = float32(radius - math.Abs(float64(first+k)-centre))
			sum += float64(weights[k])
		}
		for k := range weights {
			weights[k] /= float32(sum)
		}
		list[i] = tap{first, weights}
	}
	return list
}

// A resampler takes a band's 8-bit rows from the top down, so that only the result is ever whole in memory.
type resampler struct {
	result       raster.Band
	across, down []tap // nil when the size stays

	taken, done int         // rows of the source, and of the result
	narrowed    []float32   // the latest row, at the result's width
	open        [][]float32 // the sums of the result's rows from done on
}

func newResampler(from, to image.Point) *resampler {
	r := &resampler{result: raster.NewBand(raster.Format{Depth: 8}, to.X, to.Y)}
	if from != to {
		r.across, r.down, r.narrowed = taps(from.X, to.X), taps(from.Y, to.Y), make([]float32, to.X)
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
	for x, t := range r.across {
		var sum float32
		for k, v := range row[t.first:][:len(t.weights)] {
			sum += t.weights[k] * float32(v)
		}
		r.narrowed[x] = sum
	}
	for target := r.done; target < len(r.down) && r.down[target].first <= y; target++ {
		if target-r.done == len(r.open) {
			r.open = append(r.open, make([]float32, len(r.narrowed)))
		}
		t, sums := r.down[target], r.open[target-r.done]
		weight := t.weights[y-t.first]
		for x, v := range r.narrowed {
			sums[x] += weight * v
		}
		if y == t.first+len(t.weights)-1 {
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
