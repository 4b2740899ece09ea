package codestream

import (
	"math"
	"math/bits"

	"github.com/subband-dev/subband/internal/codec/block"
)

// quantisation is what QCD and QCC say of a component (T.800 A.6.4).
type quantisation struct {
	steps     []uint16 // by subband: exponent<<11 | mantissa
	GuardBits uint8
	derived   bool // one step stands for all
}

const (
	noQuantisation = iota
	scalarDerived
	scalarExpounded
)

func (r *codingReader) readQuantisation(seg segment, b []byte, q *quantisation) error {
	if len(b) < 2 {
		return seg.badLength()
	}
	style, list := b[0]&31, b[1:]
	*q = quantisation{GuardBits: b[0] >> 5, derived: style == scalarDerived}
	const most = 3*maxLevels + 1
	switch style {
	case noQuantisation:
		q.steps = make([]uint16, min(len(list), most))
		for i := range q.steps {
			q.steps[i] = uint16(list[i]>>3) << 11
		}
	case scalarDerived, scalarExpounded:
		if len(list)%2 != 0 {
			return seg.badLength()
		}
		q.steps = make([]uint16, min(len(list)/2, most))
		for i := range q.steps {
			q.steps[i] = uint16(be16(list[2*i:]))
		}
	default:
		return r.reserved(seg, "quantisation style", style, "trellis-coded or variable deadzone quantisation")
	}
	return nil
}

// hasAllSteps reports whether each subband has a step.
func (s *Style) hasAllSteps() bool { return s.derived || len(s.steps) > 3*int(s.Levels) }

// quantiser returns a subband's magnitude bit-planes Mb, without the ROI shift, and its step (T.800 E.1.1).
func (s *Style) quantiser(depth, resolution int, orientation block.Orientation) (planes int, step float32) {
	coarser := max(resolution-1, 0)
	var exponent int
	var entry uint16
	if s.derived {
		entry = s.steps[0]
		exponent = max(int(entry>>11)-coarser, 0)
	} else {
		entry = s.steps[3*coarser+int(orientation)]
		exponent = int(entry >> 11)
	}
	planes = int(s.GuardBits) + exponent - 1
	if s.Reversible {
		return planes, 0
	}
	gain := bits.OnesCount8(uint8(orientation))
	return planes, float32(math.Ldexp(1+float64(entry&0x7FF)/2048, depth+gain-exponent))
}
