package iiif

import (
	"cmp"
	"image"
	"math"
	"slices"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/plan"
)

// A view is a region at one of the resolutions that the file holds.
type view struct{ *plan.Selection }

func area(size image.Point) int { return size.X * size.Y }

// size is that of the bands that are not subsampled.
func (v view) size() (size image.Point) {
	for _, band := range v.Bands {
		size = image.Pt(max(size.X, band.Rect.Dx()), max(size.Y, band.Rect.Dy()))
	}
	return size
}

func (v view) lacksABand() bool {
	return slices.ContainsFunc(v.Bands, func(b plan.Band) bool { return b.Rect.Empty() })
}

// serves lets a long side be a pixel short, as it is where the file rounds down and the viewer up.
func (v view) serves(size image.Point) bool {
	enough := func(have, want int) bool { return have >= want || have == want-1 && want > 32 }
	have := v.size()
	return !v.lacksABand() && enough(have.X, size.X) && enough(have.Y, size.Y)
}

// strips cuts the region, from the top down, into parts that decode to about so many pixels.
func (v view) strips(pixels int) (strips []image.Rectangle) {
	size, r := v.size(), v.Region
	count := min((area(size)+pixels-1)/pixels, size.Y)
	for i := range count {
		strips = append(strips, image.Rect(r.Min.X, r.Min.Y+r.Dy()*i/count, r.Max.X, r.Min.Y+r.Dy()*(i+1)/count))
	}
	return strips
}

type resolution struct {
	level, reduce int
	rank          int // the logarithm of its pixels' size, rounded so that near misses tie
}

// resolutions lists them from the coarsest on. Of two alike, a slide's own level has fewer tiles to read.
func (m *Image) resolutions() (list []resolution) {
	const ranksPerOctave = 8
	for level := range max(len(m.info.Pyramid), 1) {
		octaves := 0.0
		if level > 0 {
			octaves = math.Log2(m.info.Pyramid[level].Downsample[0])
		}
		for reduce := range m.info.Levels + 1 {
			list = append(list, resolution{level, reduce, round(ranksPerOctave * (octaves + float64(reduce)))})
		}
	}
	slices.SortFunc(list, func(a, b resolution) int { return cmp.Or(b.rank-a.rank, b.level-a.level) })
	return list
}

func (m *Image) options(region image.Rectangle, level, reduce int) plan.Options {
	return plan.Options{Region: &region, Level: level, Reduce: reduce, Bands: m.bands, FirstFrame: true}
}

// fromCoarsest calls use with the coarsest view of a region that has the size, or else the full one.
// A level or a tile may allow less reduction than the headers said: then a finer view follows.
func (m *Image) fromCoarsest(region image.Rectangle, size image.Point, use func(view) error) error {
	for _, r := range m.resolutions() {
		if r.level == 0 && r.reduce == 0 {
			continue
		}
		selection, err := m.service.engine.Select(m.input, m.options(region, r.level, r.reduce))
		if err != nil || !(view{selection}).serves(size) {
			continue
		}
		if err := use(view{selection}); fault.CodeOf(err) != fault.InvalidRequest {
			return err
		}
	}
	// A region between the samples of a subsampled band grows until it has one. No step exceeds 255.
	for margin := 0; margin < 512; margin = 2*margin + 1 {
		selection, err := m.service.engine.Select(m.input, m.options(region.Inset(-margin), 0, 0))
		if err != nil {
			return err
		}
		if v := (view{selection}); !v.lacksABand() {
			return use(v)
		}
	}
	return fault.New(fault.UnsupportedFeature, "a band of the image has no samples, so there is no picture; ask /v1/images/{id}/pixels for the others")
}
