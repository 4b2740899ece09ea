package container

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/storage/source"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

// departuresOf gives the codes of all that validation finds without decoding.
func departuresOf(t testing.TB, data []byte) (codes []string) {
	t.Helper()
	src, defects := source.FromBytes(data), NoDefects()
	f, err := OpenAs(src, Limits{}, Hints{Partial: true})
	if err == nil {
		err = f.CheckBoxes(src, &defects)
	}
	if err == nil {
		err = f.FindDefects(t.Context(), src, &defects)
	}
	if err := defects.AddFault(src, err); err != nil {
		t.Fatal(err)
	}
	for _, d := range defects.Departures {
		codes = append(codes, d.Code)
	}
	for _, d := range defects.DamagedTiles {
		codes = append(codes, string(d.Code))
	}
	return codes
}

// iccOf makes an RGB profile with one tag.
func iccOf(class, tag string) string {
	p := make([]byte, 164)
	binary.BigEndian.PutUint32(p, uint32(len(p)))
	copy(p[8:], "\x02\x10\x00\x00"+class+"RGB XYZ ")
	copy(p[36:], "acsp")
	copy(p[128:], "\x00\x00\x00\x01"+tag+"\x00\x00\x00\x90\x00\x00\x00\x14XYZ ")
	return string(p)
}

type ruleCase struct {
	name, code string // no code for a valid file
	file       string
	// ours is set where jpylyzer 2.1 gives the other verdict. docs/validation.md lists these.
	ours bool
}

