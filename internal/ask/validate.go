package ask

import (
	"context"
	"fmt"
	"time"

	"github.com/subband-dev/subband/internal/ask/report"
	"github.com/subband-dev/subband/internal/cache"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/parallel"
)

// validationBytes covers the strip of samples that a validation holds.
const validationBytes = 128 << 20

// runValidations claims memory for each task only while it runs, since a verdict is small.
func (s *Service) runValidations(ctx context.Context, tasks []*Task) {
	tasks = unfailed(tasks)
	parallel.For(len(tasks), func(i int) { tasks[i].end(s.validate(ctx, tasks[i])) })
}

func (s *Service) validate(ctx context.Context, t *Task) error {
	if t.Confirm != nil {
		if err := t.Confirm(ctx); err != nil {
			return err
		}
	}
	queued := time.Now()
	release, err := s.claimBytes(ctx, validationBytes)
	if err != nil {
		return err
	}
	defer release()
	start := time.Now()
	v, err := s.engine.Validate(ctx, s.request(t))
	if err != nil {
		return err
	}
	t.Usage = v.Usage
	t.Result = &report.Result{
		Image: t.Image, Validation: &v,
		Backend:  report.Backend{Kind: string(v.Backend), Device: v.Device, Cache: cache.Bypass.String()},
		Warnings: append([]fault.Warning{}, v.Warnings...),
		Timings:  report.Timings{Queue: report.Milliseconds(t.Waited + start.Sub(queued)), Execute: report.Milliseconds(time.Since(start))},
	}
	if c := v.Coding; c != nil {
		t.Result.Region, t.Result.Frames = [4]int{0, 0, c.Width, c.Height}, c.Frames
	}
	return nil
}

func (*Table) validationColumns() []string {
	return []string{"valid", "departures", "damaged_tiles", "first_fault", "first_fault_offset", "sha256",
		"container", "coder", "width", "height", "frames", "components", "tiles", "levels", "layers", "progression", "reversible"}
}

func (t *Table) validationRows(result *report.Result) [][]string {
	v := result.Validation
	var code, offset any = "", ""
	if len(v.Departures) > 0 {
		code, offset = v.Departures[0].Code, v.Departures[0].Offset
	} else if len(v.DamagedTiles) > 0 {
		code, offset = v.DamagedTiles[0].Code, v.DamagedTiles[0].Offset
	}
	values := []any{v.Valid, v.DepartureCount, v.DamagedTileCount, code, offset, v.SHA256}
	if c := v.Coding; c != nil {
		values = append(values, c.Container, c.Coder, c.Width, c.Height, c.Frames, len(c.Components), c.Tiles, c.Levels, c.Layers, c.Progression, c.Reversible)
	}
	cells := make([]string, len(t.validationColumns()))
	for i, value := range values {
		cells[i] = fmt.Sprint(value)
	}
	return [][]string{cells}
}
