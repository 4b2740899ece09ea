package cpu

import (
	"image"
	"unsafe"

	"github.com/subband-dev/subband/internal/engine/plan"
)

// filter is a wavelet's synthesis, with all its lifting steps in one sweep. Step i takes the low
// and high samples at positions 2i and 2i+1, and gives positions 2i-lag and 2i-lag+1.
// What a step leaves for the next depends only on the last few inputs, so a sweep can start anywhere.
type filter struct {
	lag    int
	across func(low, high, out []int32)
	down   func(state *filterState, low, high, odd, even []int32)
	halve  func(values []int32) // for a signal of one sample at an odd position (T.800 F.3.7)

	// fused, unless it is nil, does two rows of across and their step down at once.
	fused func(s *sweep, state, odd, even *int32)
}

// filterState is what a downward sweep carries from one step to the next: up to maxPlaces values
// for each column, in an order of its own choice.
type filterState [maxPlaces * rowRoom]int32

const maxPlaces = 4

// place is where the portable filters keep one of those values, for n columns.
func (s *filterState) place(i, n int) []int32 { return s[i*n:][:n] }

// rowRoom holds a piece's row and what the sweep gives on either side. It also keeps rows from
// lying a multiple of 4 KiB apart, where they would compete for the same cache lines.
const rowRoom = pieceWidth + 48

// firstStep is where a sweep starts so that it is right from position p on.
func (f *filter) firstStep(p int) int { return f.stepOf(p) - f.lag - 1 }

// stepOf is the step that gives position p.
func (f *filter) stepOf(p int) int { return (p + f.lag) >> 1 }

// waveletRows is allocated by itself, which starts each row on a cache line.
type waveletRows struct {
	padded, synthesized, out [2][rowRoom]int32
	state                    filterState
}

// wavelet gives a rectangle of a level's output row by row (T.800 F.3.2).
type wavelet struct {
	*waveletRows
	*filter
	arena []int32
	level *plan.Synthesis
	in    [4]subbandReader
	sweep sweep
	fuses bool // whether sweep is in use, and not in
	rect  image.Rectangle
	steps int // of a sweep across
	skip  int // the values of such a sweep that lie left of rect
	y     int // the next row
	step  int // the next downward step
}

func (w *wavelet) start(k *kernelSet, arena []int32, level *plan.Synthesis, rect image.Rectangle) {
	if w.waveletRows == nil {
		w.waveletRows = new(waveletRows)
	}
	w.filter = &k.wavelet97
	if level.Reversible {
		w.filter = &k.wavelet53
	}
	w.arena, w.level, w.rect = arena, level, rect
	w.y, w.step = rect.Min.Y, w.firstStep(rect.Min.Y)

	first := w.firstStep(rect.Min.X)
	w.steps, w.skip = w.stepOf(rect.Max.X-1)+1-first, rect.Min.X-(2*first-w.lag)
	if level.Bounds.Dx() == 1 {
		first, w.steps, w.skip = rect.Min.X>>1, 1, 0
	}
	if w.fuses = w.fused != nil && canSweep(level); w.fuses {
		w.sweep.start(level, first, w.steps)
	} else {
		for o := range w.in {
			w.in[o].start(level.In[o], level.Bounds, 2*first+o&1, w.steps)
		}
	}

	// Leftover integers would be denormal floats, which are slow even where their results are unused.
	clear(w.state[:maxPlaces*wholeVectors(2*w.steps)])
}

// stop lets go of the arena, which a pooled workspace must not keep alive.
func (w *wavelet) stop() { w.arena, w.level, w.sweep.rows = nil, nil, [4]*int32{} }

// nextRow returns a row that the caller may change, and that lasts until the next call.
func (w *wavelet) nextRow() []int32 {
	y, width := w.y, w.rect.Dx()
	w.y++
	if w.level.Bounds.Dy() == 1 {
		row := w.synthesizeRow(y)[w.skip:][:width]
		if y&1 != 0 {
			w.halve(row)
		}
		return row
	}
	lead := -w.skip & (lanes - 1) // so that the row starts on a vector
	for ; w.step <= w.stepOf(y); w.step++ {
		odd, even := w.out[1][lead:], w.out[0][lead:]
		if w.fuses {
			w.sweep.aim(w.arena, w.level, w.step)
			w.fused(&w.sweep, &w.state[0], &odd[0], &even[0])
		} else {
			w.down(&w.state, w.synthesizeRow(2*w.step), w.synthesizeRow(2*w.step+1), odd, even)
		}
	}
	return w.out[y&1][lead+w.skip:][:width]
}

// synthesizeRow runs the horizontal synthesis on row y of the mirrored signal.
func (w *wavelet) synthesizeRow(y int) []int32 {
	bounds, parity, left := &w.level.Bounds, y&1, w.rect.Min.X
	y = mirror(y, bounds.Min.Y, bounds.Max.Y) >> 1
	in, out := w.in[2*parity:], w.synthesized[parity][:2*w.steps]
	if bounds.Dx() == 1 {
		in[left&1].fetch(out[:1], w.arena, y)
		if left&1 != 0 {
			w.halve(out[:1])
		}
		return out[:1]
	}
	low, high := w.padded[0][:w.steps], w.padded[1][:w.steps]
	in[0].fetch(low, w.arena, y)
	in[1].fetch(high, w.arena, y)
	w.across(low, high, out)
	return out
}

// subbandReader gives what a sweep across takes of a subband's rows: every other position of the
// mirrored signal. Values that the plane lacks have no effect on the level's output, and are zero.
//
//	| edges | from .. to: a run of the plane's row, from column first on | edges |
type subbandReader struct {
	plane           plan.Plane
	first, from, to int
	edges           []edge
}

// edge is a place outside the run, and the column that it repeats, which the plane may lack.
type edge struct{ place, column int }

// start prepares for count values from position x on.
func (r *subbandReader) start(plane plan.Plane, bounds image.Rectangle, x, count int) {
	// Planes lie within their subbands, so what this one has needs no mirror.
	width, skipped := plane.Rect.Dx(), x>>1-plane.Rect.Min.X
	r.plane, r.edges = plane, r.edges[:0]
	r.first, r.from = min(max(skipped, 0), width), min(max(-skipped, 0), count)
	r.to = min(r.from+width-r.first, count)
	for _, places := range [2][2]int{{0, r.from}, {r.to, count}} {
		for i := places[0]; i < places[1]; i++ {
			r.edges = append(r.edges, edge{i, mirror(x+2*i, bounds.Min.X, bounds.Max.X)>>1 - plane.Rect.Min.X})
		}
	}
}

// fetch fills dst from row y.
func (r *subbandReader) fetch(dst, arena []int32, y int) {
	rect := &r.plane.Rect
	if y < rect.Min.Y || y >= rect.Max.Y || rect.Empty() {
		clear(dst)
		return
	}
	row := arena[r.plane.At(rect.Min.X, y):][:rect.Dx()]
	copy(dst[r.from:r.to], row[r.first:])
	for _, e := range r.edges {
		var v int32
		if uint(e.column) < uint(len(row)) {
			v = row[e.column]
		}
		dst[e.place] = v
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