func ruleCases(t testing.TB) []ruleCase {
	good := fixture.Read(t, fixture.ClassicLossless)
	stream := string(good[bytes.Index(good, []byte(codestreamSignature)):])
	box := func(kind string, contents ...string) string {
		return string(fixture.Box(kind, []byte(strings.Join(contents, ""))))
	}
	const size = "\x00\x00\x00\x3D\x00\x00\x00\x61\x00\x03"
	ihdr, srgb := box("ihdr", size, "\x07\x07\x00\x00"), string(fixture.Colr(16))
	ftyp, jp2h, jp2c := box("ftyp", "jp2 \x00\x00\x00\x00jp2 "), box("jp2h", ihdr, srgb), box("jp2c", stream)
	branded := func(content string) string { return boxSignature + box("ftyp", content) + jp2h + jp2c }
	header := func(boxes ...string) string { return boxSignature + ftyp + box("jp2h", boxes...) + jp2c }
	after := func(boxes ...string) string { return boxSignature + ftyp + jp2h + jp2c + strings.Join(boxes, "") }
	coded := func(stream string) string { return boxSignature + ftyp + jp2h + box("jp2c", stream) }
	segment := func(marker, body string) string {
		return marker + string(binary.BigEndian.AppendUint16(nil, uint16(2+len(body)))) + body
	}
	own := func(marker string) string {
		at := strings.Index(stream, marker)
		return stream[at:][:2+be16([]byte(stream[at+2:]))]
	}
	main := func(segments ...string) string {
		return coded(strings.Replace(stream, "\xFF\x90\x00\x0A", strings.Join(segments, "")+"\xFF\x90\x00\x0A", 1))
	}
	cod, qcd := own("\xFF\x52"), own("\xFF\x5C")
	inTilePart := func(number byte, segments string) string {
		stream := strings.Replace(stream, own("\xFF\x90"), own("\xFF\x90")[:11]+"\x02", 1)
		length := string(binary.BigEndian.AppendUint32(nil, uint32(14+len(segments))))
		return coded(stream[:len(stream)-2] + segment("\xFF\x90", "\x00\x00"+length+string([]byte{number, 2})) + segments + "\xFF\x93\xFF\xD9")
	}
	comment := func(body string) string { return main(segment("\xFF\x64", body)) }
	coc, qcc := segment("\xFF\x53", "\x01\x00"+cod[9:]), segment("\xFF\x5D", "\x01"+qcd[4:])
	resc := box("resc", "\x00\x48\x00\x01\x00\x48\x00\x01\x00\x00")
	palette := func(entries int) string {
		return string(fixture.Pclr(raster.Format{Depth: 8}, make([]int32, entries), make([]int32, entries), make([]int32, entries)))
	}
	const throughPalette = "\x00\x00\x01\x00\x00\x00\x01\x01\x00\x00\x01\x02"
	const channels = "\x00\x00\x00\x00\x00\x01\x00\x01\x00\x00\x00\x02\x00\x02\x00\x00\x00\x03"
	cmap, cdef := box("cmap", throughPalette), box("cdef", "\x00\x03", channels)
	ulst, url := box("ulst", "\x00\x01", "0123456789abcdef"), box("url ", "\x00\x00\x00\x00https://example.org/\x00")
	xml := func(text string) string { return after(box("xml ", text)) }

	return []ruleCase{
		{name: "plain", file: after()},
		{name: "every optional box", file: header(ihdr, box("colr", "\x02\x00\x00", iccOf("mntr", "wtpt")), srgb, palette(256), cmap, cdef, box("res ", resc)) +
			box("uinf", ulst, url) + box("uuid", xmpUUID, "<x/>") + box("free", "anything")},

		{name: "brand", code: "wrong_brand", file: branded("jpx \x00\x00\x00\x00jp2 ")},
		{name: "minor version", code: "wrong_brand", file: branded("jp2 \x00\x00\x00\x01jp2 ")},
		{name: "compatibility list", code: "wrong_brand", file: branded("jp2 \x00\x00\x00\x00jpx ")},
		{name: "file type's length", code: "wrong_brand", file: branded("jp2 \x00\x00\x00\x00jp2 x")},
		{name: "classic blocks in JPH", code: "wrong_brand", file: branded("jph \x00\x00\x00\x00jph ")},
		{name: "Part 2 in JP2", code: "wrong_brand", file: coded(stream[:6] + "\x80\x00" + stream[8:])},
		{name: "late file type", code: "misplaced_box", file: boxSignature + jp2h + ftyp + jp2c},
		{name: "no file type", code: "missing_box", file: boxSignature + jp2h + jp2c},
		{name: "two file types", code: "repeated_box", file: after(ftyp)},
		{name: "two signatures", code: "repeated_box", file: after(boxSignature)},
		{name: "two headers", code: "misplaced_box", file: after(jp2h)},
		{name: "late header", code: "misplaced_box", file: boxSignature + ftyp + jp2c + jp2h},

		{name: "no image header", code: "missing_box", file: header(srgb)},
		{name: "late image header", code: "misplaced_box", file: header(srgb, ihdr)},
		{name: "two image headers", code: "repeated_box", file: header(ihdr, ihdr, srgb)},
		{name: "long image header", code: "bad_box", file: header(box("ihdr", size, "\x07\x07\x00\x00\x00"), srgb)},
		{name: "compression type", code: "bad_box", file: header(box("ihdr", size, "\x07\x01\x00\x00"), srgb)},
		{name: "unknown colour flag", code: "bad_box", file: header(box("ihdr", size, "\x07\x07\x02\x00"), srgb)},
		{name: "rights flag", code: "bad_box", file: header(box("ihdr", size, "\x07\x07\x00\x02"), srgb)},
		{name: "no rights box", code: "missing_box", file: header(box("ihdr", size, "\x07\x07\x00\x01"), srgb)},
		{name: "rights box", file: header(box("ihdr", size, "\x07\x07\x00\x01"), srgb) + box("jp2i", "<rights/>")},
		{name: "wrong depth", code: "header_mismatch", file: header(box("ihdr", size, "\x0F\x07\x00\x00"), srgb)},
		{name: "no list of depths", code: "missing_box", file: header(box("ihdr", size, "\xFF\x07\x00\x00"), srgb)},
		{name: "short list of depths", code: "bad_box", file: header(box("ihdr", size, "\xFF\x07\x00\x00"), box("bpcc", "\x07\x07"), srgb)},
		{name: "needless list of depths", code: "bad_box", file: header(ihdr, box("bpcc", "\x07\x07\x07"), srgb), ours: true},

		{name: "no colour", code: "missing_box", file: header(ihdr)},
		{name: "colour boxes apart", code: "misplaced_box", file: header(ihdr, srgb, cdef, srgb)},
		{name: "colour method", code: "bad_color", file: header(ihdr, box("colr", "\x03\x00\x00", iccOf("mntr", "wtpt")))},
		{name: "precedence", code: "bad_color", file: header(ihdr, box("colr", "\x01\x01\x00\x00\x00\x00\x10"))},
		{name: "approximation", code: "bad_color", file: header(ihdr, box("colr", "\x01\x00\x01\x00\x00\x00\x10"))},
		{name: "colour space", code: "bad_color", file: header(ihdr, string(fixture.Colr(14)))},
		{name: "no profile", code: "bad_color", file: header(ihdr, box("colr", "\x02\x00\x00\x00\x00\x00\x10"))},
		{name: "profile's size", code: "bad_color", file: header(ihdr, box("colr", "\x02\x00\x00", iccOf("mntr", "wtpt"), "more"))},
		{name: "printer's profile", code: "bad_color", file: header(ihdr, box("colr", "\x02\x00\x00", iccOf("prtr", "wtpt")))},
		{name: "profile with tables", code: "bad_color", file: header(ihdr, box("colr", "\x02\x00\x00", iccOf("scnr", "A2B0")))},

		{name: "palette alone", code: "missing_box", file: header(ihdr, srgb, palette(256))},
		{name: "large palette", code: "bad_box", file: header(ihdr, srgb, palette(1025), cmap)},
		{name: "two palettes", code: "repeated_box", file: header(ihdr, srgb, palette(256), palette(256), cmap)},
		{name: "mapping type", code: "bad_box", file: header(ihdr, srgb, palette(256), box("cmap", "\x00\x00\x02\x00", throughPalette[4:]))},
		{name: "column without palette", code: "bad_box", file: header(ihdr, srgb, palette(256), box("cmap", "\x00\x00\x00\x01", throughPalette[4:]))},
		{name: "no channels", code: "bad_box", file: header(ihdr, srgb, box("cdef", "\x00\x00"))},
		{name: "long channel list", code: "bad_box", file: header(ihdr, srgb, box("cdef", "\x00\x03", channels, "\x00"))},
		{name: "channel type", code: "bad_box", file: header(ihdr, srgb, box("cdef", "\x00\x03\x00\x00\x00\x07", channels[4:])), ours: true},
		{name: "two channel lists", code: "repeated_box", file: header(ihdr, srgb, cdef, cdef)},
		{name: "no resolution", code: "missing_box", file: header(ihdr, srgb, box("res "))},
		{name: "two resolutions", code: "repeated_box", file: header(ihdr, srgb, box("res ", resc, resc))},
		{name: "resolution of 0", code: "bad_box", file: header(ihdr, srgb, box("res ", box("resd", "\x00\x00\x00\x01\x00\x48\x00\x01\x00\x00")))},

		{name: "XML with all sorts", file: xml("\uFEFF<?xml version='1.0'?>\n<!DOCTYPE a [<!ENTITY e 'é'>]><!-- c --><a xmlns:b='u' b:c='1' c='2'>&e;&#233;<![CDATA[<]]></a>\n")},
		{name: "XML in Latin-1", file: xml("<?xml version=\"1.0\" encoding=\"ISO-8859-1\"?><a>\xE9</a>")},
		{name: "XML in UTF-16", file: xml("\xFF\xFE<\x00a\x00/\x00>\x00")},
		{name: "XML with a control character", code: "bad_xml", file: xml("<a>\x01</a>")},
		{name: "XML with a final zero", code: "bad_xml", file: xml("<a/>\x00")},
		{name: "XML that is not UTF-8", code: "bad_xml", file: xml("<a>\xE9</a>")},
		{name: "XML left open", code: "bad_xml", file: xml("<a><b></a>")},
		{name: "XML with two roots", code: "bad_xml", file: xml("<a/><b/>")},
		{name: "XML after text", code: "bad_xml", file: xml("text<a/>")},
		{name: "XML declared late", code: "bad_xml", file: xml(" <?xml version='1.0'?><a/>")},
		{name: "XML with an attribute twice", code: "bad_xml", file: xml("<a b='1' b='2'/>")},
		{name: "XML with an unknown entity", code: "bad_xml", file: xml("<a>&nbsp;</a>")},
		{name: "empty XML", code: "bad_xml", file: xml("")},
		{name: "broken XMP", code: "bad_xml", file: after(box("uuid", xmpUUID, "<a>"))},
		{name: "short UUID", code: "bad_box", file: after(box("uuid", "0123"))},
		{name: "no URL", code: "missing_box", file: after(box("uinf", ulst))},
		{name: "short UUID list", code: "bad_box", file: after(box("uinf", box("ulst", "\x00\x02", "0123456789abcdef"), url))},
		{name: "unterminated URL", code: "bad_url", file: after(box("uinf", ulst, box("url ", "\x00\x00\x00\x00https://example.org/")))},
		{name: "URL's version", code: "bad_url", file: after(box("uinf", ulst, box("url ", "\x01\x00\x00\x00x\x00")))},
		{name: "URL that is not UTF-8", code: "bad_url", file: after(box("uinf", ulst, box("url ", "\x00\x00\x00\x00\xE9\x00")))},

		{name: "comments", file: main(segment("\xFF\x64", "\x00\x01caf\xE9\r\n\t"), segment("\xFF\x64", "\x00\x00\x00\x01"))},
		{name: "comment with a control character", code: "bad_comment", file: comment("\x00\x01a\x01b")},
		{name: "comment with a final zero", code: "bad_comment", file: comment("\x00\x01a\x00")},
		{name: "comment in another code page", code: "bad_comment", file: comment("\x00\x01\x93a\x94")},
		{name: "comment's registration", code: "bad_comment", file: comment("\x00\x02a")},
		{name: "empty comment", code: "bad_comment", file: comment("\x00\x01")},
		{name: "comment in a tile-part", code: "bad_comment", file: inTilePart(1, segment("\xFF\x64", "\x00\x01\x02"))},
		{name: "second tile-part", file: inTilePart(1, "")},
		{name: "late COD", code: "misplaced_marker", file: inTilePart(1, cod), ours: true},
		{name: "CRG in a tile-part", code: "misplaced_marker", file: inTilePart(1, segment("\xFF\x63", strings.Repeat("\x00", 12))), ours: true},
		{name: "overrides", file: main(coc, qcc)},
		{name: "two CODs", code: "repeated_marker", file: main(cod), ours: true},
		{name: "two COCs", code: "repeated_marker", file: main(coc, coc)},
		{name: "two QCCs", code: "repeated_marker", file: main(qcc, qcc)},
		{name: "capabilities", code: "bad_marker", file: coded(stream[:6] + "\x00\x63" + stream[8:])},
		{name: "count of steps", code: "bad_marker", file: main(segment("\xFF\x5D", "\x01"+qcd[4:]+"\x48")), ours: true},
		{name: "long RGN", code: "bad_marker", file: main(segment("\xFF\x5E", "\x00\x00\x00\x00\x00"))},
		{name: "short CRG", code: "bad_marker", file: main(segment("\xFF\x63", "\x00\x00"))},
		{name: "POC's range", code: "bad_marker", file: main(segment("\xFF\x5F", "\x00\x00\x00\x01\x22\x03\x00"))},
	}
}

