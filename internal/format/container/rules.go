package container

import (
	"bytes"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/subband-dev/subband/internal/codec/codestream"
	"github.com/subband-dev/subband/internal/storage/source"
)

// boxRules finds the departures from T.800 annex I and T.814 annex D that reading a file passes over.
type boxRules struct {
	boxReader
	defects *Defects
	size    *codestream.Size
	isJPH   bool

	rightsFlag *box // the image header, if it promises an intellectual property box
}

// CheckBoxes adds the departures of a JP2 or JPH file's boxes. Other files have none.
func (f *File) CheckBoxes(src *source.Source, defects *Defects) error {
	if f.kind != "jp2" && f.kind != "jph" {
		return nil
	}
	r := boxRules{boxReader: boxReader{src: src}, defects: defects, size: &f.Levels[0].Model.Stream.Size, isJPH: f.kind == "jph"}
	boxes, err := r.top()
	if err != nil {
		return err
	}
	r.atMostOne(boxes, "jP  ", "ftyp")
	for i, b := range boxes {
		if b.name() == "ftyp" && i != 1 {
			r.depart(b, "misplaced_box", "must come right after the signature")
		}
		if err := r.check(b); err != nil {
			return err
		}
	}
	if r.rightsFlag != nil && count(boxes, "jp2i") == 0 {
		r.depart(*r.rightsFlag, "missing_box", "promises an intellectual property box, and the file has none")
	}
	return nil
}

func (r *boxRules) depart(b box, code, format string, args ...any) {
	r.defects.add(Departure{Code: code, Offset: b.offset, Detail: fmt.Sprintf("the box %q %s", b.name(), fmt.Sprintf(format, args...))})
}

func count(boxes []box, kind string) (n int) {
	for _, b := range boxes {
		if b.name() == kind {
			n++
		}
	}
	return n
}

func (r *boxRules) atMostOne(boxes []box, kinds ...string) {
	seen := map[string]bool{}
	for _, b := range boxes {
		if seen[b.name()] {
			r.depart(b, "repeated_box", "repeats an earlier one, and there may be only one")
		}
		seen[b.name()] = slices.Contains(kinds, b.name())
	}
}

// check applies the rules for a box and for those within it.
func (r *boxRules) check(b box) error {
	switch b.name() {
	case "jp2h":
		return r.checkChildren(b, r.checkHeader)
	case "res ":
		return r.checkChildren(b, r.checkResolutions)
	case "uinf":
		return r.checkChildren(b, r.checkUUIDInfo)
	case "uuid":
		return r.checkUUID(b)
	}
	rule, known := contentRules[b.name()]
	if !known {
		return nil
	}
	data, err := r.content(&b)
	if err != nil {
		return err
	}
	if why := rule.broken(r, data); why != "" {
		r.depart(b, rule.code, "%s", why)
	}
	if b.name() == "ihdr" && len(data) == imageHeaderBytes && data[13] == 1 {
		r.rightsFlag = &b
	}
	return nil
}

// checkChildren looks into no superbox but the resolution box of a header, so that nesting cannot run deep.
func (r *boxRules) checkChildren(parent box, together func(parent box, children []box) error) error {
	var children []box
	if err := r.children(&parent, func(b box) error { children = append(children, b); return nil }); IsDamage(err) {
		r.depart(parent, "bad_box", "holds a box that does not fit it")
	} else if err != nil {
		return err
	}
	for _, b := range children {
		if name := b.name(); name == "jp2h" || name == "uinf" || name == "res " && parent.name() != "jp2h" {
			r.depart(b, "misplaced_box", "cannot stand within %q", parent.name())
		} else if err := r.check(b); err != nil {
			return err
		}
	}
	return together(parent, children)
}

