package jobs

import (
	"slices"
	"strings"

	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/format/export"
	"github.com/subband-dev/subband/internal/raster"
)

// measure sizes a decode or the statistics of zones, and refuses stored samples that its format cannot hold.
func (r *Runner) measure(t *task) {
	if zoned := t.kind == Stats && t.Options.Zoned(); t.kind != Decode && !zoned || t.err != nil {
		return
	}
	request := r.request(t)
	if t.named != nil {
		request.Input, request.Options.Bands = r.largest(t.named), []int{1}
	}
	selection, err := r.engine.Select(request.Input, request.Options)
	if t.err = r.offerPartial(t, err); err != nil {
		return
	}
	bands := selectedShapes(selection)
	if t.named == nil && !request.Analysis.NeedsScan(true) {
		t.err = checkEncoding(bands, selection.Meaning, t.Options.Encoding())
	} else {
		bands = computedShapes(bands[0], max(len(bands), len(t.named)), t.Options.Expression)
	}
	if t.kind == Stats {
		t.heldBytes = request.Analysis.ZonedBytes(selection.Region.Size(), len(bands))
		return
	}
	for _, b := range bands {
		t.heldBytes += min(int64(b.Width)*int64(b.Height), r.pixelBudget) * int64(b.SampleBytes())
	}
}

// largest is the image whose grid the output of several has. One that does not open is left for the engine to report.
func (r *Runner) largest(images []engine.Named) engine.Input {
	width := func(n engine.Named) int {
		info, _ := r.engine.Inspect(n.Input)
		return info.Width
	}
	return slices.MaxFunc(images, func(a, b engine.Named) int { return width(a) - width(b) }).Input
}

func selectedShapes(s *plan.Selection) []export.Shape {
	list := make([]export.Shape, len(s.Bands))
	for i, b := range s.Bands {
		list[i] = export.Shape{Format: b.Format, Width: b.Rect.Dx(), Height: b.Rect.Dy()}
	}
	return list
}

// computedShapes estimates the float32 bands that masks, scaling and expressions give.
func computedShapes(band export.Shape, count int, expression string) []export.Shape {
	if band.Format = (raster.Format{Depth: 32, Signed: true, Float: true}); expression != "" {
		count = 1 + strings.Count(expression, ";")
	}
	return slices.Repeat([]export.Shape{band}, count)
}
