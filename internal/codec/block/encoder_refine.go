package block

import "math/bits"

// refine appends the refinement segment (T.814 7.4 and 7.5). Both passes code the bit of each magnitude
// that lies above its `surplus` low ones.
func (e *Encoder) refine(c *Coding, values grid, surplus uint) {
	sigProp, magRef := &e.magSgn, &e.vlc // the cleanup is done with them
	var propagated, refined bitWriter
	width, height := int(c.Width), int(c.Height)
	columns := e.columns[:width+2] // as in propagate
	clear(columns)
	var ones, negative [maxSide]uint8 // bits 1 to 4 likewise
	for y := 0; y < height; y += 4 {
		for x := range width {
			columns[1+x], ones[x], negative[x] = columns[1+x]>>4&1, 0, 0
		}
		rows := min(height-y, 4)
		seen := rows
		if y+4 < height && c.Style&Causal == 0 {
			seen++
		}
		for i := range seen {
			markRow(values.row(y+i, width), surplus, 2<<i, columns[1:], ones[:], negative[:])
		}
		inside := uint8(1<<rows-1) << 1
		for x := 0; x < width && c.Passes > 2; x++ {
			significant := columns[1+x] & inside >> 1
			refined = magRef.put(refined, uint64(chosenBits[significant<<4|ones[x]>>1&15]), uint(bits.OnesCount8(significant)))
		}
		for x := 0; x < width; x += 4 {
			code, length := codeGroup(columns[x:min(x+4, width)+2], inside, ones[x:], negative[x:])
			propagated = sigProp.put(propagated, code, length)
		}
	}
	start := len(e.out)
	e.out = sigProp.appendForward(e.out, propagated, 0)
	// An empty segment would cancel its passes, and 0xFF could make a marker with the byte after it.
	if len(e.out) == start && refined.position == 0 || e.out[len(e.out)-1] == 0xFF {
		e.out = append(e.out, 0)
	}
	e.out, _ = magRef.appendBackward(e.out, refined)
}

// markRow sets a row's bit in the columns where its samples are significant in the cleanup, have a 1 in the next plane, and are negative.
func markRow(row []int32, surplus uint, bit uint8, significant, ones, negative []uint8) {
	significant, ones, negative = significant[:len(row)], ones[:len(row)], negative[:len(row)]
	for x, v := range row {
		magnitude := max(v, -v) >> (surplus & 31)
		significant[x] |= bit & uint8((1-magnitude)>>31)
		ones[x] |= bit & -uint8(magnitude&1)
		negative[x] |= bit & uint8(v>>31)
	}
}

// codeGroup is the inverse of propagateGroup, and adds the signs.
func codeGroup(columns []uint8, rows uint8, ones, negative []uint8) (code uint64, length uint) {
	var signs uint64
	var signCount uint
	for x := 1; x < len(columns)-1; x++ {
		near := columns[x-1] | columns[x] | columns[x+1]
		open := rows &^ columns[x]
		visited := (near | near<<1 | near>>1) & open
		if visited == 0 {
			continue
		}
		for range 3 { // a sample that becomes significant brings in the one below
			visited |= visited & ones[x-1] << 1 & open
		}
		fresh := visited & ones[x-1]
		columns[x] |= fresh
		code |= uint64(chosenBits[visited<<3|fresh>>1]) << (length & 63)
		signs |= uint64(chosenBits[fresh<<3|negative[x-1]>>1&15]) << (signCount & 63)
		length, signCount = length+uint(bits.OnesCount8(visited)), signCount+uint(bits.OnesCount8(fresh))
	}
	return code | signs<<(length&63), length + signCount
}

// chosenBits is indexed by a mask<<4 | four bits. It has those that the mask chooses, moved together.
var chosenBits = func() (table [256]uint8) {
	for i := range table {
		for j := 3; j >= 0; j-- {
			if i>>4>>j&1 != 0 {
				table[i] = table[i]<<1 | uint8(i>>j&1)
			}
		}
	}
	return table
}()
