package block

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// An encoder first collects each stream in a bitStream, and then stuffs it as a whole (T.814 7.1).

func (s *bitStream) putFields(w bitWriter, fields []field) bitWriter {
	for _, f := range fields {
		w = s.put(w, uint64(f&sevenLow), uint(f>>maxFieldBits))
	}
	return w
}

// room returns out with space for a stream of so many bits, stuffed, and for a store beyond its end.
func room(out []byte, length uint) []byte {
	out = slices.Grow(out, int(length/7)+16)
	return out[:cap(out)]
}

// firstFF counts the bytes before the first 0xFF among the low seven of word, or gives 7.
func firstFF(word uint64) uint {
	return uint(bits.TrailingZeros64((^word-everyByte)&word&(0x80*everyByte)|1<<63)) / 8
}

// appendForward is the inverse of loadForward. The last byte is completed from fill.
func (s *bitStream) appendForward(out []byte, w bitWriter, fill uint64) []byte {
	s.finish(w, fill)
	n := uint(len(out))
	out = room(out, w.position)
	for position := uint(0); position < w.position; {
		word := s.peek(position)
		binary.LittleEndian.PutUint64(out[n:], word)
		if !hasFF(word&sevenLow) && position+56 <= w.position {
			n, position = n+7, position+56
			continue
		}
		whole := min(firstFF(word)+1, 7, (w.position-position+7)/8)
		n, position = n+whole, position+8*whole
		if out[n-1] == 0xFF && position < w.position {
			out[n] = byte(s.peek(position)) & 0x7F
			n, position = n+1, position+7
		}
	}
	return out[:n]
}

// appendBackward is the inverse of loadBackward. It also gives a mask of the bits that count in the stream's last
// byte, which comes first.
func (s *bitStream) appendBackward(out []byte, w bitWriter) (_ []byte, used byte) {
	s.finish(w, 0)
	start := len(out)
	n, previous := start, byte(0xFF)
	out = room(out, w.position)
	for position := uint(0); position < w.position; {
		word := s.peek(position)
		if !hasFF((word|0x80*everyByte)&sevenLow) && position+56 < w.position {
			binary.LittleEndian.PutUint64(out[n:], word)
			n, position, previous = n+7, position+56, byte(word>>48)
			continue
		}
		b, length := byte(word), uint(8)
		if used = 1<<min(w.position-position, 8) - 1; isShortBackward(previous, b) {
			b, length, used = 0x7F, 7, 0xFF
		}
		out[n], previous = b, b
		n, position = n+1, position+length
	}
	slices.Reverse(out[start:n])
	return out[:n], used
}
