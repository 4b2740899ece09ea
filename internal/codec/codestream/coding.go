package codestream

import (
	"slices"

	"github.com/subband-dev/subband/internal/codec/block"
)

// Coding holds the coding parameters in force for the whole image or for one tile.
type Coding struct {
	Order    Order
	Layers   int
	MCT      bool // the first three components went through a colour transform
	SOP, EPH bool
	Styles   []Style // by component

	volumes []volume // from POC; with none, Order covers the tile
}

// Style holds the parameters of one component.
type Style struct {
	Transform
	quantisation
	ROIShift uint8

	ownTransform, ownQuantisation bool // set by COC and QCC in the header being read
}

// Transform is what COD and COC say of a component (T.800 table A.15).
type Transform struct {
	Levels     uint8
	Block      Exponents
	Modes      block.Style
	Coders     Coders
	Reversible bool
	precincts  [maxLevels + 1]uint8
}

// Exponents is a size whose sides are powers of two.
type Exponents struct{ X, Y uint8 }

// Coders tells which block coders a tile-component may use (T.814 table A.3).
type Coders uint8

// Mixed lets each block choose.
const (
	ClassicOnly Coders = 1 << iota
	HTOnly
	Mixed = ClassicOnly | HTOnly
)

const maxLevels = 32

// Precinct is the size of a resolution's precincts.
func (t *Transform) Precinct(resolution int) Exponents {
	return Exponents{X: t.precincts[resolution] & 15, Y: t.precincts[resolution] >> 4}
}

// ChangesOrder reports whether POC replaces Order.
func (c *Coding) ChangesOrder() bool { return len(c.volumes) > 0 }

// codingReader gathers the main header, or all the tile-part headers of a tile. Whatever the order
// of the segments, a tile's COC beats its COD, which beats the main COC, which beats the main COD
// (T.800 A.6.1); likewise QCC and QCD.
type codingReader struct {
	size *Size
	Coding
	ownsStyles, ownsVolumes bool

	transform      Transform
	quantisation   quantisation
	hasCOD, hasQCD bool
}

// read applies a segment, and reports whether it was one of coding parameters.
func (r *codingReader) read(seg segment) (bool, error) {
	switch seg.marker {
	case cod:
		return true, r.readCOD(seg)
	case qcd:
		r.hasQCD = true
		return true, r.readQuantisation(seg, seg.body, &r.quantisation)
	case coc, qcc, rgn:
		return true, r.readForComponent(seg)
	case poc:
		return true, r.readPOC(seg)
	}
	return false, nil
}

// finish gives COD and QCD to the components that have nothing of their own.
func (r *codingReader) finish() Coding {
	if !r.hasCOD && !r.hasQCD && !r.ownsStyles {
		return r.Coding
	}
	r.copyStyles()
	for i := range r.Styles {
		s := &r.Styles[i]
		if r.hasCOD && !s.ownTransform {
			s.Transform = r.transform
		}
		if r.hasQCD && !s.ownQuantisation {
			s.quantisation = r.quantisation
		}
		s.ownTransform, s.ownQuantisation = false, false
	}
	return r.Coding
}

// copyStyles lets tiles share the main header's list until they change it.
func (r *codingReader) copyStyles() {
	if !r.ownsStyles {
		r.Styles, r.ownsStyles = slices.Clone(r.Styles), true
	}
}

// reserved reports a value that Part 1 reserves. It is an extension only if Rsiz says so.
func (r *codingReader) reserved(seg segment, field string, value byte, extension string) error {
	if r.size.Capabilities&part2Flag != 0 {
		return Unsupported("Part 2 %s (%v gives the %s 0x%02X)", extension, seg.marker, field, value)
	}
	return seg.malformed("gives the unknown %s 0x%02X", field, value)
}

func (r *codingReader) readCOD(seg segment) error {
	b := seg.body
	switch {
	case len(b) < 10:
		return seg.badLength()
	case b[0] > 7:
		return r.reserved(seg, "coding style", b[0], "partition origins or block coder extensions")
	case Order(b[1]) > CPRL:
		return seg.malformed("gives the unknown progression order %d", b[1])
	case be16(b[2:]) == 0:
		return seg.malformed("gives no layers")
	case b[4] > 1:
		return r.reserved(seg, "component transform", b[4], "multiple component transforms")
	}
	r.SOP, r.EPH = b[0]&2 != 0, b[0]&4 != 0
	r.Order, r.Layers, r.MCT = Order(b[1]), be16(b[2:]), b[4] == 1
	r.hasCOD = true
	return r.readTransform(seg, b[5:], b[0]&1 != 0, &r.transform)
}

