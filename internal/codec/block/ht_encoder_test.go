package block

import (
	"math/bits"
	"slices"
)

// bitList is a stream before stuffing, a bit to an element.
type bitList []int

func (l *bitList) add(value int64, length int) {
	for i := range length {
		*l = append(*l, int(value>>i&1))
	}
}

// take removes up to length bits, and returns them first bit lowest.
func (l *bitList) take(length int) (value byte) {
	length = min(length, len(*l))
	for i, b := range (*l)[:length] {
		value |= byte(b << i)
	}
	*l = (*l)[length:]
	return value
}

// forward packs a MagSgn or SigProp stream, and puts skipped into the bits that readers skip.
// So that all of the next byte counts, only a byte that does not become 0xFF gets it.
func (l bitList) forward(skipped byte) (data []byte) {
	for previous := byte(0); len(l) > 0; data = append(data, previous) {
		if previous != 0xFF {
			previous = l.take(8)
		} else if previous = l.take(7); previous != 0x7F {
			previous |= skipped << 7
		}
	}
	return data
}

// backward packs a VLC or MagRef stream.
func (l bitList) backward(skipped byte) (data []byte) {
	for previous := byte(0xFF); len(l) > 0; data = append(data, previous) {
		if b := l.take(7); previous > 0x8F && b == 0x7F {
			previous = b | skipped<<7
		} else {
			previous = b | l.take(1)<<7
		}
	}
	slices.Reverse(data)
	return data
}

func encodeMEL(symbols []int) (data []byte) {
	var coded bitList
	for state := 0; len(symbols) > 0; {
		exponent := int(melExponents[state])
		run := slices.Index(symbols[:min(1<<exponent, len(symbols))], 1)
		if run < 0 {
			coded.add(1, 1)
			symbols, state = symbols[min(1<<exponent, len(symbols)):], min(state+1, 12)
			continue
		}
		coded.add(int64(bits.Reverse8(uint8(run))>>(7-exponent)), 1+exponent)
		symbols, state = symbols[run+1:], max(state-1, 0)
	}
	for previous := byte(0); len(coded) > 0; data = append(data, previous) {
		stuffed := bit(previous == 0xFF)
		previous = bits.Reverse8(coded.take(8-stuffed)) >> stuffed
	}
	return data
}

// htEncoder is a slow HT encoder that reaches what real ones do not.
type htEncoder struct {
	Coding
	values  []int32 // with one more bit-plane than the cleanup's if Passes > 1
	skipped byte

	mel         []int
	vlc, magSgn bitList
}

// encodeHT returns the segments, and what they tell of each value.
func encodeHT(c Coding, values []int32, skipped byte) (segments [][]byte, told []sample) {
	e := htEncoder{Coding: c, values: values, skipped: skipped}
	for i, v := range values {
		magnitude := e.magnitude(i%int(c.Width), i/int(c.Width))
		told = append(told, sample{magnitude, v < 0, int(c.Skipped) + 1})
	}
	segments = [][]byte{e.cleanup()}
	if c.Passes > 1 {
		// A byte between the two streams keeps the segment from being empty.
		segments = append(segments, slices.Concat(e.sigProp(told).forward(skipped), []byte{0}, e.magRef(told).backward(skipped)))
	}
	return segments, told
}

func (e *htEncoder) inside(x, y int) bool {
	return x >= 0 && y >= 0 && x < int(e.Width) && y < int(e.Height)
}

// magnitude is the cleanup's.
func (e *htEncoder) magnitude(x, y int) int64 {
	if !e.inside(x, y) {
		return 0
	}
	v := int64(e.values[y*int(e.Width)+x])
	return max(v, -v) >> bit(e.Passes > 1)
}

func (e *htEncoder) exponent(x, y int) int { return bits.Len64(uint64(max(2*e.magnitude(x, y)-1, 0))) }

func (e *htEncoder) cleanup() []byte {
	e.vlc.add(15, 4) // the place of Scup
	for y := 0; y < int(e.Height); y += 2 {
		for x := 0; x < int(e.Width); x += 4 {
			first, second := e.quad(x, y), 0
			if x+2 < int(e.Width) {
				second = e.quad(x+2, y)
			}
			e.pair(y == 0, first, second)
		}
	}
	suffix := slices.Concat(encodeMEL(e.mel), e.vlc.backward(e.skipped), []byte{0})
	n := len(suffix)
	suffix[n-1], suffix[n-2] = byte(n>>4), suffix[n-2]&0xF0|byte(n&15)
	magSgn := e.magSgn.forward(e.skipped)
	if n := len(magSgn); n > 0 && magSgn[n-1] == 0xFF {
		magSgn = magSgn[:n-1] // the reader supplies it
	}
	return append(magSgn, suffix...)
}

