package container

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/storage/source"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

func open(data []byte) (*File, error) { return Open(source.FromBytes(data), Limits{}) }

func mustOpen(t *testing.T, data []byte, warnings ...string) *File {
	t.Helper()
	f, err := open(data)
	if err == nil {
		err = f.Verify(source.FromBytes(data))
	}
	if err != nil {
		t.Fatal(err)
	}
	got := f.Info().Warnings
	if !slices.EqualFunc(got, warnings, func(w fault.Warning, code string) bool { return w.Code == code }) {
		t.Errorf("got the warnings %v, want %v", got, warnings)
	}
	return f
}

func checkRefusal(t *testing.T, data []byte, code fault.Code, cause string) {
	t.Helper()
	if _, err := open(data); fault.CodeOf(err) != code || !strings.Contains(err.Error(), cause) {
		t.Errorf("got %s: %v, want %s with %q", fault.CodeOf(err), err, code, cause)
	}
}

// pieces returns a codestream, and the boxes that come before its own.
func pieces(t *testing.T) (stream, before []byte) {
	t.Helper()
	stream = fixture.Read(t, fixture.HTLossless)
	file := fixture.Wrap(stream, fixture.Colr(fixture.SRGB))
	return stream, slices.Clip(file[:len(file)-len(stream)-8])
}

func TestForeignFilesAreNamed(t *testing.T) {
	for name, head := range map[string]string{
		"empty":                               "",
		"a PNG image whose line endings":      "\x89PNG\n\x1A\n",
		"JPEG XL image":                       "\xFF\x0A",
		"HTML":                                "\n<!DOCTYPE html><title>404</title>",
		"XML":                                 "<?xml version=\"1.0\"?><Error/>",
		"JSON":                                `{"error": "expired"}`,
		"zip":                                 "PK\x03\x04",
		"gzip-compressed data; decompress it": "\x1F\x8B\x08",
		"looks like text":                     "scan.jp2",
		"like text":                           "a" + strings.Repeat("é", SniffBytes),
		"text mode":                           "\x00\x00\x00\x0CjP  \n\x87\n\x00",
		"bytes 01 02 FE;":                     "\x01\x02\xFE",
	} {
		checkRefusal(t, []byte(head), fault.UnsupportedFormat, name)
	}
}

func TestEveryCutIsTruncated(t *testing.T) {
	data := fixture.Wrap(fixture.Read(t, fixture.Checkerboard), fixture.Colr(fixture.Gray), fixture.Res(1, 1))
	mustOpen(t, data[:len(data)-1], "missing_eoc")
	mustOpen(t, data[:len(data)-2], "missing_eoc")
	for n := 1; n < len(data)-2; n++ {
		if _, err := open(data[:n]); fault.CodeOf(err) != fault.Truncated {
			t.Fatalf("cut to %d of %d bytes: %v", n, len(data), err)
		}
	}
	checkRefusal(t, append(data, fixture.Box("xml ", []byte("<a/>"))[:10]...), fault.Truncated, `"xml "`)
}

func TestBoxLengthsAndPadding(t *testing.T) {
	stream, before := pieces(t)
	box := fixture.Box("jp2c", stream)
	long := binary.BigEndian.AppendUint64([]byte("\x00\x00\x00\x01jp2c"), uint64(len(stream)+16))
	for _, rest := range [][]byte{
		slices.Concat([]byte("\x00\x00\x00\x00jp2c"), stream),
		slices.Concat([]byte("\x00\x00\x00\x00jp2c"), stream, make([]byte, 99)),
		slices.Concat(long, stream),
		slices.Concat(fixture.Box("uuid", make([]byte, 16)), box, fixture.Box("xml ", []byte("<a/>"))),
		slices.Concat(box, []byte{0}),
		slices.Concat(box, make([]byte, 4096)),
		slices.Concat(box, bytes.Repeat([]byte{0xFF}, 64)),
		slices.Concat(box, []byte("\r\n--boundary--\r\n")),
	} {
		mustOpen(t, append(before, rest...))
	}
	mustOpen(t, slices.Concat(before, []byte("\x01\x00\x00\x00jp2c"), stream), "wrong_box_length")
	mustOpen(t, slices.Concat(before, box, box), "extra_codestreams")
	mustOpen(t, slices.Concat(before, fixture.Box("jp2c", stream[:len(stream)-2])), "missing_eoc")
	checkRefusal(t, slices.Concat(before, []byte("\x00\x00\x00\x04jp2c"), stream), fault.Malformed, "shorter than its own header")
	checkRefusal(t, slices.Concat(before, fixture.Box("jp2c", stream[2:])), fault.Malformed, "SOC and SIZ")
}

