package block

import "math/bits"

// A quad whose bound U is at most narrowBound is decoded in one go, in the four 16-bit lanes of a
// word: its MagSgn bits come from one peek, and its values fit an int16.
const (
	narrowBound = 14
	everyLane   = 0x0001000100010001
)

// lanes spreads a pattern's four bits to the low bits of the lanes.
func lanes(pattern uint64) uint64 { return pattern & 15 * (1 | 1<<15 | 1<<30 | 1<<45) & everyLane }

// quadShape is what follows from a quad's rho and e_k, in lanes.
type quadShape struct {
	significant uint64
	// A sample's bits end at U times counted, less omitted: both are running sums.
	counted, omitted uint64
	limits           uint64 // times 2^(U-1), one more than the sample's bits can hold
	kappaMask        uint32 // zero unless several samples are significant
}

// quadShapes is indexed by rho | e_k<<4.
var quadShapes = func() (table [256]quadShape) {
	for i := range table {
		significant, known := lanes(uint64(i)), lanes(uint64(i>>4))
		table[i] = quadShape{significant, significant * everyLane, known * everyLane, 2*significant - known, 0}
		if bits.OnesCount64(significant) > 1 {
			table[i].kappaMask = ^uint32(0)
		}
	}
	return table
}()

// decodeMagSgn writes the samples of h.quads from h.stream, whole quads at a time (T.814 7.3.7 and 7.3.8):
// as halves (see dequantize), or else as plain signed magnitudes.
//
// h.above[x] is the OR of the two MagSgn values just above the left edge of quad x, which is all
// that kappa needs of their exponents.
func (h *htDecoder) decodeMagSgn(c *Coding, out grid, asHalves bool) Status {
	clear(h.above[:h.quadWidth+1])
	row := magSgnRow{maxBound: uint(c.Skipped) + 2, magnitudeLimit: 1 << (MaxBits + 1 - min(c.Passes, 2))}
	row.narrowBound = min(row.maxBound, narrowBound)
	if asHalves {
		row.halves = ^uint64(0)
	}
	width := 2 * int(h.quadWidth)
	for y := range int(h.quadHeight) {
		row.quads, row.top, row.bottom = h.quadRow(uint(y)), out.row(2*y, width), out.row(2*y+1, width)
		row.left = 0
		for x := h.decodeNarrowQuads(&row, 0); x < len(row.quads); x = h.decodeNarrowQuads(&row, x+1) {
			if !h.decodeWideQuad(&row, x) {
				return BadExponent
			}
		}
		h.above[h.quadWidth] = row.left
	}
	return OK
}

type magSgnRow struct {
	quads                 []quad
	top, bottom           []int32
	left                  uint32 // the MagSgn value at the bottom right of the previous quad
	magnitudeLimit        uint32 // damage can reach this, which with the refinement's bit is more than MaxBits hold
	position              uint
	maxBound, narrowBound uint
	halves                uint64 // a mask
}

// bound is U, for quad x of a row.
func (h *htDecoder) bound(q quad, x int) uint {
	exponents := (h.above[x&511] | h.above[x&511+1]) & quadShapes[uint8(q>>4)].kappaMask
	return q.u() + uint(bits.Len32(exponents|2)) - 1
}

// decodeNarrowQuads decodes from quad x on, and returns the index of the first that it leaves.
func (h *htDecoder) decodeNarrowQuads(r *magSgnRow, x int) int {
	for ; uint(x) < uint(len(r.quads)); x++ {
		q := r.quads[x]
		var signed, v uint64
		if q&quadRho != 0 {
			bound, shape := h.bound(q, x), &quadShapes[uint8(q>>4)]
			if bound > r.narrowBound {
				break
			}
			ends := shape.counted*uint64(bound) - shape.omitted
			next := h.stream.peek(r.position)
			r.position += uint(ends >> 48)
			v = uint64(uint16(next)) | uint64(uint32(next>>(ends&63))<<16) |
				uint64(uint16(next>>(ends>>16&63)))<<32 | next>>(ends>>32&63)<<48
			topBit := uint64(1) << ((bound - 1) & 63)
			knownOnes := quadShapes[q>>12&15].significant // the lanes of e_1
			v = v&(shape.limits*topBit-shape.significant) | knownOnes*topBit

			negative := v & everyLane
			magnitude := (v-negative)>>1 + shape.significant
			magnitude += (magnitude + shape.significant) & r.halves
			signed = (magnitude ^ (negative<<16 - negative)) + negative
		}
		h.above[x&511], r.left = r.left|uint32(v)>>16, uint32(v>>48)
		top, bottom := r.top[2*x:2*x+2:2*x+2], r.bottom[2*x:2*x+2:2*x+2]
		top[0], bottom[0] = int32(int16(signed)), int32(signed)>>16
		top[1], bottom[1] = int32(signed>>16)>>16, int32(int64(signed)>>48)
	}
	return x
}

// decodeWideQuad decodes quad x sample by sample, unless its bound or a magnitude is too large.
func (h *htDecoder) decodeWideQuad(r *magSgnRow, x int) bool {
	q := r.quads[x]
	bound := h.bound(q, x)
	if bound > r.maxBound {
		return false
	}
	var v [4]uint32
	var signed [4]int32
	for j := range v {
		if q&0x10 != 0 {
			length := (bound - uint(q>>8&1)) & 31
			v[j] = uint32(h.stream.peek(r.position))&(1<<length-1) | uint32(q>>12&1)<<length
			r.position += length
			magnitude := v[j]>>1 + 1
			if magnitude >= r.magnitudeLimit {
				return false
			}
			magnitude += (magnitude + 1) & uint32(r.halves)
			signed[j] = withSign(int32(magnitude), int32(v[j]&1))
		}
		q >>= 1
	}
	h.above[x], r.left = r.left|v[1], v[3]
	r.top[2*x], r.bottom[2*x], r.top[2*x+1], r.bottom[2*x+1] = signed[0], signed[1], signed[2], signed[3]
	return true
}
