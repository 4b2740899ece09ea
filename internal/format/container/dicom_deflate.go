package container

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/klauspost/compress/flate"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/storage/source"
)

// deflatedSet is a data set that is one Deflate stream (PS3.5 A.5). Offsets within it count inflated bytes.
type deflatedSet struct{ place source.Range }

// maxDeflatedHeader bounds what precedes the pixel data.
const maxDeflatedHeader = 64 << 20

// inflate appends bytes of the data set, fewer if the stream ends or is cut short, and never inflates beyond them.
func (d *deflatedSet) inflate(dst []byte, src *source.Source, wanted source.Range) ([]byte, error) {
	file := &sequentialReader{src: src, rest: d.place}
	stream, inflated := flate.NewReader(bufio.NewReaderSize(file, int(min(max(wanted.End()/4, 4<<10), 1<<20)))), bytes.NewBuffer(dst)
	_, err := io.CopyN(io.Discard, stream, wanted.Offset)
	if err == nil {
		_, err = io.CopyN(inflated, stream, wanted.Length)
	}
	switch {
	case file.err != nil:
		return nil, file.err
	case err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF):
		return nil, fault.DamagedAt(d.place.Offset, "the DICOM data set does not inflate: %v", err)
	}
	return inflated.Bytes(), nil
}

// sequentialReader reads a range of a source, and tells the storage's errors from a decompressor's.
type sequentialReader struct {
	src  *source.Source
	rest source.Range
	err  error
}

func (r *sequentialReader) Read(dst []byte) (int, error) {
	next := source.Range{Offset: r.rest.Offset, Length: min(int64(len(dst)), r.rest.Length)}
	if next.Length == 0 {
		return 0, io.EOF
	}
	if r.err = r.src.Gather(dst, []source.Copy{{From: next}}); r.err != nil {
		return 0, r.err
	}
	r.rest = source.Range{Offset: next.End(), Length: r.rest.Length - next.Length}
	return int(next.Length), nil
}

// readAttributes inflates ever more of the data set, until it has come to the pixel data.
func (d *deflatedSet) readAttributes(src *source.Source, a *attributes) (*elementReader, error) {
	meta := *a
	for length := int64(16 << 10); length <= maxDeflatedHeader; length *= 8 {
		head, err := d.inflate(nil, src, source.Range{Length: length})
		if err != nil {
			return nil, err
		}
		r := &elementReader{Cursor: source.Cursor{Source: source.FromBytes(head)}}
		*a = meta
		if err := a.read(r, 0); err == nil || int64(len(head)) < length || fault.CodeOf(err) == fault.Malformed {
			return r, err
		}
	}
	return nil, fault.New(fault.TooLarge, "the deflated DICOM file has more than the limit of %d bytes before its pixel data; "+
		"store it uncompressed, as dcmconv +te does", maxDeflatedHeader)
}

// frames returns the function that decompresses a frame. The stream cannot be entered in the middle, so the frames of
// a file that has several come from one copy of the pixel data, in the cache of large cells.
func (d *deflatedSet) frames(f *File, c *pixelCells, pixels source.Range) (func([]byte, *codedCell) error, error) {
	const highestRatio = 1032 // of Deflate
	cut := fault.CutShort("its deflated data set ends before the pixel data does")
	switch {
	case pixels.End() > highestRatio*d.place.Length:
		return nil, cut
	case pixels.Length > maxCellBytes:
		return nil, fault.New(fault.TooLarge, "the deflated pixel data takes %d bytes, and the limit is %d; "+
			"store it uncompressed, as dcmconv +te does", pixels.Length, maxCellBytes)
	}
	return func(dst []byte, cell *codedCell) error {
		data, err := f.Levels[0].host.shared(pixels.Length, f.Levels[0].Frames > 1, func() ([]byte, error) {
			data, err := d.inflate(make([]byte, 0, pixels.Length+bytes.MinRead), cell.Source, pixels)
			if err == nil && int64(len(data)) < pixels.Length {
				err = cut
			}
			return data, err
		})
		if cell.readErr = err; err != nil { // It is the storage's, or has a code.
			return err
		}
		c.unpack(dst, data[c.place(cell.Frame).Offset:], cell.Frame)
		return nil
	}, nil
}
