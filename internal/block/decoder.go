package block

// maxSamples is the area of the largest block (T.800 A.6.1). The decoders' arrays have sizes that
// are powers of two, so that a mask on the index stands in for a bounds check.
const maxSamples = 4096

// Decoder holds the working memory for one block at a time. The zero value is ready for use.
type Decoder struct {
	ht      htDecoder
	classic classicDecoder
	halves  [maxSamples]int32 // see dequantize
}

// Decode writes a block's coefficients to dst, whose rows lie stride apart: int32 values, or the
// bits of float32 values if c.Step is not 0. The lengths in segments divide data.
// Unless the status is OK, the block's own part of dst is undefined.
func (d *Decoder) Decode(c *Coding, data []byte, segments []uint32, dst []int32, stride int) Status {
	out := grid{dst, stride}
	if c.Coder == HT {
		return d.decodeHT(c, data[:segments[0]], data[segments[0]:], out)
	}
	if status := d.classic.decode(c, data, segments, &d.halves); status != OK {
		return status
	}
	dequantize(c, int(c.Skipped)+classicPlanes(c), grid{d.halves[:], int(c.Width)}, out)
	return OK
}

func (d *Decoder) decodeHT(c *Coding, cleanup, refinement []byte, out grid) Status {
	magSgn, status := d.ht.decodeQuads(c, cleanup)
	if status != OK {
		return status
	}
	planes := int(c.Skipped) + min(int(c.Passes), 2)
	lossless := c.Step == 0 && c.Passes == 1 && c.ROIShift == 0 && planes == int(c.Planes)
	if wholeQuads := (c.Width|c.Height)&1 == 0; lossless && wholeQuads {
		return d.ht.decodeMagSgn(c, magSgn, out, false)
	}
	halves := grid{d.halves[:], int(c.Width+1) &^ 1}
	if status := d.ht.decodeMagSgn(c, magSgn, halves, true); status != OK {
		return status
	}
	if c.Passes > 1 {
		d.ht.refine(c, refinement, halves)
	}
	dequantize(c, planes, halves, out)
	return OK
}

// grid is a block's values in rows that lie stride apart.
type grid struct {
	values []int32
	stride int
}

func (g grid) row(y, width int) []int32 { return g.values[y*g.stride:][:width] }

// withSign returns -magnitude if negative is 1, and magnitude if it is 0.
func withSign(magnitude, negative int32) int32 { return (magnitude ^ -negative) + negative }
