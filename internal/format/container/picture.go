package container

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"image"
	"io"

	"github.com/subband-dev/subband/internal/codec/jfif"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/array"
	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/storage/source"
)

// readJPEG reads a JPEG file of 1992, which is one cell.
func (f *File) readJPEG(src *source.Source) error {
	stream, err := jfif.ReadHeader(src, 0)
	if err != nil {
		return err
	}
	if err := findEnd(src, stream.Scan, "\xFF\xD9", "its EOI marker"); err != nil {
		return err
	}
	f.kind, f.Empty.Lossy = "jpeg", true
	l, shape := &f.Levels[0], jfif.Shape{Least: stream.Size, Most: stream.Size, Components: stream.Components}
	isInverted := stream.Components == 4 && stream.Adobe
	err = f.setWholeImage(l, src, stream.Size, raster.Format{Depth: 8}, stream.Components, func(dst, coded []byte) error {
		err := jfif.Decode(dst, coded, shape)
		for i := 0; isInverted && i < len(dst); i++ {
			dst[i] = ^dst[i]
		}
		return err
	})
	if err != nil {
		return err
	}
	h := header{resolutionX: stream.ResolutionX, resolutionY: stream.ResolutionY}
	h.color = photometrics[[...]int64{1: blackIsZero, 3: yCbCr, 4: separated}[stream.Components]]
	if stream.Components == 3 && stream.RGB {
		h.color = photometrics[rgb]
	}
	h.color.attach(stream.ICC)
	f.declare(l, &h)
	return f.readJPEGMask(src, stream.Scan, stream.Size)
}

// readJPEGMask finds the mask that GDAL appends: a zlib stream after EOI, and then that stream's offset in 4 bytes.
// It has a bit for each pixel, the lowest first. Rows are not padded, but the whole is as long as if they were.
func (f *File) readJPEGMask(src *source.Source, scan int64, size image.Point) error {
	const markAndMethod = "\xFF\xD9\x78" // EOI, and the first byte that zlib writes
	end := src.Size() - 4
	tail, err := src.View(source.Range{Offset: end, Length: 4}, nil)
	if err != nil {
		return err
	}
	start := int64(binary.LittleEndian.Uint32(tail))
	if start <= scan || start >= end {
		return nil
	}
	joint, err := src.View(source.Range{Offset: start - 2, Length: int64(len(markAndMethod))}, nil)
	if err != nil || string(joint) != markAndMethod {
		return err
	}
	mask := new(Level)
	err = f.setWholeImage(mask, src, size, maskFormat, 1, func(dst, file []byte) error {
		bits, err := inflateMask(file[start:end], (size.X+7)/8*size.Y)
		if err != nil {
			return fault.DamagedAt(start, "the mask after the JPEG image does not decompress (%v); nodata=none reads the image without it", err)
		}
		for i := range dst {
			dst[i] = maskedIn * (bits[i/8] >> (i % 8) & 1)
		}
		return nil
	})
	if err != nil {
		return err
	}
	f.Levels[0].Mask = mask
	f.declare(mask, new(header))
	return nil
}

func inflateMask(coded []byte, length int) ([]byte, error) {
	inflater, err := zlib.NewReader(bytes.NewReader(coded))
	if err != nil {
		return nil, err
	}
	bits, err := io.ReadAll(io.LimitReader(inflater, int64(length)+1)) // Reading to the end checks the sum.
	if err == nil && len(bits) != length {
		err = errors.New("it is not of the image's size")
	}
	return bits, err
}

// setWholeImage makes a level of a file that is decompressed in one piece, to big-endian samples, pixel after pixel.
func (f *File) setWholeImage(l *Level, src *source.Source, size image.Point, format raster.Format, components int, decode func(dst, file []byte) error) error {
	page := hostPage{cellSize: size, places: []source.Range{{Length: src.Size()}}, layout: array.Interleaved(array.TypeOf(format), size, components)}
	page.layout.BigEndian = format.Depth > 8
	page.decompress = func(dst []byte, cell *codedCell) error {
		file, err := cell.read(cell.Place)
		if err != nil {
			return err
		}
		return decode(dst, file)
	}
	return f.setHost(l, 0, size, format, 1, []hostPage{page})
}

// findEnd proves that a file has the mark of its end after an offset. It looks from the back, as other data seldom follows.
func findEnd(src *source.Source, from int64, mark, name string) error {
	var scratch []byte
	for end, length := src.Size(), int64(1<<10); ; end, length = end-length+int64(len(mark)), 1<<20 {
		start := max(end-length, from)
		data, err := src.View(source.Range{Offset: start, Length: end - start}, &scratch)
		if err != nil || bytes.Contains(data, []byte(mark)) {
			return err
		}
		if start == from {
			return fault.CutShort("it ends at byte %d, before %s", src.Size(), name)
		}
	}
}
