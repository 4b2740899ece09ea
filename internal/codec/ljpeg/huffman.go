package ljpeg

import "errors"

const (
	longestCode = 16
	quickBits   = 9
)

var errBadTable = errors.New("a JPEG Huffman table makes no sense")

// huffman decodes the categories of differences (annex C and F.2.2.3).
type huffman struct {
	quick [1 << quickBits]struct{ length, category uint8 } // by the next bits; a length of 0 for a longer code

	// By length: the code after the last one, and what to add to a code for its place in categories.
	end, place [longestCode + 1]int
	categories []byte
}

func newHuffman(counts, categories []byte) (*huffman, error) {
	h, code, place := &huffman{categories: categories}, 0, 0
	for length := 1; length <= longestCode; length++ {
		h.place[length] = place - code
		for range counts[length-1] {
			if code >= 1<<length {
				return nil, errBadTable
			}
			if spare := quickBits - length; spare >= 0 {
				for i := code << spare; i < (code+1)<<spare; i++ {
					h.quick[i].length, h.quick[i].category = uint8(length), categories[place]
				}
			}
			code, place = code+1, place+1
		}
		h.end[length], code = code, 2*code
	}
	return h, nil
}

// bitReader reads entropy-coded data, without the zero stuffed after each 0xFF. At a marker it gives zeros.
type bitReader struct {
	data    []byte
	value   uint64 // the unread bits, from the top
	count   int
	filler  int  // how many of the bits that were loaded lie beyond the data
	invalid bool // a code was in no table
}

func (b *bitReader) refill() {
	for ; b.count <= 56; b.count += 8 {
		switch {
		case len(b.data) > 0 && b.data[0] != 0xFF:
			b.value |= uint64(b.data[0]) << (56 - b.count)
			b.data = b.data[1:]
		case len(b.data) > 1 && b.data[1] == 0:
			b.value |= 0xFF << (56 - b.count)
			b.data = b.data[2:]
		default:
			b.filler += 8
		}
	}
}

// difference reads one (H.1.2.2).
func (b *bitReader) difference(h *huffman) int32 {
	if b.count < 2*longestCode {
		b.refill()
	}
	entry := h.quick[b.value>>(64-quickBits)]
	length, category := int(entry.length), int(entry.category)
	if length == 0 {
		length, category = b.longCode(h)
	}
	b.value, b.count = b.value<<length, b.count-length
	switch {
	case category == 0:
		return 0
	case category >= 16: // It has no further bits.
		b.invalid = b.invalid || category > 16
		return 1 << 15
	}
	bits := int32(b.value >> (64 - category))
	b.value, b.count = b.value<<category, b.count-category
	if bits>>(category-1) == 0 {
		return bits - 1<<category + 1
	}
	return bits
}

func (b *bitReader) longCode(h *huffman) (length, category int) {
	for length = quickBits + 1; length <= longestCode; length++ {
		if code := int(b.value >> (64 - length)); code < h.end[length] {
			return length, int(h.categories[code+h.place[length]])
		}
	}
	b.invalid = true
	return longestCode, 0
}

// check reports what went wrong since the reader began.
func (b *bitReader) check() error {
	switch {
	case b.filler > b.count:
		return errShort
	case b.invalid:
		return errors.New("the JPEG data has a code that is not in its Huffman table")
	}
	return nil
}

// finish returns what follows the coded data. More than its padding shows that it was misread.
func (b *bitReader) finish() ([]byte, error) {
	const mostPadding = 23 // Some encoders add a byte or two.
	if b.refill(); b.count-b.filler > mostPadding {
		return nil, errors.New("the JPEG data goes on after its last sample")
	}
	return b.data, nil
}
