package container

import (
	"encoding/binary"
	"errors"
	"slices"
	"strings"

	"github.com/subband-dev/subband/internal/codec/codestream"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/storage/source"
)

// Messages name tags and offsets, and never quote a value: any of them may identify a patient.

const (
	itemTag        = 0xFFFE_E000
	itemEndTag     = 0xFFFE_E00D
	sequenceEndTag = 0xFFFE_E0DD
	pixelDataTag   = 0x7FE0_0010

	itemHeaderBytes = 8
	maxElements     = 1 << 25
	maxNesting      = 32
)

// element is a data element, or an item (PS3.5 7.1 and 7.5).
type element struct {
	tag       uint32
	offset    int64
	value     source.Range
	undefined bool // a delimiter ends the value, whose Length is 0
	implicit  bool // the elements within it have no VR
}

// scope takes the elements of a data set. The nil scope takes none.
type scope struct {
	take  func(element) error
	enter func(sequence uint32) *scope // gives the scope of the sequence's next item
	// sequences lists those to enter.
	sequences []uint32
}

// elementReader reads little-endian data sets, which all the JPEG 2000 transfer syntaxes have.
type elementReader struct {
	source.Cursor
	count  int
	pixels element // set along with errPixelData
}

var errPixelData = errors.New("reached the pixel data")

func le16(data []byte) uint32  { return uint32(binary.LittleEndian.Uint16(data)) }
func tagAt(data []byte) uint32 { return le16(data)<<16 | le16(data[2:]) }

// longVRs have a 32-bit length (PS3.5 table 7.1-1).
var longVRs = []string{"OB", "OD", "OF", "OL", "OV", "OW", "SQ", "SV", "UC", "UN", "UR", "UT", "UV"}

func (r *elementReader) next(offset int64, implicit bool) (element, error) {
	if r.count++; r.count > maxElements {
		return element{}, fault.New(fault.TooLarge, "the DICOM file has more than the limit of %d elements; remove some", maxElements)
	}
	const what = "a DICOM element that precedes the pixel data"
	data, err := r.At(offset, itemHeaderBytes, what)
	if err != nil {
		return element{}, err
	}
	e := element{tag: tagAt(data), offset: offset, implicit: implicit}
	start, length := offset+itemHeaderBytes, binary.LittleEndian.Uint32(data[4:])
	switch vr := string(data[4:6]); {
	case implicit || e.tag>>16 == itemTag>>16:
	case min(vr[0], vr[1]) < 'A' || max(vr[0], vr[1]) > 'Z': // some writers drop the VRs of private elements
	case slices.Contains(longVRs, vr):
		e.implicit = vr == "UN" // PS3.5 6.2.2
		if data, err = r.At(start, 4, what); err != nil {
			return element{}, err
		}
		start, length = start+4, binary.LittleEndian.Uint32(data)
	default:
		length = le16(data[6:])
	}
	if e.value.Offset, e.undefined = start, length == 0xFFFF_FFFF; !e.undefined {
		e.value.Length = int64(length)
	}
	return e, nil
}

// readSet reads the elements within an item, and returns the offset past it.
func (r *elementReader) readSet(item element, depth int, s *scope) (int64, error) {
	offset := item.value.Offset
	for item.undefined || offset < item.value.End() {
		e, err := r.next(offset, item.implicit)
		switch {
		case err != nil:
			return 0, err
		case e.tag == itemEndTag && depth > 0:
			return e.value.Offset, nil
		case e.tag == pixelDataTag && depth == 0:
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
		return 0, codestream.Malformed(sequence.offset, "DICOM sequences are nested more than %d deep", maxNesting)
	}
	offset := sequence.value.Offset
	for sequence.undefined || offset < sequence.value.End() {
		item, err := r.next(offset, sequence.implicit)
		switch {
		case err != nil:
			return 0, err
		case item.tag == sequenceEndTag:
			return item.value.Offset, nil
		case item.tag != itemTag:
			return 0, codestream.Malformed(offset, "the DICOM sequence (%04X,%04X) holds something that is not an item", sequence.tag>>16, sequence.tag&0xFFFF)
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
	if e.value.Length > maxListBytes {
		return nil, codestream.Malformed(e.offset, "the DICOM element (%04X,%04X) cannot have %d bytes", e.tag>>16, e.tag&0xFFFF, e.value.Length)
	}
	return r.At(e.value.Offset, e.value.Length, "the value of a DICOM element")
}

// text returns the first value of a short string.
func (r *elementReader) text(e element) (string, error) {
	const longest = 128
	e.value.Length = min(e.value.Length, longest)
	data, err := r.content(e)
	first, _, _ := strings.Cut(string(data), `\`)
	return strings.Trim(first, " \x00"), err
}

// integer returns the value of a US, UL or SL, or 0 if it has none.
func (r *elementReader) integer(e element) (int, error) {
	e.value.Length = min(e.value.Length, 4)
	switch data, err := r.content(e); len(data) {
	case 2:
		return int(le16(data)), nil
	case 4:
		return int(int32(binary.LittleEndian.Uint32(data))), nil
	default:
		return 0, err
	}
}

// maxListBytes bounds one value or list, such as the offsets of all frames.
const maxListBytes = 1 << 28