// componentBytes is the width of a field that numbers a component.
func (r *codingReader) componentBytes() int {
	if len(r.size.Components) > 256 {
		return 2
	}
	return 1
}

func (r *codingReader) componentAt(b []byte) int {
	if r.componentBytes() == 2 {
		return be16(b)
	}
	return int(b[0])
}

func (r *codingReader) readForComponent(seg segment) error {
	if len(seg.body) < r.componentBytes()+2 {
		return seg.badLength()
	}
	component, b := r.componentAt(seg.body), seg.body[r.componentBytes():]
	if component >= len(r.Styles) {
		return seg.malformed("names component %d, and there are %d", component, len(r.Styles))
	}
	r.copyStyles()
	style := &r.Styles[component]
	switch seg.marker {
	case coc:
		if b[0] > 1 {
			return r.reserved(seg, "coding style", b[0], "partition origins or block coder extensions")
		}
		style.ownTransform = true
		return r.readTransform(seg, b[1:], b[0] == 1, &style.Transform)
	case qcc:
		style.ownQuantisation = true
		return r.readQuantisation(seg, b, &style.quantisation)
	}
	if b[0] != 0 {
		return r.reserved(seg, "region style", b[0], "shaped regions of interest")
	}
	style.ROIShift = b[1]
	return nil
}

func (r *codingReader) readTransform(seg segment, b []byte, hasPrecincts bool, t *Transform) error {
	switch {
	case len(b) < 5:
		return seg.badLength()
	case b[0] > maxLevels:
		return r.reserved(seg, "number of levels", b[0], "arbitrary decompositions")
	case int(b[1])+int(b[2]) > 8:
		return seg.malformed("gives code-blocks of 2^%d by 2^%d samples, and the most is 4096", int(b[1])+2, int(b[2])+2)
	case b[3]>>6 == 2:
		return r.reserved(seg, "code-block style", b[3], "block coder extensions")
	case b[4] > 1:
		return r.reserved(seg, "wavelet", b[4], "arbitrary wavelet kernels")
	}
	*t = Transform{
		Levels:     b[0],
		Block:      Exponents{X: b[1] + 2, Y: b[2] + 2},
		Modes:      block.Style(b[3] & 0x3F),
		Coders:     [...]Coders{0: ClassicOnly, 1: HTOnly, 3: Mixed}[b[3]>>6],
		Reversible: b[4] == 1,
	}
	if t.Coders == Mixed && t.Modes&(block.Bypass|block.TerminateAll) != 0 {
		return Unsupported("mixed block coders together with bypass or termination of each pass")
	}
	return t.readPrecincts(seg, b[5:], hasPrecincts)
}

func (t *Transform) readPrecincts(seg segment, b []byte, present bool) error {
	sizes := t.precincts[:t.Levels+1]
	if !present {
		for i := range sizes {
			sizes[i] = 0xFF
		}
		if len(b) > 0 {
			return seg.badLength()
		}
		return nil
	}
	if len(b) != len(sizes) {
		return seg.badLength()
	}
	copy(sizes, b)
	for i := 1; i < len(sizes); i++ {
		if p := t.Precinct(i); p.X == 0 || p.Y == 0 {
			return seg.malformed("gives resolution %d precincts with a side of 1", i)
		}
	}
	return nil
}

// readPOC appends progression volumes (T.800 A.6.6). A tile's replace the main header's.
func (r *codingReader) readPOC(seg segment) error {
	n := r.componentBytes()
	if len(seg.body) == 0 || len(seg.body)%(5+2*n) != 0 {
		return seg.badLength()
	}
	if !r.ownsVolumes {
		r.volumes, r.ownsVolumes = nil, true
	}
	for b := range slices.Chunk(seg.body, 5+2*n) {
		v := volume{
			firstResolution: b[0],
			firstComponent:  uint16(r.componentAt(b[1:])),
			endLayer:        uint16(be16(b[1+n:])),
			endResolution:   b[3+n],
			endComponent:    uint16(r.componentAt(b[4+n:])),
			order:           Order(b[4+2*n]),
		}
		if v.endComponent == 0 {
			v.endComponent = maxComponents
		}
		if v.order > CPRL {
			return seg.malformed("gives the unknown progression order %d", uint8(v.order))
		}
		r.volumes = append(r.volumes, v)
	}
	return nil
}
