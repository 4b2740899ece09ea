package container_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image"
	"slices"
	"strings"
	"testing"

	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

var (
	itemHeader = []byte("\xFE\xFF\x00\xE0")
	pixelData  = []byte("\xE0\x7F\x10\x00OB\x00\x00\xFF\xFF\xFF\xFF")
	signedBits = fixture.Numbers(0x0028_0103, "US", 1)
)

func photometric(name string) []byte { return fixture.Text(0x0028_0004, "CS", name) }
func frameCount(n string) []byte     { return fixture.Text(0x0028_0008, "IS", n) }

func rescale(slope, intercept string) []byte {
	return slices.Concat(fixture.Text(0x0028_1052, "DS", intercept), fixture.Text(0x0028_1053, "DS", slope))
}

func dicomOf(frame []byte, elements ...[]byte) []byte {
	return fixture.DICOM{Frames: [][]byte{frame}, Elements: elements}.Bytes()
}

// series returns three frames, of which the second is HT.
func series(t testing.TB) (pictures []*fixture.Picture, frames [][]byte) {
	for seed := range uint64(3) {
		pictures = append(pictures, fixture.Generate(fixture.Spec{Seed: seed, Width: 14, Height: 9, Depth: 12}))
	}
	return pictures, [][]byte{encoder(t)(pictures[0]), fixture.OpenJPH(t, pictures[1], "-num_decomps", "2"), encoder(t, "-t", "8,8")(pictures[2])}
}

func checkFrames(t *testing.T, data []byte, pictures []*fixture.Picture, warnings ...string) {
	t.Helper()
	for i, p := range pictures {
		if info := check(t, data, plan.Options{Frame: &i}, p.Bands, warnings...).info; info.Frames != len(pictures) || info.Container != "dicom" {
			t.Errorf("described as %d frames in %s", info.Frames, info.Container)
		}
	}
}

func TestDICOMFragmentsAreJoined(t *testing.T) {
	pictures, bare := series(t)
	var boxed [][]byte
	for _, frame := range bare {
		boxed = append(boxed, fixture.Wrap(frame, fixture.Colr(fixture.Gray)))
	}
	// A box of the right length makes a fragment start at the codestream within the boxes.
	aligned := slices.Clone(boxed)
	for i, frame := range boxed {
		at := bytes.Index(frame, []byte("jp2c")) - 4
		aligned[i] = slices.Concat(frame[:at], fixture.Box("xml ", make([]byte, 128-at-16)), frame[at:])
	}
	for name, frames := range map[string][][]byte{"bare": bare, "JP2": boxed, "aligned JP2": aligned} {
		for _, table := range []fixture.OffsetTable{fixture.EmptyTable, fixture.BasicTable, fixture.ExtendedTable} {
			for _, size := range []int{0, 2, 4, 6, 64} {
				t.Run(fmt.Sprintf("%s, table %d, fragments of %d", name, table, size), func(t *testing.T) {
					checkFrames(t, fixture.DICOM{Frames: frames, Table: table, FragmentBytes: size}.Bytes(), pictures)
				})
			}
		}
	}
}

// Coded bytes cannot look like the start of a codestream, but a comment can.
func TestDICOMFragmentThatOnlyLooksLikeAFrame(t *testing.T) {
	pictures, frames := series(t)
	for i, frame := range frames {
		const sizEnd = 45
		comment := slices.Concat([]byte("\xFF\x64\x00\x20\x00\x00"), make([]byte, 64-sizEnd-6), frame[:15])
		frames[i] = slices.Concat(frame[:sizEnd], comment, frame[sizEnd:])
	}
	for _, table := range []fixture.OffsetTable{fixture.EmptyTable, fixture.BasicTable} {
		checkFrames(t, fixture.DICOM{Frames: frames, Table: table, FragmentBytes: 64}.Bytes(), pictures)
	}
}

