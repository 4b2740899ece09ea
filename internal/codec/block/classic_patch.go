package block

// patch is the state of eight columns of a stripe, a bit for each sample. With a border that
// repeats the neighbouring patches, that makes 10 columns of 6 rows, and bit 6*column+row:
//
//	0 |  6 12 .. 48 | 54
//	--+-------------+---
//	1 |  7 13 .. 49 | 55
//	:    :  :     :    :
//	4 | 10 16 .. 52 | 58
//	--+-------------+---
//	5 | 11 17 .. 53 | 59
//
// So rising bits are the scan order, and a shift brings any sample's neighbourhood to the bottom.
type patch struct {
	significant, negative uint64 // these two have the border
	visited               uint64 // coded by this bit-plane's significance pass
	refined               uint64
	inside                uint64 // the samples that the block has
	origin                uint   // where its first sample lies among the block's values
}

const (
	patchWidth  = 8
	columnBits  = 6
	firstSample = columnBits + 1

	everyColumn = (1<<(10*columnBits) - 1) / (1<<columnBits - 1)
	innerBits   = 0b011110 * everyColumn &^ (63 | 63<<(9*columnBits))
	topRow      = innerBits & (everyColumn << 1)
	bottomRow   = innerBits & (everyColumn << 4)

	// Masks for a neighbourhood at the bottom of a word, which has its sample at firstSample.
	neighbourBits = 0b111_000101_000111
	straightBits  = 0b010_000101_000010
	laterBits     = 0b111_000100_000000 // the neighbours that come later in the scan

	// columnAndNeighbours covers a whole column and those on either side.
	columnAndNeighbours = 1<<(3*columnBits) - 1
)

// patchSlots has room for any block's patches, and a ring of unused ones round them.
const patchSlots = 1024

// withNeighbours adds all neighbours to a set of samples. It is right for the inner bits.
func withNeighbours(set uint64) uint64 {
	set |= set<<1 | set>>1
	return set | set<<columnBits | set>>columnBits
}

// fold packs a neighbourhood into 9 bits: the left column, the right one, then its own.
func fold(neighbourhood uint64) uint64 { return (neighbourhood | neighbourhood>>9) & 511 }

// zeroContexts gives the context for a folded neighbourhood of significance.
var zeroContexts = func() (table [4][512]uint8) {
	for o := range table {
		for folded := range table[o] {
			at := func(i int) int { return folded >> i & 1 }
			table[o][folded] = uint8(ZeroCodingContext(Orientation(o), at(1)+at(4), at(6)+at(8), at(0)+at(2)+at(3)+at(5)))
		}
	}
	return table
}()

// signContexts gives context<<1 | flip. The index has the significance of the four straight
// neighbours where fold puts it, and each one's sign in the bit below.
var signContexts = func() (table [512]uint8) {
	for folded := range table {
		at := func(i int) int { return folded >> i & 1 * (1 - 2*(folded>>(i-1)&1)) }
		context, flip := SignContext(min(max(at(1)+at(4), -1), 1), min(max(at(6)+at(8), -1), 1))
		if table[folded] = uint8(context << 1); flip {
			table[folded]++
		}
	}
	return table
}()

// layOut clears the patches for a new block.
func (d *classicDecoder) layOut(width, height int) {
	across, stripes := (width+patchWidth-1)/patchWidth, (height+3)/4
	d.patchStride = across + 1
	d.firstPatch, d.endPatch = d.patchStride+1, (stripes+1)*d.patchStride
	clear(d.patches[:d.endPatch+d.patchStride+1])
	for y := range stripes {
		rows := uint64(1<<min(height-4*y, 4)-1) << 1 * everyColumn
		for x := range across {
			columns := uint64(1<<(columnBits*min(width-patchWidth*x, patchWidth))-1) << columnBits
			d.patches[d.firstPatch+y*d.patchStride+x] = patch{inside: rows & columns, origin: uint(4*y*width + patchWidth*x)}
		}
	}
	for i := range patchWidth * columnBits {
		d.offsets[i] = uint16(i%columnBits*width + i/columnBits)
	}
}

// share stores the significance and signs of patch i, and copies them to the borders round it.
func (d *classicDecoder) share(i int, significant, negative uint64) {
	if significant == d.patches[i].significant {
		return
	}
	d.shareAcross(i, significant&innerBits, negative&innerBits)
	d.shareAcross(i+d.patchStride, significant&bottomRow>>4, negative&bottomRow>>4)
	if !d.causal {
		d.shareAcross(i-d.patchStride, significant&topRow<<4, negative&topRow<<4)
	}
}

func (d *classicDecoder) shareAcross(i int, significant, negative uint64) {
	const span, used = patchWidth * columnBits, 1<<(10*columnBits) - 1
	p := (*[3]patch)(d.patches[i-1:])
	p[0].significant |= significant << span & used
	p[0].negative |= negative << span & used
	p[1].significant |= significant
	p[1].negative |= negative
	p[2].significant |= significant >> span
	p[2].negative |= negative >> span
}
