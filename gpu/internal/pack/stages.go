package pack

import (
	"image"
	"slices"

	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/raster"
)

// layStages describes what follows the blocks, and writes the programs.
func (p *packer) layStages() {
	unit := p.unit
	bands, fused := fusedBands(unit)
	steps := len(unit.Levels) + len(unit.Groups) + len(unit.Outputs)
	runs := make([]Run, 4*steps)
	programs := [...]*Program{&p.Pixels, &p.Moments, &p.Planes}
	for i, program := range programs {
		*program = Program{Runs: runs[i*steps:][:0:steps], ArenaWords: unit.Words, ResultWords: len(unit.Blocks)}
	}
	p.Pixels.FirstPixelWord = unit.Words
	unfused := programs[:]
	if fused {
		unfused = programs[:1]
		p.Moments.ArenaWords, p.Planes.ArenaWords = unit.InnerWords, unit.InnerWords
	}

	levels := runs[3*steps:]
	for i := range unit.Levels {
		levels[i] = p.layLevel(&unit.Levels[i])
		if unit.Levels[i].Height > 0 {
			addTo(programs[:], levels[i])
		} else {
			addTo(unfused, levels[i])
		}
	}
	tallies, origins := make([]uint32, len(unit.Groups)), make([]image.Point, len(unit.Groups))
	for _, output := range unit.Outputs {
		origins[output.Taps[0].Group] = output.Origin
	}
	for i := range unit.Groups {
		group := &unit.Groups[i]
		samples := p.layGroup(group, levels, bands[i], origins[i])
		addTo(unfused, samples)
		if fused {
			tallies[i] = p.Moments.addTallies(len(group.Components))
			p.Moments.add(fusedRun(Fused53, group, samples.Descriptor, levels, tallies[i]))
			p.Planes.add(fusedRun(FusedPlanes53, group, samples.Descriptor, levels, 0))
		}
	}
	for i := range unit.Outputs {
		p.addOutput(&unit.Outputs[i], fused, tallies)
	}
	p.Pixels.ArenaWords += p.Pixels.PixelWords
}

func addTo(programs []*Program, run Run) {
	for _, program := range programs {
		program.add(run)
	}
}

func (p *Program) add(run Run) {
	p.Runs = append(p.Runs, run)
	p.Workgroups += int(run.Count)
}

func (p *Program) addTallies(count int) uint32 {
	p.ResultWords += count * TallyWords
	return uint32(p.ResultWords - count*TallyWords)
}

func lateRun(kind Kind, descriptor uint32, workgroups int, result uint32) Run {
	return Run{Kind: kind, Order: uint16(firstLateOrder + int(kind)), Descriptor: descriptor, Count: uint32(workgroups), Result: result}
}

// variant picks the 5/3 kind or the 9/7 one after it.
func variant(kind Kind, reversible bool) Kind {
	if reversible {
		return kind
	}
	return kind + 1
}

// fusedBands reports whether the unit's bands can be taken straight from its last levels,
// and if so which band each group's components are.
func fusedBands(unit *plan.Unit) (bands [][3]uint32, fused bool) {
	bands, fused = make([][3]uint32, len(unit.Groups)), true
	for i, group := range unit.Groups {
		bands[i] = [3]uint32{noBand, noBand, noBand}
		for _, c := range group.Components {
			fused = fused && c.Level >= 0 && c.Depth <= 16 && unit.Levels[c.Level].Bounds.Dx() > 1 && unit.Levels[c.Level].Bounds.Dy() > 1
		}
	}
	for _, output := range unit.Outputs {
		tap := output.Taps[0]
		band := &bands[tap.Group][tap.Component]
		fused = fused && *band == noBand && output.Mapping == plan.Direct && !tap.Resamples() && output.Local() == unit.Groups[tap.Group].Rect
		*band = uint32(output.Band)
	}
	return bands, fused
}

// FillsHalves reports whether the unit can store its samples in pairs, as words of a plane that covers rect.
// No word may hold another unit's sample, or another output's.
func (l *Layout) FillsHalves(rect image.Rectangle) bool {
	return !slices.ContainsFunc(l.Planes.Runs, func(r Run) bool { return r.Kind == Planes }) &&
		!slices.ContainsFunc(l.Outputs, func(o plan.Output) bool {
			return o.Origin.X%2 != 0 || o.Rect.Min.X%2 != 0 && o.Rect.Min.X != rect.Min.X || o.Rect.Max.X%2 != 0 && o.Rect.Max.X != rect.Max.X
		})
}

// fusedRun picks among the four kinds from first: by colour transform, then by wavelet.
func fusedRun(first Kind, group *plan.Group, descriptor uint32, levels []Run, tallies uint32) Run {
	if len(group.Components) == 3 {
		first += 2
	}
	return lateRun(variant(first, group.Reversible), descriptor, int(levels[group.Components[0].Level].Count), tallies)
}

func unsignedPair(p image.Point) [2]uint32 { return [2]uint32{uint32(p.X), uint32(p.Y)} }

func evenCorner(r image.Rectangle) image.Point { return image.Pt(r.Min.X&^1, r.Min.Y&^1) }

func pair(p image.Point) [2]int32 { return [2]int32{int32(p.X), int32(p.Y)} }

