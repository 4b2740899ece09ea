package codestream

import (
	"math/bits"

	"github.com/subband-dev/subband/internal/codec/block"
)

const (
	maxPasses     = 255
	maxLengthBits = 32
)

// readContribution reads a block's new passes and the lengths of their bytes.
func (p *parser) readContribution(b *blockState) {
	passes := p.readPassCount()
	for b.lengthBits <= maxLengthBits && p.bits.bit() == 1 {
		b.lengthBits++
	}
	switch {
	case int(b.passes)+passes > maxPasses:
		p.damage = "gives a code-block more than 255 coding passes"
	case b.coders == ClassicOnly:
		p.readClassicLengths(b, passes)
	case b.last != 0:
		p.readHTLengths(b, passes)
	default:
		p.readUndecidedLengths(b, passes)
	}
}

// readPassCount follows T.800 table B.4.
func (p *parser) readPassCount() int {
	in := &p.bits
	if in.bit() == 0 {
		return 1
	}
	if in.bit() == 0 {
		return 2
	}
	if n := in.read(2); n < 3 {
		return 3 + int(n)
	}
	if n := in.read(5); n < 31 {
		return 6 + int(n)
	}
	return 37 + int(in.read(7))
}

// fieldBits is the width of the length of some passes (T.800 B.10.7.1).
func (p *parser) fieldBits(b *blockState, passes int) uint {
	width := uint(b.lengthBits) + uint(bits.Len(uint(passes))) - 1
	if width > maxLengthBits {
		p.damage = "gives a code-block a length of more than 32 bits"
		return maxLengthBits
	}
	return width
}

func (p *parser) addPiece(b *blockState, passes int, length uint32) {
	b.passes += uint8(passes)
	p.index.pieces = append(p.index.pieces, newPiece(p.layer, b.passes, length, b.last))
	b.last = uint32(len(p.index.pieces))
	p.bodyBytes += int64(length)
}

// readClassicLengths reads a length for each codeword segment that the passes touch.
func (p *parser) readClassicLengths(b *blockState, passes int) {
	for passes > 0 {
		n := min(passes, block.SegmentPasses(p.res.style.Modes, int(b.passes)))
		p.addPiece(b, n, p.bits.read(p.fieldBits(b, n)))
		passes -= n
	}
}

// readHTLengths reads a length for each cleanup pass, and one for the refinement passes after it (T.814 B.2).
func (p *parser) readHTLengths(b *blockState, passes int) {
	for passes > 0 {
		n := 1
		if b.passes%3 == 1 && passes > 1 {
			n = 2
		}
		p.addPiece(b, n, p.bits.read(p.fieldBits(b, n)))
		passes -= n
	}
}

// readUndecidedLengths serves a block that has had no bytes yet. Its passes are placeholders up
// to the first cleanup pass with bytes, and under Mixed the first length also tells the coder (T.814 B.3).
func (p *parser) readUndecidedLengths(b *blockState, passes int) {
	var width uint
	var length uint32
	if toCleanup := passes - (int(b.passes)+passes-1)%3; toCleanup > 0 {
		width = p.fieldBits(b, toCleanup)
		length = p.bits.read(width)
		if length > 0 && (b.coders == HTOnly || b.lengthBits > 3 && length > 1 && length>>(width-1) == 0) {
			b.coders = HTOnly
			p.addPiece(b, toCleanup, length)
			p.readHTLengths(b, passes-toCleanup)
			return
		}
	}
	more := p.fieldBits(b, passes) - width
	length = length<<more | p.bits.read(more)
	switch {
	case length == 0:
		b.passes += uint8(passes)
	case b.coders == Mixed:
		b.coders = ClassicOnly
		p.addPiece(b, passes, length)
	default:
		p.damage = "gives bytes to an HT code-block before its first cleanup pass"
	}
}
