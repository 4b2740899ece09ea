package export

import (
	"encoding/binary"
	"errors"
	"io"
	"sync/atomic"

	"github.com/subband-dev/subband/internal/format/tiff"
	"github.com/subband-dev/subband/internal/parallel"
	"github.com/subband-dev/subband/internal/raster"
)

// keptBytes of compressed strips wait in memory for the directory to be written. The rest are compressed a second time.
const keptBytes = 16 << 20

// tiffStrips are an image's samples as a TIFF holds them. Their lengths are known before any is written,
// so that the directory can lead a file that is streamed.
type tiffStrips struct {
	img         *raster.Image
	planar      bool
	frugal      bool
	compression Compression
	sample      sampleType
	maskWidth   int // of a mask, whose img has eight pixels in a sample; otherwise 0

	together       int // bands in a strip
	rows, rowBytes int
	lengths        []uint64
	kept           [][]byte // nil for a strip that was not
}

// newTIFFStrips keeps at most keep compressed bytes.
func newTIFFStrips(img *raster.Image, sample sampleType, o Options, keep int64) *tiffStrips {
	s := &tiffStrips{img: img, planar: o.ChannelsFirst, compression: o.Compression, frugal: o.Frugal, sample: sample}
	return s.cut(keep)
}

// cut divides the image into strips, finds their lengths, and returns s.
func (s *tiffStrips) cut(keep int64) *tiffStrips {
	img := s.img
	if s.together = len(img.Bands); s.planar {
		s.together = 1
	}
	s.rowBytes = img.Bands[0].Width * s.together * s.sample.bytes
	s.rows = rowsPerStrip(s.rowBytes, img.Bands[0].Height)
	s.lengths = make([]uint64, s.perPlane()*len(img.Bands)/s.together)
	if s.compression.compresses() {
		s.measure(keep)
		return s
	}
	for i := range s.lengths {
		_, _, rows := s.locate(i)
		s.lengths[i] = uint64(rows * s.rowBytes)
	}
	return s
}

func (s *tiffStrips) perPlane() int { return (s.img.Bands[0].Height + s.rows - 1) / s.rows }

func (s *tiffStrips) locate(i int) (bands []raster.Band, top, rows int) {
	bands, top = s.img.Bands[i/s.perPlane()*s.together:][:s.together], i%s.perPlane()*s.rows
	return bands, top, min(s.rows, bands[0].Height-top)
}

func (s *tiffStrips) measure(keep int64) {
	s.kept = make([][]byte, len(s.lengths))
	var total atomic.Int64
	together := 1
	if s.rowBytes > aheadBytes { // such rows are too large to hold one for each core
		together = len(s.lengths)
	}
	parallel.Spans(len(s.lengths), together, func(first, end int) {
		withScratch(s.rows*s.rowBytes, func(buffer []byte) {
			for i := first; i < end; i++ {
				strip := s.compress(i, buffer[:0])
				s.lengths[i] = uint64(len(strip))
				if total.Add(int64(len(strip))) <= keep {
					s.kept[i] = append([]byte(nil), strip...)
				}
			}
		})
	})
}

// predicts tells whether samples are stored as differences (TIFF 6.0 section 14). Older readers lack that for 64 bits.
func (s *tiffStrips) predicts() bool {
	return s.compression.compresses() && !s.sample.float && s.sample.bytes <= 4 && s.maskWidth == 0
}

func (s *tiffStrips) compress(i int, dst []byte) []byte {
	bands, top, rows := s.locate(i)
	withScratch(rows*s.rowBytes, func(samples []byte) {
		interleave(samples, bands, top*bands[0].Width, s.sample)
		for y := 0; s.predicts() && y < rows; y++ {
			subtractLeft(samples[y*s.rowBytes:][:s.rowBytes], s.sample.bytes, s.together*s.sample.bytes)
		}
		dst = s.compression.append(dst, samples)
	})
	return dst
}

// subtractLeft replaces each sample of a row by its difference from the one a pixel's bytes before it.
func subtractLeft(row []byte, sampleBytes, pixelBytes int) {
	order, tops := binary.LittleEndian, [...]uint64{1: 0x8080808080808080, 2: 0x8000800080008000, 4: 0x8000000080000000}[sampleBytes]
	end := len(row)
	for ; end-8 >= pixelBytes; end -= 8 {
		order.PutUint64(row[end-8:], subtractLanes(order.Uint64(row[end-8:]), order.Uint64(row[end-8-pixelBytes:]), tops))
	}
	var rest, left [8]byte
	copy(rest[:], row[pixelBytes:end])
	copy(left[:], row)
	order.PutUint64(rest[:], subtractLanes(order.Uint64(rest[:]), order.Uint64(left[:]), tops))
	copy(row[pixelBytes:end], rest[:])
}

func (s *tiffStrips) fields() []tiff.Entry {
	const horizontal = 2
	code := map[Compression]int{"": 1, None: 1, Deflate: 8, Zstd: 50000}[s.compression]
	fields := []tiff.Entry{tiff.Integers(tiff.Compression, tiff.Short, code), tiff.Integers(tiff.RowsPerStrip, tiff.Long, s.rows)}
	if s.predicts() {
		fields = append(fields, tiff.Integers(tiff.Predictor, tiff.Short, horizontal))
	}
	return fields
}

func (s *tiffStrips) write(w io.Writer) error {
	if !s.compression.compresses() {
		return writeSamples(w, []*raster.Image{s.img}, s.sample, s.planar, s.frugal)
	}
	return writeStrips(&lengthChecker{w, s.lengths}, len(s.lengths), s.rows*s.rowBytes, s.frugal, func(i int, buffer []byte) []byte {
		if s.kept[i] != nil {
			return append(buffer, s.kept[i]...)
		}
		return s.compress(i, buffer)
	})
}

// lengthChecker holds each write to the length that the directory has promised.
type lengthChecker struct {
	w       io.Writer
	lengths []uint64
}

func (c *lengthChecker) Write(strip []byte) (int, error) {
	if uint64(len(strip)) != c.lengths[0] {
		return 0, errors.New("a strip of the TIFF has another length when it is compressed again")
	}
	c.lengths = c.lengths[1:]
	return c.w.Write(strip)
}
