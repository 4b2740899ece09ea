package block

import (
	"encoding/binary"
	"math/bits"
)

// mqContext is a probability state: Qe<<48 | the row of table C.2 <<1 | the more probable symbol.
type mqContext uint64

func contextOf(state, probable uint8) mqContext {
	return mqContext(mqStates[state].Qe)<<48 | mqContext(state<<1|probable)
}

func (cx mqContext) qe() uint64 { return uint64(cx) >> 48 << 48 }

// mqTransitions is indexed by a context's low byte.
type mqTransitions struct{ mps, lps [256]mqContext }

var mqSuccessors = func() (table mqTransitions) {
	for i := range 2 * len(mqStates) {
		state, probable := mqStates[i/2], uint8(i%2)
		table.mps[i] = contextOf(state.NextMPS, probable)
		if state.Switch {
			probable ^= 1
		}
		table.lps[i] = contextOf(state.NextLPS, probable)
	}
	return table
}()

// mqDecoder is the arithmetic decoder of T.800 C.3, with its registers widened so that it seldom
// stops for bytes. A and Chigh are the top 16 bits of a and c. Below Chigh come the bits read
// ahead, then a 1 that marks their end.
type mqDecoder struct {
	a, c     uint64
	data     []byte
	next     int // the first byte not yet read
	filler   int // bytes made up beyond the data
	previous byte
}

func (m *mqDecoder) start(segment []byte) {
	*m = mqDecoder{a: 1 << 63, c: 1 << 62, data: segment}
	m.refill()
}

func (m *mqDecoder) hasBytes() bool { return m.next < len(m.data) }

// ranDry reports whether the standard's decoder, which does not read ahead, has taken the last byte.
func (m *mqDecoder) ranDry() bool {
	lastBits := 8
	if n := len(m.data); n >= 2 && m.data[n-2] == 0xFF {
		lastBits = 7
	}
	ahead := 47 - bits.TrailingZeros64(m.c) - 8*m.filler
	return !m.hasBytes() && ahead < lastBits
}

// decode returns the next decision, 0 or 1. Few decisions can be foreseen, so the procedures of
// the standard's figures C.15 to C.18 are written as selections, which compile without branches.
func (m *mqDecoder) decode(context *mqContext) uint64 {
	cx := *context
	afterMPS, afterLPS := mqSuccessors.mps[uint8(cx)], mqSuccessors.lps[uint8(cx)]
	qe := cx.qe()
	a := m.a - qe
	c, lower := bits.Sub64(m.c, qe, 0)
	_, exchanged := bits.Sub64(a, qe, 0)
	if m.c < qe {
		a, c = qe, m.c
	}
	lps := lower ^ exchanged
	decision := (uint64(cx) ^ lps) & 1
	if lps != 0 {
		afterMPS = afterLPS
	}
	if int64(a) >= 0 {
		cx = afterMPS
	}
	*context = cx
	shift := bits.LeadingZeros64(a|1) & 63
	m.a, m.c = a<<shift, c<<shift
	if m.c<<16 == 0 {
		m.refill()
	}
	return decision
}

// skipZeros decodes count decisions at once if all are 0 and none needs a renormalisation.
func (m *mqDecoder) skipZeros(cx mqContext, count uint64) bool {
	drop := uint64(cx) >> 48 * count
	if cx&1 != 0 || m.a>>48 < 0x8000+drop || m.c>>48 < drop {
		return false
	}
	m.a, m.c = m.a-drop<<48, m.c-drop<<48
	return true
}

// refill is BYTEIN (figure C.19) for as many bytes as fit. The marker has entered Chigh.
func (m *mqDecoder) refill() {
	marker := bits.TrailingZeros64(m.c)
	m.c &= m.c - 1
	if m.next+8 <= len(m.data) && m.previous != 0xFF {
		if word := binary.BigEndian.Uint64(m.data[m.next:]) >> 16; !hasFF(word) {
			m.c += (word<<1 | 1) << ((marker - 48) & 63)
			m.next += 6
			return
		}
	}
	for marker >= 8 {
		b := byte(0xFF)
		if m.hasBytes() {
			b = m.data[m.next]
		}
		switch {
		case !m.hasBytes() || m.previous == 0xFF && b > 0x8F:
			marker -= 8
			m.c += 0xFF << (marker + 1)
			m.filler++
			continue
		case m.previous != 0xFF:
			marker -= 8
		case b >= 0x80 && marker < 48:
			// A carry must not reach Chigh sooner than the standard's decoder would add it.
			m.c |= 1 << marker
			return
		default:
			marker -= 7
		}
		m.c += uint64(b) << (marker + 1)
		m.previous, m.next = b, m.next+1
	}
	m.c |= 1 << marker
}

// rawReader reads the passes that bypass the arithmetic coder (T.800 D.6).
type rawReader struct {
	data    []byte
	current byte
	unread  uint8
}

func (r *rawReader) bit() uint64 {
	if r.unread == 0 {
		r.unread = 8
		if r.current == 0xFF {
			r.unread = 7
		}
		if r.current = 0xFF; len(r.data) > 0 {
			r.current, r.data = r.data[0], r.data[1:]
		}
	}
	r.unread--
	return uint64(r.current>>(r.unread&7)) & 1
}
