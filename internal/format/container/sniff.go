package container

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/subband-dev/subband/internal/codec/jfif"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/tiff"
)

// SniffBytes is how much of a file's start Sniff looks at.
const SniffBytes = 512

const (
	codestreamSignature = "\xFF\x4F\xFF\x51"
	boxSignature        = "\x00\x00\x00\x0CjP  \r\n\x87\n"
)

const compressed = "-compressed data"

var foreignSignatures = []struct {
	offset      int
	magic, name string
}{
	{128, "DICM", "a DICOM file"},
	{0, pngSignature, "a PNG image"},
	{0, "\x89PNG", "a PNG image whose line endings were changed by a transfer in text mode"},
	{0, "\xFF\xD8\xFF", "a JPEG image (the 1992 format, not JPEG 2000)"},
	{0, "\xFF\x0A", "a JPEG XL image"},
	{4, "JXL ", "a JPEG XL image"},
	{0, "\xFF\x10\xFF\x50", "a JPEG XS image"},
	{0, "II*\x00", "a TIFF image"},
	{0, "MM\x00*", "a TIFF image"},
	{0, "II+\x00", "a BigTIFF image"},
	{0, "MM\x00+", "a BigTIFF image"},
	{0, "GIF8", "a GIF image"},
	{8, "WEBP", "a WebP image"},
	{0, "\x93NUMPY", "a NumPy array (npy)"},
	{0, "\x89HDF", "an HDF5 file"},
	{0, "NITF", "an NITF file"},
	{0, "GRIB", "a GRIB file"},
	{0, "%PDF", "a PDF document"},
	{0, "\x06\x0E\x2B\x34", "an MXF file"},
	{4, "ftyp", "an MP4, HEIF or AVIF file"},
	{4, "jP  ", "a JP2 file whose line endings were changed by a transfer in text mode"},
	{0, "PK\x03\x04", "a zip archive"},
	{0, "PK\x05\x06", "a zip archive"},
	{257, "ustar", "a tar archive"},
	{0, "\x1F\x8B", "gzip" + compressed},
	{0, "\x28\xB5\x2F\xFD", "zstd" + compressed},
	{0, "\xFD7zXZ", "xz" + compressed},
	{0, "BZh", "bzip2" + compressed},
	{0, "version https://git-lfs", "a Git LFS pointer, which is text"},
	{0, "P5\n", "a PGM image"},
	{0, "P6\n", "a PPM image"},
}

// format is a family of files that have one reader.
type format uint8

const (
	foreignFormat format = iota
	plainFormat          // a codestream, bare or in boxes
	dicomFormat
	tiffFormat
	npyFormat
	pngFormat
	jpegFormat
)

func formatOfFile(head []byte) format {
	switch {
	case len(head) == 0:
	case begins(head, codestreamSignature) || begins(head, boxSignature):
		return plainFormat
	case metaOffset(head) == dicomMetaOffset: // its preamble may be a TIFF's header
		return dicomFormat
	case tiff.HasSignature(head):
		return tiffFormat
	case begins(head, npySignature):
		return npyFormat
	case bytes.HasPrefix(head, []byte(pngSignature)):
		return pngFormat
	case bytes.HasPrefix(head, []byte(jfif.Signature)):
		return jpegFormat
	case isBareDICOM(head):
		return dicomFormat
	}
	return foreignFormat
}

// begins reports whether data agrees with a signature, as far as both go.
func begins(data []byte, signature string) bool {
	n := min(len(data), len(signature))
	return string(data[:n]) == signature[:n]
}

// Sniff returns unsupported_format if a file that starts with head is of no kind that Open reads.
// A head shorter than SniffBytes is the whole file.
func Sniff(head []byte) error {
	if formatOfFile(head) != foreignFormat {
		return nil
	}
	name, wayOut := recognise(head), "use JPEG 2000 or HTJ2K, TIFF, DICOM, PNG, JPEG or an npy array"
	if name == "" && len(head) > 0 { // Notes that were read as floats would give numbers all the same.
		wayOut += ", or bare floats with dtype=float32"
	}
	switch {
	case strings.HasSuffix(name, compressed):
		wayOut = "decompress it first, and " + wayOut
	case name == "" || name == "text": // the file was mangled as text, or its name came in its place
		return fault.WithRemedy(refuse(head, wayOut), fault.SendBinary)
	}
	return refuse(head, wayOut)
}

// SniffPlain is Sniff for those who take only JP2, JPH and bare codestreams.
func SniffPlain(head []byte) error {
	if formatOfFile(head) == plainFormat {
		return nil
	}
	return refuse(head, "use JPEG 2000 or HTJ2K, as a JP2 or JPH file or a bare codestream")
}

func refuse(head []byte, wayOut string) error {
	if len(head) == 0 {
		return fault.New(fault.UnsupportedFormat, "the file is empty; %s", wayOut)
	}
	if name := recognise(head); name != "" {
		return fault.New(fault.UnsupportedFormat, "the file looks like %s; %s", name, wayOut)
	}
	return fault.New(fault.UnsupportedFormat, "the file is of no known format: it begins with the bytes % X; %s", head[:min(len(head), 8)], wayOut)
}

func recognise(head []byte) string {
	for _, s := range foreignSignatures {
		if len(head) > s.offset && bytes.HasPrefix(head[s.offset:], []byte(s.magic)) {
			return s.name
		}
	}
	if !isText(head) {
		return ""
	}
	switch text := strings.ToLower(strings.TrimLeft(string(head), "\uFEFF \t\r\n")); {
	case strings.HasPrefix(text, "<!doctype html") || strings.Contains(text, "<html"):
		return "an HTML page, as a failed download leaves behind"
	case strings.HasPrefix(text, "<"):
		return "XML text"
	case strings.HasPrefix(text, "{") || strings.HasPrefix(text, "["):
		return "JSON text"
	}
	return "text"
}

func isText(head []byte) bool {
	if slices.ContainsFunc(head, func(b byte) bool { return b < ' ' && (b < '\t' || b > '\r') }) {
		return false
	}
	for cut := 0; cut < utf8.UTFMax && cut < len(head); cut++ { // head may end within a character
		if utf8.Valid(head[:len(head)-cut]) {
			return true
		}
	}
	return false
}