func TestDICOMHeadersThatDisagree(t *testing.T) {
	pictures, frames := series(t)
	with := func(elements ...[]byte) []byte { return fixture.DICOM{Frames: frames, Elements: elements}.Bytes() }
	checkFrames(t, with(frameCount("2")), pictures, "header_mismatch")
	checkFrames(t, with(fixture.Numbers(0x0028_0010, "US", 512)), pictures, "header_mismatch")
	refused(t, with(frameCount("4")), plan.Options{}, fault.Malformed, "says 4 frames")
	refused(t, with(), plan.Options{Frame: new(3)}, fault.InvalidRequest, "from 0 to 2")

	whole := with()
	for _, data := range [][]byte{whole, fixture.DICOM{Frames: frames, Table: fixture.BasicTable}.Bytes()} {
		checkFrames(t, data[:len(data)-8], pictures, "missing_delimiter")
	}
	for _, size := range []int{0, 64} {
		mixed := [][]byte{frames[0], fixture.Wrap(frames[1], fixture.Colr(fixture.Gray)), frames[2]}
		data := fixture.DICOM{Frames: mixed, FragmentBytes: size}.Bytes()
		checkFrames(t, data, pictures)
		last := bytes.LastIndex(data, []byte("\xFF\x4F\xFF\x51")) - 8
		checkFrames(t, slices.Insert(data, last, []byte("\xFE\xFF\x00\xE0\x00\x00\x00\x00")...), pictures) // an empty fragment
	}
	checkFrames(t, slices.Concat(whole, fixture.Element(0xFFFC_FFFC, "OB", make([]byte, 100))), pictures)

	for entry := range 3 {
		data := fixture.DICOM{Frames: frames, Table: fixture.BasicTable, FragmentBytes: 64}.Bytes()
		data[bytes.Index(data, pixelData)+len(pixelData)+8+4*entry] ^= 8
		checkFrames(t, data, pictures, "wrong_offset_table")
	}

	frames[2] = encoder(t)(fixture.Generate(fixture.Spec{Width: 12, Height: 9, Depth: 12}))
	refused(t, with(), plan.Options{Frame: new(2)}, fault.Malformed, "in frame 2, the codestream is 12x9 where 14x9")
	frames[2] = encoder(t)(fixture.Generate(fixture.Spec{Width: 14, Height: 9}))
	refused(t, with(), plan.Options{Frame: new(2)}, fault.UnsupportedFeature, "differs from that of frame 0")
}

func TestDICOMSignExtension(t *testing.T) {
	values := []int32{-2000, -4096, -1, 0, 1, 4095}
	ct := func(depth int, signed bool, mask int32) *fixture.Picture {
		return fixture.Paint(fixture.Spec{Width: 6, Height: 4, Depth: depth, Signed: signed}, func(_, x, _ int) int32 { return values[x] & mask })
	}
	want := ct(13, true, -1)
	unsigned := ct(13, false, 1<<13-1)
	data := dicomOf(encoder(t)(unsigned), signedBits)
	check(t, data, plan.Options{}, want.Bands, "sign_extended")
	if raw := check(t, data, plan.Options{Raw: true}, unsigned.Bands); fixture.Samples(raw.Bands[0])[0] != 6192 {
		t.Error("the fixture does not hold -2000 as 6192")
	}
	thirteen := fixture.Numbers(0x0028_0101, "US", 13)
	for _, mask := range []int32{1<<13 - 1, 1<<16 - 1} { // the spare bits are zeros, or copies of the sign
		check(t, dicomOf(encoder(t)(ct(16, false, mask)), signedBits, thirteen), plan.Options{}, want.Bands, "sign_extended")
	}
	signed := encoder(t)(want)
	check(t, dicomOf(signed), plan.Options{}, want.Bands)
	check(t, dicomOf(signed, fixture.Numbers(0x0028_0103, "US", 0)), plan.Options{}, want.Bands, "sign_mismatch")
	refused(t, dicomOf(encoder(t)(ct(20, false, 1<<20-1)), signedBits), plan.Options{}, fault.UnsupportedFeature, "color=raw")
}

