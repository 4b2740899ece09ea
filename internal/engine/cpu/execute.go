package cpu

import (
	"context"
	"image"
	"slices"
	"sync"

	"github.com/subband-dev/subband/internal/codec/block"
	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/storage/source"
)

// execution runs one unit.
//
// The last wavelet level, the group and the outputs work on one row at a time, so most images'
// samples never reach the arena. Only outputs that resample or join groups run afterwards, from
// the planes of the groups that were stored for them.
type execution struct {
	*run
	unit  *plan.Unit
	arena []int32

	streamed [][]*plan.Output // by group
	stored   []bool           // by group
	late     []*plan.Output
}

func newExecution(r *run, unit *plan.Unit) *execution {
	e := &execution{run: r, unit: unit, streamed: make([][]*plan.Output, len(unit.Groups)), stored: make([]bool, len(unit.Groups))}
	for i := range unit.Outputs {
		output := &unit.Outputs[i]
		group := output.Taps[0].Group
		strays := func(tap plan.Tap) bool { return tap.Group != group || tap.Resamples() }
		if !slices.ContainsFunc(output.Taps, strays) && output.Local().In(unit.Groups[group].Rect) {
			e.streamed[group] = append(e.streamed[group], output)
			continue
		}
		e.late = append(e.late, output)
		for _, tap := range output.Taps {
			e.stored[tap.Group] = true
		}
	}
	return e
}

func (e *execution) arenaWords() int {
	if len(e.late) == 0 {
		return e.unit.InnerWords
	}
	return e.unit.Words
}

func (e *execution) execute(ctx context.Context) error {
	e.lane.executing.Add(1)
	defer e.lane.executing.Add(-1)
	for _, stage := range []func(context.Context) error{e.clearCoefficients, e.decodeBlocks, e.runInnerLevels, e.runGroups, e.runLateOutputs} {
		if err := stage(ctx); err != nil {
			return err
		}
	}
	return nil
}

// smallUnit is in coefficients.
const smallUnit = 1 << 19

// spread runs a stage's jobs. Among many small units each keeps to its own core: one that is free
// is then most likely between two units, and to borrow it only moves data and wakes threads.
func (e *execution) spread(ctx context.Context, count int, job func(int) error) error {
	if e.unit.CoefficientWords <= smallUnit && 2*e.lane.executing.Load() > int64(coreCount) {
		return inParallel(ctx, count, 1, job)
	}
	return e.lane.onFreeCores(ctx, count, job)
}

func (e *execution) clearCoefficients(ctx context.Context) error {
	if !e.unit.Sparse {
		return nil
	}
	chunks := slices.Collect(slices.Chunk(e.arena[:e.unit.CoefficientWords], 1<<20))
	return e.spread(ctx, len(chunks), func(i int) error {
		clear(chunks[i])
		return nil
	})
}

func (e *execution) runInnerLevels(ctx context.Context) error {
	var byHeight [][]piece
	for i := range e.unit.Levels {
		if level := &e.unit.Levels[i]; level.Height > 0 {
			for len(byHeight) < level.Height {
				byHeight = append(byHeight, nil)
			}
			byHeight[level.Height-1] = appendPieces(byHeight[level.Height-1], i, level.Out.Rect)
		}
	}
	for _, pieces := range slices.Backward(byHeight) {
		if err := e.runPieces(ctx, pieces, e.runInnerLevel); err != nil {
			return err
		}
	}
	return nil
}

func (e *execution) runInnerLevel(w *workspace, p piece) {
	level, wavelet := &e.unit.Levels[p.index], &w.wavelets[0]
	wavelet.start(kernels, e.arena, level, p.rect)
	for y := p.rect.Min.Y; y < p.rect.Max.Y; y++ {
		copy(e.arena[level.Out.At(p.rect.Min.X, y):], wavelet.nextRow())
	}
}

func (e *execution) runGroups(ctx context.Context) error {
	var pieces []piece
	for i, group := range e.unit.Groups {
		pieces = appendPieces(pieces, i, group.Rect)
	}
	return e.runPieces(ctx, pieces, e.runGroup)
}

func (e *execution) runLateOutputs(ctx context.Context) error {
	var pieces []piece
	for i, output := range e.late {
		pieces = appendPieces(pieces, i, output.Local())
	}
	return e.runPieces(ctx, pieces, e.runLateOutput)
}

// piece is one core's job: a rectangle of the level, group or output with that index.
type piece struct {
	index int
	rect  image.Rectangle
}

// A piece's rows stay in the cache, and are many beside the few that start its wavelet.
const (
	pieceWidth  = 1024
	pieceHeight = 256
)

func appendPieces(pieces []piece, index int, rect image.Rectangle) []piece {
	for y := rect.Min.Y; y < rect.Max.Y; y += pieceHeight {
		for x := rect.Min.X; x < rect.Max.X; x += pieceWidth {
			pieces = append(pieces, piece{index, image.Rect(x, y, x+pieceWidth, y+pieceHeight).Intersect(rect)})
		}
	}
	return pieces
}

func (e *execution) runPieces(ctx context.Context, pieces []piece, work func(*workspace, piece)) error {
	return e.withWorkspaces(ctx, len(pieces), func(w *workspace, i int) error {
		work(w, pieces[i])
		return nil
	})
}

// workspace is the memory that a job needs for itself.
type workspace struct {
	decoder  block.Decoder
	jobs     []block.Job
	coded    []byte
	copies   []source.Copy
	wavelets [3]wavelet
	colour   colour
	taps     [3][pieceWidth]int32
	mapped   [pieceWidth]int32
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

func (e *execution) withWorkspaces(ctx context.Context, count int, job func(*workspace, int) error) error {
	return e.spread(ctx, count, func(i int) error {
		w := workspaces.Get().(*workspace)
		err := job(w, i)
		for i := range w.wavelets {
			w.wavelets[i].stop()
		}
		workspaces.Put(w)
		return err
	})
}
