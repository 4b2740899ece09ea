package block

// quad is an entry of VLCTable, with u in the upper half. Its samples 0 to 3 are the top left,
// bottom left, top right and bottom right ones.
type quad uint32

const (
	quadLength quad = 7
	quadUOff   quad = 8
	quadRho    quad = 0xF0
	quadRight  quad = 0xC0 // the bits of rho for the right column
	quadBottom quad = 0xA0
)

func (q quad) u() uint { return uint(q >> 16) }

// quadSlots has room for any block's rows of quads with their borders.
const quadSlots = 4096

// maxSuffixLength is the limit on Scup (T.814 7.1.1).
const maxSuffixLength = 4079

// htDecoder decodes the cleanup pass in two steps, since MEL and VLC never depend on MagSgn.
type htDecoder struct {
	stream bitStream // each stream in turn
	mel    melDecoder

	// Quad (x, y) is quads[1+x+y*quadStride]. Zeros lie on either side of each row.
	quads                  [quadSlots]quad
	quadWidth, quadHeight  uint
	quadStride             uint
	vlcPosition, melSymbol uint
	magSgnLength           int

	above   [1024]uint32    // see decodeMagSgn
	columns [1024 + 2]uint8 // see propagate
}

// start reports whether the block's suffix length is possible, and then prepares for decodeQuads.
func (h *htDecoder) start(job *Job, vectors bool) bool {
	n := int(job.Segments[0])
	suffixLength := int(job.Data[n-1])<<4 | int(job.Data[n-2]&15)
	if suffixLength < 2 || suffixLength > min(n, maxSuffixLength) {
		return false
	}
	h.stream.vectors, h.magSgnLength = vectors, n-suffixLength
	h.quadWidth, h.quadHeight = uint(job.Width+1)/2, uint(job.Height+1)/2
	h.quadStride = (h.quadWidth+1)&^1 + 2
	h.startStreams(job.Data[h.magSgnLength:n])
	return true
}

// decodeQuads decodes MEL and VLC into the quads of one block, or of two of one size.
func decodeQuads(blocks []htDecoder) {
	for i := range blocks {
		h := &blocks[i]
		h.quads[0], h.quads[h.quadStride-1] = 0, 0
		h.mel.expand(h.quadWidth + h.quadWidth/2)
		h.decodeFirstRow()
	}
	if vectorLaterRows(blocks) {
		return
	}
	for i := range blocks {
		h := &blocks[i]
		for y := uint(1); y < h.quadHeight; y++ {
			first := 1 + y*h.quadStride
			h.quads[first-1], h.quads[first+h.quadStride-2] = 0, 0
			h.mel.expand(h.melSymbol + h.quadWidth)
			h.decodeRow(first)
		}
	}
}

func (h *htDecoder) startStreams(suffix []byte) {
	h.mel.start(suffix)
	shared := suffix[len(suffix)-2] | 15 // VLC starts in the byte that ends Scup
	first := bitWriter{uint64(shared >> 4), 4}
	if shared&0x7F == 0x7F {
		first = bitWriter{7, 3}
	}
	h.stream.loadBackward(first, shared, suffix[:len(suffix)-2])
	h.vlcPosition, h.melSymbol = 0, 0
}

// codeword looks up the next quad (T.814 7.3.5), given its context times 128.
func (h *htDecoder) codeword(table *[1024]uint16, context quad, next uint64) quad {
	q := quad(table[(uint64(context)|next&127)%1024])
	if context == 0 {
		q &= quad(int8(h.mel.symbols[h.melSymbol%melSymbols]))
		h.melSymbol++
	}
	return q
}

func (h *htDecoder) decodeFirstRow() {
	contextAfter := func(left quad) quad { return (left|left>>1)<<3&0x80 | left&quadRight<<2 }
	var first, second quad
	for x := uint(0); x < h.quadWidth; x += 2 {
		next := h.stream.peek(h.vlcPosition)
		first, second = h.codeword(&vlcTable[0], contextAfter(second), next), 0
		next >>= first & quadLength
		if x+1 < h.quadWidth {
			second = h.codeword(&vlcTable[0], contextAfter(first), next)
			next >>= second & quadLength
		}
		mode := uint64(first&quadUOff>>3 | second&quadUOff>>2)
		if mode == 3 {
			mode = uModeMELZero + uint64(h.mel.symbols[h.melSymbol]&1)
			h.melSymbol++
		}
		code := &uCodes[mode<<6|next&63]
		u := code.values(next)
		h.quads[1+x], h.quads[2+x] = first|quad(u), second|quad(u>>32)
		h.vlcPosition += uint(first&quadLength+second&quadLength) + uint(code.length)
	}
}

// decodeRow decodes a later row, which starts at h.quads[at].
func (h *htDecoder) decodeRow(at uint) {
	fromLeft := func(left quad) quad { return (left<<1 | left<<2) & 0x100 }
	var second quad
	position := h.vlcPosition
	for end := at + h.quadWidth; at < end; at += 2 {
		// Bit 7 of each edge tells if a sample is significant just above that corner of the pair.
		above := (*[4]quad)(h.quads[min(at-h.quadStride-1, quadSlots-4):])
		leftEdge, middleEdge, rightEdge := above[0]|above[1]<<2, above[1]|above[2]<<2, above[2]|above[3]<<2

		next := h.stream.peek(position)
		first := h.codeword(&vlcTable[1], leftEdge&0x80|middleEdge&0x80<<2|fromLeft(second), next)
		next >>= first & quadLength
		second = 0
		if at+1 < end {
			second = h.codeword(&vlcTable[1], middleEdge&0x80|rightEdge&0x80<<2|fromLeft(first), next)
			next >>= second & quadLength
		}
		code := &uCodes[uint64(first&quadUOff<<3|second&quadUOff<<4)|next&63]
		position += uint(first&quadLength+second&quadLength) + uint(code.length)
		u := code.values(next)
		h.quads[at%quadSlots], h.quads[(at+1)%quadSlots] = first|quad(u), second|quad(u>>32)
	}
	h.vlcPosition = position
}

func (h *htDecoder) quadRow(y uint) []quad { return h.quads[1+y*h.quadStride:][:h.quadWidth] }

// codesOutside reports whether a quad that overhangs the block is significant there.
func (h *htDecoder) codesOutside(c *Coding) bool {
	var outside quad
	if c.Width&1 != 0 {
		for y := range h.quadHeight {
			outside |= h.quadRow(y)[h.quadWidth-1] & quadRight
		}
	}
	if c.Height&1 != 0 {
		for _, q := range h.quadRow(h.quadHeight - 1) {
			outside |= q & quadBottom
		}
	}
	return outside != 0
}
