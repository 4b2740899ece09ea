package ljpeg

import (
	"encoding/binary"
	"errors"
	"slices"
)

// scan is some components that are coded together (B.2.3).
type scan struct {
	components []int // in the frame
	tables     []*huffman
	predictor  byte
	shift      int // the point transform

	row, above []uint16 // pixel after pixel
}

func (d *decoder) readScanHeader(body []byte) (s scan, err error) {
	err = errors.New("a JPEG scan header makes no sense")
	if len(body) < 6 || len(body) != 4+2*int(body[0]) {
		return s, err
	}
	entries, tail := body[1:len(body)-3], body[len(body)-3:]
	for entry := range slices.Chunk(entries, 2) {
		at, table := slices.Index(d.pending, entry[0]), int(entry[1]>>4)
		if at < 0 || table >= len(d.tables) || d.tables[table] == nil {
			return s, err
		}
		d.pending = slices.Delete(d.pending, at, at+1)
		if slices.Contains(d.pending, entry[0]) { // Two components have one id.
			return s, err
		}
		s.components, s.tables = append(s.components, slices.Index(d.frame.ids, entry[0])), append(s.tables, d.tables[table])
	}
	s.predictor, s.shift = tail[0], int(tail[2]&15)
	if s.predictor < 1 || s.predictor > 7 || s.shift >= d.frame.Precision || d.interval%d.frame.Size.X != 0 {
		return s, err
	}
	return s, nil
}

func (d *decoder) readScan(body []byte) error {
	s, err := d.readScanHeader(body)
	if err != nil {
		return err
	}
	size := d.frame.Size
	s.row, s.above = make([]uint16, size.X*len(s.tables)), make([]uint16, size.X*len(s.tables))
	rows := size.Y
	if d.interval > 0 {
		rows = d.interval / size.X
	}
	for top := 0; top < size.Y; top += rows {
		if top > 0 {
			if marker, err := d.nextMarker(); err != nil || int(marker) != rst0+(top/rows-1)%8 {
				return errors.New("a JPEG restart marker is missing")
			}
		}
		bits := bitReader{data: d.data}
		for y := top; y < min(top+rows, size.Y); y++ {
			s.row, s.above = s.above, s.row
			s.readRow(&bits, y == top, d.frame.Precision)
			if err := bits.check(); err != nil {
				return err
			}
			d.store(&s, y)
		}
		if d.data, err = bits.finish(); err != nil {
			return err
		}
	}
	return nil
}

// readRow follows H.1.2.1. Sums are modulo 2^16.
func (s *scan) readRow(bits *bitReader, first bool, precision int) {
	row, above, n, predictor := s.row, s.above, len(s.tables), s.predictor
	for c, table := range s.tables {
		if first {
			above[c], predictor = 1<<(precision-s.shift-1), 1
		}
		row[c] = above[c] + uint16(bits.difference(table))
	}
	for i := n; i < len(row); {
		for _, table := range s.tables {
			row[i] = uint16(predict(predictor, int32(row[i-n]), int32(above[i]), int32(above[i-n])) + bits.difference(table))
			i++
		}
	}
}

// predict follows table H.1: a is the sample to the left, b the one above, and c the one between them.
func predict(predictor byte, a, b, c int32) int32 {
	switch predictor {
	case 1:
		return a
	case 2:
		return b
	case 3:
		return c
	case 4:
		return a + b - c
	case 5:
		return a + (b-c)>>1
	case 6:
		return b + (a-c)>>1
	}
	return (a + b) >> 1
}

func (d *decoder) store(s *scan, y int) {
	pixel := d.frame.Components * d.sampleBytes
	for c, component := range s.components {
		at := y*d.frame.Size.X*pixel + component*d.sampleBytes
		for i := c; i < len(s.row); i, at = i+len(s.components), at+pixel {
			if d.sampleBytes == 1 {
				d.dst[at] = byte(s.row[i] << s.shift)
			} else {
				binary.LittleEndian.PutUint16(d.dst[at:], s.row[i]<<s.shift)
			}
		}
	}
}
