package codestream

import "errors"

// errMarkerInHeader stands for a byte after 0xFF whose stuffed bit is set.
var errMarkerInHeader = errors.New("a marker within a packet header")

// headerBits reads packet headers, most significant bit first and without the bit stuffed after
// each 0xFF (T.800 B.10.1). After a failure it gives zeros, and err tells.
type headerBits struct {
	data  []byte // the bytes at hand
	used  int
	value uint64 // its low `count` bits are unread
	count uint
	wasFF bool
	err   error

	padding uint32 // the bits that align skipped

	// More bytes come from ahead, unless the headers are packed and data has them all.
	ahead      *readAhead
	start, end int64 // the offset of data, and the end of what may be read
}

func (b *headerBits) openPacked(headers []byte) {
	*b = headerBits{data: headers, end: int64(len(headers))}
}

func (b *headerBits) open(w *readAhead, offset, end int64) {
	*b = headerBits{ahead: w, start: offset, end: end}
}

// offset is that of the next byte.
func (b *headerBits) offset() int64 { return b.start + int64(b.used) }

func (b *headerBits) bit() uint32 {
	if b.count == 0 {
		b.load()
	}
	b.count--
	return uint32(b.value>>(b.count&63)) & 1
}

// read returns a number of up to 32 bits.
func (b *headerBits) read(n uint) uint32 {
	for b.count < n {
		b.load()
	}
	b.count -= n
	return uint32(b.value >> (b.count & 63) & (1<<(n&63) - 1))
}

func (b *headerBits) load() {
	next := b.byte()
	if b.wasFF {
		if next > 0x7F && b.err == nil {
			b.err = errMarkerInHeader
		}
		b.value, b.count = b.value<<7|uint64(next&0x7F), b.count+7
	} else {
		b.value, b.count = b.value<<8|uint64(next), b.count+8
	}
	b.wasFF = next == 0xFF
}

func (b *headerBits) byte() byte {
	if b.used == len(b.data) && !b.fetch() {
		return 0
	}
	b.used++
	return b.data[b.used-1]
}

// fetch moves on to the next bytes. A long header gets ever longer reads.
func (b *headerBits) fetch() bool {
	const longest = 16 << 10
	offset := b.offset()
	if b.err == nil && offset >= b.end {
		b.err = errPastEnd
	}
	if b.err != nil {
		return false
	}
	need := min(max(2*int64(len(b.data)), 1), longest, b.end-offset)
	b.data, b.err = b.ahead.From(offset, need, b.end)
	b.start, b.used = offset, 0
	return b.err == nil
}

// align ends a header. One that would end in 0xFF has another byte.
func (b *headerBits) align() {
	if b.wasFF {
		b.load()
	}
	b.padding, b.wasFF = b.read(b.count), false
}
