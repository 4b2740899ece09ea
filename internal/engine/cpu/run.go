// Package cpu runs plans on the host's cores.
package cpu

import (
	"context"
	"sync"

	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/query/moments"
	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/storage/source"
)

// Task is a selection of one file to decode.
type Task struct {
	Source    *source.Source
	Selection *plan.Selection

	// Pixels, from Selection.NewImage, receives the samples. Nil asks for moments.
	Pixels *raster.Image

	// Plan stands in for Selection.Plan, unless it is nil.
	Plan func(plan.Part) (*plan.Unit, error)
}

// Result is what a Task gives besides pixels.
type Result struct {
	Moments  []moments.Moments // for each band, unless the task asked for pixels
	Warnings []fault.Warning   // the units'
}

const (
	// partSamples is large because neighbouring windows of a tile both decode the blocks along their
	// border, and small enough for two parts' arenas to fit in arenaBudget.
	partSamples = 32 << 20

	// sampleBytes is about what a sample takes of an arena: a coefficient, and a third for the inner levels.
	sampleBytes = 6
)

// Run decodes on as many cores as are free. Concurrent calls share the cores and a bound on memory.
// Of several faults in a file, it always reports the same one.
func Run(ctx context.Context, task Task) (Result, error) {
	return runParts(ctx, task, task.Selection.Parts(partSamples))
}

func runParts(ctx context.Context, task Task, parts []plan.Part) (Result, error) {
	if task.Plan == nil {
		task.Plan = func(p plan.Part) (*plan.Unit, error) { return task.Selection.Plan(task.Source, p) }
	}
	r := &run{Task: task}
	if task.Pixels == nil {
		r.moments = make([]moments.Moments, len(task.Selection.Bands))
	}
	warnings := make([][]fault.Warning, len(parts))
	err := inParallel(ctx, len(parts), partsAtOnce(parts), func(i int) (err error) {
		warnings[i], err = r.runPart(ctx, parts[i])
		return err
	})
	if err != nil {
		return Result{}, err
	}
	result := Result{Moments: r.moments}
	for _, list := range warnings {
		result.Warnings = fault.AddWarnings(result.Warnings, list...)
	}
	return result, nil
}

// partsAtOnce keeps a run from planning many more parts than can have an arena.
func partsAtOnce(parts []plan.Part) int {
	largest := int64(1)
	for _, p := range parts {
		largest = max(largest, p.Samples)
	}
	return int(min(arenaBudget/(largest*sampleBytes)+1, int64(coreCount)))
}

// run is what the parts of a task share.
type run struct {
	Task
	mutex   sync.Mutex
	moments []moments.Moments
}

// runPart holds no core while it waits for memory, so that those who have memory can use them all.
func (r *run) runPart(ctx context.Context, part plan.Part) ([]fault.Warning, error) {
	var unit *plan.Unit
	err := onCore(ctx, func() (err error) {
		unit, err = r.Plan(part)
		return err
	})
	if err != nil {
		return nil, err
	}
	e, arenas := newExecution(r, unit), laneOf(ctx).arenas
	if e.arena, err = arenas.get(ctx, e.arenaWords()); err != nil {
		return nil, err
	}
	defer arenas.put(e.arena)
	return unit.Warnings, onCore(ctx, func() error { return e.execute(ctx) })
}

func (r *run) addMoments(band int, m moments.Moments) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.moments[band].Merge(m)
}
