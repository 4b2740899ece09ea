package block

import "math/bits"

// refine runs SigProp and MagRef (T.814 7.4 and 7.5), which take the halves one bit-plane deeper.
func (h *htDecoder) refine(c *Coding, data []byte, halves grid) {
	for i := range halves.values[:int(c.Height)*halves.stride] {
		halves.values[i] *= 2
	}
	h.propagate(c, data, halves)
	if c.Passes > 2 {
		h.refineMagnitudes(c, data, halves)
	}
}

// cleanupColumn gives the significance that the cleanup found in column x of the quad rows from
// y on: bit 0 is the top sample.
func (h *htDecoder) cleanupColumn(x, y, quadRows uint) (column uint8) {
	for i := range min(quadRows, h.quadHeight-y) {
		column |= uint8(h.quads[(1+x/2+(y+i)*h.quadStride)%quadSlots]>>(4+x&1*2)&3) << (2 * i & 7)
	}
	return column
}

// propagate runs SigProp. It keeps six bits of significance for each column of a stripe, from the
// row above it to the row below, with a column of zeros on either side.
func (h *htDecoder) propagate(c *Coding, data []byte, halves grid) {
	h.stream.loadForward(data, 0)
	width, height := uint(c.Width), uint(c.Height)
	columns := h.columns[:width+2]
	clear(columns)
	quadRows := uint(3)
	if c.Style&Causal != 0 {
		quadRows = 2
	}
	var position uint
	for y := uint(0); y < height; y += 4 {
		for x := range width {
			columns[1+x] = columns[1+x]>>4&1 | h.cleanupColumn(x, y/2, quadRows)<<1&63
		}
		rows := uint8(1<<min(height-y, 4)-1) << 1
		for x := uint(0); x < width; x += 4 {
			next := h.stream.peek(position)
			found, used := propagateGroup(columns[x:min(x+4, width)+2], rows, next)
			for ; found != 0; found &= found - 1 {
				i := uint(bits.TrailingZeros(found))
				halves.values[int(y+i%4)*halves.stride+int(x+i/4)] = withSign(3, int32(next>>used&1))
				used++
			}
			position += used
		}
	}
}

// propagateGroup updates the inner ones of columns from the bits in next. It returns how many it
// used, and the samples that became significant, as a bit each in scan order.
func propagateGroup(columns []uint8, rows uint8, next uint64) (found, used uint) {
	for x := 1; x < len(columns)-1; x++ {
		near := columns[x-1] | columns[x] | columns[x+1]
		open := rows &^ columns[x]
		var fresh uint8
		for todo := (near | near<<1 | near>>1) & open; todo != 0; used++ {
			sample := todo & -todo
			hit := sample & -uint8(next>>(used&63)&1)
			fresh |= hit
			todo = todo&^sample | hit<<1&open
		}
		columns[x] |= fresh
		found |= uint(fresh>>1) << (4 * (x - 1) & 15)
	}
	return found, used
}

// refineMagnitudes runs MagRef.
func (h *htDecoder) refineMagnitudes(c *Coding, data []byte, halves grid) {
	h.stream.loadBackward(bitWriter{}, 0xFF, data)
	width, height := uint(c.Width), uint(c.Height)
	var position uint
	for y := uint(0); y < height; y += 4 {
		for left := uint(0); left < width; left += 8 {
			var todo uint
			for i := range min(width-left, 8) {
				todo |= uint(h.cleanupColumn(left+i, y/2, 2)) << (4 * i & 31)
			}
			next := h.stream.peek(position)
			for ; todo != 0; todo &= todo - 1 {
				i := uint(bits.TrailingZeros(todo))
				value := &halves.values[int(y+i%4)*halves.stride+int(left+i/4)]
				*value += withSign(int32(next&1)*2-1, *value>>31&1)
				next >>= 1
				position++
			}
		}
	}
}
