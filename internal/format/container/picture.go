package container

import (
	"bytes"
	"image"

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
	return nil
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
