package plan

import (
	"image"
	"math"
	"slices"

	"github.com/subband-dev/subband/internal/codec/block"
	"github.com/subband-dev/subband/internal/codec/codestream"
	"github.com/subband-dev/subband/internal/fault"
)

// extent is the part of one resolution of a tile-component that is reconstructed.
type extent struct {
	tile   *codestream.Tile
	res    codestream.Resolution
	out    image.Rectangle    // what it must give
	reach  image.Rectangle    // the interleaved positions that out depends on
	cells  [3]image.Rectangle // by subband, the blocks that reach touches
	planes [3]Plane           // by subband
}

// arenaRegion counts the words in one of the arena's three regions.
type arenaRegion struct{ words int64 }

const (
	planeAlignment = 4
	maxArenaWords  = math.MaxInt32
)

// place gives a rectangle its plane. Past the arena's limit the count stops growing, so it cannot overflow.
func (a *arenaRegion) place(rect image.Rectangle) Plane {
	if rect.Empty() {
		return Plane{}
	}
	plane := Plane{Offset: int(a.words), Rect: rect}
	words := int64(min(uint64(rect.Dx())*uint64(rect.Dy()), maxArenaWords))
	a.words = min((a.words+words+planeAlignment-1)&-planeAlignment, maxArenaWords+1)
	return plane
}

// addGroups gives each need its Group and its Levels, and lays out the arena.
func (b *builder) addGroups() error {
	components, levels := 0, 0
	for _, n := range b.needs {
		for c := n.first; c < n.first+n.count; c++ {
			top := int(n.tile.Styles[c].Levels) - b.dropped()
			if top < 0 {
				return invalid("reduce is %d; for tile %d of this file it must be from 0 to %d", b.Reduce, n.tile.Number, n.tile.Styles[c].Levels)
			}
			components, levels = components+1, levels+top
		}
	}
	u := b.unit
	u.Groups, u.Levels = make([]Group, len(b.needs)), slices.Grow(u.Levels, levels)
	members := make([]Component, 0, components)
	for i, n := range b.needs {
		for c := n.first; c < n.first+n.count; c++ {
			members = append(members, b.addComponent(n.tile, c, n.rect))
		}
		u.Groups[i] = Group{Reversible: n.tile.Styles[n.first].Reversible, Rect: n.rect, Components: slices.Clip(members)}
		members = members[len(members):]
	}
	return b.layOut()
}

// addComponent adds the extents and Levels that give a rectangle of a tile-component.
func (b *builder) addComponent(tile *codestream.Tile, component int, rect image.Rectangle) Component {
	style, format := &tile.Styles[component], b.stream.Components[component].Format
	top, first := int(style.Levels)-b.dropped(), len(b.extents)
	for number := top; number >= 0 && !rect.Empty(); number-- {
		rect = b.addExtent(tile, component, number, rect)
	}
	member := Component{Level: -1, Depth: format.Depth, Signed: format.Signed}
	for i := len(b.extents) - 1; i >= first; i-- {
		e := &b.extents[i]
		if e.res.Number == 0 {
			member.Plane = e.planes[0]
			continue
		}
		region := &b.inner
		if e.res.Number == top {
			region = &b.last
		}
		below := member.Plane
		member.Plane, member.Level = region.place(e.out), len(b.unit.Levels)
		b.unit.Levels = append(b.unit.Levels, Synthesis{
			Reversible: style.Reversible, Height: top - e.res.Number, Bounds: e.res.Rect,
			In: [4]Plane{below, e.planes[0], e.planes[1], e.planes[2]}, Out: member.Plane,
		})
	}
	return member
}

// addExtent places the subbands that a rectangle of a resolution depends on, and returns what it
// needs of the resolution below.
func (b *builder) addExtent(tile *codestream.Tile, component, number int, out image.Rectangle) image.Rectangle {
	b.extents = append(b.extents, extent{})
	e := &b.extents[len(b.extents)-1]
	e.tile, e.out, e.reach = tile, out, out
	tile.Resolution(component, number, &e.res)
	if number > 0 {
		margin := 4
		if tile.Styles[component].Reversible {
			margin = 2
		}
		e.reach = out.Inset(-margin).Intersect(e.res.Rect)
	}
	subbands := e.res.Subbands()
	for i := range subbands {
		rect := e.reach
		if number > 0 {
			rect = codestream.Split(rect, subbands[i].Orientation)
		}
		e.cells[i] = e.res.BlocksOver(rect)
		e.planes[i] = b.coefficients.place(e.res.Cover(&subbands[i], e.cells[i]))
		b.cells += e.cells[i].Dx() * e.cells[i].Dy()
	}
	return codestream.Split(e.reach, block.LL)
}

// ErrPartTooLarge is for a part whose coefficients cannot be addressed with 32 bits.
var ErrPartTooLarge = fault.New(fault.TooLarge, "a part of the image needs more than the limit of %d words of working memory; "+
	"ask for a smaller region or fewer bands", maxArenaWords)

// layOut turns the offsets within the regions of the Levels' outputs into offsets in the arena.
func (b *builder) layOut() error {
	words := b.coefficients.words + b.inner.words + b.last.words
	if words > maxArenaWords {
		return ErrPartTooLarge
	}
	u := b.unit
	u.CoefficientWords, u.InnerWords, u.Words = int(b.coefficients.words), int(b.coefficients.words+b.inner.words), int(words)
	for i := range u.Levels {
		if level := &u.Levels[i]; level.Height == 0 {
			level.Out.Offset += u.InnerWords
		} else {
			level.Out.Offset += u.CoefficientWords
			u.Levels[i+1].In[block.LL] = level.Out
		}
	}
	for _, group := range u.Groups {
		for i, member := range group.Components {
			if member.Level >= 0 {
				group.Components[i].Plane = u.Levels[member.Level].Out
			}
		}
	}
	return nil
}