func TestHeaderBoxThatDisagrees(t *testing.T) {
	stream, _ := pieces(t)
	for _, field := range []int{3, 7, 9, 10} { // height, width, components, depth
		data := fixture.Wrap(stream, fixture.Colr(fixture.SRGB))
		data[bytes.Index(data, []byte("ihdr"))+4+field]++
		if info := mustOpen(t, data, "header_mismatch").Info(); info.Width != 97 || info.Height != 61 || info.Components[2].Depth != 8 {
			t.Errorf("the box was followed: %+v", info)
		}
	}
}

func TestDamagedHeaderBoxes(t *testing.T) {
	stream, _ := pieces(t)
	for _, kind := range []string{"ihdr", "colr", "pclr", "cmap", "cdef"} {
		checkRefusal(t, fixture.Wrap(stream, fixture.Box(kind, []byte{1, 1})), fault.Malformed, kind)
	}
	checkRefusal(t, fixture.Wrap(stream, []byte("\x00\x00\x01\x00colr")), fault.Malformed, "does not fit")
	mustOpen(t, fixture.Wrap(stream, fixture.Box("res ", fixture.Box("resc", []byte{1}))), "ignored_box")
	if info := mustOpen(t, append(fixture.Wrap(stream), fixture.Colr(fixture.SYCC)...), "misplaced_box").Info(); info.ColorSpace != "sYCC" {
		t.Errorf("a colour box after the codestream gave the space %q", info.ColorSpace)
	}
}

func TestOtherBrands(t *testing.T) {
	stream, before := pieces(t)
	header, box := before[bytes.Index(before, []byte("jp2h"))-4:], fixture.Box("jp2c", stream)
	branded := func(brands string, boxes ...[]byte) []byte {
		return slices.Concat([]byte(boxSignature), fixture.Box("ftyp", []byte(brands)), slices.Concat(boxes...))
	}
	const compatible, jpxOnly = "jpx \x00\x00\x00\x00jpx jp2 ", "jpx \x00\x00\x00\x00jpx "
	mustOpen(t, branded(compatible, fixture.Box("rreq", []byte{1}), header, fixture.Box("comp"), box))
	mustOpen(t, branded(jpxOnly, header, fixture.Box("jplh", fixture.Box("lbl ")), box), "ignored_box")
	mustOpen(t, branded(jpxOnly, box), "missing_header")
	checkRefusal(t, branded(jpxOnly, header, fixture.Box("ftbl"), fixture.Box("mdat", stream)), fault.UnsupportedFeature, "fragment table")
	checkRefusal(t, branded(jpxOnly, header, fixture.Box("comp"), box), fault.UnsupportedFeature, "composition")
	checkRefusal(t, branded("mjp2\x00\x00\x00\x00mjp2"), fault.UnsupportedFormat, "Motion JPEG 2000")
}

func TestInfo(t *testing.T) {
	stream, _ := pieces(t)
	got, err := json.Marshal(mustOpen(t, fixture.Wrap(stream, fixture.Colr(fixture.SRGB), fixture.Res(300, 200))).Info())
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		`{"container":"jph","coder":"ht","width":97,"height":61,"frames":1,"components":[{"width":97,"height":61,"depth":8,"signed":false,`,
		`"tiles":1,`, `"layers":1,`, `"reversible":true,"color_transform":true,`, `"bands":3,"color_space":"sRGB"`,
		`"pixels_per_metre":[300,200]`, `"warnings":[]`,
	} {
		if !strings.Contains(string(got), want) {
			t.Errorf("%s lacks %s", got, want)
		}
	}
}

// flakyStorage fails one read.
type flakyStorage struct {
	data      []byte
	readsLeft int
}

var errStorage = errors.New("storage failed")

func (s *flakyStorage) ReadAt(dst []byte, offset int64) (int, error) {
	if s.readsLeft--; s.readsLeft == -1 {
		return 0, errStorage
	}
	return copy(dst, s.data[offset:]), nil
}

func TestStorageErrorsAreNeitherBlamedOnTheFileNorKept(t *testing.T) {
	for failing := 0; ; failing++ {
		storage := &flakyStorage{data: fixture.Read(t, fixture.HTTiled), readsLeft: failing}
		src := source.FromReaderAt(storage, int64(len(storage.data)))
		f, err := Open(src, Limits{})
		if err == nil {
			err = f.Verify(src)
		}
		if storage.readsLeft >= 0 && err == nil {
			return
		}
		if !errors.Is(err, errStorage) {
			t.Fatalf("with read %d failing: %v", failing, err)
		}
		if f != nil {
			if err := f.Verify(src); err != nil {
				t.Fatalf("after read %d failed: %v", failing, err)
			}
		}
	}
}
