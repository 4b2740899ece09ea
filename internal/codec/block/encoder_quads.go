package block

import "math/bits"

// quadRow turns two rows of a block into a word for each quad, and the bits of MagSgn (T.814 7.3.5 to 7.3.8).
type quadRow struct {
	quads  [maxQuads]uint32
	fields [4 * maxQuads]field

	// The exponents of the quads' bottom samples, left and right, after a zero. A row reads one pair of lists and writes the other.
	exponents [2][2][maxQuads + 2]uint32

	rows   [3][maxSide]int32 // two with padding, and one of zeros
	width  int               // with padding
	number int
	drop   uint // the low bits of each magnitude that the cleanup leaves out
}

// rowStep is what the assembly takes of a row at a time. Rows are padded with zeros to a multiple of it.
const rowStep = 16

// A quad's word is e_k | the codeword's length<<4 | the codeword<<8, and these.
const (
	quadTakesMEL    = 1 << 7 // its context is 0
	quadSignificant = 1 << 15
	quadUShift      = 16
)

// field is some bits of a stream, and in the top byte how many.
type field uint64

const maxFieldBits = 56

func (r *quadRow) start(width int, drop uint) {
	r.width, r.number, r.drop = (width+rowStep-1)&^(rowStep-1), 0, drop
	for i := range 2 {
		clear(r.rows[i][width:r.width])
		clear(r.exponents[i][0][:r.width/2+2])
		clear(r.exponents[i][1][:r.width/2+2])
	}
}

func (r *quadRow) zeros() []int32 { return r.rows[2][:r.width] }

// padded returns the top or the bottom row, which it copies if it is too short.
func (r *quadRow) padded(which int, row []int32) []int32 {
	if len(row) == r.width {
		return row
	}
	copy(r.rows[which][:], row)
	return r.rows[which][:r.width]
}

// code fills r.quads, and returns the row's part of MagSgn.
func (r *quadRow) code(top, bottom []int32) []field {
	above, below := &r.exponents[r.number&1], &r.exponents[^r.number&1]
	codewords := &quadCodewords[min(r.number, 1)]
	fields := r.fields[:0]
	var leftRho uint32
	for q := range r.width / 2 {
		var values, exponents [4]uint32
		var rho uint32
		for j, v := range [4]int32{top[2*q], bottom[2*q], top[2*q+1], bottom[2*q+1]} {
			if magnitude := uint32(max(v, -v)) >> r.drop; magnitude != 0 {
				values[j], exponents[j] = 2*(magnitude-1)+uint32(v)>>31, uint32(bits.Len32(2*magnitude-1))
				rho |= 1 << j
			}
		}
		below[0][q+1], below[1][q+1] = exponents[1], exponents[3]
		aboveLeft, aboveRight := max(above[1][q], above[0][q+1]), max(above[1][q+1], above[0][q+2])
		context := min(aboveLeft, 1) | min(leftRho>>2, 1)<<1 | min(aboveRight, 1)<<2
		if r.number == 0 {
			context = leftRho&1 | leftRho>>1
		}
		kappa := uint32(1)
		if rho&(rho-1) != 0 {
			kappa = max(aboveLeft, aboveRight, 2) - 1
		}
		bound := max(kappa, exponents[0], exponents[1], exponents[2], exponents[3])
		var atBound uint32
		for j, exponent := range exponents {
			if exponent == bound && bound > kappa {
				atBound |= 1 << j
			}
		}
		word := uint32(codewords[context<<8|rho<<4|atBound])
		r.quads[q], leftRho = word|(bound-kappa)<<quadUShift, rho
		for todo := rho; todo != 0; todo &= todo - 1 {
			j := bits.TrailingZeros32(todo) & 3
			length := bound - word>>j&1
			fields = append(fields, field(values[j]&(1<<length-1))|field(length)<<maxFieldBits)
		}
	}
	return fields
}

// quadCodewords inverts VLCTable. The index is context<<8 | rho<<4 | the samples whose exponent is U, or none if u is 0.
// An entry is the low half of a quad's word, for the codeword that costs least with the MagSgn bits that it spares.
// The assembly reads one entry too far.
var quadCodewords = func() (tables [2][2048 + 1]uint16) {
	cost := func(word uint16) int { return int(word>>4&7) - bits.OnesCount16(word&15) }
	for t := range tables {
		for i, entry := range vlcTable[t] {
			context, length, hasU, rho, eK, e1 := i>>7, entry&7, entry&8 != 0, entry>>4&15, entry>>8&15, entry>>12
			word := eK | length<<4 | uint16(i)&(1<<length-1)<<8 | min(rho, 1)*quadSignificant
			if context == 0 {
				word |= quadTakesMEL
			}
			for atBound := range uint16(16) {
				best := &tables[t][uint16(context)<<8|rho<<4|atBound]
				if hasU == (atBound != 0) && atBound&eK == e1 && (*best == 0 || cost(word) < cost(*best)) {
					*best = word
				}
			}
		}
		tables[t][0] = quadTakesMEL // MEL alone codes an empty quad in context 0
	}
	return tables
}()

// An entry of uPairCodewords is its bits<<16 | their count, and in the first row these.
const (
	pairTakesMEL = 1 << 5
	pairIsLarge  = 1 << 6 // the MEL symbol
)

// uPairCodewords codes the two values of u in a pair of quads (T.814 7.3.6), for the first row and for the others.
// The index is the first<<5 | the second. No u of a block within MaxBits needs the extension.
var uPairCodewords = func() (tables [2][1024]uint32) {
	for i := range uint32(1024) {
		first, second := i>>5, i&31
		tables[1][i] = joinU(splitU(first), splitU(second))
		switch {
		case first == 0 || second == 0:
			tables[0][i] = tables[1][i]
		case first > 2 && second > 2:
			tables[0][i] = joinU(splitU(first-2), splitU(second-2)) | pairTakesMEL | pairIsLarge
		case first > 2:
			tables[0][i] = joinU(splitU(first), uParts{prefix: second - 1, prefixLength: 1}) | pairTakesMEL
		default:
			tables[0][i] = tables[1][i] | pairTakesMEL
		}
	}
	return tables
}()

type uParts struct{ prefix, prefixLength, suffix, suffixLength uint32 }

func splitU(u uint32) uParts {
	switch {
	case u < 3:
		return uParts{prefix: u, prefixLength: u}
	case u < 5:
		return uParts{4, 3, u - 3, 1}
	}
	return uParts{0, 3, u - 5, 5}
}

func joinU(a, b uParts) uint32 {
	code := a.prefix | (b.prefix|(a.suffix|b.suffix<<a.suffixLength)<<b.prefixLength)<<a.prefixLength
	return code<<16 | (a.prefixLength + b.prefixLength + a.suffixLength + b.suffixLength)
}