func TestDICOMColors(t *testing.T) {
	spec := fixture.Spec{Width: 12, Height: 8, Components: 3}
	rgb := fixture.Generate(spec)
	transformed, plain := encoder(t, "-mct", "1")(rgb), encoder(t, "-mct", "0")(rgb)
	ycc, red := flatRed(spec)
	spec.Subsampling = []image.Point{{1, 1}, {2, 1}, {2, 1}}
	narrow, _ := flatRed(spec)
	for i, c := range []struct {
		photometric string
		frame       []byte
		want        []raster.Band
		warnings    []string
	}{
		{"RGB", plain, rgb.Bands, nil},
		{"RGB", transformed, rgb.Bands, nil},
		{"RGB", fixture.Wrap(plain, fixture.Colr(fixture.SYCC)), rgb.Bands, nil},
		{"YBR_RCT", transformed, rgb.Bands, nil},
		{"YBR_ICT", fixture.Read(t, fixture.HTLossy), check(t, fixture.Read(t, fixture.HTLossy), plan.Options{}, nil).Bands, nil},
		{"YBR_RCT", plain, rgb.Bands, []string{"photometric_mismatch"}},
		{"YBR_FULL", encoder(t, "-mct", "0")(ycc), red, nil},
		{"YBR_FULL_422", encoder(t, "-mct", "0")(narrow), red, nil},
		{"YBR_FULL", encoder(t, "-mct", "1")(ycc), red, []string{"photometric_mismatch"}},
		{"YBR_PARTIAL_420", plain, rgb.Bands, []string{"color_not_converted"}},
	} {
		t.Run(fmt.Sprint(i, c.photometric), func(t *testing.T) {
			d := check(t, dicomOf(c.frame, photometric(c.photometric)), plan.Options{}, c.want, c.warnings...)
			if d.info.Photometric != c.photometric || (d.Space == raster.RGB) == (c.photometric == "YBR_PARTIAL_420") {
				t.Errorf("got %q and the space %v", d.info.Photometric, d.Space)
			}
		})
	}
	check(t, dicomOf(encoder(t, "-mct", "0")(ycc), photometric("YBR_FULL")), plan.Options{Raw: true}, ycc.Bands)
}

func TestDICOMPalette(t *testing.T) {
	spec := fixture.Spec{Width: 6, Height: 4}
	elements := [][]byte{photometric("PALETTE COLOR")}
	for c := range 3 { // three entries, from index 2 on
		elements = append(elements, fixture.Numbers(0x0028_1101+uint32(c), "US", 3, 2, 16), fixture.Numbers(0x0028_1201+uint32(c), "OW", c, 1000+c, 60000+c))
	}
	indices := fixture.Paint(spec, func(_, x, _ int) int32 { return int32(x) })
	spec.Components, spec.Depth = 3, 16
	want := fixture.Paint(spec, func(c, x, _ int) int32 { return [...]int32{0, 0, 0, 1000, 60000, 60000}[x] + int32(c) })
	check(t, dicomOf(encoder(t)(indices), elements...), plan.Options{}, want.Bands)
	check(t, dicomOf(encoder(t)(indices), elements[:3]...), plan.Options{}, indices.Bands, "color_not_converted")
}

func TestDICOMRescaleAndWindowLeaveTheSamplesAlone(t *testing.T) {
	pictures, frames := series(t)
	data := dicomOf(frames[0], photometric("MONOCHROME1"), rescale("2", "-1024"),
		fixture.Text(0x0028_1050, "DS", "40", "500"), fixture.Text(0x0028_1051, "DS", "401", "2000"))
	d := check(t, data, plan.Options{}, pictures[0].Bands)
	// PS3.3 C.11.2.1.2.1 puts the ends at -160.5 and 239.5.
	if *d.selection.Rescale != (container.Linear{Scale: 2, Offset: -1024}) || *d.Window != [2]float64{431.75, 631.75} || !d.Inverted {
		t.Errorf("got the rescale %v and the meaning %+v", d.selection.Rescale, d.Meaning)
	}
	if d = check(t, data, plan.Options{Raw: true}, pictures[0].Bands); d.Window != nil || d.Inverted {
		t.Errorf("raw samples have the meaning %+v", d.Meaning)
	}
	for _, unusable := range [][]byte{rescale("two", "0"), rescale("0", "0"), fixture.Sequence(0x0028_3000, fixture.Numbers(0x0028_3002, "US", 9, 0, 16))} {
		if d = check(t, dicomOf(frames[0], unusable), plan.Options{}, pictures[0].Bands, "rescale_ignored"); d.selection.Rescale != nil {
			t.Errorf("got the rescale %v", d.selection.Rescale)
		}
	}
}