// quad codes the codeword and MagSgn bits of the quad at (x, y), and returns its u.
func (e *htEncoder) quad(x, y int) (u int) {
	s := func(dx, dy int) int { return bit(e.magnitude(x+dx, y+dy) != 0) }
	context := s(-1, -1) | s(0, -1) | (s(-1, 0)|s(-1, 1))<<1 | (s(1, -1)|s(2, -1))<<2
	if y == 0 {
		context = s(-2, 0) | s(-2, 1) | s(-1, 0)<<1 | s(-1, 1)<<2
	}
	rho, kappa := s(0, 0)|s(0, 1)<<1|s(1, 0)<<2|s(1, 1)<<3, 1
	if context == 0 {
		if e.mel = append(e.mel, bit(rho != 0)); rho == 0 {
			return 0
		}
	}
	if bits.OnesCount(uint(rho)) > 1 {
		kappa = max(1, max(e.exponent(x-1, y-1), e.exponent(x, y-1), e.exponent(x+1, y-1), e.exponent(x+2, y-1))-1)
	}
	bound := max(kappa, e.exponent(x, y), e.exponent(x, y+1), e.exponent(x+1, y), e.exponent(x+1, y+1))
	atBound := 0
	for j := range 4 {
		atBound |= bit(e.exponent(x+j/2, y+j%2) == bound) << j
	}
	known := e.codeword(VLCTable()[bit(y > 0)][context<<7:][:128], rho<<4|bit(bound > kappa)<<3, atBound)
	for j := range 4 {
		if x, y := x+j/2, y+j%2; rho>>j&1 != 0 {
			e.magSgn.add(2*(e.magnitude(x, y)-1)+int64(bit(e.values[y*int(e.Width)+x] < 0)), bound-known>>j&1)
		}
	}
	return bound - kappa
}

// codeword codes the first entry with this rho and u_off whose e_1 is true, and returns its e_k.
func (e *htEncoder) codeword(entries []uint16, rhoAndUOff, atBound int) (known int) {
	for next, entry := range entries {
		if known = int(entry >> 8 & 15); int(entry&0xF8) == rhoAndUOff && known&atBound == int(entry>>12) {
			e.vlc.add(int64(next), int(entry&7))
			return known
		}
	}
	panic("no codeword fits")
}

func (e *htEncoder) pair(firstRow bool, first, second int) {
	oneBit := false
	if firstRow && first > 0 && second > 0 {
		large := first > 2 && second > 2
		e.mel = append(e.mel, bit(large))
		oneBit = first > 2 && !large
		first, second = first-2*bit(large), second-2*bit(large)
	}
	var suffixes bitList
	for i, u := range []int{first, second} {
		switch {
		case i == 1 && oneBit:
			e.vlc.add(int64(u-1), 1)
		case u < 3:
			e.vlc.add(int64(u), u)
		case u < 5:
			e.vlc.add(4, 3)
			suffixes.add(int64(u-3), 1)
		default:
			e.vlc.add(0, 3)
			suffixes.add(int64(u-5), 5)
		}
	}
	e.vlc = append(e.vlc, suffixes...)
}

// groups yields the samples of each group of four columns of a stripe, in scan order.
func (e *htEncoder) groups(yield func([]int) bool) {
	for top := 0; top < int(e.Height); top += 4 {
		for left := 0; left < int(e.Width); left += 4 {
			var group []int
			for i := range 16 {
				if x, y := left+i/4, top+i%4; e.inside(x, y) {
					group = append(group, y*int(e.Width)+x)
				}
			}
			if !yield(group) {
				return
			}
		}
	}
}

func (e *htEncoder) sigProp(told []sample) (coded bitList) {
	for group := range e.groups {
		var signs bitList
		for _, i := range group {
			if told[i].magnitude != 0 || !e.hasSignificantNeighbour(told, i%int(e.Width), i/int(e.Width)) {
				continue
			}
			if coded.add(int64(e.values[i]), 1); e.values[i] != 0 {
				told[i].magnitude, told[i].planes = 1, told[i].planes+1
				signs.add(int64(bit(e.values[i] < 0)), 1)
			}
		}
		coded = append(coded, signs...)
	}
	return coded
}

func (e *htEncoder) hasSignificantNeighbour(told []sample, x, y int) bool {
	for i := range 9 - 3*bit(e.Style&Causal != 0 && y%4 == 3) {
		if x, y := x+i%3-1, y+i/3-1; e.inside(x, y) && told[y*int(e.Width)+x].magnitude != 0 {
			return true
		}
	}
	return false
}

func (e *htEncoder) magRef(told []sample) (coded bitList) {
	for group := range e.groups {
		for _, i := range group {
			if e.Passes == 3 && e.magnitude(i%int(e.Width), i/int(e.Width)) != 0 {
				coded.add(int64(e.values[i]), 1)
				told[i].magnitude, told[i].planes = 2*told[i].magnitude+int64(e.values[i]&1), told[i].planes+1
			}
		}
	}
	return coded
}
