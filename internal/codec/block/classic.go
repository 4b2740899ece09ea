package block

import "math/bits"

// The contexts after those of ZeroCodingContext and SignContext (T.800 tables D.4 and D.7).
const (
	firstRefinementAlone = 14
	firstRefinement      = 15
	laterRefinement      = 16
	runLengthContext     = 17
	uniformContext       = 18
)

// classicDecoder runs the coding passes of T.800 annex D.
//
// Its loops name a sample by the shift that brings its neighbourhood to the bottom of a patch:
// the sample's bit less firstSample.
type classicDecoder struct {
	mq       mqDecoder
	raw      rawReader
	contexts [32]mqContext

	zeroContexts *[512]uint8
	causal       bool
	halves       *[maxSamples]int32
	half         int32      // of the current bit-plane, in the units of halves
	offsets      [64]uint16 // from a patch's origin to each of its samples

	// An unused patch lies between the stripes, and has no samples inside.
	patches                           [patchSlots]patch
	firstPatch, endPatch, patchStride int
}

// classicPlanes counts the bit-planes that a block's passes touch.
func classicPlanes(c *Coding) int { return 1 + (int(c.Passes)+1)/3 }

func (d *classicDecoder) decode(c *Coding, data []byte, segments []uint32, halves *[maxSamples]int32, vectors bool) Status {
	d.start(c, halves)
	segmentEnd := 0
	for pass := range int(c.Passes) {
		raw := c.Style&Bypass != 0 && pass >= firstRawPass && pass%3 != 0
		if pass == segmentEnd {
			if segment := data[:segments[0]]; raw {
				d.raw = rawReader{data: segment}
			} else {
				d.mq.start(segment)
			}
			data, segments = data[segments[0]:], segments[1:]
			segmentEnd += SegmentPasses(c.Style, pass)
		}
		if raw || !vectors {
			d.runPass(pass, raw)
		} else {
			d.vectorPass(pass)
		}
		if pass%3 == 0 {
			d.half >>= 1
		}
		// Encoders cut a block's bytes for its samples, and may leave too few for the last symbols.
		if pass%3 == 0 && c.Style&SegmentationSymbols != 0 && d.decodeUniform(4) != 0b1010 && (len(segments) > 0 || !d.mq.ranDry()) {
			return BadSegmentationSymbol
		}
		if c.Style&Reset != 0 {
			d.resetContexts()
		}
	}
	return OK
}

func (d *classicDecoder) start(c *Coding, halves *[maxSamples]int32) {
	d.zeroContexts, d.causal = &zeroContexts[c.Orientation], c.Style&Causal != 0
	d.halves, d.half = halves, 1<<(classicPlanes(c)-1)
	clear(halves[:int(c.Width)*int(c.Height)])
	d.layOut(int(c.Width), int(c.Height))
	d.resetContexts()
}

func (d *classicDecoder) resetContexts() {
	for i := range d.contexts {
		d.contexts[i] = contextOf(0, 0)
	}
	d.contexts[0], d.contexts[runLengthContext], d.contexts[uniformContext] = contextOf(4, 0), contextOf(3, 0), contextOf(46, 0)
}

func (d *classicDecoder) runPass(pass int, raw bool) {
	kind := pass % 3
	for i := d.firstPatch; i < d.endPatch; i++ {
		switch {
		case kind == 0:
			d.cleanUp(i)
		case kind == 1:
			d.propagate(i, raw)
		case raw:
			d.refineRaw(i)
		default:
			d.refine(i)
		}
	}
}

func (d *classicDecoder) decodeUniform(count int) (value uint64) {
	for range count {
		value = value<<1 | d.mq.decode(&d.contexts[uniformContext])
	}
	return value
}

// firstOf names the first of a set of samples, which is not empty and is shifted down by firstSample.
func firstOf(set uint64) uint64 { return uint64(bits.TrailingZeros64(set)) & 63 }

func (d *classicDecoder) value(p *patch, sample uint64) *int32 {
	return &d.halves[(p.origin+uint(d.offsets[sample]))%maxSamples]
}

