package block

//go:generate go run -C ../asmgen ./blockencoder -out ../block/encoder_amd64.s

import "math/bits"

// The widest block (T.800 A.6.1), in samples and in quads.
const (
	maxSide  = 1024
	maxQuads = maxSide / 2
)

// Encoder holds the working memory for coding HT blocks (T.814 annex F). The zero value is ready for use.
type Encoder struct {
	row         quadRow
	magSgn, vlc bitStream
	mel         []byte // its symbols
	columns     [maxSide + 2]uint8
	out         []byte

	// portable leaves the assembly out. Both ways give the same bytes.
	portable bool
}

// Coded is one HT set. It has no bytes if every coefficient of the block is zero.
type Coded struct {
	Data            []byte // the cleanup segment, then the refinement segment
	Cleanup         int    // the length of the first
	Passes, Skipped uint8  // as in Coding
}

// Encode codes a block whose rows lie stride apart. Of c, the size, Passes, Skipped and Causal count. The values
// have Skipped+min(Passes, 2) bits of magnitude, at most MaxBits. The result's bytes last until the next call.
func (e *Encoder) Encode(c *Coding, values []int32, stride int) Coded {
	return e.encode(c, grid{values, stride}, 0)
}

// encode is Encode for values that have some more bits at their low end.
func (e *Encoder) encode(c *Coding, values grid, surplus uint) Coded {
	if !e.cleanUp(c, values, surplus+uint(min(c.Passes, 2))-1) {
		return Coded{} // the refinement passes reach only what is significant, and its neighbours
	}
	cleanup := len(e.out)
	if c.Passes > 1 {
		e.refine(c, values, surplus)
	}
	return Coded{Data: e.out, Cleanup: cleanup, Passes: c.Passes, Skipped: c.Skipped}
}

// Transcodable reports whether Transcode can take a block. HT counts bit-planes from the first, zero or not,
// so a classic block may lie deeper than any HT block that Decoder reads.
func Transcodable(c *Coding) bool { return c.Coder == HT || int(c.Skipped)+classicPlanes(c) <= MaxBits }

// Transcode decodes a Transcodable block, and gives the HT set that decodes to the same coefficients.
//
// A classic block that ends in a cleanup pass becomes an HT cleanup pass of that bit-plane. SigProp and MagRef visit
// the same samples in both coders, so a block that ends in those keeps them, after an HT cleanup of the plane above.
func (e *Encoder) Transcode(d *Decoder, job *Job) (Coded, Status) {
	if status := d.Decode(job.Coding, job.Data, job.Segments, job.Out, job.Stride); status != OK {
		return Coded{}, status
	}
	if job.Coder == HT {
		return Coded{Data: job.Data, Cleanup: int(job.Segments[0]), Passes: job.Passes, Skipped: job.Skipped}, OK
	}
	c := *job.Coding
	c.Skipped, c.Passes = c.Skipped+(c.Passes-1)/3, 1+(c.Passes-1)%3
	return e.encode(&c, grid{d.halves[:], int(c.Width)}, 1), OK
}

// cleanUp leaves the cleanup segment in e.out, and reports whether any sample is significant.
// Magnitudes lose their low `drop` bits.
func (e *Encoder) cleanUp(c *Coding, values grid, drop uint) bool {
	width, height, r := int(c.Width), int(c.Height), &e.row
	vectors := hasVectors && !e.portable && c.Skipped+2 <= maxFieldBits/2
	r.start(width, drop)
	e.mel = e.mel[:0]
	var magSgn bitWriter
	vlc := e.vlc.put(bitWriter{}, 15, 4) // the place of Scup's low bits
	for y := 0; y < height; y += 2 {
		top, bottom := r.padded(0, values.row(y, width)), r.zeros()
		if y+1 < height {
			bottom = r.padded(1, values.row(y+1, width))
		}
		if vectors {
			magSgn = e.magSgn.vectorPutFields(magSgn, r.vectorCode(top, bottom))
		} else {
			magSgn = e.magSgn.putFields(magSgn, r.code(top, bottom))
		}
		vlc = e.putQuads(vlc, r.quads[:(width+1)/2])
		r.number++
	}
	// The first significant quad has no significant neighbour, so it takes a MEL symbol and a codeword.
	if vlc.position == 4 {
		return false
	}
	e.out = e.magSgn.appendForward(e.out[:0], magSgn, ^uint64(0))
	if last := len(e.out) - 1; last >= 0 && e.out[last] == 0xFF { // a reader supplies it
		e.out = e.out[:last]
	}
	e.appendSuffix(vlc)
	return true
}

