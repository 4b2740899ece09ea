package container

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/storage/source"
)

// Messages name tags and offsets, and never quote a value: any of them may identify a patient.

const (
	itemTag        = 0xFFFE_E000
	itemEndTag     = 0xFFFE_E00D
	sequenceEndTag = 0xFFFE_E0DD

	floatPixelsTag  = 0x7FE0_0008
	doublePixelsTag = 0x7FE0_0009
	pixelDataTag    = 0x7FE0_0010

	itemHeaderBytes = 8
	maxElements     = 1 << 25
	maxNesting      = 32
	maxValueBytes   = 1 << 28 // of a value that is read, such as the offsets of all frames
)

// dataEncoding is how a data set writes its elements (PS3.5 7.1 and 7.3).
type dataEncoding struct{ implicit, bigEndian bool }

func (d dataEncoding) order() binary.ByteOrder {
	if d.bigEndian {
		return binary.BigEndian
	}
	return binary.LittleEndian
}

// element is a data element, or an item (PS3.5 7.1 and 7.5). The zero value is an absent one, which has no bytes.
type element struct {
	tag          uint32
	vr           [2]byte // zeros if it is implicit
	undefined    bool    // a delimiter ends the value, whose Length is 0
	dataEncoding         // of the value, and of the elements within it
	offset       int64
	value        source.Range
}

func (e *element) present() bool { return e.value.Length > 0 }

// scope takes the elements of a data set. The nil scope takes none.
type scope struct {
	take  func(element) error
	enter func(sequence uint32) *scope // gives the scope of the sequence's next item
	// sequences lists those to enter.
	sequences []uint32
}

// elementReader reads data sets.
type elementReader struct {
	source.Cursor
	count   int
	lastTag uint32  // of the top level
	pixels  element // set along with errPixelData
}

var errPixelData = errors.New("reached the pixel data")

func le16(data []byte) uint32  { return uint32(binary.LittleEndian.Uint16(data)) }
func tagAt(data []byte) uint32 { return le16(data)<<16 | le16(data[2:]) }

// longVRs have a 32-bit length (PS3.5 table 7.1-1).
var longVRs = []string{"OB", "OD", "OF", "OL", "OV", "OW", "SQ", "SV", "UC", "UN", "UR", "UT", "UV"}

func isVR(two []byte) bool { return min(two[0], two[1]) >= 'A' && max(two[0], two[1]) <= 'Z' }

func (r *elementReader) next(offset int64, encoding dataEncoding) (element, error) {
	if r.count++; r.count > maxElements {
		return element{}, fault.New(fault.TooLarge, "the DICOM file has more than the limit of %d elements; remove some", maxElements)
	}
	const what = "a DICOM element that precedes the pixel data"
	data, err := r.At(offset, itemHeaderBytes, what)
	if err != nil {
		return element{}, err
	}
	order := encoding.order()
	e := element{tag: uint32(order.Uint16(data))<<16 | uint32(order.Uint16(data[2:])), offset: offset, dataEncoding: encoding}
	start, length := offset+itemHeaderBytes, order.Uint32(data[4:])
	// Some writers drop the VRs of private elements.
	if !encoding.implicit && e.tag>>16 != itemTag>>16 && isVR(data[4:]) {
		e.vr, length = [2]byte(data[4:]), uint32(order.Uint16(data[6:]))
	}
	if slices.Contains(longVRs, string(e.vr[:])) {
		if data, err = r.At(start, 4, what); err != nil {
			return element{}, err
		}
		start, length = start+4, order.Uint32(data)
	}
	if string(e.vr[:]) == "UN" { // PS3.5 6.2.2
		e.dataEncoding = dataEncoding{implicit: true}
	}
	e.value.Offset, e.undefined = start, length == 0xFFFF_FFFF
	if !e.undefined {
		e.value.Length = int64(length)
	}
	return e, nil
}

// readSet reads the elements within an item, and returns the offset past it.
func (r *elementReader) readSet(item element, depth int, s *scope) (int64, error) {
	offset := item.value.Offset
	for item.undefined || offset < item.value.End() {
		e, err := r.next(offset, item.dataEncoding)
		if depth == 0 {
			r.lastTag = e.tag
		}
		switch {
		case err != nil:
			return 0, err
		case e.tag == itemEndTag && depth > 0:
			return e.value.Offset, nil
		case depth == 0 && (e.tag == pixelDataTag || e.tag == floatPixelsTag || e.tag == doublePixelsTag):
			r.pixels = e
			return 0, errPixelData
		case e.undefined || s != nil && slices.Contains(s.sequences, e.tag):
			offset, err = r.readSequence(e, depth+1, s)
		case s != nil:
			offset, err = e.value.End(), s.take(e)
		default:
			offset = e.value.End()
		}
		if err != nil {
			return 0, err
		}
		if depth == 0 && offset == r.Source.Size() {
			break
		}
	}
	return offset, nil
}

