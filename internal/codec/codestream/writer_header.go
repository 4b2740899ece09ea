package codestream

import (
	"encoding/binary"
	"image"
	"slices"

	"github.com/subband-dev/subband/internal/codec/block"
)

// maxSegmentBody is the most that follows a marker segment's length.
const maxSegmentBody = 65533

func appendMarker(out []byte, m marker) []byte { return binary.BigEndian.AppendUint16(out, uint16(m)) }

func append16(out []byte, v int) []byte   { return binary.BigEndian.AppendUint16(out, uint16(v)) }
func append32(out []byte, v int64) []byte { return binary.BigEndian.AppendUint32(out, uint32(v)) }

func appendSegment(out []byte, m marker, body []byte) []byte {
	return append(append16(appendMarker(out, m), 2+len(body)), body...)
}

// appendMainHeader appends the segments from SOC to the coding parameters.
func (w *Writer) appendMainHeader(out []byte) []byte {
	s := &w.stream
	body := append16(nil, capFlag)
	for _, p := range []image.Point{s.Image.Max, s.Image.Min, s.TileSize, s.TileOrigin} {
		body = append32(append32(body, int64(p.X)), int64(p.Y))
	}
	body = append16(body, len(s.Components))
	for _, c := range s.Components {
		body = append(body, c.DepthByte(), byte(c.Step.X), byte(c.Step.Y))
	}
	out = appendSegment(appendMarker(out, soc), siz, body)
	out = appendSegment(out, capabilities, append16(append32(nil, 1<<(32-15)), w.promises()))
	return s.Coding.appendSegments(out, nil)
}

// DepthByte is the component's Ssiz, which JP2's boxes use too.
func (c Component) DepthByte() byte {
	if c.Signed {
		return byte(c.Depth-1) | 0x80
	}
	return byte(c.Depth - 1)
}

// promises gives Ccap15 (T.814 A.3): all blocks are HT and have one HT set, with these further facts.
func (w *Writer) promises() int {
	const hasRGN, heterogeneous, irreversible = 1 << 12, 1 << 11, 1 << 5
	flags, planes := 0, 8
	note := func(c *Coding) {
		for _, s := range c.Styles {
			if s.ROIShift > 0 {
				flags |= hasRGN
			}
			if !s.Reversible {
				flags |= irreversible
			}
			planes = max(planes, int(s.GuardBits)+int(slices.Max(s.steps)>>11)-1+int(s.ROIShift))
		}
	}
	note(&w.stream.Coding)
	for _, t := range w.tiles {
		if !t.equals(&w.stream.Coding) {
			flags |= heterogeneous
			note(&t.Coding)
		}
	}
	return flags | min(planes-8, 20) // 20 stands for 31 bits, which is more than block.MaxBits
}

// appendSegments appends COD and QCD for the first component, and what the others need besides.
// main is nil in the main header. A tile's COD and QCD outrank all that the main header says, but no segment resets RGN.
func (c *Coding) appendSegments(out []byte, main *Coding) []byte {
	first := &c.Styles[0]
	body := []byte{first.codingStyle(), byte(c.Order), 0, 1, flag(c.MCT)}
	out = appendSegment(out, cod, first.appendTransform(body))
	component := func(i int) []byte {
		if len(c.Styles) > 256 {
			return append16(nil, i)
		}
		return []byte{byte(i)}
	}
	for i := range c.Styles {
		if s := &c.Styles[i]; s.Transform != first.Transform {
			out = appendSegment(out, coc, s.appendTransform(append(component(i), s.codingStyle())))
		}
	}
	out = appendSegment(out, qcd, first.appendQuantisation(nil))
	for i := range c.Styles {
		s := &c.Styles[i]
		if !s.sharesQuantisation(first) {
			out = appendSegment(out, qcc, s.appendQuantisation(component(i)))
		}
		if s.ROIShift > 0 || main != nil && main.Styles[i].ROIShift > 0 {
			out = appendSegment(out, rgn, append(component(i), 0, s.ROIShift))
		}
	}
	return out
}

func flag(set bool) byte {
	if set {
		return 1
	}
	return 0
}

// codingStyle tells whether precinct sizes follow.
func (t *Transform) codingStyle() byte {
	return flag(slices.Min(t.precincts[:t.Levels+1]) != 0xFF)
}

func (t *Transform) appendTransform(out []byte) []byte {
	const htOnly = 0x40
	out = append(out, t.Levels, t.Block.X-2, t.Block.Y-2, htOnly|byte(t.Modes&block.Causal), flag(t.Reversible))
	if t.codingStyle() != 0 {
		out = append(out, t.precincts[:t.Levels+1]...)
	}
	return out
}

func (s *Style) quantisationStyle() byte {
	switch {
	case s.derived:
		return scalarDerived
	case s.Reversible:
		return noQuantisation
	}
	return scalarExpounded
}

func (s *Style) sharesQuantisation(other *Style) bool {
	return s.quantisationStyle() == other.quantisationStyle() && s.GuardBits == other.GuardBits && slices.Equal(s.steps, other.steps)
}

func (s *Style) appendQuantisation(out []byte) []byte {
	style := s.quantisationStyle()
	out = append(out, s.GuardBits<<5|style)
	for _, step := range s.steps {
		if style == noQuantisation {
			out = append(out, byte(step>>11<<3))
		} else {
			out = append16(out, int(step))
		}
	}
	return out
}

// appendTLM lists tile-parts (T.800 A.7.1).
func appendTLM(out []byte, parts []tilePart) []byte {
	const shortTilesLongLengths, entryBytes = 0x60, 6
	number := byte(0)
	for some := range slices.Chunk(parts, (maxSegmentBody-2)/entryBytes) {
		body := []byte{number, shortTilesLongLengths}
		for _, part := range some {
			body = append32(append16(body, int(part.tile)), part.Length)
		}
		out, number = appendSegment(out, tlm, body), number+1
	}
	return out
}

func appendSOT(out []byte, s startOfTile) []byte {
	return appendSegment(out, sot, append(append32(append16(nil, int(s.tile)), s.length), byte(s.part), byte(s.declared)))
}
