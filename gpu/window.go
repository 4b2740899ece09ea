package gpu

import (
	"image"

	"github.com/subband-dev/subband/gpu/internal/execute"
	"github.com/subband-dev/subband/gpu/internal/node"
	"github.com/subband-dev/subband/gpu/internal/pack"
	"github.com/subband-dev/subband/gpu/shard"
	"github.com/subband-dev/subband/internal/array"
	"github.com/subband-dev/subband/internal/cache"
	"github.com/subband-dev/subband/internal/scan"
	"github.com/subband-dev/subband/internal/source"
	"github.com/subband-dev/subband/internal/work"
)

// window is one of a scan's, and where in its arena the samples that it reads will be.
type window struct {
	execute.Scan
	samples    []pack.Samples // by input
	arenaWords int
	extracts   []extract
	loans      []*shard.Loan
}

// extract is a range of an array that is copied from its slots to a word of the arena.
type extract struct {
	array shard.Array
	bytes source.Range // whole words
	to    int
}

// placeSamples gives the item the units and extracts that bring its window's samples.
func (p *Pool) placeSamples(it *item, tasks []work.Task) {
	w := it.window
	w.samples = make([]pack.Samples, len(w.Inputs))
	for i := range tasks {
		selection, needed := tasks[i].Selection, w.Needs(i, w.Window.Window)
		it.samples += scan.Area(needed.Rect) * int64(len(selection.Bands))
		if selection.IsArray() {
			w.placeArray(i, needed.Rect)
			continue
		}
		planes := w.placePlanes(i, needed.Rect)
		for _, part := range selection.Cover(needed) {
			u := p.unitOf(&tasks[i], part)
			u.member.Planes = planes
			it.units = append(it.units, u)
		}
	}
}

func (w *window) placePlanes(index int, rect image.Rectangle) *execute.Planes {
	// Rows are padded so that the wavelet's strips, which start at even columns, make aligned stores.
	odd := rect.Min.X & 1
	planes := &execute.Planes{Scan: &w.Scan, Origin: w.arenaWords + odd, Rect: rect, Stride: (rect.Dx() + odd + 3) &^ 3}
	for i, input := range w.Inputs {
		if input.Image == index {
			origin := planes.Origin + (input.Band*rect.Dy()-rect.Min.Y)*planes.Stride - rect.Min.X
			w.samples[i] = pack.Samples{Rect: rect, Band: array.Band{Type: array.Int32, Offset: 4 * int64(origin), StepX: 4, StepY: 4 * int64(planes.Stride)}}
		}
	}
	w.arenaWords += planes.Stride * rect.Dy() * len(w.Images[index].Selection.Bands)
	return planes
}

// placeArray extracts the bytes of an image's inputs, once where bands are interleaved.
func (w *window) placeArray(index int, rect image.Rectangle) {
	im := &w.Images[index]
	whole := slotOf(im)
	for _, run := range w.Runs(index, rect) {
		start := whole.Data.Offset + (run.Offset-whole.Data.Offset)&^3
		e := extract{array: whole, bytes: source.Range{Offset: start, Length: run.End() - start}, to: w.arenaWords}
		w.extracts, w.arenaWords = append(w.extracts, e), e.to+int(e.bytes.Length+15)/16*4
		for _, i := range run.Inputs {
			w.samples[i] = pack.Samples{Rect: rect, Band: *im.Selection.Bands[w.Inputs[i].Band].Array}
			w.samples[i].Offset += 4*int64(e.to) - start
		}
	}
}

// lay describes the window for the device, unless an earlier attempt has.
func (w *window) lay() {
	if w.Layout == nil {
		w.Layout = pack.LayScan(w.Scan.Scan, w.Window, w.samples, w.arenaWords)
	}
}

// borrow makes the window's extracts resident on the session's device.
func (w *window) borrow(slots *shard.Manager, session *node.Session) (served cache.Outcome, err error) {
	w.Copies = nil
	for _, e := range w.extracts {
		loan, err := slots.Borrow(session, e.array, e.bytes)
		if err != nil {
			return served, err
		}
		w.loans, served = append(w.loans, loan), max(served, loan.Served)
		for _, piece := range loan.Pieces {
			w.Copies = append(w.Copies, execute.Copy{From: piece.Range, To: e.to + int(piece.Offset-e.bytes.Offset)/4})
		}
	}
	return served, nil
}

func (w *window) returnLoans() {
	for _, loan := range w.loans {
		loan.Release()
	}
	w.loans = nil
}
