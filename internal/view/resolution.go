package view

import (
	"cmp"
	"image"
	"math"
	"slices"

	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/fault"
)

// A crop is a region at one of the resolutions that the file holds.
type crop struct{ *plan.Selection }

func area(size image.Point) int { return size.X * size.Y }

// size is that of the bands that are not subsampled.
func (v crop) size() (size image.Point) {
	for _, band := range v.Bands {
		size = image.Pt(max(size.X, band.Rect.Dx()), max(size.Y, band.Rect.Dy()))
	}
	return size
}

func (v crop) lacksABand() bool {
	return slices.ContainsFunc(v.Bands, func(b plan.Band) bool { return b.Rect.Empty() })
}

func (v crop) hasOneGrid() bool {
	_, firstX, firstY := v.Grid(0)
	for band := range v.Bands {
		if _, x, y := v.Grid(band); x != firstX || y != firstY {
			return false
		}
	}
	return true
}

// serves lets a long side be a pixel short, as it is where the file rounds down and the viewer up.
func (v crop) serves(size image.Point) bool {
	enough := func(have, want int) bool { return have >= want || have == want-1 && want > 32 }
	have := v.size()
	return !v.lacksABand() && enough(have.X, size.X) && enough(have.Y, size.Y)
}

// strips cuts the region, from the top down, into parts that decode to about so many pixels.
func (v crop) strips(pixels int) (strips []image.Rectangle) {
	size, r := v.size(), v.Region
	count := min((area(size)+pixels-1)/pixels, size.Y)
	for i := range count {
		strips = append(strips, image.Rect(r.Min.X, r.Min.Y+r.Dy()*i/count, r.Max.X, r.Min.Y+r.Dy()*(i+1)/count))
	}
	return strips
}

func rankOf(octaves float64) int {
	const ranksPerOctave = 8
	return int(math.Round(ranksPerOctave * octaves))
}

type resolution struct {
	level, reduce int
	rank          int // the logarithm of its pixels' size, rounded so that near misses tie
}

// resolutions lists them from the coarsest on. Of two alike, a slide's own level has fewer tiles to read.
func (m *Renderer) resolutions() (list []resolution) {
	reductions := m.info.Levels
	if m.info.Coder == "none" { // picked samples would alias, and take as long to decompress as all
		reductions = 0
	}
	for level := range max(len(m.info.Pyramid), 1) {
		octaves := 0.0
		if level > 0 {
			octaves = math.Log2(m.info.Pyramid[level].Downsample[0])
		}
		for reduce := range reductions + 1 {
			list = append(list, resolution{level, reduce, rankOf(octaves + float64(reduce))})
		}
	}
	slices.SortFunc(list, func(a, b resolution) int { return cmp.Or(b.rank-a.rank, b.level-a.level) })
	return list
}

func (v crop) resolution() resolution { return resolution{level: v.Level, reduce: v.Reduce} }

func (m *Renderer) options(region image.Rectangle, at resolution) plan.Options {
	return plan.Options{Region: &region, Level: at.level, Reduce: at.reduce, Bands: m.bands, Color: m.look.Color,
		Frame: &m.look.Frame, Partial: m.look.Partial, Stored: true, OwnGrids: true}
}

func (m *Renderer) selectCrop(region image.Rectangle, at resolution) (crop, error) {
	selection, err := m.service.engine.Select(m.input, m.options(region, at))
	return crop{selection}, err
}

// fromCoarsest calls use with the coarsest crop of a region that has the size, or else the full one.
// A level or a tile may allow less reduction than the headers said: then a finer crop follows.
func (m *Renderer) fromCoarsest(region image.Rectangle, size image.Point, use func(crop) error) error {
	// A small region may catch enough samples of a grid that is far too coarse for it.
	shrinkage := max(float64(region.Dx())/float64(size.X), float64(region.Dy())/float64(size.Y))
	coarsest := rankOf(math.Log2(shrinkage)) + 1
	for _, r := range m.resolutions() {
		if r.rank > coarsest || r.level == 0 && r.reduce == 0 {
			continue
		}
		v, err := m.selectCrop(region, r)
		if err != nil || !v.serves(size) {
			continue
		}
		if err := use(v); fault.CodeOf(err) != fault.InvalidRequest {
			return err
		}
	}
	// A region between the samples of a subsampled band grows until it has one. No step exceeds 255.
	for margin := 0; margin < 512; margin = 2*margin + 1 {
		v, err := m.selectCrop(region.Inset(-margin), resolution{})
		if err != nil {
			return err
		}
		if !v.lacksABand() {
			return use(v)
		}
	}
	return fault.New(fault.UnsupportedFeature, "a band of the image has no samples, so there is no picture; choose the others with bands=")
}
