package export

import (
	"bytes"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
)

// Compression is a lossless coding of a TIFF's strips. The values are part of the HTTP contract.
type Compression string

// The compressions. The zero Compression means None.
const (
	None    Compression = "none"
	Deflate Compression = "deflate"
	Zstd    Compression = "zstd"
)

func (c Compression) compresses() bool { return c == Deflate || c == Zstd }

// append adds data as one whole stream.
func (c Compression) append(dst, data []byte) []byte {
	if c == Zstd {
		return zstdEncoder().EncodeAll(data, dst)
	}
	return appendZlib(dst, data)
}

// The coders are at their fastest levels: on predicted samples, slower ones gain only a few percent.
// They fail only for a wrong option or a failed write, and they write to memory.
var (
	flateWriters = sync.Pool{New: func() any { w, _ := flate.NewWriter(nil, flate.BestSpeed); return w }}
	zlibWriters  = sync.Pool{New: func() any { w, _ := zlib.NewWriterLevel(nil, zlib.BestSpeed); return w }}
	zstdEncoder  = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithAllLitEntropyCompression(true),
			zstd.WithWindowSize(stripBytes), zstd.WithEncoderCRC(false))
		return e
	})
)

func appendZlib(dst, data []byte) []byte {
	out, w := bytes.NewBuffer(dst), zlibWriters.Get().(*zlib.Writer)
	defer zlibWriters.Put(w)
	w.Reset(out)
	_, _ = w.Write(data)
	_ = w.Close()
	return out.Bytes()
}

// appendBlocks adds deflate blocks that end on a byte and refer to nothing before them, so that more may follow.
func appendBlocks(dst, data []byte) []byte {
	out, w := bytes.NewBuffer(dst), flateWriters.Get().(*flate.Writer)
	defer flateWriters.Put(w)
	w.Reset(out)
	_, _ = w.Write(data)
	_ = w.Flush()
	return out.Bytes()
}

// joinAdler returns the Adler-32 (RFC 1950 section 8.2) of two runs of bytes, from each one's and the second's length.
func joinAdler(first, second uint32, length int) uint32 {
	const modulus = 65521
	carried := uint64(first&0xFFFF) + modulus - 1 // what the first run adds to each of the second's running sums
	low := (carried + uint64(second&0xFFFF)) % modulus
	high := (uint64(first>>16) + uint64(second>>16) + carried*uint64(length%modulus)) % modulus
	return uint32(high<<16 | low)
}
