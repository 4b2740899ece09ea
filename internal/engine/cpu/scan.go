package cpu

import (
	"context"
	"image"
	"slices"
	"sync"
	"unsafe"

	"github.com/subband-dev/subband/internal/engine/backend"
	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/array"
	"github.com/subband-dev/subband/internal/query/scan"
	"github.com/subband-dev/subband/internal/raster"
)

// codedSectionSamples is large because neighbouring sections both decode the blocks along their border.
const codedSectionSamples = 16 << 20

func (l *lane) scan(ctx context.Context, s *scan.Scan, planner *planner) backend.Result {
	var samples int64
	for _, im := range s.Images {
		if im.Selection.OnHost() {
			samples += im.Selection.HostSectionSamples()
		} else {
			samples = max(samples, min(codedSectionSamples, int64(l.sections.budget/2)))
		}
	}
	sections := s.Sections(samples)
	p := &pass{Scan: s, lane: l, planner: planner, result: s.NewTotals()}
	warnings := make([][]fault.Warning, len(sections))
	err := inParallel(ctx, len(sections), coreCount, func(i int) error {
		w := section{pass: p, Section: &sections[i], planes: make([]plane, len(s.Inputs))}
		err := w.run(ctx)
		warnings[i] = w.warnings
		return err
	})
	if err != nil {
		return backend.Result{Err: err}
	}
	return backend.Result{Totals: p.result, Trace: backend.Trace{Warnings: fault.AddWarnings(nil, slices.Concat(warnings...)...)}}
}

// pass is what the sections of a scan share.
type pass struct {
	*scan.Scan
	lane    *lane
	planner *planner
	mutex   sync.Mutex
	result  scan.Totals
}

type section struct {
	*pass
	*scan.Section
	planes   []plane // by input
	warnings []fault.Warning
	keeping  []*keptBands
}

// A fetch brings some of a section's samples into that many bytes of memory.
type fetch struct {
	bytes int64
	do    func(ctx context.Context, memory []byte) error
}

func (w *section) run(ctx context.Context) error {
	defer w.freeUnfilled()
	var fetches []fetch
	for i := range w.Images {
		if needed := w.Needs(i, w.Area); w.Images[i].Selection.InPlace() {
			fetches = append(fetches, w.reads(i, needed.Rect)...)
		} else {
			fetches = append(fetches, w.decode(i, needed))
		}
	}
	var bytes int64
	for _, f := range fetches {
		bytes += f.bytes
	}
	words, err := w.lane.sections.get(ctx, int(bytes/4+1))
	if err != nil {
		return err
	}
	defer w.lane.sections.put(words)
	memory := bytesOf(words)
	for _, f := range fetches {
		if err := f.do(ctx, memory[:f.bytes:f.bytes]); err != nil {
			return err
		}
		memory = memory[f.bytes:]
	}
	shares := w.shares()
	return w.lane.onCore(ctx, func() error {
		return w.lane.onFreeCores(ctx, len(shares), func(i int) error {
			m := meters.Get().(*meter)
			m.measure(w, shares[i])
			meters.Put(m)
			return nil
		})
	})
}

func bytesOf(words []int32) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(words))), 4*len(words))
}

// decode runs the parts that cover a section into bands of just its size, unless an earlier scan has kept them.
func (w *section) decode(index int, needed plan.Area) fetch {
	im, rect := &w.Images[index], needed.Rect
	if kept, ok := w.Kept.Find(im, needed).(*keptBands); ok {
		w.setPlanes(index, kept.pixels, kept.rect)
		return fetch{do: func(context.Context, []byte) error { return nil }}
	}
	var bytes int64
	for _, b := range im.Selection.Bands {
		bytes += scan.Area(rect) * int64(b.SampleBytes())
	}
	pixels := new(raster.Image)
	decode := func(ctx context.Context, memory []byte) error {
		for _, b := range im.Selection.Bands {
			size := scan.Area(rect) * int64(b.SampleBytes())
			pixels.Bands = append(pixels.Bands, raster.Band{Format: b.Format, Width: rect.Dx(), Height: rect.Dy(), Data: memory[:size]})
			memory = memory[size:]
		}
		w.setPlanes(index, pixels, rect)
		task := backend.Task{ID: im.ID, Source: im.Source, Selection: im.Selection, Pixels: pixels}
		result := w.lane.decode(ctx, task, &needed, w.planner)
		w.warnings = fault.AddWarnings(w.warnings, result.Warnings...)
		return result.Err
	}
	kept := w.roomToKeep(rect, bytes)
	if kept == nil {
		return fetch{bytes, decode}
	}
	return fetch{do: func(ctx context.Context, _ []byte) error {
		err := decode(ctx, bytesOf(kept.words))
		if err == nil {
			kept.pixels = pixels
			w.Kept.Add(im, needed.Frame, kept)
		}
		return err
	}}
}

func (w *section) setPlanes(index int, pixels *raster.Image, rect image.Rectangle) {
	for i, input := range w.Inputs {
		if input.Image == index {
			band := &pixels.Bands[input.Band]
			w.planes[i] = plane{Band: array.BandOf(band.Format, rect), data: band.Data, rect: rect}
		}
	}
}

// reads views the bytes of an array's inputs, once where bands are interleaved.
func (w *section) reads(index int, rect image.Rectangle) (fetches []fetch) {
	im := &w.Images[index]
	for _, run := range w.Runs(index, rect) {
		f := fetch{do: func(_ context.Context, memory []byte) error {
			data, err := im.Source.View(run.Range, &memory)
			for _, i := range run.Inputs {
				w.planes[i] = plane{Band: *im.Selection.Bands[w.Inputs[i].Band].Array, data: data, rect: rect}
				w.planes[i].Offset -= run.Offset
			}
			return err
		}}
		if !im.Source.InMemory() {
			f.bytes = run.Length
		}
		fetches = append(fetches, f)
	}
	return fetches
}

// shares cuts the section's pieces into jobs, each large beside the bins that it has to merge.
func (w *section) shares() (shares []scan.Piece) {
	for _, piece := range w.Pieces {
		for rects := range piece.Shares(max(1<<18, 8*w.Targets[piece.Target].Bins()), 1<<12) {
			shares = append(shares, scan.Piece{Target: piece.Target, Rects: slices.Clone(rects)})
		}
	}
	return shares
}
