package plan

import (
	"image"

	"github.com/subband-dev/subband/internal/codec/codestream"
	"github.com/subband-dev/subband/internal/format/container"
)

// need is a rectangle of samples from one tile: of a component, or of the three that share a colour transform.
type need struct {
	tile         *codestream.Tile
	first, count int // components
	rect         image.Rectangle
}

type needKey struct{ tile, first int32 }

var mappings = [...]Mapping{
	container.AsStored:       Direct,
	container.ThroughPalette: Palette,
	container.RedOfYCC:       RedOfYCC,
	container.GreenOfYCC:     GreenOfYCC,
	container.BlueOfYCC:      BlueOfYCC,
}

// addOutputs covers the part's share of each band. The codestream may be tiled unlike the level's model.
func (b *builder) addOutputs(p Part) error {
	b.unit.Outputs = make([]Output, 0, len(b.Bands))
	origin := b.level.Origin(p.Cell)
	if err := b.stream.SearchInOrder(b.src, b.area.Sub(origin)); err != nil {
		return err
	}
	onGrid := p.Rect.Sub(origin)
	for tile := range b.stream.TilesOver(onGrid) {
		p.Tile, p.Rect = tile, b.stream.TileRect(tile).Intersect(onGrid).Add(origin)
		for band := range b.Bands {
			if err := b.addOutputsOfBand(p, band, origin); err != nil {
				return err
			}
		}
	}
	return nil
}

// addOutputsOfBand cuts a band wherever one of its taps moves from one tile to another, since a
// repeated sample may lie in a neighbouring tile.
func (b *builder) addOutputsOfBand(p Part, band int, origin image.Point) (err error) {
	origin = codestream.Scale(image.Rectangle{Min: origin}, b.Bands[band].channel.Step, b.Reduce).Min
	rect, first := b.bandRect(band, p).Sub(origin), len(b.unit.Outputs)
	if rect.Empty() {
		return nil
	}
	var out image.Rectangle
	for y := rect.Min.Y; y < rect.Max.Y; y = out.Max.Y {
		for x := rect.Min.X; x < rect.Max.X; x = out.Max.X {
			if out, err = b.addOutput(p.Tile, band, image.Rectangle{Min: image.Pt(x, y), Max: rect.Max}); err != nil {
				return err
			}
		}
	}
	for i := first; i < len(b.unit.Outputs); i++ {
		o := &b.unit.Outputs[i]
		o.Rect, o.Origin = o.Rect.Add(origin), origin
	}
	return nil
}

// addOutput adds the largest Output from the corner of rect on whose taps each stay in one tile.
func (b *builder) addOutput(tile, band int, rect image.Rectangle) (image.Rectangle, error) {
	channel := b.Bands[band].channel
	components := channel.Components()
	var sources [3]tapSource
	for i, c := range components {
		sources[i] = tapSource{tile: tile, repeat: image.Pt(1, 1), pick: b.pick}
		if b.stream.Components[c].Step != channel.Step {
			sources[i] = b.repeatedSource(c, channel.Step, &rect)
		}
	}
	if len(b.taps) < len(components) {
		b.taps = make([]Tap, (len(b.Bands)-band)*len(components))
	}
	taps := b.taps[:len(components):len(components)]
	b.taps = b.taps[len(components):]
	for i, c := range components {
		group, err := b.addNeed(sources[i].tile, c, sources[i].samplesFor(rect))
		if err != nil {
			return rect, err
		}
		taps[i] = Tap{Group: group, Component: c - b.needs[group].first, Repeat: sources[i].repeat, Pick: b.pick}
	}
	b.unit.Outputs = append(b.unit.Outputs,
		Output{Band: band, Rect: rect, Mapping: mappings[channel.Conversion], Taps: taps, Palette: channel.Palette})
	return rect, nil
}

// tapSource tells where a tap's samples come from.
type tapSource struct {
	tile   int
	repeat image.Point
	pick   int
	first  image.Point // the component's first sample, which also serves the positions before it
}

// sampleAt gives the sample that a position of the band takes.
func (t *tapSource) sampleAt(p image.Point) image.Point {
	return image.Pt(max((p.X<<t.pick)/t.repeat.X, t.first.X), max((p.Y<<t.pick)/t.repeat.Y, t.first.Y))
}

func (t *tapSource) samplesFor(rect image.Rectangle) image.Rectangle {
	one := image.Pt(1, 1)
	if t.repeat == one && t.pick == 0 {
		return rect
	}
	return image.Rectangle{Min: t.sampleAt(rect.Min), Max: t.sampleAt(rect.Max.Sub(one)).Add(one)}
}

// repeatedSource finds the tile with the sample for the corner of rect, and shrinks rect to what that tile serves.
func (b *builder) repeatedSource(component int, bandStep image.Point, rect *image.Rectangle) tapSource {
	step := b.stream.Components[component].Step
	t := tapSource{
		repeat: image.Pt(step.X/bandStep.X, step.Y/bandStep.Y),
		pick:   b.pick,
		first:  codestream.Scale(b.stream.Image, step, b.dropped()).Min,
	}
	sample := t.sampleAt(rect.Min)
	cell := b.stream.TileAt(image.Pt(sample.X*step.X<<b.dropped(), sample.Y*step.Y<<b.dropped()))
	t.tile = cell.Y*b.stream.Tiles.X + cell.X
	end := codestream.Scale(b.stream.TileRect(t.tile), step, b.dropped()).Max
	served := codestream.Scale(image.Rect(0, 0, end.X*t.repeat.X, end.Y*t.repeat.Y), unitStep, b.pick).Max
	rect.Max = image.Pt(min(rect.Max.X, served.X), min(rect.Max.Y, served.Y))
	return t
}

// addNeed asks for samples of a tile-component, and returns the number of the Group that will have them.
func (b *builder) addNeed(number, component int, rect image.Rectangle) (int, error) {
	tile, err := b.stream.Tile(b.src, number)
	if err != nil {
		return 0, err
	}
	n := need{tile: tile, first: component, count: 1, rect: rect}
	if tile.MCT && component < 3 {
		n.first, n.count = 0, 3
	}
	key := needKey{tile: int32(number), first: int32(n.first)}
	group, known := b.needAt[key]
	if known {
		b.needs[group].rect = b.needs[group].rect.Union(rect)
		return group, nil
	}
	b.needAt[key], b.needs = len(b.needs), append(b.needs, n)
	return len(b.needs) - 1, nil
}
