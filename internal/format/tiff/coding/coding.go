// Package coding decompresses the strips and tiles of TIFF files, other than those in JPEG 2000.
package coding

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"image"
	"io"
	"math/bits"
	"slices"
	"sync"

	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/image/ccitt"
	"golang.org/x/image/tiff/lzw"

	"github.com/subband-dev/subband/internal/codec/jfif"
	"github.com/subband-dev/subband/internal/codec/packbits"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/array"
	"github.com/subband-dev/subband/internal/format/tiff"
	"github.com/subband-dev/subband/internal/raster"
)

// The values of Compression that the host decompresses.
const (
	Uncompressed = 1
	Group3       = 3
	Group4       = 4
	LZW          = 5
	JPEG         = 7
	Deflate      = 8
	PackBits     = 32773
	OldDeflate   = 32946
	Zstandard    = 50000
)

var refusedCompressions = map[int64]string{
	2: "CCITT RLE", 6: "old JPEG", 32809: "ThunderScan", 34676: "SGI LogLuv", 34677: "SGI LogLuv", 34887: "LERC", 34925: "LZMA",
	34934: "JPEG XR", 22610: "JPEG XR", 50001: "WebP", 50002: "JPEG XL", 52546: "JPEG XL",
}

// CheckCompression refuses, by name, one that a Coding cannot undo.
func CheckCompression(compression int64) error {
	switch compression {
	case Uncompressed, Group3, Group4, LZW, JPEG, Deflate, PackBits, OldDeflate, Zstandard:
		return nil
	}
	return fault.New(fault.UnsupportedFormat, "the file is a TIFF image with compression %d (%s); "+
		"write it again with Deflate, LZW, zstd, PackBits, JPEG, JPEG 2000 or none", compression, cmp.Or(refusedCompressions[compression], "unknown"))
}

// Coding tells how the strips or tiles of one directory hold their samples. It is safe for concurrent use.
type Coding struct {
	size    image.Point // of a tile, or of a full strip
	samples int         // in a pixel of one
	format  raster.Format

	compression, predictor int64
	bigEndian              bool
	lowBitFirst            bool
	overlong               bool // a strip may go on below the image
	jpegTables             []byte
}

// Of reads how a directory's strips or tiles are compressed. They have the given size, and so many samples in a pixel.
func Of(d *tiff.Directory, size image.Point, samples int, format raster.Format) (c *Coding, err error) {
	c = &Coding{
		size: size, samples: samples, format: format, compression: d.Value(tiff.Compression, Uncompressed), predictor: d.Value(tiff.Predictor, noPredictor),
		bigEndian: d.BigEndian(), lowBitFirst: d.Value(tiff.FillOrder, 1) == 2, overlong: d.Value(tiff.RowsPerStrip, 0) > int64(size.Y),
	}
	isFax := c.compression == Group3 || c.compression == Group4
	if c.compression == Uncompressed || c.compression == JPEG || isFax {
		c.predictor = noPredictor // libtiff pays the tag no heed
	}
	switch {
	case c.compression == JPEG && (format.Depth != 8 || format.Float):
		return nil, tiff.Unsupported("JPEG with %d-bit samples", format.Depth)
	case isFax && format.Depth*samples != 1:
		return nil, fault.DamagedAt(d.Offset, "CCITT compression is for 1 bit a pixel, and the TIFF directory says %d", format.Depth*samples)
	case c.compression == Group3 && d.Value(tiff.T4Options, 0) != 0:
		return nil, tiff.Unsupported("CCITT Group 3 with two-dimensional coding or fill bits")
	case c.predictor < noPredictor || c.predictor > floatPredictor || c.predictor != noPredictor && c.isPacked():
		return nil, tiff.Unsupported("predictor %d on %d-bit samples", c.predictor, format.Depth)
	case c.compression == JPEG:
		c.jpegTables, err = d.Bytes(tiff.JPEGTables)
	}
	return c, cmp.Or(err, CheckCompression(c.compression))
}

// isPacked reports whether samples take less room in the file than their type does.
func (c *Coding) isPacked() bool { return c.format.Depth != 8*c.format.SampleBytes() }

// IsPlain reports whether the samples lie in the file as Layout says, and need no Decompress.
func (c *Coding) IsPlain() bool {
	return c.compression == Uncompressed && !c.isPacked() && !c.lowBitFirst
}

