package block

// MQState is a row of T.800 table C.2.
type MQState struct {
	Qe               uint16
	NextMPS, NextLPS uint8
	Switch           bool
}

// MQStates returns the MQ coder's probability states, which callers must not change.
func MQStates() *[47]MQState { return &mqStates }

var mqStates = [47]MQState{
	{0x5601, 1, 1, true}, {0x3401, 2, 6, false}, {0x1801, 3, 9, false}, {0x0AC1, 4, 12, false},
	{0x0521, 5, 29, false}, {0x0221, 38, 33, false}, {0x5601, 7, 6, true}, {0x5401, 8, 14, false},
	{0x4801, 9, 14, false}, {0x3801, 10, 14, false}, {0x3001, 11, 17, false}, {0x2401, 12, 18, false},
	{0x1C01, 13, 20, false}, {0x1601, 29, 21, false}, {0x5601, 15, 14, true}, {0x5401, 16, 14, false},
	{0x5101, 17, 15, false}, {0x4801, 18, 16, false}, {0x3801, 19, 17, false}, {0x3401, 20, 18, false},
	{0x3001, 21, 19, false}, {0x2801, 22, 19, false}, {0x2401, 23, 20, false}, {0x2201, 24, 21, false},
	{0x1C01, 25, 22, false}, {0x1801, 26, 23, false}, {0x1601, 27, 24, false}, {0x1401, 28, 25, false},
	{0x1201, 29, 26, false}, {0x1101, 30, 27, false}, {0x0AC1, 31, 28, false}, {0x09C1, 32, 29, false},
	{0x08A1, 33, 30, false}, {0x0521, 34, 31, false}, {0x0441, 35, 32, false}, {0x02A1, 36, 33, false},
	{0x0221, 37, 34, false}, {0x0141, 38, 35, false}, {0x0111, 39, 36, false}, {0x0085, 40, 37, false},
	{0x0049, 41, 38, false}, {0x0025, 42, 39, false}, {0x0015, 43, 40, false}, {0x0009, 44, 41, false},
	{0x0005, 45, 42, false}, {0x0001, 45, 43, false}, {0x5601, 46, 46, false},
}

// With Bypass, the passes from this one on are raw, except for cleanups (T.800 D.6).
const firstRawPass = 10

// SegmentPasses counts the passes of a classic block from pass (0 is the first cleanup) to the end
// of its codeword segment (T.800 tables D.8 and D.9). Where only the block's end closes the
// segment, the count is more than any block can have.
func SegmentPasses(style Style, pass int) int {
	switch {
	case style&TerminateAll != 0:
		return 1
	case style&Bypass == 0:
		return 1 << 16
	case pass < firstRawPass:
		return firstRawPass - pass
	case (pass-firstRawPass)%3 == 0:
		return 2
	}
	return 1
}

// ZeroCodingContext gives the context, 0 to 8, for the counts of a sample's significant
// neighbours (T.800 table D.1).
func ZeroCodingContext(o Orientation, horizontal, vertical, diagonal int) int {
	switch o {
	case HH:
		return diagonalContext(horizontal+vertical, diagonal)
	case HL:
		horizontal, vertical = vertical, horizontal
	}
	switch {
	case horizontal == 2:
		return 8
	case horizontal == 1 && vertical > 0:
		return 7
	case horizontal == 1:
		return 5 + min(diagonal, 1)
	case vertical > 0:
		return 2 + vertical
	}
	return min(diagonal, 2)
}

func diagonalContext(straight, diagonal int) int {
	switch {
	case diagonal >= 3:
		return 8
	case diagonal == 2:
		return 6 + min(straight, 1)
	}
	return 3*diagonal + min(straight, 2)
}

// SignContext gives the context, 9 to 13, for the horizontal and vertical contributions h and v,
// each -1, 0 or 1, and tells whether the decoded bit is the inverse of the sign (T.800 table D.3).
func SignContext(h, v int) (context int, flip bool) {
	if flip = h < 0 || h == 0 && v < 0; flip {
		h, v = -h, -v
	}
	return 9 + 3*h + v, flip
}
