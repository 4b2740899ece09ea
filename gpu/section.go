package gpu

import (
	"image"
	"slices"

	"github.com/subband-dev/subband/gpu/internal/execute"
	"github.com/subband-dev/subband/gpu/internal/logical"
	"github.com/subband-dev/subband/gpu/internal/pack"
	"github.com/subband-dev/subband/gpu/shard"
	"github.com/subband-dev/subband/internal/cache"
	"github.com/subband-dev/subband/internal/engine/backend"
	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/format/array"
	"github.com/subband-dev/subband/internal/query/scan"
	"github.com/subband-dev/subband/internal/storage/source"
)

// section is one of a scan's, and where in its arena the samples that it reads will be.
type section struct {
	execute.Scan
	samples    []pack.Samples // by input
	arenaWords int
	units      []unit            // the item's
	planes     []*execute.Planes // by image; nil for an array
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
func (p *Pool) placeSamples(it *item, tasks []backend.Task) {
	w := it.window
	w.samples, w.planes = make([]pack.Samples, len(w.Inputs)), make([]*execute.Planes, len(tasks))
	for i := range tasks {
		selection, needed := tasks[i].Selection, w.Needs(i, w.Window.Area)
		it.samples += scan.Area(needed.Rect) * int64(len(selection.Bands))
		if selection.IsArray() {
			w.placeArray(i, needed.Rect)
			continue
		}
		w.planes[i] = &execute.Planes{Scan: &w.Scan}
		for _, part := range selection.Cover(needed) {
			u := p.unitOf(&tasks[i], part)
			u.member.Planes = w.planes[i]
			it.units = append(it.units, u)
		}
	}
	w.units = it.units
}

// placePlanes needs the units' layouts, which tell whether 16 bits a sample will do. That halves the scan's traffic.
func (w *section) placePlanes(index int, p *execute.Planes) {
	bands, rect := w.Images[index].Selection.Bands, w.Needs(index, w.Window.Area).Rect
	halves := !slices.ContainsFunc(bands, func(b plan.Band) bool { return b.Depth > 16 }) &&
		!slices.ContainsFunc(w.units, func(u unit) bool { return u.member.Planes == p && !u.member.Layout.FillsHalves(rect) })
	// Rows are padded so that the wavelet's strips, which start at even columns, make aligned stores.
	p.Origin, p.Rect = w.arenaWords, rect
	p.Rect.Min.X &^= 1
	size, signed, unsigned := int64(4), array.Int32, array.Int32
	if p.Stride = (p.Rect.Dx() + 3) &^ 3; halves {
		size, signed, unsigned = 2, array.Int16, array.Uint16
		p.Stride, p.Rect.Min.X, p.Rect.Max.X = p.Stride/2|2, rect.Min.X/2, (rect.Max.X+1)/2
	}
	for i, input := range w.Inputs {
		if input.Image != index {
			continue
		}
		origin := p.Origin + (input.Band*rect.Dy()-rect.Min.Y)*p.Stride - p.Rect.Min.X
		w.samples[i] = pack.Samples{Rect: rect, Band: array.Band{Type: unsigned, Offset: 4 * int64(origin), StepX: size, StepY: 4 * int64(p.Stride)}}
		if bands[input.Band].Signed {
			w.samples[i].Type = signed
		}
	}
	w.arenaWords += (p.Stride*rect.Dy()*len(bands) + 3) &^ 3
}

// placeArray extracts the bytes of an image's inputs, once where bands are interleaved.
func (w *section) placeArray(index int, rect image.Rectangle) {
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
func (w *section) lay() {
	if w.Layout != nil {
		return
	}
	for i, planes := range w.planes {
		if planes != nil {
			w.placePlanes(i, planes)
		}
	}
	w.Layout = pack.LayScan(w.Scan.Scan, w.Window, w.samples, w.arenaWords)
}

// borrow makes the window's extracts resident on the session's device.
func (w *section) borrow(slots *shard.Manager, session *logical.Session) (served cache.Outcome, err error) {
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

func (w *section) returnLoans() {
	for _, loan := range w.loans {
		loan.Release()
	}
	w.loans = nil
}
