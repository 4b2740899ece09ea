package coding

import (
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/subband-dev/subband/internal/format/array"
)

// The values of Predictor.
const (
	noPredictor = 1 + iota
	horizontalPredictor
	floatPredictor
)

// undoPredictor turns rows of differences into little-endian samples.
func (c *Coding) undoPredictor(data []byte, rowBytes int) {
	size := c.format.SampleBytes()
	switch c.predictor {
	case horizontalPredictor: // TIFF 6.0 section 14
		if c.bigEndian {
			array.Swap(data, size)
		}
		sum := [...]func([]byte, int){1: sumRow[uint8], 2: sumRow[uint16], 4: sumRow[uint32], 8: sumRow[uint64]}[size]
		for row := range slices.Chunk(data, rowBytes) {
			sum(row, c.samples)
		}
	case floatPredictor: // Technical Note 3: a row holds its samples' highest bytes first, then their next bytes
		planes, count := make([]byte, rowBytes), rowBytes/size
		for row := range slices.Chunk(data, rowBytes) {
			copy(planes, row)
			sumRow[uint8](planes, c.samples)
			for place := range size {
				for i, b := range planes[(size-1-place)*count:][:count] {
					row[i*size+place] = b
				}
			}
		}
	}
}

// sumRow adds to each value the one a pixel before it. The hosts that Subband runs on are little-endian.
func sumRow[T uint8 | uint16 | uint32 | uint64](data []byte, samples int) {
	row := unsafe.Slice((*T)(unsafe.Pointer(&data[0])), len(data)/int(unsafe.Sizeof(T(0))))
	for first := range samples {
		var sum T
		for i := first; i < len(row); i += samples {
			sum += row[i]
			row[i] = sum
		}
	}
}

// unpack widens rows of samples that are packed from the highest bit on to their type, in place.
// It goes backwards, so that no row overwrites one that is still packed.
func (c *Coding) unpack(data []byte, rowBytes, rows int) {
	const slack = 8 // lets a word be read at any byte of the row
	depth, size, count := c.format.Depth, c.format.SampleBytes(), c.size.X*c.samples
	packed := make([]byte, rowBytes+slack)
	for y := rows - 1; y >= 0; y-- {
		copy(packed, data[y*rowBytes:][:rowBytes])
		if depth == 24 && c.bigEndian { // libtiff swaps these, and GDAL then reads them as packed
			array.Swap(packed[:rowBytes], 3)
		}
		row := data[y*count*size:][:count*size]
		for i := range count {
			at, skipped := i*depth/8, i*depth%8
			value := (binary.BigEndian.Uint64(packed[at:])<<skipped | uint64(packed[at+8])>>(8-skipped)) >> (64 - depth)
			for k := range size {
				row[i*size+k] = byte(value >> (8 * k))
			}
		}
	}
}