// readSequence reads a sequence's items, or an icon's fragments, and returns the offset past them.
func (r *elementReader) readSequence(sequence element, depth int, s *scope) (int64, error) {
	if depth > maxNesting {
		return 0, fault.DamagedAt(sequence.offset, "DICOM sequences are nested more than %d deep", maxNesting)
	}
	offset := sequence.value.Offset
	for sequence.undefined || offset < sequence.value.End() {
		item, err := r.next(offset, sequence.dataEncoding)
		switch {
		case err != nil:
			return 0, err
		case item.tag == sequenceEndTag:
			return item.value.Offset, nil
		case item.tag != itemTag:
			return 0, fault.DamagedAt(offset, "the DICOM sequence (%04X,%04X) holds something that is not an item", sequence.tag>>16, sequence.tag&0xFFFF)
		case s != nil && slices.Contains(s.sequences, sequence.tag):
			offset, err = r.readSet(item, depth, s.enter(sequence.tag))
		case item.undefined:
			offset, err = r.readSet(item, depth, nil)
		default:
			offset = item.value.End()
		}
		if err != nil {
			return 0, err
		}
	}
	return offset, nil
}

// content returns a value's bytes, which last until the next read.
func (r *elementReader) content(e element) ([]byte, error) {
	switch {
	case !e.present():
		return nil, nil
	case e.value.Length > maxValueBytes:
		return nil, fault.DamagedAt(e.offset, "the DICOM element (%04X,%04X) cannot have %d bytes", e.tag>>16, e.tag&0xFFFF, e.value.Length)
	}
	return r.At(e.value.Offset, e.value.Length, "the value of a DICOM element")
}

// texts returns the leading values of a short string. There is always one.
func (r *elementReader) texts(e element) ([]string, error) {
	const longest = 128
	e.value.Length = min(e.value.Length, longest)
	data, err := r.content(e)
	values := strings.Split(string(data), `\`)
	for i := range values {
		values[i] = strings.Trim(values[i], " \x00")
	}
	return values, err
}

// text returns the first value of a short string.
func (r *elementReader) text(e element) (string, error) {
	values, err := r.texts(e)
	return values[0], err
}

// integer returns the value of a US, UL or SL, or 0 if it has none.
func (r *elementReader) integer(e element) (int, error) {
	e.value.Length = min(e.value.Length, 4)
	switch data, err := r.content(e); len(data) {
	case 2:
		return int(e.order().Uint16(data)), nil
	case 4:
		return int(int32(e.order().Uint32(data))), nil
	default:
		return 0, err
	}
}

// words returns the values of a US, SS or OW, without a sign.
func (r *elementReader) words(e element) ([]uint16, error) {
	const most = 1 << 20 // well beyond any table, even one in segments
	e.value.Length = min(e.value.Length, 2*most)
	data, err := r.content(e)
	words, order := make([]uint16, len(data)/2), e.order()
	for i := range words {
		words[i] = order.Uint16(data[2*i:])
	}
	return words, err
}

// optional is a number that may be absent.
type optional struct {
	value   float64
	present bool
}

// decimal reads a DS. One that is no number is present, and NaN.
func (r *elementReader) decimal(e element) (optional, error) {
	text, err := r.text(e)
	return parseDecimal(text), err
}

func parseDecimal(text string) optional {
	// Writers that follow their locale put a comma for the point.
	v, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
	if err != nil || math.IsInf(v, 0) {
		v = math.NaN()
	}
	if text == "" {
		return optional{}
	}
	return optional{v, true}
}

// float reads an FL or FD of one value.
func (r *elementReader) float(e element) (optional, error) {
	e.value.Length = min(e.value.Length, 8)
	switch data, err := r.content(e); len(data) {
	case 4:
		return optional{float64(math.Float32frombits(e.order().Uint32(data))), true}, nil
	case 8:
		return optional{math.Float64frombits(e.order().Uint64(data)), true}, nil
	default:
		return optional{}, err
	}
}

// word reads a US or SS of one value, without a sign.
func (r *elementReader) word(e element) (optional, error) {
	v, err := r.integer(e)
	return optional{float64(uint16(v)), e.present()}, err
}