func TestEachRuleOfTheStandard(t *testing.T) {
	for _, c := range ruleCases(t) {
		if codes := departuresOf(t, []byte(c.file)); c.code == "" && len(codes) > 0 || c.code != "" && !slices.Contains(codes, c.code) {
			t.Errorf("%s: the departures are %v, want %q", c.name, codes, c.code)
		}
	}
}

func TestJpylyzerAgreesOnEachRule(t *testing.T) {
	cases := ruleCases(t)
	files := make([][]byte, len(cases))
	for i, c := range cases {
		files[i] = []byte(c.file)
	}
	for i, valid := range fixture.Jpylyzer(t, files...) {
		if c := cases[i]; (valid == (c.code == "")) == c.ours {
			t.Errorf("%s: jpylyzer says valid=%v", c.name, valid)
		}
	}
}

func TestJpylyzerAgreesOnTheCorpus(t *testing.T) {
	entries := slices.DeleteFunc(fixture.Corpus(t), func(e fixture.Entry) bool { return e.Container != "jp2" })
	files := make([][]byte, len(entries))
	for i, e := range entries {
		files[i] = e.Read(t)
	}
	for i, valid := range fixture.Jpylyzer(t, files...) {
		codes := departuresOf(t, files[i])
		// jpylyzer reads no packet.
		codes = slices.DeleteFunc(codes, func(code string) bool { return code == "missing_packets" || code == "wrong_sop_numbers" })
		if valid != (len(codes) == 0) {
			t.Errorf("%s: jpylyzer says valid=%v, and the departures are %v", entries[i].File, valid, codes)
		}
	}
}

