package block

import (
	_ "embed" // for the CxtVLC table
	"strconv"
	"strings"
	"sync"
)

// cxtVLC is the pair of tables in T.814 annex C. Bit 0 of a codeword is the first one read.
//
//go:embed cxtvlc.csv
var cxtVLC string

// VLCTable returns the CxtVLC look-up, which callers must not change. Table 0 serves a block's
// first row of quads. The index is context<<7 | the next 7 bits, and an entry is
// length | u_off<<3 | rho<<4 | e_k<<8 | e_1<<12.
func VLCTable() *[2][1024]uint16 { return vlcTable() }

var vlcTable = sync.OnceValue(func() *[2][1024]uint16 {
	var tables [2][1024]uint16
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
	return &tables
})
