package block

// melSymbols is more than a block can use: one for each quad and each pair in the first row, and
// the rest of a run.
const melSymbols = 2048

// melDecoder expands the MEL stream (T.814 7.3.3) a row of quads ahead of its use, which keeps
// calls out of the loop over quads.
type melDecoder struct {
	symbols [melSymbols]int8 // 0, or -1 for a one: a mask
	count   uint
	state   int

	suffix   []byte // the last Scup bytes of the cleanup segment
	next     int
	previous byte
	bits     uint64 // the unread ones are the low `unread` bits, first bit highest
	unread   uint
}

var melExponents = [13]uint{0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 4, 5}

func (m *melDecoder) start(suffix []byte) {
	clear(m.symbols[:m.count])
	m.count, m.state, m.suffix, m.next, m.previous, m.unread = 0, 0, suffix, 0, 0, 0
}

// expand decodes until there are at least count symbols.
func (m *melDecoder) expand(count uint) {
	for m.count < count {
		if m.unread < 6 {
			m.readByte()
		}
		exponent := melExponents[m.state]
		m.unread--
		if m.bits>>(m.unread&63)&1 == 1 {
			m.count += 1 << (exponent & 7)
			m.state = min(m.state+1, len(melExponents)-1)
			continue
		}
		m.unread -= exponent
		m.count += uint(m.bits>>(m.unread&63))&(1<<(exponent&7)-1) + 1
		m.symbols[(m.count-1)%melSymbols] = -1
		m.state = max(m.state-1, 0)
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
