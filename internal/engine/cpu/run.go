package cpu

import (
	"context"
	"image"
	"slices"
	"sync"

	"github.com/subband-dev/subband/internal/engine/backend"
	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/query/moments"
	"github.com/subband-dev/subband/internal/raster"
)

const (
	// largestPart is large because neighbouring parts of a tile both decode the blocks along their border.
	largestPart = 32 << 20

	// sampleBytes is about what a sample takes of an arena: a coefficient, and a third for the inner levels.
	sampleBytes = 6

	// However small a part is, each of its bands needs whole code-blocks of every subband: up to a megabyte.
	bandsAtOnce = 16
)

// partSamples lets two parts' arenas fit at once.
func (l *lane) partSamples() int64 { return min(largestPart, 4*int64(l.arenas.budget)/sampleBytes/2) }

// decode runs a task, or with an area only that of it, into bands of just the area's size.
func (l *lane) decode(ctx context.Context, task backend.Task, area *plan.Area, planner *planner) (total backend.Result) {
	bands, step := len(task.Selection.Bands), bandsAtOnce
	if task.Selection.OnHost() { // A cell may hold all bands together.
		step = bands
	}
	for first := 0; first < bands; first += step {
		end := min(first+step, bands)
		some, selection := task, task.Selection.Slice(first, end)
		if task.Pixels != nil {
			some.Pixels = &raster.Image{Bands: task.Pixels.Bands[first:end]}
		}
		var parts []plan.Part
		if area == nil {
			some.Selection, parts = selection, selection.Parts(l.partSamples())
		} else {
			some.Selection, parts = placedAt(selection, area.Rect), selection.Cover(*area)
		}
		result := l.runParts(ctx, some, parts, planner.of(task.ID, task.Source, selection))
		if result.Err != nil {
			return result
		}
		total.Moments = append(total.Moments, result.Moments...)
		total.Warnings = fault.AddWarnings(total.Warnings, result.Warnings...)
	}
	return total
}

// placedAt makes the outputs of a selection's parts go to bands that cover only rect.
func placedAt(s *plan.Selection, rect image.Rectangle) *plan.Selection {
	view := *s
	view.Bands = slices.Clone(view.Bands)
	for i := range view.Bands {
		view.Bands[i].Rect = rect
	}
	return &view
}

func (l *lane) runParts(ctx context.Context, task backend.Task, parts []plan.Part, planOf planFunc) backend.Result {
	r := &run{Task: task, lane: l, planOf: planOf}
	if task.Pixels == nil && !task.Selection.OnHost() {
		r.moments = make([]moments.Moments, len(task.Selection.Bands))
	}
	task.Selection.Prefetch(task.Source, parts)
	warnings := make([][]fault.Warning, len(parts))
	err := inParallel(ctx, len(parts), l.partsAtOnce(parts), func(i int) (err error) {
		warnings[i], err = r.runPart(ctx, parts[i])
		return err
	})
	if err != nil {
		return backend.Result{Err: err}
	}
	result := backend.Result{Moments: r.moments}
	result.Warnings = fault.AddWarnings(nil, slices.Concat(warnings...)...)
	return result
}

// partsAtOnce keeps a run from planning many more parts than can have an arena.
func (l *lane) partsAtOnce(parts []plan.Part) int {
	largest := int64(1)
	for _, p := range parts {
		largest = max(largest, p.Samples)
	}
	return int(min(4*int64(l.arenas.budget)/(largest*sampleBytes)+1, int64(coreCount)))
}

// run is what the parts of a task share.
type run struct {
	backend.Task
	lane   *lane
	planOf planFunc

	mutex   sync.Mutex
	moments []moments.Moments
}

// runPart holds no core while it waits for memory, so that those who have memory can use them all.
func (r *run) runPart(ctx context.Context, part plan.Part) ([]fault.Warning, error) {
	if r.Selection.OnHost() {
		return r.readPart(ctx, part)
	}
	var unit *plan.Unit
	err := r.lane.onCore(ctx, func() (err error) {
		unit, err = r.planOf(part)
		return err
	})
	if err != nil {
		return nil, err
	}
	e := newExecution(r, unit)
	if e.arenaWords() > r.lane.arenas.budget {
		if smaller := r.Selection.Split(part); len(smaller) > 1 {
			return r.runInTurn(ctx, smaller)
		}
	}
	if e.arena, err = r.lane.arenas.get(ctx, e.arenaWords()); err != nil {
		return nil, err
	}
	defer r.lane.arenas.put(e.arena)
	return unit.Warnings, r.lane.onCore(ctx, func() error { return e.execute(ctx) })
}

// runInTurn runs the pieces of a part that whole code-blocks made too large for an arena.
func (r *run) runInTurn(ctx context.Context, parts []plan.Part) (warnings []fault.Warning, err error) {
	for _, part := range parts {
		more, err := r.runPart(ctx, part)
		if err != nil {
			return nil, err
		}
		warnings = fault.AddWarnings(warnings, more...)
	}
	return warnings, nil
}

// readPart decompresses a cell that is no codestream. Scans give the statistics of those, so a task without pixels only checks it.
func (r *run) readPart(ctx context.Context, part plan.Part) (warnings []fault.Warning, err error) {
	err = r.lane.onCore(ctx, func() (err error) {
		if r.Pixels == nil {
			return r.Selection.CheckPart(r.Source, part)
		}
		warnings, err = r.Selection.ReadPart(r.Source, part, plan.Canvas{Bands: r.Pixels.Bands, Origin: r.Selection.Bands[0].Rect.Min})
		return err
	})
	return warnings, err
}

func (r *run) addMoments(band int, m moments.Moments) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.moments[band].Merge(m)
}