// Layout is that of a strip or tile, once it is decompressed.
func (c *Coding) Layout() array.Layout {
	layout := array.Interleaved(array.TypeOf(c.format), c.size, c.samples)
	layout.BigEndian = c.bigEndian && c.format.Depth > 8 && c.predictor == noPredictor && !c.isPacked()
	return layout
}

// Decompress fills dst, which is as long as Layout needs, at least within the given size.
// It writes nothing beyond dst, however much coded holds. An error without a code describes damage.
func (c *Coding) Decompress(dst, coded []byte, size image.Point) error {
	if c.compression == JPEG {
		if tables := bytes.TrimSuffix(c.jpegTables, []byte("\xFF\xD9")); len(tables) > 2 && len(coded) > 2 { // TIFF Technical Note 2
			coded = slices.Concat(tables, coded[2:])
		}
		return jfif.Decode(dst, coded, jfif.Shape{Least: size, Most: c.size, Components: c.samples})
	}
	if c.lowBitFirst {
		coded = slices.Clone(coded)
		for i, b := range coded {
			coded[i] = bits.Reverse8(b)
		}
	}
	rowBytes := (c.size.X*c.samples*c.format.Depth + 7) / 8
	stored, needed := dst[:rowBytes*c.size.Y], rowBytes*size.Y
	n, err := c.expand(stored, coded, size.Y, needed)
	if err == nil && n < needed {
		err = fmt.Errorf("they give %d bytes of %d", n, needed)
	}
	if err != nil {
		return err
	}
	if c.isPacked() {
		c.unpack(dst, rowBytes, size.Y)
	} else {
		c.undoPredictor(stored[:needed], rowBytes)
	}
	return nil
}

// expand undoes the compression, and returns how much of dst it has filled. Only the needed bytes lie within the image.
func (c *Coding) expand(dst, coded []byte, rows, needed int) (int, error) {
	switch c.compression {
	case Deflate, OldDeflate:
		return inflate(dst, coded, c.overlong)
	case Zstandard:
		decoder, err := zstdDecoder()
		if err != nil {
			return 0, err
		}
		out, err := decoder.DecodeAll(coded, dst[:0:len(dst)])
		if errors.Is(err, zstd.ErrDecoderSizeExceeded) {
			return 0, errExcess
		}
		return copy(dst, out), err
	case LZW:
		return readUpTo(dst[:needed], lzw.NewReader(bytes.NewReader(coded), lzw.MSB, 8))
	case PackBits:
		return packbits.Decode(dst, coded), nil
	case Group3, Group4:
		group := map[int64]ccitt.SubFormat{Group3: ccitt.Group3, Group4: ccitt.Group4}[c.compression]
		// A white run is stored as 0, whichever photometric interpretation the file has.
		return readUpTo(dst[:needed], ccitt.NewReader(bytes.NewReader(coded), ccitt.MSB, group, c.size.X, rows, &ccitt.Options{Invert: true}))
	}
	return copy(dst, coded), nil
}

var errExcess = errors.New("they give more bytes than the strip or tile has")

// readUpTo reads until dst is full or the stream is at its proper end.
func readUpTo(dst []byte, r io.Reader) (n int, err error) {
	for n < len(dst) && err == nil {
		var more int
		more, err = r.Read(dst[n:])
		n += more
	}
	if errors.Is(err, io.EOF) {
		return n, nil
	}
	return n, err
}

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
})

// QuickInflate gets the first try at a zlib stream. What it fails on is read in Go, which also tells what is wrong.
var QuickInflate = func(_, _ []byte) (n int, ok bool) { return 0, false }

var inflaters sync.Pool

// inflate reads a zlib stream to its end, and so checks its checksum.
func inflate(dst, coded []byte, overlong bool) (n int, err error) {
	if n, ok := QuickInflate(dst, coded); ok {
		return n, nil
	}
	r, reused := inflaters.Get().(io.ReadCloser)
	if reused {
		err = r.(zlib.Resetter).Reset(bytes.NewReader(coded), nil)
	} else {
		r, err = zlib.NewReader(bytes.NewReader(coded))
	}
	if err != nil {
		return 0, err
	}
	defer inflaters.Put(r)
	if n, err = readUpTo(dst, r); err != nil {
		return n, err
	}
	excess, err := readUpTo(make([]byte, 1), r)
	if excess > 0 && !overlong {
		return n, errExcess
	}
	return n, err
}
