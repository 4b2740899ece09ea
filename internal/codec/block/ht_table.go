package block

import (
	_ "embed" // for the CxtVLC table
	"strconv"
	"strings"
)

// cxtVLC is the pair of tables in T.814 annex C. Bit 0 of a codeword is the first one read.
//
//go:embed cxtvlc.csv
var cxtVLC string

// VLCTable returns the CxtVLC look-up, which callers must not change. Table 0 serves a block's
// first row of quads. The index is context<<7 | the next 7 bits, and an entry is
// length | u_off<<3 | rho<<4 | e_k<<8 | e_1<<12.
func VLCTable() *[2][1024]uint16 { return &vlcTable }

var vlcTable = expandCxtVLC()

func expandCxtVLC() (tables [2][1024]uint16) {
	for _, line := range strings.Fields(cxtVLC)[1:] {
		var cell [8]int
		for i, text := range strings.Split(line, ",") {
			value, err := strconv.Atoi(text)
			if err != nil {
				panic("cxtvlc.csv: " + err.Error())
			}
			cell[i] = value
		}
		table, context, codeword, length := cell[0], cell[1], cell[6], cell[7]
		rho, uOff, eK, e1 := cell[2], cell[3], cell[4], cell[5]
		for next := codeword; next < 128; next += 1 << length {
			tables[table][context<<7|next] = uint16(length | uOff<<3 | rho<<4 | eK<<8 | e1<<12)
		}
	}
	return tables
}

// uCode tells how a pair of quads codes its two values of u (T.814 7.3.6): each is its base plus
// its suffix. The suffixes follow both prefixes.
//
// A suffix of 28 or more would be followed by an extension. None is read, since u is then at
// least 33 and the block fails whatever follows.
//
// Bases and masks have the first quad's in bits 16 to 23, and the second's in bits 48 to 55.
// Multiplying the next 16 bits by spread brings each suffix there.
type uCode struct {
	bases, masks, spread uint64
	length               uint64
}

// values gives the first quad's u in bits 16 to 31, and the second's in bits 48 to 63.
func (c *uCode) values(next uint64) uint64 { return c.bases + uint64(uint16(next))*c.spread&c.masks }

// The modes below these are the first quad's u_off plus twice the second's. In the first row of
// quads, a MEL symbol chooses between these two when both are set.
const (
	uModeMELZero = 4
	uModeMELOne  = 5
)

// uCodes is indexed by mode<<6 | the next 6 bits.
var uCodes = expandUCodes()

func expandUCodes() (codes [512]uCode) {
	for i := range (uModeMELOne + 1) << 6 {
		mode, next := i>>6, uint8(i&63)
		var first, second uPrefix
		if mode&1 != 0 || mode == uModeMELZero {
			first = readUPrefix(next)
		}
		if next >>= first.length; mode == uModeMELZero && first.value > 2 {
			second = uPrefix{value: 1 + next&1, length: 1}
		} else if mode >= 2 {
			second = readUPrefix(next)
		}
		if mode == uModeMELOne {
			first.value, second.value = first.value+2, second.value+2
		}
		firstSuffix := first.length + second.length
		secondSuffix := firstSuffix + first.suffixLength
		codes[i] = uCode{
			bases:  uint64(first.value)<<16 | uint64(second.value)<<48,
			masks:  (1<<first.suffixLength-1)<<16 | (1<<second.suffixLength-1)<<48,
			spread: 1<<(16-firstSuffix) | 1<<(48-secondSuffix),
			length: uint64(secondSuffix + second.suffixLength),
		}
	}
	return codes
}

type uPrefix struct{ value, length, suffixLength uint8 }

func readUPrefix(next uint8) uPrefix {
	switch {
	case next&1 != 0:
		return uPrefix{1, 1, 0}
	case next&2 != 0:
		return uPrefix{2, 2, 0}
	case next&4 != 0:
		return uPrefix{3, 3, 1}
	}
	return uPrefix{5, 3, 5}
}
