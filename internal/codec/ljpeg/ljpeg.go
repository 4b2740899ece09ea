// Package ljpeg decodes lossless JPEG with Huffman coding (ITU-T T.81 annex H, process 14), which DICOM uses.
// The standard library has only the DCT processes.
package ljpeg

import (
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"slices"
)

// The second bytes of markers (table B.1).
const (
	sof0 = 0xC0
	sof3 = 0xC3
	dht  = 0xC4
	dac  = 0xCC
	sofN = 0xCF // the last kind of frame
	rst0 = 0xD0
	soi  = 0xD8
	eoi  = 0xD9
	sos  = 0xDA
	dri  = 0xDD
)

// errShort stands for data that ends too soon.
var errShort = errors.New("the JPEG data ends too soon")

// Frame is what a frame header says (B.2.2).
type Frame struct {
	Lossless   bool // it is the kind that Decode reads
	Precision  int
	Size       image.Point
	Components int

	ids        []byte
	subsampled bool
}

// ReadFrame finds the frame header of any JPEG stream.
func ReadFrame(data []byte) (Frame, error) {
	d := decoder{data: data}
	err := d.readUntil(func() bool { return d.frame.Components > 0 })
	return d.frame, err
}

// Decode fills dst with the frame's samples, pixel after pixel, little-endian and in sampleBytes (1 or 2) each.
// It refuses a stream whose frame does not have the given size and components.
func Decode(dst []byte, sampleBytes int, size image.Point, components int, data []byte) error {
	d := decoder{data: data, dst: dst, sampleBytes: sampleBytes}
	if err := d.readUntil(func() bool { return d.frame.Components > 0 }); err != nil {
		return err
	}
	switch f := &d.frame; {
	case !f.Lossless:
		return errors.New("the frame is not lossless JPEG with Huffman coding")
	case f.Size != size || f.Components != components || f.Precision > 8*sampleBytes:
		return fmt.Errorf("the JPEG frame is %dx%d with %d components of %d bits, where %dx%d with %d of up to %d should be",
			f.Size.X, f.Size.Y, f.Components, f.Precision, size.X, size.Y, components, 8*sampleBytes)
	case f.subsampled:
		return errors.New("the lossless JPEG frame has subsampled components")
	}
	d.pending = slices.Clone(d.frame.ids)
	return d.readUntil(func() bool { return len(d.pending) == 0 })
}

type decoder struct {
	data        []byte // what is left
	dst         []byte
	sampleBytes int

	frame    Frame
	tables   [4]*huffman
	interval int    // the pixels between restart markers, or 0
	pending  []byte // the ids of the components that no scan has had
}

func be16(data []byte) int { return int(binary.BigEndian.Uint16(data)) }

// readUntil takes marker segments until done.
func (d *decoder) readUntil(done func() bool) error {
	for !done() {
		marker, err := d.nextMarker()
		switch {
		case err != nil:
			return err
		case marker == soi:
			continue
		case marker == eoi || len(d.data) < 2 || len(d.data) < be16(d.data):
			return errShort
		case be16(d.data) < 2:
			return errors.New("a JPEG marker segment has an impossible length")
		}
		body := d.data[2:be16(d.data)]
		d.data = d.data[2+len(body):]
		if err := d.readSegment(marker, body); err != nil {
			return err
		}
	}
	return nil
}

// nextMarker passes the fill bytes that may precede a marker (B.1.1.2).
func (d *decoder) nextMarker() (byte, error) {
	at := slices.IndexFunc(d.data, func(b byte) bool { return b != 0xFF })
	switch {
	case at < 0:
		return 0, errShort
	case at == 0 || d.data[at] == 0:
		return 0, errors.New("the JPEG data has no marker where one should be")
	}
	marker := d.data[at]
	d.data = d.data[at+1:]
	return marker, nil
}

func (d *decoder) readSegment(marker byte, body []byte) error {
	switch {
	case marker == dht:
		return d.readTables(body)
	case marker == dri && len(body) >= 2:
		d.interval = be16(body)
	case marker == sos:
		return d.readScan(body)
	case marker >= sof0 && marker <= sofN && marker != dac:
		return d.readFrame(marker, body)
	}
	return nil
}

func (d *decoder) readFrame(marker byte, body []byte) error {
	if d.frame.Components > 0 || len(body) < 9 || len(body) != 6+3*int(body[5]) || body[0] < 2 || body[0] > 16 {
		return errors.New("the JPEG frame header makes no sense")
	}
	f := Frame{Lossless: marker == sof3, Precision: int(body[0]), Size: image.Pt(be16(body[3:]), be16(body[1:])), Components: int(body[5])}
	for component := range slices.Chunk(body[6:], 3) {
		f.ids, f.subsampled = append(f.ids, component[0]), f.subsampled || f.Components > 1 && component[1] != 0x11
	}
	d.frame = f
	return nil
}

// readTables follows B.2.4.2.
func (d *decoder) readTables(body []byte) error {
	for len(body) > 0 {
		count := 0
		for _, n := range body[1:min(1+longestCode, len(body))] {
			count += int(n)
		}
		end := 1 + longestCode + count
		if end > len(body) {
			return errBadTable
		}
		if int(body[0]) < len(d.tables) { // The other class serves the DCT only.
			table, err := newHuffman(body[1:1+longestCode], body[1+longestCode:end])
			if err != nil {
				return err
			}
			d.tables[body[0]] = table
		}
		body = body[end:]
	}
	return nil
}