// putQuads codes a row's codewords and values of u, and lists its MEL symbols (T.814 7.3.4 to 7.3.6).
func (e *Encoder) putQuads(w bitWriter, quads []uint32) bitWriter {
	if len(quads)%2 != 0 {
		quads = append(quads, 0)
	}
	count := len(e.mel)
	symbols := append(e.mel, make([]byte, 2*len(quads))...)
	uCodewords := &uPairCodewords[min(e.row.number, 1)]
	for ; len(quads) >= 2; quads = quads[2:] {
		a, b := uint(quads[0]), uint(quads[1])
		u := uint(uCodewords[(a>>quadUShift<<5|b>>quadUShift)%1024])
		if (a|b)&quadTakesMEL != 0 {
			symbols[count] = byte(a / quadSignificant & 1)
			count += int(a / quadTakesMEL & 1)
			symbols[count] = byte(b / quadSignificant & 1)
			count += int(b / quadTakesMEL & 1)
		}
		if u&pairTakesMEL != 0 {
			symbols[count] = byte(u / pairIsLarge & 1)
			count++
		}
		first, second := a>>4&7, b>>4&7
		w = e.vlc.put(w, uint64(a>>8&0x7F|(b>>8&0x7F|u>>16<<second)<<first), first+second+u&31)
	}
	e.mel = symbols[:count]
	return w
}

// appendSuffix appends MEL and VLC, whose last bytes become one if their bits allow, and then Scup (T.814 7.1.1).
func (e *Encoder) appendSuffix(vlc bitWriter) {
	start := len(e.out)
	out, melMask := appendMEL(e.out, e.mel)
	seam := len(out)
	out, vlcMask := e.vlc.appendBackward(out, vlc)
	melByte, vlcByte := out[seam-1], out[seam]
	if shared := melByte | vlcByte; shared&melMask == melByte && shared&vlcMask == vlcByte && shared != 0xFF && len(out) > seam+1 {
		out[seam] = shared
		out = append(out[:seam-1], out[seam:]...)
	}
	length := len(out) + 1 - start
	out[len(out)-1] = out[len(out)-1]&0xF0 | byte(length&15)
	e.out = append(out, byte(length>>4))
}

// appendMEL codes some symbols (T.814 7.3.3). It also gives a mask of the bits that count in the last byte,
// which is never 0xFF.
func appendMEL(out, symbols []byte) (_ []byte, used byte) {
	var pending, count, stuffed uint // count includes the bit that is stuffed after 0xFF
	put := func(value, length uint) {
		pending, count = pending<<length|value, count+length
		if count >= 8 {
			count -= 8
			b := byte(pending >> count)
			stuffed = uint(bits.OnesCount8(b) / 8)
			out, pending, count = append(out, b), pending&(1<<count-1), count+stuffed
		}
	}
	var state, run uint
	for _, symbol := range symbols {
		exponent := uint(melExponents[state])
		if symbol != 0 {
			put(run, 1+exponent)
			state, run = max(state, 1)-1, 0
		} else if run++; run == 1<<exponent {
			put(1, 1)
			state, run = min(state+1, uint(len(melExponents)-1)), 0
		}
	}
	if run > 0 {
		put(1, 1)
	}
	if count == 0 {
		return out, 0xFF
	}
	return append(out, byte(pending<<(8-count))), 0xFF << (8 - count)
}
