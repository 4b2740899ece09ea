package block

import (
	"encoding/binary"
	"math/bits"
)

// streamBytes is more than a block can read from any one stream: 31 bits for each sample.
const streamBytes = 1 << 14

const vectorBytes = 32

// bitStream holds one of an HT block's streams with the stuffed bits taken out (T.814 7.1), first
// bit lowest, so that reading is a load and a shift.
type bitStream struct {
	bytes [streamBytes + 32]byte
	end   uint // from this byte on there is only fill

	vectors bool // whether the assembly may serve this block
}

// peek returns at least 57 bits from a position on.
func (s *bitStream) peek(position uint) uint64 {
	at := min(position>>3, s.end) % streamBytes
	return binary.LittleEndian.Uint64(s.bytes[at:]) >> (position & 7)
}

const (
	everyByte = 0x0101010101010101
	sevenLow  = 1<<56 - 1
)

// hasFF reports whether any byte of word is 0xFF.
func hasFF(word uint64) bool { return (^word-everyByte)&word&(0x80*everyByte) != 0 }

// bitWriter is the tail of a bitStream that is being filled.
type bitWriter struct {
	pending  uint64 // the bits of the last byte, if it is incomplete
	position uint
}

// put appends a value of at most 56 bits.
func (s *bitStream) put(w bitWriter, value uint64, length uint) bitWriter {
	all := w.pending | value<<(w.position&7)
	binary.LittleEndian.PutUint64(s.bytes[w.position>>3%streamBytes:], all)
	return bitWriter{all >> ((w.position&7 + length) & 56), w.position + length}
}

func (s *bitStream) finish(w bitWriter, fill uint64) {
	s.end = w.position>>3 + 1
	binary.LittleEndian.PutUint64(s.bytes[s.end-1:], w.pending|fill<<(w.position&7))
	binary.LittleEndian.PutUint64(s.bytes[s.end:], fill)
}

// loadForward takes a MagSgn or SigProp stream, in which a byte after 0xFF gives seven bits.
func (s *bitStream) loadForward(data []byte, fill uint64) {
	var w bitWriter
	var previous byte
	if s.vectors && len(data) > vectorBytes {
		var read int
		w, read = s.vectorForward(data)
		previous, data = data[read-1], data[read:]
	}
	for len(data) > 0 && w.position < 8*(streamBytes-16) {
		if len(data) >= 8 && previous != 0xFF {
			if word := binary.LittleEndian.Uint64(data) & sevenLow; !hasFF(word) {
				w, data = s.put(w, word, 56), data[7:]
				continue
			}
		}
		if previous == 0xFF {
			w = s.put(w, uint64(data[0]&0x7F), 7)
		} else {
			w = s.put(w, uint64(data[0]), 8)
		}
		previous, data = data[0], data[1:]
	}
	s.finish(w, fill)
}

func isShortBackward(previous, b byte) bool { return previous > 0x8F && b&0x7F == 0x7F }

// loadBackward takes a VLC or MagRef stream, in which a byte after one above 0x8F gives seven bits
// if those are all ones. The bits of w come first, and previous is the byte that they came from.
func (s *bitStream) loadBackward(w bitWriter, previous byte, data []byte) {
	n := len(data)
	if s.vectors && n > vectorBytes {
		w, n = s.vectorBackward(w, previous, data)
		previous = data[n]
	}
	for n > 0 {
		if n >= 8 {
			word := bits.ReverseBytes64(binary.LittleEndian.Uint64(data[n-8:])) & sevenLow
			if !hasFF(word | 0x80*everyByte) {
				w, previous, n = s.put(w, word, 56), byte(word>>48), n-7
				continue
			}
		}
		n--
		if isShortBackward(previous, data[n]) {
			w = s.put(w, 0x7F, 7)
		} else {
			w = s.put(w, uint64(data[n]), 8)
		}
		previous = data[n]
	}
	s.finish(w, 0)
}