func (d *classicDecoder) zeroContext(neighbourhood uint64) *mqContext {
	return &d.contexts[d.zeroContexts[fold(neighbourhood&neighbourBits)]%32]
}

// signContext returns context<<1 | flip.
func signContext(significant, negative uint64) uint64 {
	return uint64(signContexts[fold(significant&straightBits|negative&straightBits>>1)])
}

// propagate is the significance propagation pass (D.3.1) over one patch.
func (d *classicDecoder) propagate(i int, raw bool) {
	p := &d.patches[i]
	significant, negative := p.significant, p.negative
	open := p.inside &^ significant >> firstSample
	todo := withNeighbours(significant) >> firstSample & open
	visited := todo
	for todo != 0 {
		sample := firstOf(todo)
		todo &= todo - 1
		var sign uint64
		switch {
		case raw && d.raw.bit() != 0:
			sign = d.raw.bit()
		case !raw && d.mq.decode(d.zeroContext(significant>>sample)) != 0:
			context := signContext(significant>>sample, negative>>sample)
			sign = d.mq.decode(&d.contexts[context>>1%32]) ^ context&1
		default:
			continue
		}
		*d.value(p, sample) = withSign(3*d.half, int32(sign))
		significant |= 1 << firstSample << sample
		negative |= sign << firstSample << sample
		todo |= laterBits >> firstSample << sample & open
		visited |= todo
	}
	p.visited = visited << firstSample
	d.share(i, significant, negative)
}

// refine is the magnitude refinement pass (D.3.3) over one patch.
func (d *classicDecoder) refine(i int) {
	p := &d.patches[i]
	samples := p.significant & p.inside &^ p.visited
	if samples == 0 {
		return
	}
	upOrDown := p.significant<<1 | p.significant>>1
	beside := p.significant | upOrDown
	later := p.refined >> firstSample
	first := (upOrDown | beside<<columnBits | beside>>columnBits) &^ p.refined >> firstSample
	p.refined |= samples
	for todo := samples >> firstSample; todo != 0; todo &= todo - 1 {
		sample := firstOf(todo)
		context := firstRefinementAlone + first>>sample&1 + later>>sample&1*(laterRefinement-firstRefinementAlone)
		d.addBit(d.value(p, sample), d.mq.decode(&d.contexts[context]))
	}
}

func (d *classicDecoder) refineRaw(i int) {
	p := &d.patches[i]
	// Refinement stays raw from here on, so p.refined is of no further use.
	for todo := p.significant & p.inside &^ p.visited >> firstSample; todo != 0; todo &= todo - 1 {
		d.addBit(d.value(p, firstOf(todo)), d.raw.bit())
	}
}

// addBit moves a value to the middle of the upper or lower half of its interval.
func (d *classicDecoder) addBit(value *int32, bit uint64) {
	*value += withSign(d.half, (*value>>31^int32(bit)^1)&1)
}

// cleanUp is the cleanup pass (D.3.4) over one patch.
func (d *classicDecoder) cleanUp(i int) {
	p := &d.patches[i]
	significant, negative := p.significant, p.negative
	todo := p.inside &^ (significant | p.visited) >> firstSample
	if todo == 0 || significant == 0 && p.inside == innerBits && d.mq.skipZeros(d.contexts[runLengthContext], patchWidth) {
		return
	}
	for todo != 0 {
		sample := firstOf(todo)
		// Four samples in a row of bits can only be a whole column.
		if significant>>sample&columnAndNeighbours|^todo>>sample&15 == 0 {
			if d.mq.decode(&d.contexts[runLengthContext]) == 0 {
				todo &^= 15 << sample
				continue
			}
			sample = (sample + d.decodeUniform(2)) & 63
			todo &= ^uint64(1) << sample
		} else if todo &= todo - 1; d.mq.decode(d.zeroContext(significant>>sample)) == 0 {
			continue
		}
		context := signContext(significant>>sample, negative>>sample)
		sign := d.mq.decode(&d.contexts[context>>1%32]) ^ context&1
		*d.value(p, sample) = withSign(3*d.half, int32(sign))
		significant |= 1 << firstSample << sample
		negative |= sign << firstSample << sample
	}
	d.share(i, significant, negative)
}
