package codestream

import (
	"fmt"
	"slices"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/storage/source"
)

// segmentRules finds the departures from T.800 annex A that do not hinder decoding.
type segmentRules struct {
	codingReader
	found []fault.Warning

	part int
	seen map[segmentKey]bool // in the present header
}

// segmentKey is what a header may have only once.
type segmentKey struct {
	marker    marker
	component int
}

func (s *Stream) checkSegments(src *source.Source) ([]fault.Warning, error) {
	r := segmentRules{codingReader: codingReader{size: &s.Size}, part: mainHeader, seen: map[segmentKey]bool{}}
	err := s.eachSegment(src, func(l *layout, part int, seg segment) {
		if part != r.part {
			r.part = part
			clear(r.seen)
		}
		r.checkPlace(seg, part == mainHeader || int(l.tiles[l.parts[part].tile].first) == part)
		r.checkFields(seg)
	})
	return r.found, err
}

func (r *segmentRules) depart(seg segment, code, format string, args ...any) {
	r.found = AddDeparture(r.found, Departure(seg.offset, code, "the %v marker segment %s", seg.marker, fmt.Sprintf(format, args...)))
}

// checkPlace follows T.800 table A.2. first is false in a tile's later tile-parts.
func (r *segmentRules) checkPlace(seg segment, first bool) {
	key := segmentKey{marker: seg.marker}
	switch seg.marker {
	case crg, plm, cpf, prf:
		if r.part != mainHeader {
			r.depart(seg, "misplaced_marker", "belongs in the main header, and stands in a tile-part's")
		}
		if seg.marker == plm {
			return
		}
	case coc, qcc, rgn:
		if len(seg.body) >= r.componentBytes() {
			key.component = r.componentAt(seg.body)
		}
		fallthrough
	case cod, qcd:
		if !first {
			r.depart(seg, "misplaced_marker", "belongs in a tile's first tile-part, and stands in a later one")
		}
	case poc, capabilities:
	default:
		return
	}
	if r.seen[key] {
		r.depart(seg, "repeated_marker", "repeats an earlier one of the same header")
	}
	r.seen[key] = true
}

func (r *segmentRules) checkFields(seg segment) {
	b := seg.body
	switch seg.marker {
	case siz:
		if !knownCapabilities(r.size.Capabilities) {
			r.depart(seg, "bad_marker", "gives the reserved capabilities 0x%04X in Rsiz", r.size.Capabilities)
		}
	case qcd:
		r.checkSteps(seg, b)
	case qcc:
		r.checkSteps(seg, b[min(r.componentBytes(), len(b)):])
	case rgn:
		if len(b) != r.componentBytes()+2 {
			r.depart(seg, "bad_marker", "cannot be %d bytes long", len(b)+2)
		}
	case crg:
		if len(b) != 4*len(r.size.Components) {
			r.depart(seg, "bad_marker", "has %d bytes of offsets, and %d components take %d", len(b), len(r.size.Components), 4*len(r.size.Components))
		}
	case poc:
		r.checkVolumes(seg)
	case com:
		r.checkComment(seg)
	}
}

// knownCapabilities follows T.800 table A.10: profiles 0 and 1, those of cinema, and with a level in the low byte, those of broadcast and IMF.
func knownCapabilities(rsiz uint16) bool {
	profile := rsiz &^ capFlag
	return rsiz&part2Flag != 0 || profile <= 7 || profile >= 0x0100 && profile < 0x0A00 || profile == 0x0FFF
}

// checkSteps follows T.800 equation A-4. Steps for more levels than a component has are allowed.
func (r *segmentRules) checkSteps(seg segment, b []byte) {
	if len(b) == 0 {
		return
	}
	style, count := b[0]&31, len(b)-1
	if style != noQuantisation {
		count /= 2
	}
	if style == scalarDerived && count != 1 || count%3 != 1 || count > 3*maxLevels+1 {
		r.depart(seg, "bad_marker", "has %d quantisation steps, which suits no number of levels", count)
	}
}

// checkVolumes follows T.800 table A.32.
func (r *segmentRules) checkVolumes(seg segment) {
	if r.ownsVolumes = false; r.readPOC(seg) != nil {
		return // reading the tile tells of it
	}
	if slices.ContainsFunc(r.volumes, func(v volume) bool {
		return v.endLayer == 0 || v.firstResolution >= v.endResolution || v.endResolution > maxLevels+1 ||
			v.firstComponent >= v.endComponent || v.endComponent > maxComponents
	}) {
		r.depart(seg, "bad_marker", "gives a range of layers, resolutions or components that is empty or beyond the standard's")
	}
}

// checkComment follows T.800 A.9.2. Text is ISO 8859-15, which has no control characters. Tabs and line ends pass, as they do in other validators.
func (r *segmentRules) checkComment(seg segment) {
	b := seg.body
	switch {
	case len(b) < 3:
		r.depart(seg, "bad_comment", "is empty")
	case be16(b) > latinText:
		r.depart(seg, "bad_comment", "has the reserved registration value %d; 0 is binary, and 1 is text", be16(b))
	case be16(b) == latinText:
		isControl := func(c byte) bool { return (c < ' ' || c >= 0x7F && c < 0xA0) && c != '\t' && c != '\n' && c != '\r' }
		if at := slices.IndexFunc(b[2:], isControl); at >= 0 {
			r.depart(seg, "bad_comment", "is declared as Latin text, and has the control character 0x%02X at byte %d", b[2+at], seg.offset+6+int64(at))
		}
	}
}

// DeclaresHT reports whether Rsiz says that the codestream is one of Part 15.
func (s *Size) DeclaresHT() bool { return s.Capabilities&capFlag != 0 }

// DeclaresPart2 reports whether Rsiz says that it may use the extensions of Part 2.
func (s *Size) DeclaresPart2() bool { return s.Capabilities&part2Flag != 0 }
