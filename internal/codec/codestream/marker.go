package codestream

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/storage/source"
)

type marker uint16

// T.800 table A.2, and T.814 annex A.
const (
	soc          marker = 0xFF4F
	capabilities marker = 0xFF50
	siz          marker = 0xFF51
	cod          marker = 0xFF52
	coc          marker = 0xFF53
	tlm          marker = 0xFF55
	prf          marker = 0xFF56
	plm          marker = 0xFF57
	plt          marker = 0xFF58
	cpf          marker = 0xFF59
	qcd          marker = 0xFF5C
	qcc          marker = 0xFF5D
	rgn          marker = 0xFF5E
	poc          marker = 0xFF5F
	ppm          marker = 0xFF60
	ppt          marker = 0xFF61
	crg          marker = 0xFF63
	com          marker = 0xFF64
	sot          marker = 0xFF90
	sop          marker = 0xFF91
	eph          marker = 0xFF92
	sod          marker = 0xFF93
	eoc          marker = 0xFFD9
)

var markerNames = map[marker]string{
	soc: "SOC", capabilities: "CAP", siz: "SIZ", cod: "COD", coc: "COC", tlm: "TLM", prf: "PRF", plm: "PLM",
	plt: "PLT", cpf: "CPF", qcd: "QCD", qcc: "QCC", rgn: "RGN", poc: "POC", ppm: "PPM", ppt: "PPT",
	crg: "CRG", com: "COM", sot: "SOT", sop: "SOP", eph: "EPH", sod: "SOD", eoc: "EOC",
}

// extensionMarkers change how samples are decoded, so they cannot be skipped.
var extensionMarkers = map[marker]string{
	0xFF54: "Part 10 volumetric coding (NSI)",
	0xFF5A: "Part 2 precinct-dependent quantisation (QPD)",
	0xFF5B: "Part 2 precinct-dependent quantisation (QPC)",
	0xFF65: "Part 8 security (SEC)",
	0xFF70: "a Part 2 variable DC offset (DCO)",
	0xFF71: "Part 2 visual masking (VMS)",
	0xFF72: "a Part 2 arbitrary decomposition (DFS)",
	0xFF73: "a Part 2 arbitrary decomposition (ADS)",
	0xFF74: "a Part 2 multiple component transform (MCT)",
	0xFF75: "a Part 2 multiple component transform (MCC)",
	0xFF76: "a Part 2 non-linear point transform (NLT)",
	0xFF77: "a Part 2 multiple component transform (MCO)",
	0xFF78: "a Part 2 component bit depth definition (CBD)",
	0xFF79: "a Part 2 arbitrary wavelet kernel (ATK)",
	0xFF94: "Part 8 security (INSEC)",
}

func (m marker) String() string {
	if name, ok := markerNames[m]; ok {
		return name
	}
	return fmt.Sprintf("0x%04X", uint16(m))
}

func markerAt(data []byte) marker { return marker(binary.BigEndian.Uint16(data)) }

func be16(data []byte) int   { return int(binary.BigEndian.Uint16(data)) }
func be32(data []byte) int64 { return int64(binary.BigEndian.Uint32(data)) }

// segment is a marker with its parameters, which last until the next read.
type segment struct {
	marker marker
	offset int64
	body   []byte
}

func (s segment) malformed(format string, args ...any) error {
	return Malformed(s.offset, "the %v marker segment %s", s.marker, fmt.Sprintf(format, args...))
}

func (s segment) badLength() error {
	return s.malformed("cannot be %d bytes long", len(s.body)+2)
}

// foreign handles a segment that has no meaning in the header where it stands.
func (s segment) foreign(warnings *[]fault.Warning) error {
	if feature, ok := extensionMarkers[s.marker]; ok {
		return Unsupported("%s", feature)
	}
	if _, ok := markerNames[s.marker]; ok {
		return s.malformed("does not belong in this header")
	}
	const code = "unknown_marker"
	if n := len(*warnings); n < mostRecurring || (*warnings)[n-1].Code != code { // a header may be full of them
		*warnings = AddDeparture(*warnings, Departure(s.offset, code, "the unknown marker segment %v at byte %d was skipped", s.marker, s.offset))
	}
	return nil
}

// readHeader visits the segments from offset up to the marker last, whose offset it returns.
func (w *readAhead) readHeader(offset, end int64, last marker, visit func(segment) error) (int64, error) {
	for {
		data, err := w.From(offset, 2, end)
		if err != nil {
			return 0, err
		}
		switch m := markerAt(data); {
		case m == last:
			return offset, nil
		case m < 0xFF30 || m == soc || m == sot || m == sod || m == eph || m == eoc:
			return 0, Malformed(offset, "a header has %v where a marker segment or %v should be", m, last)
		case m < 0xFF40: // reserved markers without parameters (T.800 A.1.3)
			offset += 2
		default:
			if offset, err = w.readSegment(m, offset, end, visit); err != nil {
				return 0, err
			}
		}
	}
}

func (w *readAhead) readSegment(m marker, offset, end int64, visit func(segment) error) (next int64, err error) {
	data, err := w.From(offset, 4, end)
	if err != nil {
		return 0, err
	}
	length := int64(be16(data[2:]))
	if length < 2 {
		return 0, Malformed(offset, "the %v marker segment cannot be %d bytes long", m, length)
	}
	next = offset + 2 + length
	if inert := m == com || m == crg || m == plm || m == cpf || m == prf; inert && !w.everySegment { // nothing in them changes a sample
		return next, nil
	}
	if data, err = w.From(offset, 2+length, end); err != nil {
		return 0, err
	}
	return next, visit(segment{marker: m, offset: offset, body: data[4 : 2+length]})
}

// latinText is COM's registration value for text.
const latinText = 1

// LastComment gives the main header's last comment in text, or "".
func (s *Stream) LastComment(src *source.Source) (text string, err error) {
	err = s.eachSegment(src, func(_ *layout, part int, seg segment) {
		if part == mainHeader && seg.marker == com && len(seg.body) >= 2 && be16(seg.body) == latinText {
			text = string(seg.body[2:])
		}
	})
	return text, err
}

// mainHeader stands for it where a tile-part's position could be.
const mainHeader = -1

// eachSegment visits every segment of the main header, and then those of the tile-parts in the file's order.
// It passes over a tile-part's header from where that is damaged, which is for readTile to tell.
func (s *Stream) eachSegment(src *source.Source, visit func(l *layout, part int, seg segment)) error {
	l, err := s.walkedLayout(src)
	if err != nil {
		return err
	}
	w := readAhead{Cursor: source.Cursor{Source: src, Reach: readAheadBytes}, everySegment: true}
	for part := mainHeader; part < len(l.parts); part++ {
		offset, end, last := s.extent.Offset+2, s.extent.End(), sot
		if part != mainHeader {
			offset, end, last = l.parts[part].Offset+sotBytes, l.parts[part].End(), sod
		}
		_, err := w.readHeader(offset, end, last, func(seg segment) error {
			visit(l, part, seg)
			return nil
		})
		if err != nil && !errors.Is(err, errPastEnd) && fault.CodeOf(err) != fault.Malformed {
			return err
		}
	}
	return nil
}
