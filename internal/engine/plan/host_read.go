package plan

import (
	"encoding/binary"
	"image"
	"slices"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/array"
	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/storage/source"
)

// Canvas receives a rectangle of the bands' grid.
type Canvas struct {
	Bands  []raster.Band // by Selection.Bands
	Origin image.Point   // of their first samples
}

// row returns the storage of a band's samples in row y of r.
func (c *Canvas) row(band int, r image.Rectangle, y int) []byte {
	return c.Bands[band].Bytes(r.Min.X-c.Origin.X, y-c.Origin.Y, r.Dx())
}

// ReadPart decompresses a part of a selection on the host. Calls for different parts may share a canvas.
func (s *Selection) ReadPart(src *source.Source, p Part, to Canvas) ([]fault.Warning, error) {
	var bands, components []int
	for i := range s.Bands {
		if channel := s.Bands[i].channel; channel.Plane == p.Plane {
			bands, components = append(bands, i), append(components, channel.Components()...)
		}
	}
	absence, warnings := s.level.Absence(src, s.cellOf(p))
	switch {
	case s.subject == Coverage:
		var held uint64
		if absence == container.Present || absence == container.Omitted && !s.omittedIsEmpty() {
			held = 1
		}
		for _, band := range bands {
			to.fill(band, s.picked(p.Rect), held)
		}
		return nil, nil
	case absence != container.Present:
		for _, band := range bands {
			to.fill(band, s.picked(p.Rect), s.fill(p.Frame, band))
		}
		return warnings, nil
	}
	slices.Sort(components)
	return nil, s.level.ReadCell(src, s.cellOf(p), p.Rect, slices.Compact(components), func(block *array.Block) {
		for _, band := range bands {
			if s.Bands[band].channel.Conversion == container.AsStored {
				s.copyBand(&to, band, block)
			} else {
				s.convertBand(&to, band, block)
			}
		}
	})
}

// Prefetch lets a remote source fetch the cells of parts together, before they are read one by one.
func (s *Selection) Prefetch(src *source.Source, parts []Part) {
	if !src.Remote() || !s.OnHost() || s.subject == Coverage {
		return
	}
	var ranges []source.Range
	for _, p := range parts {
		ranges = append(ranges, s.level.BytesOf(s.cellOf(p), p.Rect))
	}
	src.Prefetch(slices.DeleteFunc(ranges, func(r source.Range) bool { return r.Length == 0 || r.End() > src.Size() })...)
}

// CheckPart decompresses a part, and keeps nothing of it.
func (s *Selection) CheckPart(src *source.Source, p Part) error {
	if absence, _ := s.level.Absence(src, s.cellOf(p)); absence != container.Present {
		return nil
	}
	return s.level.ReadCell(src, s.cellOf(p), p.Rect, nil, func(*array.Block) {})
}

func (c *Canvas) fill(band int, r image.Rectangle, bits uint64) {
	sample := binary.LittleEndian.AppendUint64(nil, bits)[:c.Bands[band].SampleBytes()]
	row := slices.Repeat(sample, r.Dx())
	for y := r.Min.Y; y < r.Max.Y; y++ {
		copy(c.row(band, r, y), row)
	}
}

func (s *Selection) copyBand(to *Canvas, band int, block *array.Block) {
	b, r := &s.Bands[band], s.picked(block.Rect)
	from := block.Component(b.channel.Components()[0])
	for y := r.Min.Y; y < r.Max.Y && !r.Empty(); y++ {
		from.Row(to.row(band, r, y), block.Data, r.Min.X<<s.pick, y<<s.pick, 1<<s.pick, b.Format)
	}
}

// convertBand applies a palette or converts YCbCr, a run of pixels at a time.
func (s *Selection) convertBand(to *Canvas, band int, block *array.Block) {
	const runPixels = 1024
	b, format := &s.Bands[band], s.level.Channels(true).Channels[0].Format
	output := Output{Mapping: mappings[b.channel.Conversion], Palette: b.channel.Palette}
	stored := raster.NewBand(format, runPixels, 1)
	var values [4][runPixels]int32
	var taps [3][]int32
	eachPiece(s.picked(block.Rect), image.Pt(runPixels, 1), func(run image.Rectangle) {
		for i, component := range b.channel.Components() {
			from := block.Component(component)
			from.Row(stored.Bytes(0, 0, run.Dx()), block.Data, run.Min.X<<s.pick, run.Min.Y<<s.pick, 1<<s.pick, format)
			taps[i] = values[i][:run.Dx()]
			stored.Row(0, 0, taps[i])
		}
		at := run.Min.Sub(to.Origin)
		to.Bands[band].SetRow(at.X, at.Y, output.Map(values[3][:run.Dx()], &taps, b.Depth))
	})
}
