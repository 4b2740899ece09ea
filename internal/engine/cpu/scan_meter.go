package cpu

import (
	"encoding/binary"
	"image"
	"math"
	"slices"
	"sync"

	"github.com/subband-dev/subband/internal/query/expr"
	"github.com/subband-dev/subband/internal/query/scan"
)

// A run of pixels stays in the first-level cache through all its steps.
const runPixels = 512

// meter takes a share of a target through its value, a run of pixels at a time.
type meter struct {
	w  *section
	at image.Point // of the run

	keys, loaded [runPixels]scan.Key
	floats       [runPixels]float32
	value, mask  expr.Evaluator
	sums         sums
	counts       []uint32
}

var meters = sync.Pool{New: func() any { return new(meter) }}

func (m *meter) measure(w *section, share scan.Piece) {
	m.w = w
	defer func() { m.w = nil }()
	target := &w.Targets[share.Target]
	value, domain := &w.Values[target.Value], w.Domain(target.Value)
	switch w.Ask {
	case scan.AskMoments:
		if w.isNarrow(value) {
			m.eachRun(share, func(n int) { m.addNarrow(value, n) })
		} else {
			m.eachRun(share, func(n int) { m.sums.add(m.keysOf(value, n), domain) })
		}
		tally := m.sums.take(domain)
		w.mutex.Lock()
		defer w.mutex.Unlock()
		w.result.Tallies[share.Target].Merge(tally)
	case scan.AskCounts:
		m.counts = slices.Grow(m.counts[:0], target.Bins())[:target.Bins()]
		clear(m.counts)
		bins := newBins(target.Segments)
		m.eachRun(share, func(n int) { bins.count(m.counts, m.keysOf(value, n)) })
		w.mutex.Lock()
		defer w.mutex.Unlock()
		w.result.Counts[share.Target] = scan.AddCounts(w.result.Counts[share.Target], m.counts)
	case scan.AskPixels:
		band := &w.Pixels.Bands[share.Target]
		m.eachRun(share, func(n int) { m.store(band.Bytes(m.at.X-w.Origin.X, m.at.Y-w.Origin.Y, n), value, n) })
	}
}

func (m *meter) eachRun(share scan.Piece, do func(n int)) {
	for _, r := range share.Rects {
		for m.at.Y = r.Min.Y; m.at.Y < r.Max.Y; m.at.Y++ {
			for m.at.X = r.Min.X; m.at.X < r.Max.X; m.at.X += runPixels {
				do(min(runPixels, r.Max.X-m.at.X))
			}
		}
	}
}

func (m *meter) readBits(dst []scan.Key, input int, at image.Point) {
	m.w.planes[input].readGrid(dst, &m.w.Images[m.w.Inputs[input].Image], at)
}

// Load implements expr.Source.
func (m *meter) Load(dst []float32, input, dx, dy int) {
	at, keys := m.at.Sub(image.Pt(dx, dy)), m.loaded[:len(dst)]
	if m.loadNarrow(dst, input, at) {
		return
	}
	m.readBits(keys, input, at)
	toKeys(keys, m.w.planes[input].Type)
	toFloats(dst, keys, &m.w.Inputs[input])
}

// Inside implements expr.Source.
func (m *meter) Inside(dst []float32, dx, dy int) {
	for i := range dst {
		dst[i] = float32(oneIf(m.at.Add(image.Pt(i-dx, -dy)).In(m.w.Bounds)))
	}
}

// holds reports whether a mask's result keeps its pixel. NaN does not.
func holds(mask float32) int { return oneIf(mask < 0) | oneIf(mask > 0) }

// keysOf gives the keys of those of the run's pixels that count.
func (m *meter) keysOf(v *scan.Value, n int) []scan.Key {
	keys := m.keys[:n]
	if v.Program != nil {
		kept := 0
		for _, f := range m.floatsOf(v, n) {
			keys[kept] = scan.KeyOfFloat32(f)
			kept += oneIf(f == f) // not NaN
		}
		return keys[:kept]
	}
	m.readBits(keys, v.Input, m.at)
	toKeys(keys, m.w.planes[v.Input].Type)
	if v.Mask != nil {
		kept := 0
		for i, mask := range m.mask.Run(v.Mask, n, m) {
			keys[kept] = keys[i]
			kept += holds(mask)
		}
		keys = keys[:kept]
	}
	return sift(keys, &m.w.Inputs[v.Input])
}

// floatsOf gives the run's values, and NaN for those that are left out.
func (m *meter) floatsOf(v *scan.Value, n int) []float32 {
	values := m.floats[:n]
	if v.Program != nil {
		values = m.value.Run(v.Program, n, m)
	} else {
		m.Load(values, v.Input, 0, 0)
	}
	if v.Mask != nil {
		factors := [2]float32{notANumber, 1} // A branch would be mispredicted wherever the mask is speckled.
		for i, mask := range m.mask.Run(v.Mask, n, m) {
			values[i] *= factors[holds(mask)]
		}
	}
	return values
}

func (m *meter) store(dst []byte, v *scan.Value, n int) {
	if v.Program != nil || v.Mask != nil {
		for i, f := range m.floatsOf(v, n) {
			if math.IsNaN(float64(f)) { // processors differ in the NaNs that they make
				f = notANumber
			}
			binary.LittleEndian.PutUint32(dst[4*i:], math.Float32bits(f))
		}
		return
	}
	size := len(dst) / n
	m.readBits(m.keys[:n], v.Input, m.at)
	for i, stored := range m.keys[:n] {
		if rest := dst[i*size:]; len(rest) >= 8 { // the next samples overwrite the excess
			binary.LittleEndian.PutUint64(rest, uint64(stored))
		} else {
			for k := range size {
				rest[k] = byte(stored >> (8 * k))
			}
		}
	}
}

// bins finds the bin of a key among a target's segments.
type bins struct {
	segments []scan.Segment
	firsts   []int
}

func newBins(segments []scan.Segment) bins {
	b := bins{segments, make([]int, len(segments))}
	for i := 1; i < len(segments); i++ {
		b.firsts[i] = b.firsts[i-1] + segments[i-1].Bins()
	}
	return b
}

func (b bins) count(counts []uint32, keys []scan.Key) {
	if s := b.segments[0]; len(b.segments) == 1 && s.Shift < 64 {
		for _, k := range keys {
			if k-s.Low <= s.High-s.Low {
				counts[(k-s.Low)>>(s.Shift&63)]++
			}
		}
		return
	}
	for _, k := range keys {
		i := 0
		for n := len(b.segments); n > 1; n -= n / 2 {
			i += n / 2 & -oneIf(b.segments[i+n/2].Low <= k)
		}
		if s := &b.segments[i]; k-s.Low <= s.High-s.Low {
			counts[b.firsts[i]+int((k-s.Low)>>s.Shift)]++
		}
	}
}