func TestHouseProfiles(t *testing.T) {
	f, err := Open(source.FromBytes(fixture.Read(t, fixture.ClassicLossless)), Limits{})
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string][]string{
		`{"container": "jp2", "reversible": true, "block_size": [64, 64], "block_modes": [], "crs": ""}`: nil,
		`{"components": [{"depth": 8}, {"depth": 8}, {"signed": false}]}`:                                nil,
		`{"progression": "RPCL", "layers": 6, "width": 97}`: {
			"layers is 1, and the profile requires 6", `progression is "LRCP", and the profile requires "RPCL"`},
		`{"crs": "EPSG:4326"}`: {`crs is null, and the profile requires "EPSG:4326"`},
	} {
		profile, err := ParseProfile([]byte(text))
		if err != nil {
			t.Fatal(text, err)
		}
		defects := NoDefects()
		var got []string
		err = defects.CheckProfile(profile, new(f.Info()))
		for _, d := range defects.Departures {
			got = append(got, d.Detail)
		}
		if err != nil || !slices.Equal(got, want) || defects.DepartureCount != len(want) {
			t.Errorf("%s: %q, %v", text, got, err)
		}
	}
	for text, says := range map[string]string{
		`[5]`: "not a JSON object", `null`: "not a JSON object", `{"Levels": 5}`: `no field "Levels"`, `{"levels": "5"}`: `levels cannot be "5"`,
		`{"tile_size": [512]}`: "tile_size cannot be", `{"components": [{"bits": 8}]}`: "components cannot be",
	} {
		if _, err := ParseProfile([]byte(text)); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func FuzzRules(f *testing.F) {
	for _, c := range ruleCases(f)[:2] {
		f.Add([]byte(c.file))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		src, defects := source.FromBytes(data), NoDefects()
		if file, err := OpenAs(src, Limits{Samples: 1 << 20}, Hints{Partial: true}); err == nil && file.CheckBoxes(src, &defects) == nil {
			_ = file.FindDefects(t.Context(), src, &defects)
		}
		for _, d := range defects.Departures {
			if d.Offset < 0 || d.Offset > src.Size() {
				t.Errorf("%+v lies outside the file", d)
			}
		}
	})
}
