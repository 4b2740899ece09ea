package pack

import (
	"image"

	"github.com/subband-dev/subband/internal/plan"
	"github.com/subband-dev/subband/internal/raster"
)

// layStages describes what follows the blocks, and writes both programs.
func (p *packer) layStages() {
	unit := p.Unit
	fused := fusable(unit)
	steps := len(unit.Levels) + len(unit.Groups) + len(unit.Outputs)
	p.Moments = Program{Runs: make([]Run, 0, steps), ArenaWords: unit.Words, ResultWords: len(unit.Blocks)}
	p.Pixels = Program{Runs: make([]Run, 0, steps), ArenaWords: unit.Words, ResultWords: len(unit.Blocks), FirstPixelWord: unit.Words}
	if fused {
		p.Moments.ArenaWords = unit.InnerWords
	}

	levels := make([]Run, len(unit.Levels))
	for i := range unit.Levels {
		levels[i] = p.layLevel(&unit.Levels[i])
		p.Pixels.add(levels[i])
		if !fused || unit.Levels[i].Height > 0 {
			p.Moments.add(levels[i])
		}
	}
	tallies := make([]uint32, len(unit.Groups))
	for i := range unit.Groups {
		group := &unit.Groups[i]
		samples := p.layGroup(group, levels)
		p.Pixels.add(samples)
		if fused {
			tallies[i] = p.Moments.addTallies(len(group.Components))
			p.Moments.add(fusedRun(group, samples.Descriptor, levels, tallies[i]))
		} else {
			p.Moments.add(samples)
		}
	}
	for i := range unit.Outputs {
		p.addOutput(&unit.Outputs[i], fused, tallies)
	}
	p.Pixels.ArenaWords += p.Pixels.PixelWords
	for _, program := range []*Program{&p.Moments, &p.Pixels} {
		program.ArenaWords = roundUp4(max(program.ArenaWords, p.scratchEnd))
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

// fusable reports whether the unit's moments can be taken straight from its last levels.
func fusable(unit *plan.Unit) bool {
	for _, group := range unit.Groups {
		for _, c := range group.Components {
			if c.Level < 0 || c.Depth > 16 {
				return false
			}
			if size := unit.Levels[c.Level].Bounds.Size(); size.X == 1 || size.Y == 1 {
				return false
			}
		}
	}
	for _, output := range unit.Outputs {
		tap := output.Taps[0]
		if output.Mapping != plan.Direct || tap.Repeat != image.Pt(1, 1) || output.Rect != unit.Groups[tap.Group].Rect {
			return false
		}
	}
	return true
}

func fusedRun(group *plan.Group, descriptor uint32, levels []Run, tallies uint32) Run {
	kind := Fused53
	if len(group.Components) == 3 {
		kind = FusedColour53
	}
	return lateRun(variant(kind, group.Reversible), descriptor, int(levels[group.Components[0].Level].Count), tallies)
}

func pair(p image.Point) [2]int32 { return [2]int32{int32(p.X), int32(p.Y)} }

func (p *packer) layLevel(level *plan.Level) Run {
	out := level.Out.Rect
	corner := image.Pt(out.Min.X&^1, out.Min.Y&^1)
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
		Kind: kind, Order: uint16(firstLateOrder - 2*(level.Height+1) + int(kind-Level53)), Descriptor: put(p, d),
		Count: uint32(ceilDiv(ceilDiv(end.X, 4)*ceilDiv(end.Y, stripRows), Lanes)),
	}
}

func (p *packer) layGroup(group *plan.Group, levels []Run) Run {
	size := group.Rect.Size()
	d := groupDescriptor{Width: uint32(size.X), Height: uint32(size.Y), Components: uint32(len(group.Components))}
	for i := range 3 {
		c := group.Components[i%len(group.Components)]
		if c.Level >= 0 {
			d.Levels[i] = p.next() - levels[c.Level].Descriptor
		}
		d.Bases[i], d.Strides[i] = uint32(c.Plane.At(group.Rect.Min.X, group.Rect.Min.Y)), uint32(c.Plane.Rect.Dx())
		d.Depths[i], d.Lowest[i] = uint32(c.Depth), raster.Format{Depth: c.Depth, Signed: c.Signed}.Min()
	}
	return lateRun(variant(Samples53, group.Reversible), put(p, d), ceilDiv(size.X*size.Y, span), 0)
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
	}
	p.Moments.Outputs = append(p.Moments.Outputs, tally)
}

func (p *packer) layOutput(output *plan.Output, format raster.Format, pixels uint32) uint32 {
	d := outputDescriptor{
		First: p.tap(output, 0), Width: uint32(output.Rect.Dx()), Height: uint32(output.Rect.Dy()),
		Depth: uint32(format.Depth), Lowest: format.Min(), Pixels: pixels, SampleBytes: uint32(format.SampleBytes()),
	}
	switch output.Mapping {
	case plan.Direct:
	case plan.Palette:
		put(p, output.Palette...)
		d.Palette, d.PaletteLength = uint32(len(output.Palette)), uint32(len(output.Palette))
	default:
		d.Cb, d.Cr = p.tap(output, 1), p.tap(output, 2)
		d.Weights[0], d.Weights[1] = output.Mapping.YCCWeights()
	}
	return put(p, d)
}

func (p *packer) tap(output *plan.Output, i int) tapDescriptor {
	tap, first := output.Taps[i], output.Rect.Min
	group := &p.Unit.Groups[tap.Group]
	plane := group.Components[tap.Component].Plane
	return tapDescriptor{
		Base: uint32(plane.At(group.Rect.Min.X, group.Rect.Min.Y)), Stride: uint32(plane.Rect.Dx()),
		Repeat: [2]uint32{uint32(tap.Repeat.X), uint32(tap.Repeat.Y)},
		Phase:  [2]uint32{uint32(first.X % tap.Repeat.X), uint32(first.Y % tap.Repeat.Y)},
		Shift:  pair(image.Pt(first.X/tap.Repeat.X, first.Y/tap.Repeat.Y).Sub(group.Rect.Min)),
		Last:   pair(group.Rect.Size().Sub(image.Pt(1, 1))),
	}
}
