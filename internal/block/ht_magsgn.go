package block

import "math/bits"

// A quad whose bound U is at most narrowBound is decoded in one go, in the four 16-bit lanes of a
// word: its MagSgn bits come from one peek, and its values fit an int16.
const (
	narrowBound = 14
	everyLane   = 0x0001000100010001
)

// lanes spreads a pattern's four bits to the low bits of the lanes.
var lanes = func() (table [16]uint64) {
	for pattern := range table {
		table[pattern] = uint64(pattern) * (1 | 1<<15 | 1<<30 | 1<<45) & everyLane
	}
	return table
}()

// decodeMagSgn writes the samples of h.quads, whole quads at a time (T.814 7.3.7 and 7.3.8):
// as halves (see dequantize), or else as plain signed magnitudes.
//
// h.above[x] is the OR of the two MagSgn values just above the left edge of quad x, which is all
// that kappa needs of their exponents.
func (h *htDecoder) decodeMagSgn(c *Coding, data []byte, out grid, asHalves bool) Status {
	h.stream.loadForward(data, ^uint64(0))
	clear(h.above[:h.quadWidth+1])
	row := magSgnRow{maxBound: uint(c.Skipped) + 2}
	row.narrowBound = min(row.maxBound, narrowBound)
	if asHalves {
		row.halves = ^uint64(0)
	}
	width := 2 * int(h.quadWidth)
	for y := range int(h.quadHeight) {
		row.quads, row.top, row.bottom = h.quadRow(uint(y)), out.row(2*y, width), out.row(2*y+1, width)
		if !h.decodeMagSgnRow(&row) {
			return BadExponent
		}
	}
	return OK
}

type magSgnRow struct {
	quads                 []quad
	top, bottom           []int32
	position              uint
	maxBound, narrowBound uint
	halves                uint64 // a mask
}

func (h *htDecoder) decodeMagSgnRow(r *magSgnRow) bool {
	var left uint32 // the MagSgn value at the bottom right of the previous quad
	for x, q := range r.quads {
		top, bottom := (*[2]int32)(r.top[2*x:]), (*[2]int32)(r.bottom[2*x:])
		above := (*[2]uint32)(h.above[x%512:])
		rho := q.rho()
		if rho == 0 {
			*top, *bottom, above[0], left = [2]int32{}, [2]int32{}, left, 0
			continue
		}
		exponents := above[0] | above[1]
		if rho&(rho-1) == 0 {
			exponents = 0
		}
		bound := q.u() + uint(bits.Len32(exponents|2)) - 1
		if bound > r.narrowBound {
			if bound > r.maxBound {
				return false
			}
			bottomLeft, bottomRight := h.decodeWideQuad(r, q, bound, top, bottom)
			above[0], left = left|bottomLeft, bottomRight
			continue
		}

		significant, known := lanes[rho], lanes[q>>8&15]
		ends := (significant*uint64(bound) - known) * everyLane // of each sample's bits
		next := h.stream.peek(r.position)
		r.position += uint(ends >> 48)
		v := uint64(uint16(next)) | uint64(uint16(next>>(ends&63)))<<16 |
			uint64(uint16(next>>(ends>>16&63)))<<32 | next>>(ends>>32&63)<<48
		topBit := uint64(1) << ((bound - 1) & 63)
		v = v&((2*significant-known)*topBit-significant) | lanes[q>>12&15]*topBit
		above[0], left = left|uint32(uint16(v>>16)), uint32(v>>48)

		negative := v & everyLane
		magnitude := (v-negative)>>1 + significant
		magnitude += (magnitude + significant) & r.halves
		signed := (magnitude ^ (negative<<16 - negative)) + negative
		top[0], bottom[0] = int32(int16(signed)), int32(signed)>>16
		top[1], bottom[1] = int32(int16(signed>>32)), int32(int64(signed)>>48)
	}
	h.above[len(r.quads)] = left
	return true
}

// decodeWideQuad decodes sample by sample, and returns the MagSgn values of the bottom two.
func (h *htDecoder) decodeWideQuad(r *magSgnRow, q quad, bound uint, top, bottom *[2]int32) (left, right uint32) {
	var v [4]uint32
	var signed [4]int32
	for j := range v {
		if q&0x10 != 0 {
			length := (bound - uint(q>>8&1)) & 31
			v[j] = uint32(h.stream.peek(r.position))&(1<<length-1) | uint32(q>>12&1)<<length
			r.position += length
			magnitude := v[j]>>1 + 1
			magnitude += (magnitude + 1) & uint32(r.halves)
			signed[j] = withSign(int32(magnitude), int32(v[j]&1))
		}
		q >>= 1
	}
	top[0], bottom[0], top[1], bottom[1] = signed[0], signed[1], signed[2], signed[3]
	return v[1], v[3]
}