func (p *packer) layLevel(level *plan.Synthesis) Run {
	out := level.Out.Rect
	corner := evenCorner(out)
	reach := 4
	if level.Reversible {
		reach = 2
	}
	// Mirroring at the edge of what is read, where that is not the signal's edge, only reaches unwanted samples.
	read := out.Inset(-reach).Intersect(level.Bounds)
	end := out.Max.Sub(corner)
	d := levelDescriptor{
		Low: pair(read.Min.Sub(corner)), Length: pair(read.Size()), Start: pair(out.Min.Sub(corner)), End: pair(end),
		Out: uint32(level.Out.At(corner.X, corner.Y)), OutStride: uint32(out.Dx()),
	}
	for i, band := range level.In {
		if !band.Rect.Empty() {
			d.Bases[i], d.Strides[i] = uint32(band.At(corner.X/2, corner.Y/2)), uint32(band.Rect.Dx())
		}
	}
	kind := variant(Level53, level.Reversible)
	return Run{
		Kind: kind, Order: uint16(firstLateOrder - 2*(level.Height+1) + int(kind-Level53)), Descriptor: put(&p.descriptors, d),
		Count: uint32(ceilDiv(ceilDiv(end.X, 4)*ceilDiv(end.Y, stripRows), Lanes)),
	}
}

func (p *packer) layGroup(group *plan.Group, levels []Run, bands [3]uint32, origin image.Point) Run {
	size := group.Rect.Size()
	d := groupDescriptor{
		Width: uint32(size.X), Height: uint32(size.Y), Components: uint32(len(group.Components)),
		Bands: bands, Corner: unsignedPair(evenCorner(group.Rect).Add(origin)),
	}
	for i := range 3 {
		c := group.Components[i%len(group.Components)]
		if c.Level >= 0 {
			d.Levels[i] = p.next() - levels[c.Level].Descriptor
		}
		d.Bases[i], d.Strides[i] = uint32(c.Plane.At(group.Rect.Min.X, group.Rect.Min.Y)), uint32(c.Plane.Rect.Dx())
		d.Depths[i], d.Lowest[i] = uint32(c.Depth), raster.Format{Depth: c.Depth, Signed: c.Signed}.Min()
	}
	return lateRun(variant(Samples53, group.Reversible), put(&p.descriptors, d), ceilDiv(size.X*size.Y, span), 0)
}

// RowWords is the length of an output's row of pixels in the arena.
func RowWords(output *plan.Output, format raster.Format) int {
	return ceilDiv(output.Rect.Dx()*format.SampleBytes(), 4)
}

func (p *packer) addOutput(output *plan.Output, fused bool, groupTallies []uint32) {
	format, size := p.bands[output.Band].Format, output.Rect.Size()
	pixels, words := uint32(p.Pixels.FirstPixelWord+p.Pixels.PixelWords), RowWords(output, format)*size.Y
	descriptor := p.layOutput(output, format, pixels)
	p.Pixels.add(lateRun(Pixels, descriptor, ceilDiv(words, span), 0))
	p.Pixels.Outputs = append(p.Pixels.Outputs, pixels)
	p.Pixels.PixelWords += words

	tap := output.Taps[0]
	tally := groupTallies[tap.Group] + uint32(tap.Component*TallyWords)
	if !fused {
		tally = p.Moments.addTallies(1)
		p.Moments.add(lateRun(Reduce, descriptor, ceilDiv(size.X*size.Y, span), tally))
		p.Planes.add(lateRun(Planes, descriptor, ceilDiv(size.X*size.Y, span), 0))
	}
	p.Moments.Outputs = append(p.Moments.Outputs, tally)
}

func (p *packer) layOutput(output *plan.Output, format raster.Format, pixels uint32) uint32 {
	d := outputDescriptor{
		First: p.tap(output, 0), Width: uint32(output.Rect.Dx()), Height: uint32(output.Rect.Dy()),
		Depth: uint32(format.Depth), Lowest: format.Min(), Pixels: pixels, SampleBytes: uint32(format.SampleBytes()),
		Band: uint32(output.Band), Corner: unsignedPair(output.Rect.Min),
	}
	switch output.Mapping {
	case plan.Direct:
	case plan.Palette:
		put(&p.descriptors, output.Palette...)
		d.Palette, d.PaletteLength = uint32(len(output.Palette)), uint32(len(output.Palette))
	default:
		d.Cb, d.Cr = p.tap(output, 1), p.tap(output, 2)
		d.Weights[0], d.Weights[1] = output.Mapping.YCCWeights()
	}
	return put(&p.descriptors, d)
}

func (p *packer) tap(output *plan.Output, i int) tapDescriptor {
	tap := output.Taps[i]
	first := output.Local().Min.Mul(1 << tap.Pick)
	group := &p.unit.Groups[tap.Group]
	plane := group.Components[tap.Component].Plane
	return tapDescriptor{
		Base: uint32(plane.At(group.Rect.Min.X, group.Rect.Min.Y)), Stride: uint32(plane.Rect.Dx()),
		Repeat: unsignedPair(tap.Repeat), Pick: uint32(tap.Pick),
		Phase: [2]uint32{uint32(first.X % tap.Repeat.X), uint32(first.Y % tap.Repeat.Y)},
		Shift: pair(image.Pt(first.X/tap.Repeat.X, first.Y/tap.Repeat.Y).Sub(group.Rect.Min)),
		Last:  pair(group.Rect.Size().Sub(image.Pt(1, 1))),
	}
}
