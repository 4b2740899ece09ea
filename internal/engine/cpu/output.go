package cpu

import (
	"image"

	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/query/moments"
)

// sink takes one job's rows of an output, and stores or reduces them.
type sink struct {
	run     *run
	output  *plan.Output
	band    *plan.Band
	local   image.Rectangle // the output's
	moments moments.Moments
}

func (r *run) newSink(output *plan.Output) sink {
	return sink{run: r, output: output, band: &r.Selection.Bands[output.Band], local: output.Local()}
}

// takeGroupRow takes what the output wants of its group's rows, which start at (left, y).
func (s *sink) takeGroupRow(w *workspace, left, y int, rows *[3][]int32) {
	rect := &s.local
	from, to := max(rect.Min.X-left, 0), min(rect.Max.X-left, len(rows[0]))
	if y < rect.Min.Y || y >= rect.Max.Y || from >= to {
		return
	}
	var taps [3][]int32
	for i, tap := range s.output.Taps {
		taps[i] = rows[tap.Component][from:to]
	}
	s.take(w, left+from, y, &taps)
}

// take maps the taps' values from (x, y) on.
func (s *sink) take(w *workspace, x, y int, taps *[3][]int32) {
	row := s.output.Map(w.mapped[:len(taps[0])], taps, s.band.Depth)
	if s.run.Pixels == nil {
		kernels.addRow(&s.moments, row)
	} else {
		corner := s.band.Rect.Min.Sub(s.output.Origin)
		s.run.Pixels.Bands[s.output.Band].SetRow(x-corner.X, y-corner.Y, row)
	}
}

func (s *sink) close() {
	if s.moments.Count > 0 {
		s.run.addMoments(s.output.Band, s.moments)
	}
}

// runLateOutput makes a piece of an output from stored groups.
func (e *execution) runLateOutput(w *workspace, p piece) {
	s := e.newSink(e.late[p.index])
	var taps [3][]int32
	for y := p.rect.Min.Y; y < p.rect.Max.Y; y++ {
		for i, tap := range s.output.Taps {
			taps[i] = w.taps[i][:p.rect.Dx()]
			e.readTap(taps[i], tap, p.rect.Min.X, y)
		}
		s.take(w, p.rect.Min.X, y, &taps)
	}
	s.close()
}

// readTap fills dst with a tap's values from output position (x, y) on.
func (e *execution) readTap(dst []int32, tap plan.Tap, x, y int) {
	group := &e.unit.Groups[tap.Group]
	rect := group.Rect
	y = min(max((y<<tap.Pick)/tap.Repeat.Y, rect.Min.Y), rect.Max.Y-1)
	row := e.arena[group.Components[tap.Component].Plane.At(rect.Min.X, y):][:rect.Dx()]
	if tap.Pick > 0 {
		for i := range dst {
			dst[i] = row[min(max(((x+i)<<tap.Pick)/tap.Repeat.X-rect.Min.X, 0), len(row)-1)]
		}
		return
	}
	at, phase := x/tap.Repeat.X-rect.Min.X, x%tap.Repeat.X
	for i := range dst {
		dst[i] = row[min(max(at, 0), len(row)-1)]
		if phase++; phase == tap.Repeat.X {
			at, phase = at+1, 0
		}
	}
}
