package container

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/storage/source"
)

// LevelOf returns the level through which a frame is read. The slices of a series may differ in their coding or their
// sample format, and each such kind has a level of its own, which reads no other kind's frames.
func (f *File) LevelOf(level, frame int) *Level {
	if f.kind == Series {
		return f.stack.levels[frame]
	}
	return &f.Levels[level]
}

// Lossy reports whether the container knows of lossy coding.
func (l *Level) Lossy() bool { return l.file.Empty.Lossy || l.lossy }

// laySeries makes a frame of each member.
func (f *File) laySeries(src *source.Source) error {
	const mostKinds = 64 // each may take a table with an entry for every frame
	var kinds []*Level
	var firsts []*member
	for i := range f.stack.members {
		m := &f.stack.members[i]
		kind := slices.IndexFunc(firsts, m.readsLike)
		if kind < 0 {
			if kind = len(kinds); kind == mostKinds {
				return fault.New(fault.TooLarge, "the slices have more than %d different codings, sample formats or palettes; convert them to one", mostKinds)
			}
			l := &f.Levels[0]
			if kind > 0 {
				l = new(Level)
			}
			f.layKind(l, m)
			kinds, firsts = append(kinds, l), append(firsts, m)
		}
		l := kinds[kind]
		if f.stack.levels = append(f.stack.levels, l); l.OnHost() {
			l.placePages(src, m)
		}
	}
	first := firsts[0]
	f.encoding, f.colorSpace, f.hasPalette, f.profileBytes, f.spacing = first.encoding, first.colorSpace, first.hasPalette, first.profileBytes, first.spacing
	f.gatherFrames()
	f.measureSeries()
	l := &f.Levels[0]
	return f.limits.CheckSamples(float64(area(l.Image)) * float64(len(l.stored.Channels)) * float64(l.Frames))
}

// readsLike reports whether one selection can read both slices.
func (m *member) readsLike(other *member) bool {
	a, b := m.level(), other.level()
	sameChannel := func(a, b Channel) bool {
		return sameSamples(a, b) && a.Format == b.Format && len(a.Palette) == len(b.Palette) &&
			(len(a.Palette) == 0 || &a.Palette[0] == &b.Palette[0] || slices.Equal(a.Palette, b.Palette))
	}
	if a.OnHost() != b.OnHost() || a.Image != b.Image || a.planes != b.planes || m.Empty.Lossy != other.Empty.Lossy ||
		a.declared.Meaning.Inverted != b.declared.Meaning.Inverted || (a.declared.Refusal == nil) != (b.declared.Refusal == nil) ||
		!slices.EqualFunc(a.stored.Channels, b.stored.Channels, sameChannel) || !slices.EqualFunc(a.declared.Channels, b.declared.Channels, sameChannel) {
		return false
	}
	if a.OnHost() {
		return true
	}
	own, others := &a.Model.Stream.Coding, &b.Model.Stream.Coding
	return own.MCT == others.MCT && own.Layers == others.Layers &&
		own.Styles[0].Levels == others.Styles[0].Levels && own.Styles[0].Reversible == others.Styles[0].Reversible
}

// layKind makes the level of the slices that read like the first.
func (f *File) layKind(l *Level, first *member) {
	*l = *first.level()
	l.file, l.others, l.Model, l.Frames, l.lossy = f, nil, first.coded, len(f.stack.members), first.Empty.Lossy
	if l.OnHost() {
		l.host = newHostCells(slices.Repeat(l.host.pages, l.Frames), f.cellMemory)
	}
}

// placePages tells where a slice's cells lie in the stack. It is the member that reads them.
func (l *Level) placePages(src *source.Source, m *member) {
	_, start := src.Part(1 + m.number)
	for plane, page := range m.level().host.pages {
		page.places = slices.Clone(page.places)
		for i := range page.places {
			page.places[i].Offset += start
		}
		*l.page(m.number, plane) = page
	}
}

// gatherFrames gives each frame its slice's units and padding.
func (f *File) gatherFrames() {
	members := f.stack.members
	anyUnits := slices.ContainsFunc(members, func(m member) bool { return m.Display(0).hasUnits() })
	anyPadding := slices.ContainsFunc(members, func(m member) bool { return len(m.Empty.Nodata) > 0 })
	for _, m := range members {
		display := *m.Display(0)
		if anyUnits && !display.hasUnits() {
			display.Rescale = &Linear{Scale: 1}
		}
		if f.displays = append(f.displays, display); anyPadding {
			f.Empty.Nodata = append(f.Empty.Nodata, []Values{m.Empty.Nodata.At(0, 0)})
		}
	}
}

// measureSeries reports where the slices lie, and warns where they are no regular volume.
func (f *File) measureSeries() {
	members := f.stack.members
	if slices.ContainsFunc(members, func(m member) bool { return !m.slice.Placed() }) {
		f.warn(fault.Warning{Code: "no_positions", Detail: "not all slices give their position and orientation, so they are in the order of their instance numbers"})
		return
	}
	first, last := members[0].slice, members[len(members)-1].slice
	f.stack.Position, f.stack.Orientation = first.Position, first.Orientation
	if len(members) == 1 {
		return
	}
	steps := make([]float64, len(members)-1)
	for i := range steps {
		steps[i] = first.Depth(members[i+1].slice) - first.Depth(members[i].slice)
	}
	usual := slices.Sorted(slices.Values(steps))[(len(steps)-1)/2]
	f.stack.SliceSpacing = math.Round(usual*1e6) / 1e6
	// Positions are often written with two decimals.
	if i := slices.IndexFunc(steps, func(step float64) bool { return math.Abs(step-usual) > max(0.01*usual, 0.011) }); i >= 0 {
		f.warn(fault.Warning{Code: "uneven_spacing", Detail: fmt.Sprintf("frames %d and %d are %.4g mm apart, where most are %.4g mm; "+
			"slices may be missing, and the frames are no regular volume", i, i+1, steps[i], usual)})
	}
	var span [3]float64
	for i := range span {
		span[i] = last.Position[i] - first.Position[i]
	}
	aside := math.Hypot(dot(span[:], first.Orientation[:3]), dot(span[:], first.Orientation[3:]))
	if tilt := math.Atan2(aside, first.Depth(last)-first.Depth(first)) * 180 / math.Pi; tilt > 0.5 && aside > cmp.Or(f.spacing[0], 1)/2 {
		f.warn(fault.Warning{Code: "tilted_series", Detail: fmt.Sprintf("the slices advance at %.3g degrees to their normal, as with a tilted gantry, "+
			"so the frames are a sheared volume", tilt)})
	}
}
