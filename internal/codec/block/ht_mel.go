package block

import "encoding/binary"

// melSymbols is more than a block can use: one for each quad and each pair in the first row, and
// the rest of four steps, which give at most 192 each.
const melSymbols = 4096

// melDecoder expands the MEL stream (T.814 7.3.3) a row of quads ahead of its use, which keeps
// calls out of the loop over quads.
type melDecoder struct {
	symbols [melSymbols + 8]byte // 0, or 0xFF for a one: a mask
	count   uint
	state   uint

	suffix   []byte // the last Scup bytes of the cleanup segment
	next     int
	previous byte
	bits     uint64 // the unread ones are the low `unread` bits, first bit highest
	unread   uint
}

var melExponents = [13]uint8{0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 4, 5}

// melStep is the effect of the whole codewords within six bits, which is the length of the longest.
type melStep struct {
	ones          uint64 // eight symbols, from the first one on
	zeros         uint8  // the symbols before those
	count, length uint8
	state         uint8
}

// melSteps is indexed by state<<6 | the next six bits.
var melSteps = func() (table [1024]melStep) {
	for i := range len(melExponents) << 6 {
		table[i].state = uint8(i >> 6)
		for table[i].addCodeword(uint8(i)) {
		}
	}
	return table
}()

// addCodeword takes one more codeword from the low six bits of next, if that fits.
func (s *melStep) addCodeword(next uint8) bool {
	exponent, rest := melExponents[s.state], next<<(2+s.length)
	if rest >= 0x80 {
		s.count, s.length, s.state = s.count+1<<exponent, s.length+1, min(s.state+1, uint8(len(melExponents)-1))
		return true
	}
	one := s.count + rest>>(7-exponent)
	if s.length+1+exponent > 6 || s.ones != 0 && one >= s.zeros+8 {
		return false
	}
	if s.ones == 0 {
		s.zeros = one
	}
	s.ones |= 0xFF << (8 * (one - s.zeros))
	s.count, s.length, s.state = one+1, s.length+1+exponent, max(s.state, 1)-1
	return true
}

func (m *melDecoder) start(suffix []byte) {
	clear(m.symbols[:m.count])
	m.count, m.state, m.suffix, m.next, m.previous, m.unread = 0, 0, suffix, 0, 0, 0
}

// expand decodes until there are at least count symbols.
func (m *melDecoder) expand(count uint) {
	for m.count < count {
		m.takeSteps()
	}
}

// takeSteps takes a fixed number, since a loop that ends on time is mispredicted once more.
func (m *melDecoder) takeSteps() {
	const steps = 4
	if m.unread < 6*steps {
		m.refill()
	}
	count, state, unread := m.count, m.state, m.unread
	for range steps {
		step := &melSteps[(state<<6|uint(m.bits>>((unread-6)&63))&63)%uint(len(melSteps))]
		binary.LittleEndian.PutUint64(m.symbols[(count+uint(step.zeros))%melSymbols:], step.ones)
		count, state, unread = count+uint(step.count), uint(step.state), unread-uint(step.length)
	}
	m.count, m.state, m.unread = count, state, unread
}

// refill adds at least 28 bits, and at most 32.
func (m *melDecoder) refill() {
	if m.next+4 <= len(m.suffix)-2 && m.previous != 0xFF {
		if word := uint64(binary.BigEndian.Uint32(m.suffix[m.next:])); !hasFF(word) {
			m.bits, m.unread, m.next = m.bits<<32|word, m.unread+32, m.next+4
			return
		}
	}
	for range 4 {
		m.readByte()
	}
}

func (m *melDecoder) readByte() {
	b := byte(0xFF) // also in place of the twelve bits that hold Scup
	if left := len(m.suffix) - m.next; left > 2 {
		b = m.suffix[m.next]
	} else if left == 2 {
		b = m.suffix[m.next] | 0x0F
	}
	if m.previous == 0xFF {
		m.bits, m.unread = m.bits<<7|uint64(b&0x7F), m.unread+7
	} else {
		m.bits, m.unread = m.bits<<8|uint64(b), m.unread+8
	}
	m.previous = b
	m.next++
}
