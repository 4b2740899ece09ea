package codestream

import (
	"cmp"
	"errors"
	"slices"
)

// Order is a progression order: layer, resolution, component and position, the slowest first.
type Order uint8

// T.800 table A.16.
const (
	LRCP Order = iota
	RLCP
	RPCL
	PCRL
	CPRL
)

func (o Order) String() string { return [...]string{"LRCP", "RLCP", "RPCL", "PCRL", "CPRL"}[o] }

// ByResolution reports whether the packets of one layer go by resolution before component.
func (o Order) ByResolution() bool { return o <= RPCL }

// volume is a range of packets in one order (T.800 B.12.2). It omits those that came before.
type volume struct {
	firstComponent, endComponent   uint16
	endLayer                       uint16
	firstResolution, endResolution uint8
	order                          Order
}

// precinct names a precinct of the tile.
type precinct struct {
	position    uint64 // y<<32 | x of where it starts on the reference grid
	number      int32
	column, row uint32 // in the precinct grid
	component   uint16
	resolution  uint8
}

// errNoMorePackets ends a progression early.
var errNoMorePackets = errors.New("no more packets")

// progression yields a tile's packets in order. It sorts a volume's precincts instead of scanning
// the reference grid, so that its cost follows their number whatever their sizes.
type progression struct {
	tile      *Tile
	precincts []precinct // of the present volume
	layers    []uint16   // by precinct: the packets yielded
	steps     int64      // left in the budget
	padded    int        // the precincts of a resolution without coefficients, if OpenJPEG added some; see surplus.go
}

type packetVisitor func(p *precinct, layer int) error

func (g *progression) run(t *Tile, padded int, visit packetVisitor) error {
	g.padded = padded
	g.tile, g.layers, g.steps = t, zeroed(g.layers, t.precincts), t.allowance(progressionSteps)
	volumes := t.volumes
	if len(volumes) == 0 {
		volumes = []volume{{endComponent: maxComponents, endLayer: uint16(t.Layers), endResolution: maxLevels + 1, order: t.Order}}
	}
	for _, v := range volumes {
		g.list(v)
		if g.steps < 0 {
			return t.overBudget(progressionSteps)
		}
		if err := g.runVolume(v, visit); err != nil {
			return err
		}
	}
	return nil
}

func (g *progression) runVolume(v volume, visit packetVisitor) error {
	endLayer := min(int(v.endLayer), g.tile.Layers)
	for rest := g.precincts; len(rest) > 0; {
		n := sharingLayers(rest, v.order)
		for layer := int(g.fewestLayers(rest[:n])); layer < endLayer; layer++ {
			if g.steps -= int64(n); g.steps < 0 {
				return g.tile.overBudget(progressionSteps)
			}
			for i := range rest[:n] {
				if p := &rest[i]; int(g.layers[p.number]) == layer {
					g.layers[p.number]++
					if err := visit(p, layer); err != nil {
						return err
					}
				}
			}
		}
		rest = rest[n:]
	}
	return nil
}

// sharingLayers counts the leading precincts that all get one layer before any gets the next.
func sharingLayers(precincts []precinct, order Order) int {
	if order == LRCP {
		return len(precincts)
	}
	n := 1
	for order == RLCP && n < len(precincts) && precincts[n].resolution == precincts[0].resolution {
		n++
	}
	return n
}

func (g *progression) fewestLayers(precincts []precinct) uint16 {
	fewest := g.layers[precincts[0].number]
	for i := range precincts {
		fewest = min(fewest, g.layers[precincts[i].number])
	}
	return fewest
}

// list puts the precincts of a volume in its order.
func (g *progression) list(v volume) {
	g.precincts = g.precincts[:0]
	first, end := int(v.firstComponent), min(int(v.endComponent), len(g.tile.Styles))
	finest := -1
	for c := first; c < end; c++ {
		finest = max(finest, min(int(g.tile.Styles[c].Levels), int(v.endResolution)-1))
	}
	g.steps -= int64(1 + max(end-first, 0))
	if v.order.ByResolution() {
		for r := int(v.firstResolution); r <= finest; r++ {
			for c := first; c < end; c++ {
				g.listResolution(c, r)
			}
		}
	} else {
		for c := first; c < end; c++ {
			for r := int(v.firstResolution); r <= finest; r++ {
				g.listResolution(c, r)
			}
		}
	}
	if v.order >= RPCL {
		slices.SortFunc(g.precincts, v.order.compare)
	}
}

func (g *progression) listResolution(component, number int) {
	t := g.tile
	g.steps--
	below := int(t.Styles[component].Levels) - number
	if below < 0 {
		return
	}
	var res Resolution
	t.locate(component, number, &res)
	g.steps -= int64(res.precincts.Dx() * res.precincts.Dy())
	step := t.stream.Components[component].Step
	for row := res.precincts.Min.Y; row < res.precincts.Max.Y; row++ {
		// A precinct that starts before the tile comes at the tile's edge (T.800 B.12.1.3).
		y := max(row<<(int(res.precinctSize.Y)+below)*step.Y, t.Rect.Min.Y)
		for column := res.precincts.Min.X; column < res.precincts.Max.X; column++ {
			x := max(column<<(int(res.precinctSize.X)+below)*step.X, t.Rect.Min.X)
			g.precincts = append(g.precincts, precinct{
				position: uint64(y)<<32 | uint64(x), number: int32(res.precinctAt(column, row)),
				column: uint32(column), row: uint32(row), component: uint16(component), resolution: uint8(number),
			})
		}
	}
	if g.padded > 0 && res.hasNoCoefficients() {
		for range g.padded - res.precincts.Dx()*res.precincts.Dy() { // They are numbered after the tile's own.
			g.precincts = append(g.precincts, precinct{number: int32(len(g.layers)), component: uint16(component), resolution: uint8(number)})
			g.layers = append(g.layers, 0)
		}
	}
}

// compare orders precincts by position. Their numbers break ties by component, then resolution.
func (o Order) compare(a, b precinct) int {
	switch {
	case o == RPCL && a.resolution != b.resolution:
		return cmp.Compare(a.resolution, b.resolution)
	case o == CPRL && a.component != b.component:
		return cmp.Compare(a.component, b.component)
	case a.position != b.position:
		return cmp.Compare(a.position, b.position)
	}
	return cmp.Compare(a.number, b.number)
}

// zeroed returns n zero values, in the storage of s if they fit.
func zeroed[T any](s []T, n int) []T {
	if cap(s) < n {
		return make([]T, n)
	}
	s = s[:n]
	clear(s)
	return s
}