func TestDICOMRescaleOfFunctionalGroups(t *testing.T) {
	_, frames := series(t)
	for _, sequence := range []func(uint32, ...[]byte) []byte{fixture.Sequence, fixture.OpenSequence} {
		data := fixture.DICOM{Frames: frames, Elements: [][]byte{
			sequence(0x5200_9229, sequence(0x0028_9145, rescale("1", "-1000"))),
			sequence(0x5200_9230, nil, sequence(0x0028_9145, rescale("0.5", "7")), nil),
		}}.Bytes()
		for frame, want := range []container.Linear{{Scale: 1, Offset: -1000}, {Scale: 0.5, Offset: 7}, {Scale: 1, Offset: -1000}} {
			if got := check(t, data, plan.Options{Frame: &frame}, nil).selection.Rescale; got == nil || *got != want {
				t.Errorf("frame %d has the rescale %v, want %v", frame, got, want)
			}
		}
		file, err := container.Open(onStorage(data), container.Limits{})
		if err != nil {
			t.Fatal(err)
		}
		if all, err := plan.Select(file, plan.Options{}); err != nil || len(all.Frames) != 3 || all.Rescale != nil || !all.RescaleVaries {
			t.Errorf("all frames gave %+v, %v", all, err)
		}
	}
}

// The attributes of an icon, and of a private sequence without VRs, are not the image's.
func TestDICOMSequencesAreSkipped(t *testing.T) {
	pictures, frames := series(t)
	icon := dicomOf(fixture.Read(t, fixture.Checkerboard), rescale("9", "9"), signedBits)
	icon = icon[bytes.Index(icon, []byte("\x10\x00\x10\x00PN")):]
	private := fixture.OpenSequence(0x0029_1001, []byte("\x28\x00\x03\x01\x02\x00\x00\x00\x01\x00"))
	copy(private[4:], "UN")
	for _, e := range [][]byte{fixture.Sequence(0x0088_0200, icon), fixture.OpenSequence(0x0088_0200, icon), private} {
		if d := check(t, dicomOf(frames[0], e), plan.Options{}, pictures[0].Bands); d.selection.Rescale != nil {
			t.Errorf("got the rescale %v", d.selection.Rescale)
		}
	}
	var nest []byte
	for range 40 {
		nest = fixture.OpenSequence(0x0040_A730, nest)
	}
	refused(t, dicomOf(frames[0], nest), plan.Options{}, fault.Malformed, "nested")
}

func slideOf(size image.Point, tiles [][]byte, elements ...[]byte) []byte {
	elements = append(elements, fixture.Numbers(0x0048_0006, "UL", size.X), fixture.Numbers(0x0048_0007, "UL", size.Y))
	return fixture.DICOM{Frames: tiles, Table: fixture.BasicTable, Elements: elements}.Bytes()
}

func positions(corners ...image.Point) []byte {
	var items [][]byte
	for _, p := range corners {
		items = append(items, fixture.Sequence(0x0048_021A, slices.Concat(fixture.Numbers(0x0048_021E, "SL", p.X+1), fixture.Numbers(0x0048_021F, "SL", p.Y+1))))
	}
	return fixture.Sequence(0x5200_9230, items...)
}

