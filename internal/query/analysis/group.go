package analysis

import (
	"cmp"
	"image"
	"math"
	"slices"

	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/query/expr"
	"github.com/subband-dev/subband/internal/query/scan"
)

// group is a run of outputs that lie on one grid, and so are scanned together.
type group struct {
	grid     channel
	first    int          // of its outputs
	values   []scan.Value // by output
	channels []channel    // by input
	inputs   []scan.Input
	inputOf  map[channelKey]int
	images   []scan.Operand
	zones    []scan.Zone // the whole, and then the query's
}

// rect is the region on the grid.
func (g *group) rect() image.Rectangle { return g.grid.band().Rect }

func (g *group) input(c channel) int {
	i, known := g.inputOf[c.key()]
	if !known {
		if g.inputOf == nil {
			g.inputOf = map[channelKey]int{}
		}
		g.inputOf[c.key()] = len(g.channels)
		i, g.channels, g.inputs = len(g.channels), append(g.channels, c), append(g.inputs, scan.Input{Domain: c.domain()})
	}
	return i
}

func (g *group) bind(c channel) expr.Binding {
	a := c.axis()
	b := expr.Binding{Input: g.input(c), Scale: a.Scale, Offset: a.Offset, Table: c.table()}
	if format := c.band().Format; !format.Float {
		b.IntegerBits = format.Depth
	}
	return b
}

// reach is the region, and what its shifts read beyond it.
func (g *group) reach() image.Rectangle {
	reach := g.rect()
	for _, v := range g.values {
		for _, step := range slices.Concat(v.Program, v.Mask) {
			reach = reach.Union(g.rect().Sub(image.Pt(step.DX, step.DY)))
		}
	}
	return reach
}

// gatherImages selects the channels that share a file and a grid together, so that they are decoded once.
func (g *group) gatherImages() error {
	if g.rect().Empty() {
		return invalid("the region holds no sample of %s at this resolution; widen it, or lower reduce", g.grid.band().Name)
	}
	leaders, numbers := []channel{g.grid}, [][]int{{g.grid.number}}
	for i, c := range g.channels {
		k := slices.IndexFunc(leaders, c.sharesSelection)
		if k < 0 {
			k, leaders, numbers = len(leaders), append(leaders, c), append(numbers, nil)
		}
		g.inputs[i].Image, numbers[k] = k, append(numbers[k], c.number)
	}
	reach := g.reach()
	for k, leader := range leaders {
		slices.Sort(numbers[k])
		numbers[k] = slices.Compact(numbers[k])
		im, err := g.imageOf(leader, numbers[k], reach)
		if err != nil {
			return leader.operand.withName(err)
		}
		g.images = append(g.images, im)
	}
	for i, c := range g.channels {
		g.inputs[i].Band, _ = slices.BinarySearch(numbers[g.inputs[i].Image], c.number)
	}
	return nil
}

func (g *group) imageOf(c channel, bands []int, reach image.Rectangle) (im scan.Operand, err error) {
	own, fine := c.pitch(), g.grid.pitch()
	x, y := own.x/fine.x, own.y/fine.y
	im = scan.Operand{ID: c.operand.ID, Source: c.operand.Source, Repeat: image.Pt(int(math.Round(x)), int(math.Round(y)))}
	if !own.isMultipleOf(fine) {
		return im, invalid("a sample of %s is %.4g by %.4g samples of %s; only bands that are coarser by a whole factor can be combined",
			c.band().Name, x, y, cmp.Or(g.grid.operand.Name, g.grid.band().Name))
	}
	if first := c.firstSample(); c.operand != g.grid.operand { // the bands of one file share its canvas
		im.Phase = image.Pt(first.X*im.Repeat.X, first.Y*im.Repeat.Y).Sub(g.grid.firstSample())
	}
	options := c.options(bands...)
	if reach != g.rect() || !c.sharesGrid(g.grid) {
		r := reach.Add(im.Phase)
		options.Region = c.regionOver(image.Rect(r.Min.X/im.Repeat.X, r.Min.Y/im.Repeat.Y, r.Max.X/im.Repeat.X, r.Max.Y/im.Repeat.Y))
	}
	if im.Selection, err = plan.Select(c.operand.File, options); err == nil && im.Selection.Bands[0].Rect.Empty() {
		err = invalid("%s has no samples at this resolution; lower reduce", c.band().Name)
	}
	return im, err
}

func (g *group) newScan(ask scan.Ask) *scan.Scan {
	// The first image reaches as far as the shifts do, unless the picture ends first.
	return &scan.Scan{Bounds: g.images[0].Selection.Bands[0].Rect, Images: g.images, Inputs: g.inputs, Values: g.values, Zones: g.zones, Ask: ask}
}
