package block

//go:generate go run -C ../asmgen ./block -out ../block/vector_amd64.s

// maxSamples is the area of the largest block (T.800 A.6.1). The decoders' arrays have sizes that
// are powers of two, so that a mask on the index stands in for a bounds check.
const maxSamples = 4096

// Decoder holds the working memory for two blocks at a time. The zero value is ready for use.
type Decoder struct {
	halves  [maxSamples]int32 // see dequantize
	ht      [2]htDecoder
	classic classicDecoder

	// portable leaves the assembly out. Both ways give the same bits and statuses.
	portable bool
}

// Job is a block to decode.
type Job struct {
	*Coding
	Data     []byte
	Segments []uint32 // the lengths that divide Data

	// Out receives the coefficients, in rows that lie Stride apart: int32 values, or the bits of
	// float32 values if Step is not 0. Unless the status is OK, the block's own part is undefined.
	Out    []int32
	Stride int
}

// Decode is DecodeAll for one block.
func (d *Decoder) Decode(c *Coding, data []byte, segments []uint32, dst []int32, stride int) Status {
	_, status := d.DecodeAll([]Job{{c, data, segments, dst, stride}})
	return status
}

// DecodeAll decodes blocks up to the first that fails, and returns its index and status.
// That is faster than one by one, since neighbours of one size can share the core.
func (d *Decoder) DecodeAll(jobs []Job) (failed int, status Status) {
	vectors := hasVectors && !d.portable
	for i := 0; i < len(jobs); {
		job, count := &jobs[i], 1
		if job.Coder == Classic {
			failed, status = 0, d.decodeClassic(job, vectors)
		} else {
			if i+1 < len(jobs) && jobs[i+1].Coder == HT && jobs[i+1].Width == job.Width && jobs[i+1].Height == job.Height {
				count = 2
			}
			failed, status = d.decodeHT(jobs[i:i+count], vectors)
		}
		if status != OK {
			return i + failed, status
		}
		i += count
	}
	return len(jobs), OK
}

func (d *Decoder) decodeClassic(job *Job, vectors bool) Status {
	if status := d.classic.decode(job.Coding, job.Data, job.Segments, &d.halves, vectors); status != OK {
		return status
	}
	dequantize(job.Coding, int(job.Skipped)+classicPlanes(job.Coding), grid{d.halves[:], int(job.Width)}, grid{job.Out, job.Stride}, vectors)
	return OK
}

// decodeHT is DecodeAll for one or two HT blocks of one size.
func (d *Decoder) decodeHT(jobs []Job, vectors bool) (failed int, status Status) {
	started := 0
	for started < len(jobs) && d.ht[started].start(&jobs[started], vectors) {
		started++
	}
	if started > 0 {
		decodeQuads(d.ht[:started])
	}
	for i := range started {
		if status := d.finishHT(&d.ht[i], &jobs[i]); status != OK {
			return i, status
		}
	}
	if started < len(jobs) {
		return started, BadSuffixLength
	}
	return started, OK
}

// finishHT goes from a block's quads to its coefficients.
func (d *Decoder) finishHT(h *htDecoder, job *Job) Status {
	c, out := job.Coding, grid{job.Out, job.Stride}
	if h.codesOutside(c) {
		return SampleOutside
	}
	h.stream.loadForward(job.Data[:h.magSgnLength], ^uint64(0))
	planes := int(c.Skipped) + min(int(c.Passes), 2)
	halves := grid{d.halves[:], int(c.Width+1) &^ 1}
	if c.Passes == 1 && c.ROIShift == 0 {
		if h.vectorMagSgn(c, scalingOf(c, planes), out) {
			return OK
		}
		if wholeQuads := (c.Width|c.Height)&1 == 0; wholeQuads && c.Step == 0 && planes == int(c.Planes) {
			return h.decodeMagSgn(c, out, false)
		}
	}
	if !h.vectorMagSgn(c, scaling{}, halves) {
		if status := h.decodeMagSgn(c, halves, true); status != OK {
			return status
		}
	}
	if c.Passes > 1 {
		h.refine(c, job.Data[job.Segments[0]:], halves)
	}
	dequantize(c, planes, halves, out, h.stream.vectors)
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
