package cpu

import (
	"image"
	"unsafe"

	"github.com/subband-dev/subband/internal/plan"
)

// filter is a wavelet's synthesis, with all its lifting steps in one sweep. Step i takes the low
// and high samples at positions 2i and 2i+1, and gives positions 2i-lag and 2i-lag+1.
// What a step leaves for the next depends only on the last few inputs, so a sweep can start anywhere.
type filter struct {
	lag    int
	across func(low, high, out []int32)
	down   func(state *filterState, low, high, odd, even []int32)
	halve  func(values []int32) // for a signal of one sample at an odd position (T.800 F.3.7)
}

// filterState is what a downward sweep carries from one step to the next.
type filterState [4][rowRoom]int32

// rowRoom holds a piece's row and what the sweep gives on either side. It also keeps rows from
// lying a multiple of 4 KiB apart, where they would compete for the same cache lines.
const rowRoom = pieceWidth + 48

// firstStep is where a sweep starts so that it is right from position p on.
func (f *filter) firstStep(p int) int { return f.stepOf(p) - f.lag - 1 }

// stepOf is the step that gives position p.
func (f *filter) stepOf(p int) int { return (p + f.lag) >> 1 }

// wavelet gives a rectangle of a level's output row by row (T.800 F.3.2).
type wavelet struct {
	*filter
	arena []int32
	level *plan.Level
	rect  image.Rectangle
	y     int // the next row
	step  int // the next downward step

	padded, synthesized, out [2][rowRoom]int32
	state                    filterState
}

func (w *wavelet) start(arena []int32, level *plan.Level, rect image.Rectangle) {
	w.filter = &wavelet97
	if level.Reversible {
		w.filter = &wavelet53
	}
	w.arena, w.level, w.rect = arena, level, rect
	w.y, w.step = rect.Min.Y, w.firstStep(rect.Min.Y)
	for i := range w.state {
		clear(w.state[i][:rect.Dx()]) // leftover integers would be denormal floats, which are slow
	}
}

// stop lets go of the arena, which a pooled workspace must not keep alive.
func (w *wavelet) stop() { w.arena, w.level = nil, nil }

// nextRow returns a row that the caller may change, and that lasts until the next call.
func (w *wavelet) nextRow() []int32 {
	y, width := w.y, w.rect.Dx()
	w.y++
	if w.level.Bounds.Dy() == 1 {
		row := w.synthesizeRow(y)
		if y&1 != 0 {
			w.halve(row)
		}
		return row
	}
	for ; w.step <= w.stepOf(y); w.step++ {
		w.down(&w.state, w.synthesizeRow(2*w.step), w.synthesizeRow(2*w.step+1), w.out[1][:width], w.out[0][:width])
	}
	return w.out[y&1][:width]
}

// synthesizeRow runs the horizontal synthesis on row y of the mirrored signal.
func (w *wavelet) synthesizeRow(y int) []int32 {
	bounds, parity, left := w.level.Bounds, y&1, w.rect.Min.X
	y = mirror(y, bounds.Min.Y, bounds.Max.Y) >> 1
	in, out := w.level.In[2*parity:], w.synthesized[parity][:]
	if bounds.Dx() == 1 {
		out = out[:1]
		w.fetch(out, &in[left&1], left, y)
		if left&1 != 0 {
			w.halve(out)
		}
		return out
	}
	first := w.firstStep(left)
	steps := w.stepOf(w.rect.Max.X-1) + 1 - first
	low, high := w.padded[0][:steps], w.padded[1][:steps]
	w.fetch(low, &in[0], 2*first, y)
	w.fetch(high, &in[1], 2*first+1, y)
	w.across(low, high, out[:2*steps])
	return out[left-(2*first-w.lag):][:w.rect.Dx()]
}

// fetch fills dst from row y of a subband, with every other position of the mirrored signal from
// x on. Values that the plane lacks have no effect on the level's output, and are given as zero.
func (w *wavelet) fetch(dst []int32, plane *plan.Plane, x, y int) {
	rect, bounds := plane.Rect, w.level.Bounds
	if y < rect.Min.Y || y >= rect.Max.Y || rect.Empty() {
		clear(dst)
		return
	}
	row := w.arena[plane.At(rect.Min.X, y):][:rect.Dx()]
	// Planes lie within their subbands, so what this one has needs no mirror.
	skipped := x>>1 - rect.Min.X
	from := min(max(-skipped, 0), len(dst))
	to := from + copy(dst[from:], row[min(max(skipped, 0), len(row)):])
	for _, edge := range [2][2]int{{0, from}, {to, len(dst)}} {
		for i := edge[0]; i < edge[1]; i++ {
			dst[i] = 0
			if at := mirror(x+2*i, bounds.Min.X, bounds.Max.X)>>1 - rect.Min.X; at >= 0 && at < len(row) {
				dst[i] = row[at]
			}
		}
	}
}

// mirror reflects p, which is near the range from first to end, until it lies within (T.800 F.3.7).
func mirror(p, first, end int) int {
	if end-first == 1 {
		return first
	}
	for {
		switch {
		case p < first:
			p = 2*first - p
		case p >= end:
			p = 2*(end-1) - p
		default:
			return p
		}
	}
}

// floats views the words of the irreversible path as what they hold.
func floats(words []int32) []float32 {
	return unsafe.Slice((*float32)(unsafe.Pointer(unsafe.SliceData(words))), len(words))
}
