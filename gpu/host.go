package gpu

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/subband-dev/subband/gpu/internal/pack"
	"github.com/subband-dev/subband/gpu/shard"
	"github.com/subband-dev/subband/internal/engine/backend"
	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/array"
	"github.com/subband-dev/subband/internal/parallel"
	"github.com/subband-dev/subband/internal/query/scan"
	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/storage/source"
)

// hostSamples is what a section needs of an image whose cells the host decompresses.
// The bands go to the device one after the other, as an array that lasts as long as its loan.
type hostSamples struct {
	*decoded
	bands []source.Range // in that array
	index int            // of the array among the section's ranges
}

// placeOnHost gives an image's bands their places in the arena.
func (s *section) placeOnHost(index int, needed plan.Area) {
	h := hostSamples{decoded: &decoded{image: index, needed: needed, fixed: true}, index: len(s.ranges)}
	bands, size := s.Images[index].Selection.Bands, int64(0)
	for _, band := range bands {
		length := scan.Area(needed.Rect) * int64(band.SampleBytes())
		h.bands, size = append(h.bands, source.Range{Offset: size, Length: length}), size+(length+15)&^15
	}
	for i, input := range s.Inputs {
		if input.Image == index {
			s.samples[i] = pack.Samples{Rect: needed.Rect, Band: array.BandOf(bands[input.Band].Format, needed.Rect)}
			s.samples[i].Offset += 4*int64(s.arrayWords) + h.bands[input.Band].Offset
		}
	}
	s.onHost, s.ranges = append(s.onHost, h), append(s.ranges, arrayRange{bytes: source.Range{Length: size}, to: s.arrayWords})
	h.at, h.words, h.form.rect = s.arrayWords, int(size/4), needed.Rect
	s.decoded = append(s.decoded, h.decoded)
	s.arrayWords += h.words
}

// decompressAll gives the subtasks without an error their samples from the host, on all cores.
func (w *worker) decompressAll(subtasks []*subtask, errs []error) {
	var waiting []int
	for i, sub := range subtasks {
		if errs[i] == nil && sub.section != nil && len(sub.section.onHost) > 0 {
			waiting = append(waiting, i)
		}
	}
	if len(waiting) == 0 {
		return
	}
	defer w.device.Stopwatch.Add(backend.Planning, time.Now())
	parallel.For(len(waiting), func(k int) {
		sub := subtasks[waiting[k]]
		if err := parallel.Guard(func() error { return sub.section.decompress(sub.op.ctx) }); err != nil {
			errs[waiting[k]] = err
			sub.section.returnLoans()
		}
	})
}

func (s *section) decompress(ctx context.Context) error {
	for _, h := range s.onHost {
		if h.read {
			continue
		}
		r, rect, image := &s.ranges[h.index], h.needed.Rect, &s.Images[h.image]
		selection, data := image.Selection, make([]byte, r.bytes.Length)
		canvas := plan.Canvas{Origin: rect.Min}
		for i, place := range h.bands {
			band := raster.Band{Format: selection.Bands[i].Format, Width: rect.Dx(), Height: rect.Dy(), Data: data[place.Offset:place.End()]}
			canvas.Bands = append(canvas.Bands, band)
		}
		parts := selection.Cover(h.needed)
		selection.Prefetch(image.Source, parts)
		errs, warnings := make([]error, len(parts)), make([][]fault.Warning, len(parts))
		parallel.For(len(parts), func(i int) {
			if errs[i] = ctx.Err(); errs[i] == nil {
				warnings[i], errs[i] = selection.ReadPart(image.Source, parts[i], canvas)
			}
		})
		if err := cmp.Or(errs...); err != nil {
			return err
		}
		r.array = shard.Array{Source: source.FromBytes(data), Data: r.bytes}
		s.warnings = fault.AddWarnings(s.warnings, slices.Concat(warnings...)...)
	}
	return nil
}

// dropHostSamples frees them. A retry decompresses them again.
func (s *section) dropHostSamples() {
	for _, h := range s.onHost {
		s.ranges[h.index].array = shard.Array{}
	}
}