// contentRules holds the boxes that can be judged by their own bytes. A rule says what is wrong, or nothing.
var contentRules = map[string]struct {
	code   string
	broken func(r *boxRules, data []byte) string
}{
	"ftyp": {"wrong_brand", (*boxRules).brokenFileType},
	"ihdr": {"bad_box", brokenImageHeader},
	"bpcc": {"bad_box", brokenDepths},
	"colr": {"bad_color", brokenColor},
	"pclr": {"bad_box", brokenPalette},
	"cmap": {"bad_box", brokenMappings},
	"cdef": {"bad_box", brokenDefinitions},
	"resc": {"bad_box", brokenResolution},
	"resd": {"bad_box", brokenResolution},
	"xml ": {"bad_xml", func(_ *boxRules, data []byte) string { return brokenXML(data) }},
	"ulst": {"bad_box", brokenUUIDList},
	"url ": {"bad_url", brokenURL},
}

func wrongLength(data []byte, want int) string {
	return fmt.Sprintf("has a content of %d bytes, and should have %d", len(data), want)
}

// brokenFileType follows T.800 I.5.2 and T.814 D.2. The brand also tells which kind of codestream the file may hold.
func (r *boxRules) brokenFileType(data []byte) string {
	if len(data) < 12 || len(data)%4 != 0 {
		return fmt.Sprintf("cannot have a content of %d bytes", len(data))
	}
	brand := string(data[:4])
	switch {
	case brand != "jp2 " && brand != "jph ":
		return fmt.Sprintf("gives the brand %q, so the file is neither JP2 nor JPH", brand)
	case be32(data[4:]) != 0:
		return fmt.Sprintf("gives the minor version %d, which must be 0", be32(data[4:]))
	case !slices.ContainsFunc(slices.Collect(slices.Chunk(data[8:], 4)), func(b []byte) bool { return string(b) == brand }):
		return fmt.Sprintf("does not list its own brand %q as compatible", brand)
	case r.size.DeclaresPart2():
		return fmt.Sprintf("gives the brand %q, but the codestream declares Part 2, which belongs in a JPX file", brand)
	case r.size.DeclaresHT() != r.isJPH:
		return fmt.Sprintf(`gives the brand %q; HTJ2K codestreams belong under "jph ", and others under "jp2 "`, brand)
	}
	return ""
}

const (
	uuidBytes = 16
	xmpUUID   = "\xBE\x7A\xCF\xCB\x97\xA9\x42\xE8\x9C\x71\x99\x94\x91\xE3\xAF\xAC"
)

// checkUUID follows T.800 I.7.2. Of the vendors' contents it knows only XMP, which is XML.
func (r *boxRules) checkUUID(b box) error {
	if b.content.Length < uuidBytes {
		r.depart(b, "bad_box", "is too short for its UUID")
		return nil
	}
	uuid, err := r.src.View(source.Range{Offset: b.content.Offset, Length: uuidBytes}, &r.scratch)
	if err != nil || string(uuid) != xmpUUID {
		return err
	}
	data, err := r.content(&b)
	if err != nil {
		return err
	}
	if why := brokenXML(data[uuidBytes:]); why != "" {
		r.depart(b, "bad_xml", "holds XMP that %s", why)
	}
	return nil
}

// checkUUIDInfo follows T.800 I.7.3.
func (r *boxRules) checkUUIDInfo(parent box, children []box) error {
	if count(children, "ulst") == 0 || count(children, "url ") == 0 {
		r.depart(parent, "missing_box", "must hold a UUID list box and a URL box")
	}
	r.atMostOne(children, "ulst", "url ")
	return nil
}

func brokenUUIDList(_ *boxRules, data []byte) string {
	if len(data) < 2 {
		return wrongLength(data, 2)
	}
	if want := 2 + uuidBytes*be16(data); len(data) != want {
		return wrongLength(data, want)
	}
	return ""
}

func brokenURL(_ *boxRules, data []byte) string {
	switch {
	case len(data) < 4 || be32(data) != 0:
		return "must begin with a version and flags of 0"
	case bytes.IndexByte(data[4:], 0) != len(data)-5 || len(data) == 4:
		return "must end its URL with a zero byte, and have no other"
	case !utf8.Valid(data[4:]):
		return "has a URL that is not UTF-8"
	}
	return ""
}
