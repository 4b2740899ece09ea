package export

import (
	"encoding/binary"
	"hash/adler32"
	"hash/crc32"
	"io"
	"math"
	"slices"

	"github.com/subband-dev/subband/internal/raster"
)

// writePNG compresses strips of rows on all cores, and joins them into the one zlib stream that PNG has.
// The standard library's encoder uses one core, would need a second copy of the picture, and writes
// neither grey with alpha, nor opaque RGBA, nor iCCP and pHYs.
func writePNG(w io.Writer, img *raster.Image, frugal bool) error {
	const zlibHeader, lastBlock = "\x78\x01", "\x03\x00" // RFC 1950 section 2.2; an empty one, RFC 1951 section 3.2.6
	sample, height := commonType(img), img.Bands[0].Height
	if _, err := w.Write(pngHead(img, sample.bytes)); err != nil {
		return err
	}
	lineBytes := 1 + img.Bands[0].Width*len(img.Bands)*sample.bytes
	rows := rowsPerStrip(lineBytes, height)
	checksums := make([]uint32, (height+rows-1)/rows)
	lengthOf := func(strip int) int { return min(rows, height-strip*rows) * lineBytes }
	err := writeStrips(w, len(checksums), rows*lineBytes, frugal, func(i int, chunk []byte) []byte {
		chunk = append(chunk, "....IDAT"...)
		if i == 0 {
			chunk = append(chunk, zlibHeader...)
		}
		withScratch(lengthOf(i), func(lines []byte) {
			filterRows(lines, img.Bands, i*rows, sample)
			checksums[i], chunk = adler32.Checksum(lines), appendBlocks(chunk, lines)
		})
		return sealChunk(chunk)
	})
	if err != nil {
		return err
	}
	checksum := adler32.Checksum(nil)
	for i, more := range checksums {
		checksum = joinAdler(checksum, more, lengthOf(i))
	}
	tail := appendChunk(nil, "IDAT", binary.BigEndian.AppendUint32([]byte(lastBlock), checksum))
	_, err = w.Write(appendChunk(tail, "IEND", nil))
	return err
}

func pngHead(img *raster.Image, size int) []byte {
	colorType := [...]byte{1: 0, 2: 4, 3: 2, 4: 6}[len(img.Bands)]
	header := append(twoWords(img.Bands[0].Width, img.Bands[0].Height), byte(8*size), colorType, 0, 0, 0)
	head := appendChunk([]byte("\x89PNG\r\n\x1a\n"), "IHDR", header)
	if icc := grayOrRGBProfile(img); icc != nil {
		head = appendChunk(head, "iCCP", appendZlib([]byte("ICC profile\x00\x00"), icc))
	}
	if x, y, ok := density(img.Meaning, 1, math.MaxInt32); ok {
		const perMetre = 1
		head = appendChunk(head, "pHYs", append(twoWords(x, y), perMetre))
	}
	return head
}

// density returns whole pixels per unit, if the resolution is known and lies within 1 and limit.
func density(m raster.Meaning, unitMetres, limit float64) (x, y int, ok bool) {
	fx, fy := math.Round(m.ResolutionX*unitMetres), math.Round(m.ResolutionY*unitMetres)
	return int(fx), int(fy), min(fx, fy) >= 1 && max(fx, fy) <= limit
}

func twoWords(a, b int) []byte {
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(a)), uint32(b))
}

// filterRows fills lines with the rows from top on, each behind its filter type. It predicts each byte
// from its neighbours to the left and above (PNG section 9.2, Average), eight at a time.
func filterRows(lines []byte, bands []raster.Band, top int, sample sampleType) {
	const average, tops, evenBytes = 3, 0x8080808080808080, 0x00FF00FF00FF00FF
	order, width, pixelBytes := binary.LittleEndian, bands[0].Width, len(bands)*sample.bytes
	rowBytes := width * pixelBytes
	padded := pixelBytes + rowBytes + 8 // with a pixel of zeros before the row, and room for whole words after it
	withScratch(2*padded, func(scratch []byte) {
		clear(scratch)
		row, above := scratch[:padded], scratch[padded:]
		if top > 0 {
			interleave(above[pixelBytes:][:rowBytes], bands, (top-1)*width, sample)
		}
		for line := range slices.Chunk(lines, 1+rowBytes) {
			interleave(row[pixelBytes:][:rowBytes], bands, top*width, sample)
			line[0], line = average, line[1:]
			for i := 0; i < rowBytes; i += 8 {
				left, up := order.Uint64(row[i:]), order.Uint64(above[pixelBytes+i:])
				word := subtractLanes(order.Uint64(row[pixelBytes+i:]), left&up+(left^up)>>1&^tops, tops)
				if sample.bytes == 2 { // to big-endian
					word = word&evenBytes<<8 | word>>8&evenBytes
				}
				if i+8 <= rowBytes {
					order.PutUint64(line[i:], word)
				} else {
					copy(line[i:], order.AppendUint64(make([]byte, 0, 8), word))
				}
			}
			row, above, top = above, row, top+1
		}
	})
}

func appendChunk(dst []byte, kind string, body []byte) []byte {
	return append(dst, sealChunk(append([]byte("...."+kind), body...))...)
}

// sealChunk takes four spare bytes, a chunk's type and its body. It fills in the length, and adds the CRC.
func sealChunk(chunk []byte) []byte {
	binary.BigEndian.PutUint32(chunk, uint32(len(chunk)-8))
	return binary.BigEndian.AppendUint32(chunk, crc32.ChecksumIEEE(chunk[4:]))
}
