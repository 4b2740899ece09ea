package export

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"slices"

	"github.com/subband-dev/subband/internal/raster"
)

// writePNG streams rows. The standard library's encoder would need a second copy of the
// picture, and writes neither grey with alpha, nor opaque RGBA, nor iCCP and pHYs.
func writePNG(w io.Writer, img *raster.Image) error {
	sample := commonType(shapesOf(img))
	if _, err := w.Write(pngHead(img, sample.bytes)); err != nil {
		return err
	}
	chunks := bufio.NewWriterSize(idatWriter{w}, 64<<10)
	deflater, err := zlib.NewWriterLevel(chunks, zlib.BestSpeed)
	if err != nil {
		return err
	}
	if err := writePNGRows(deflater, img, sample); err != nil {
		return err
	}
	if err := errors.Join(deflater.Close(), chunks.Flush()); err != nil {
		return err
	}
	_, err = w.Write(appendChunk(nil, "IEND", nil))
	return err
}

func pngHead(img *raster.Image, size int) []byte {
	colorType := [...]byte{1: 0, 2: 4, 3: 2, 4: 6}[len(img.Bands)]
	header := append(twoWords(img.Bands[0].Width, img.Bands[0].Height), byte(8*size), colorType, 0, 0, 0)
	head := appendChunk([]byte("\x89PNG\r\n\x1a\n"), "IHDR", header)
	if icc := grayOrRGBProfile(img); icc != nil {
		body := bytes.NewBufferString("ICC profile\x00\x00")
		deflater := zlib.NewWriter(body)
		_, _ = deflater.Write(icc) // A buffer takes every write.
		_ = deflater.Close()
		head = appendChunk(head, "iCCP", body.Bytes())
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

// writePNGRows predicts each byte from its neighbours to the left and above (PNG section 9.2, Average).
func writePNGRows(w io.Writer, img *raster.Image, sample sampleType) error {
	const average = 3
	rows, pixel := newInterleaver(img.Bands, sample), len(img.Bands)*sample.bytes
	above, filtered := make([]byte, len(rows.bytes)), make([]byte, 1+len(rows.bytes))
	filtered[0] = average
	for y := range img.Bands[0].Height {
		row := rows.row(y)
		for i := 0; sample.bytes == 2 && i < len(row); i += 2 {
			row[i], row[i+1] = row[i+1], row[i]
		}
		for i, v := range row {
			sum := int(above[i])
			if i >= pixel {
				sum += int(row[i-pixel])
			}
			filtered[1+i] = v - byte(sum/2)
		}
		copy(above, row)
		if _, err := w.Write(filtered); err != nil {
			return err
		}
	}
	return nil
}

func appendChunk(dst []byte, kind string, body []byte) []byte {
	dst = binary.BigEndian.AppendUint32(slices.Grow(dst, 12+len(body)), uint32(len(body)))
	start := len(dst)
	dst = append(append(dst, kind...), body...)
	return binary.BigEndian.AppendUint32(dst, crc32.ChecksumIEEE(dst[start:]))
}

// idatWriter makes a data chunk of each write.
type idatWriter struct{ w io.Writer }

func (c idatWriter) Write(body []byte) (int, error) {
	if _, err := c.w.Write(appendChunk(nil, "IDAT", body)); err != nil {
		return 0, err
	}
	return len(body), nil
}