func TestDICOMSlide(t *testing.T) {
	size, side := image.Pt(27, 21), 16
	var planes []*fixture.Picture
	var tiles [][]byte
	for seed := range uint64(2) {
		planes = append(planes, fixture.Generate(fixture.Spec{Seed: seed, Width: size.X, Height: size.Y, Components: 3}))
		tiles = append(tiles, fixture.Tiles(planes[seed], image.Pt(side, side), encoder(t))...)
	}
	full := slideOf(size, tiles, fixture.Text(0x0020_9311, "CS", "TILED_FULL"))
	checkFrames(t, full, planes)
	region := image.Rect(9, 11, 27, 19)
	if info := check(t, full, plan.Options{Region: &region}, crop(planes[0].Bands, region)).info; info.Width != size.X || info.Tiles != 4 || len(info.Pyramid) != 1 {
		t.Errorf("described as %+v", info)
	}

	sparse := slideOf(size, [][]byte{tiles[3], tiles[0], tiles[2]}, positions(image.Pt(side, side), image.Point{}, image.Pt(0, side)))
	check(t, sparse, plan.Options{}, blanked(planes[0], image.Rect(side, 0, 2*side, side)), "missing_tiles")

	refused(t, slideOf(size, tiles[:2], positions(image.Point{}, image.Pt(12, 0))), plan.Options{}, fault.UnsupportedFeature, "overlap")
	refused(t, slideOf(size, tiles[:3]), plan.Options{}, fault.Malformed, "no multiple of its 4 tiles")
	refused(t, slideOf(size, tiles, fixture.Text(0x0020_9161, "UI", "1.2")), plan.Options{}, fault.UnsupportedFeature, "concatenation")
	refused(t, slideOf(image.Pt(30000, 30000), tiles[:1], positions(image.Point{})), plan.Options{}, fault.TooLarge, "leaves out")
}

func TestDICOMTransferSyntaxes(t *testing.T) {
	pictures, frames := series(t)
	with := func(syntax string) []byte { return fixture.DICOM{Syntax: syntax, Frames: frames[:1]}.Bytes() }
	for _, suffix := range []string{"90", "91", "201", "202", "203"} {
		syntax := "1.2.840.10008.1.2.4." + suffix
		if got := check(t, with(syntax), plan.Options{}, pictures[0].Bands).info.TransferSyntax; got != syntax {
			t.Errorf("got %s, want %s", got, syntax)
		}
	}
	for _, syntax := range []string{"1.2.840.10008.1.2.1", "1.2.840.10008.1.2.4.50"} {
		check(t, with(syntax), plan.Options{}, pictures[0].Bands, "header_mismatch")
	}
	for syntax, name := range map[string]string{
		"1.2.840.10008.1.2.4.80": "1.2.840.10008.1.2.4.80 (JPEG-LS Lossless)",
		"1.2.840.10008.1.2.4.92": "Part 2",
		"1.2.840.113619.5.2":     "1.2.840.113619.5.2;",
	} {
		refused(t, with(syntax), plan.Options{}, fault.UnsupportedFormat, name)
	}
}

func TestDICOMCutShort(t *testing.T) {
	pictures, frames := series(t)
	for _, table := range []fixture.OffsetTable{fixture.EmptyTable, fixture.BasicTable} {
		data := fixture.DICOM{Frames: frames, Table: table, FragmentBytes: 128}.Bytes()
		eoc := bytes.LastIndex(data, []byte("\xFF\xD9"))
		checkEveryCut(t, data, 132, eoc, plan.Options{}, plan.Options{Frame: new(2)})
		check(t, data[:eoc-20], plan.Options{Frame: new(1), Partial: true}, pictures[1].Bands, "partial")
	}
}

// Damage may make the reader take any bytes for any attribute.
func TestDICOMNeverTellsOfThePatient(t *testing.T) {
	_, frames := series(t)
	name := []byte(fixture.Patient)
	files := [][]byte{dicomOf(frames[0], photometric(fixture.Patient), frameCount(fixture.Patient), rescale(fixture.Patient, fixture.Patient))}
	data := dicomOf(frames[0])
	for at := 132; at < bytes.Index(data, itemHeader); at++ {
		for _, value := range []byte{0, 0x28, 0x40, data[at] + 2} {
			files = append(files, slices.Concat(data[:at], []byte{value}, data[at+1:]))
		}
		files = append(files, slices.Concat(data[:at], name, data[at:]))
	}
	for i, file := range files {
		d, err := tryDecode(t, file, plan.Options{})
		info, _ := json.Marshal(d.info)
		if said := fmt.Sprint(string(info), d.warnings, err); strings.Contains(said, fixture.Patient[:6]) || strings.Contains(said, fixture.Patient[8:14]) {
			t.Fatalf("file %d: %s", i, said)
		}
	}
}
