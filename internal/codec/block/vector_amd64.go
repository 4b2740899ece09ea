//go:build !purego

package block

import "golang.org/x/sys/cpu"

// The assembly checks no bounds. Each function here first slices all the memory that its kernel can
// touch, whatever the coded bytes are, so that a wrong size is a panic and not a stray access.

var hasVectors = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2

const vectorLanes = vectorBytes / 4

// streamCursor is how far unstuffing has come. The kernels start after one byte, and stop within
// the last vector.
type streamCursor struct {
	read, position uint
	short          uint // 1 if the byte read last gave seven bits
}

// writer goes on from the cursor, given the byte read last.
func (at *streamCursor) writer(last byte) bitWriter {
	return bitWriter{uint64(last<<at.short) >> (8 - at.position&7), at.position}
}

// vectorForward does the start of loadForward, and returns how many bytes it has read.
func (s *bitStream) vectorForward(data []byte) (w bitWriter, read int) {
	s.bytes[0] = data[0]
	at := streamCursor{read: 1, position: 8}
	unstuffForwardAVX2(&s.bytes[0], data[:min(len(data), streamBytes-vectorBytes)], &at)
	return at.writer(data[at.read-1]), int(at.read)
}

// vectorBackward does the start of loadBackward, and returns how many bytes it has left.
func (s *bitStream) vectorBackward(w bitWriter, previous byte, data []byte) (_ bitWriter, left int) {
	at, first := streamCursor{read: 1}, data[len(data)-1]
	if isShortBackward(previous, first) {
		at.short, first = 1, 0x7F
	}
	at.position = s.put(w, uint64(first), 8-at.short).position
	_ = s.bytes[at.position>>3+uint(len(data))]
	unstuffBackwardAVX2(&s.bytes[0], data, &at)
	left = len(data) - int(at.read)
	return at.writer(data[left]), left
}

// vectorLaterRows does the rest of decodeQuads after the first row, if the assembly may.
func vectorLaterRows(blocks []htDecoder) bool {
	lead := &blocks[0]
	if !lead.stream.vectors {
		return false
	}
	width, stride := lead.quadWidth, lead.quadStride
	end := lead.quadHeight * stride
	_ = lead.quads[end+vectorLanes]
	for i := range blocks {
		// A pair of quads takes less than four bytes. With fill up to there, reads need no limit.
		s := &blocks[i].stream
		clear(s.bytes[s.end:max(s.end, 2*end+8)])
	}
	for first := 1 + stride; first < end; first += stride {
		for i := range blocks {
			h := &blocks[i]
			h.quads[first-1] = 0
			h.mel.expand(h.melSymbol + width)
			_ = h.mel.symbols[h.melSymbol+width]
		}
		if len(blocks) == 2 {
			decodeRowOfTwoAVX2((*[2]htDecoder)(blocks), first)
		} else {
			decodeRowAVX2(lead, first)
		}
	}
	return true
}

// vectorBound is the largest U that the assembly decodes.
const vectorBound = 24

// magSgnJob holds the arguments of the MagSgn kernels.
type magSgnJob struct {
	out                   *int32
	stride, width, height int
	down                  [2]uint64 // a shift's count is a whole 128-bit operand
	factor, streamEnd     uint32
	narrowBound, maxBound uint32
}

// vectorMagSgn is decodeMagSgn and then a scaling, and writes only within the block. It gives up,
// having changed neither stream nor quads, on a bound that is too large for it or for the block.
func (h *htDecoder) vectorMagSgn(c *Coding, s scaling, out grid) (done bool) {
	if !h.stream.vectors {
		return false
	}
	width, height, maxBound := int(c.Width), int(c.Height), min(uint32(c.Skipped)+2, vectorBound)
	_, _, _ = out.row(height-1, width), h.quads[h.quadHeight*h.quadStride+vectorLanes], h.stream.bytes[h.stream.end+3]
	clear(h.above[:h.quadWidth+vectorLanes+1])
	job := magSgnJob{
		out: &out.row(0, width)[0], stride: out.stride, width: width, height: height,
		down: [2]uint64{uint64(s.down)}, factor: s.factor, streamEnd: uint32(h.stream.end),
		narrowBound: min(maxBound, narrowBound), maxBound: maxBound,
	}
	if s.floats {
		return magSgnFloatsAVX2(h, &job)
	}
	return magSgnIntegersAVX2(h, &job)
}

// vectorPass is runPass for a pass that is not raw. It touches the ring of patches round the block's.
func (d *classicDecoder) vectorPass(pass int) {
	_, _ = d.patches[d.firstPatch-d.patchStride-1], d.patches[d.endPatch+d.patchStride]
	switch first, last := &d.patches[d.firstPatch], &d.patches[d.endPatch-1]; pass % 3 {
	case 0:
		cleanUpAVX2(d, first, last)
	case 1:
		propagateAVX2(d, first, last)
	default:
		refineAVX2(d, first, last)
	}
}

// vectorDequantize does a block without an ROI, if its rows are whole vectors.
func vectorDequantize(c *Coding, s scaling, halves, out grid) (done bool) {
	width, height := int(c.Width), int(c.Height)
	if width%vectorLanes != 0 {
		return false
	}
	_ = out.row(height-1, width)
	from, to := &halves.values[:width*height][0], &out.row(0, width)[0]
	if s.floats {
		dequantizeFloatsAVX2(from, to, out.stride, width, height, s.down, s.factor)
	} else {
		dequantizeIntegersAVX2(from, to, out.stride, width, height, s.down, s.factor)
	}
	return true
}

//go:noescape
func propagateAVX2(d *classicDecoder, first, last *patch)

//go:noescape
func refineAVX2(d *classicDecoder, first, last *patch)

//go:noescape
func cleanUpAVX2(d *classicDecoder, first, last *patch)

//go:noescape
func dequantizeIntegersAVX2(from, to *int32, stride, width, height int, down, factor uint32)

//go:noescape
func dequantizeFloatsAVX2(from, to *int32, stride, width, height int, down, factor uint32)

//go:noescape
func unstuffForwardAVX2(out *byte, data []byte, at *streamCursor)

//go:noescape
func unstuffBackwardAVX2(out *byte, data []byte, at *streamCursor)

//go:noescape
func decodeRowAVX2(h *htDecoder, first uint)

//go:noescape
func decodeRowOfTwoAVX2(h *[2]htDecoder, first uint)

//go:noescape
func magSgnIntegersAVX2(h *htDecoder, job *magSgnJob) (done bool)

//go:noescape
func magSgnFloatsAVX2(h *htDecoder, job *magSgnJob) (done bool)
