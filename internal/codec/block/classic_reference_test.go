package block

// referenceMQ follows the flow charts of T.800 C.3, and reads raw bits too.
type referenceMQ struct {
	data       []byte
	at, count  int
	a, c       uint32
	state, mps [19]uint8
}

func (m *referenceMQ) byteAt(i int) uint32 {
	if i >= len(m.data) {
		return 0xFF
	}
	return uint32(m.data[i])
}

func (m *referenceMQ) reset() {
	m.state, m.mps = [19]uint8{0: 4, 17: 3, 18: 46}, [19]uint8{}
}

func (m *referenceMQ) start(data []byte, raw bool) {
	m.data, m.at, m.count, m.c = data, 0, 0, 0
	if !raw {
		m.c = m.byteAt(0) << 16
		m.byteIn()
		m.a, m.c, m.count = 0x8000, m.c<<7, m.count-7
	}
}

func (m *referenceMQ) byteIn() {
	switch next := m.byteAt(m.at + 1); {
	case m.byteAt(m.at) != 0xFF:
		m.at, m.c, m.count = m.at+1, m.c+next<<8, 8
	case next > 0x8F:
		m.c, m.count = m.c+0xFF00, 8
	default:
		m.at, m.c, m.count = m.at+1, m.c+next<<9, 7
	}
}

func (m *referenceMQ) decode(context int) int {
	state, decision := MQStates()[m.state[context]], int(m.mps[context])
	qe := uint32(state.Qe)
	m.a -= qe
	lps := m.a < qe
	if m.c>>16 < qe {
		m.a, lps = qe, !lps
	} else if m.c -= qe << 16; m.a&0x8000 != 0 {
		return decision
	}
	m.state[context] = state.NextMPS
	if lps {
		m.state[context], decision = state.NextLPS, 1-decision
		m.mps[context] ^= uint8(bit(state.Switch))
	}
	for m.a&0x8000 == 0 {
		if m.count == 0 {
			m.byteIn()
		}
		m.a, m.c, m.count = m.a<<1, m.c<<1, m.count-1
	}
	return decision
}

func (m *referenceMQ) rawBit() int {
	if m.count == 0 {
		m.count, m.c, m.at = 8-bit(m.c == 0xFF), m.byteAt(m.at), m.at+1
	}
	m.count--
	return int(m.c >> m.count & 1)
}

// referenceClassic decodes sample by sample, as T.800 annex D tells it.
type referenceClassic struct {
	Coding
	mq      referenceMQ
	samples []sample
	plane   int // counted from 1, as Nb is
	raw     bool
}

func decodeReferenceClassic(c Coding, segments [][]byte) ([]int32, Status) {
	r := referenceClassic{Coding: c, samples: make([]sample, int(c.Width)*int(c.Height))}
	for pass := range int(c.Passes) {
		r.plane = int(c.Skipped) + 1 + (pass+2)/3
		wasRaw := r.raw
		r.raw = c.Style&Bypass != 0 && r.plane > int(c.Skipped)+4 && pass%3 != 0
		if pass == 0 || c.Style&Reset != 0 {
			r.mq.reset()
		}
		if pass == 0 || c.Style&TerminateAll != 0 || r.raw != wasRaw {
			r.mq.start(segments[0], r.raw)
			segments = segments[1:]
		}
		for top := 0; top < int(c.Height); top += 4 {
			for x := range int(c.Width) {
				r.column(pass%3, x, top)
			}
		}
		if pass%3 == 0 && c.Style&SegmentationSymbols != 0 {
			symbol := [4]int{r.mq.decode(18), r.mq.decode(18), r.mq.decode(18), r.mq.decode(18)}
			if ranDry := len(segments) == 0 && r.mq.at >= len(r.mq.data)-1; symbol != [4]int{1, 0, 1, 0} && !ranDry {
				return nil, BadSegmentationSymbol
			}
		}
	}
	return midpoints(c, r.samples), OK
}

func (r *referenceClassic) column(kind, x, y int) {
	end := min(y+4, int(r.Height))
	if kind == 0 && end == y+4 && r.quiet(x, y) && r.quiet(x, y+1) && r.quiet(x, y+2) && r.quiet(x, y+3) {
		if r.mq.decode(17) == 0 {
			return
		}
		y += 2*r.mq.decode(18) + r.mq.decode(18)
		r.makeSignificant(x, y)
	}
	for ; y < end; y++ {
		s := r.at(x, y)
		switch context := r.context(x, y); {
		case s.planes == r.plane:
		case s.magnitude != 0 && kind == 2:
			if context = 14 + bit(context != 0); s.magnitude > 1 {
				context = 16
			}
			s.magnitude, s.planes = 2*s.magnitude+int64(r.bit(context)), r.plane
		case s.magnitude == 0 && (kind == 0 || kind == 1 && context != 0):
			if s.planes = r.plane; r.bit(context) == 1 {
				r.makeSignificant(x, y)
			}
		}
	}
}

func (r *referenceClassic) at(x, y int) *sample { return &r.samples[y*int(r.Width)+x] }

func (r *referenceClassic) quiet(x, y int) bool {
	return r.at(x, y).magnitude == 0 && r.at(x, y).planes != r.plane && r.context(x, y) == 0
}

func (r *referenceClassic) bit(context int) int {
	if r.raw {
		return r.mq.rawBit()
	}
	return r.mq.decode(context)
}

// sign is -1, 0 or 1 for the neighbour at (x+dx, y+dy).
func (r *referenceClassic) sign(x, y, dx, dy int) int {
	hidden := r.Style&Causal != 0 && dy == 1 && y%4 == 3
	if x, y = x+dx, y+dy; hidden || x < 0 || y < 0 || x >= int(r.Width) || y >= int(r.Height) {
		return 0
	}
	return bit(r.at(x, y).magnitude != 0) * (1 - 2*bit(r.at(x, y).negative))
}

func (r *referenceClassic) context(x, y int) int {
	count := func(dx, dy int) int { return r.sign(x, y, dx, dy)&1 + r.sign(x, y, -dx, -dy)&1 }
	return ZeroCodingContext(r.Orientation, count(1, 0), count(0, 1), count(1, 1)+count(1, -1))
}

func (r *referenceClassic) makeSignificant(x, y int) {
	lean := func(dx, dy int) int { return min(max(r.sign(x, y, dx, dy)+r.sign(x, y, -dx, -dy), -1), 1) }
	context, flip := SignContext(lean(1, 0), lean(0, 1))
	*r.at(x, y) = sample{magnitude: 1, negative: r.bit(context) != bit(flip && !r.raw), planes: r.plane}
}
