package container

import (
	"encoding/binary"
	"image"
	"regexp"
	"strconv"
	"strings"

	"github.com/subband-dev/subband/internal/codec/codestream"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/array"
	"github.com/subband-dev/subband/internal/storage/source"
)

const (
	npySignature      = "\x93NUMPY"
	maxNPYHeaderBytes = 1 << 20
)

// arrayLayout is what a file says of the array in it.
type arrayLayout struct {
	array.Band           // of the first band, without its steps
	height, width, bands int64
	fortran              bool
}

// readNPY follows the documentation of numpy.lib.format.
func (f *File) readNPY(src *source.Source) error {
	text, end, err := readNPYHeader(src)
	if err != nil {
		return err
	}
	descr, order, shape := npyDescr.FindStringSubmatch(text), npyOrder.FindStringSubmatch(text), npyShape.FindStringSubmatch(text)
	if descr == nil || order == nil || shape == nil {
		return codestream.Malformed(int64(len(npySignature)+2), "the npy header lacks descr, fortran_order or shape")
	}
	a := arrayLayout{Band: array.Band{Offset: end}, fortran: order[1] == "True"}
	if err := a.readType(descr[1]); err != nil {
		return err
	}
	if err := a.readShape(shape[1]); err != nil {
		return err
	}
	f.kind = "npy"
	return f.placeArray(a, src.Size())
}

// The entries of the header, which is a Python dictionary. A list as descr gives an empty match.
var (
	npyDescr = regexp.MustCompile(`['"]descr['"]\s*:\s*(?:['"]([^'"]+)['"]|[\[(])`)
	npyOrder = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)`)
	npyShape = regexp.MustCompile(`['"]shape['"]\s*:\s*\(([0-9L,\s]*)\)`)
)

func readNPYHeader(src *source.Source) (text string, end int64, err error) {
	const longestStart = 12
	if src.Size() < longestStart {
		return "", 0, codestream.Truncated("it ends at byte %d, within the npy header", src.Size())
	}
	data, err := src.View(source.Range{Length: longestStart}, nil)
	if err != nil {
		return "", 0, err
	}
	header := source.Range{Offset: 12, Length: int64(binary.LittleEndian.Uint32(data[8:]))}
	switch version := data[len(npySignature)]; version {
	case 1:
		header = source.Range{Offset: 10, Length: header.Length & 0xFFFF}
	case 2, 3:
	default:
		return "", 0, unsupportedArray("is in version " + strconv.Itoa(int(version)) + " of the npy format")
	}
	switch {
	case header.Length > maxNPYHeaderBytes:
		return "", 0, codestream.Malformed(8, "the npy header claims %d bytes", header.Length)
	case header.End() > src.Size():
		return "", 0, codestream.Truncated("it ends at byte %d, within the npy header", src.Size())
	}
	data, err = src.View(header, nil)
	return string(data), header.End(), err
}

func unsupportedArray(what string) error {
	return fault.New(fault.UnsupportedFeature, "the array %s; save an array of integers or of floats up to 64 bits, "+
		"with 1 to 3 dimensions and at least one element, with numpy.save", what)
}

var npyTypes = map[string]array.Type{
	"b1": array.Uint8, "i1": array.Int8, "u1": array.Uint8, "i2": array.Int16, "u2": array.Uint16,
	"i4": array.Int32, "u4": array.Uint32, "i8": array.Int64, "u8": array.Uint64,
	"f2": array.Float16, "f4": array.Float32, "f8": array.Float64,
}

var foreignKinds = map[byte]string{
	'c': "complex numbers", 'O': "Python objects", 'U': "strings", 'S': "strings", 'V': "records",
	'M': "dates", 'm': "durations", 'f': "floats of extended precision",
}

func (a *arrayLayout) readType(descr string) error {
	code, known := strings.TrimLeft(descr, "<>|="), false
	if a.Type, known = npyTypes[code]; known {
		a.BigEndian = descr[0] == '>' && a.Type.Size() > 1
		return nil
	}
	switch {
	case descr == "":
		return unsupportedArray("holds records (a structured dtype)")
	case code != "" && foreignKinds[code[0]] != "":
		return unsupportedArray("holds " + foreignKinds[code[0]])
	}
	return unsupportedArray("has the unknown dtype " + strconv.QuoteToASCII(descr[:min(len(descr), 16)]))
}

func (a *arrayLayout) readShape(text string) error {
	var sizes []int64
	for field := range strings.FieldsFuncSeq(text, func(r rune) bool { return r < '0' || r > '9' }) {
		size, _ := strconv.ParseInt(field, 10, 64) // too large a number gives the largest, which the limits refuse
		if size == 0 {
			return unsupportedArray("is empty")
		}
		sizes = append(sizes, size)
	}
	switch len(sizes) {
	case 1:
		a.height, a.width, a.bands = 1, sizes[0], 1
	case 2:
		a.height, a.width, a.bands = sizes[0], sizes[1], 1
	case 3:
		a.height, a.width, a.bands = sizes[0], sizes[1], sizes[2]
	default:
		return unsupportedArray("has " + strconv.Itoa(len(sizes)) + " dimensions")
	}
	return nil
}

// readBare takes a whole file as one row of samples.
func (f *File) readBare(src *source.Source, head []byte, dtype string) error {
	a := arrayLayout{Band: array.Band{Type: array.Float32}, height: 1, width: src.Size() / 4, bands: 1}
	switch {
	case dtype != a.Type.String():
		return fault.New(fault.InvalidRequest, "dtype is %q; it must be float32, so save any other type as an npy file", dtype)
	case len(head) == 0:
		return Sniff(head)
	case hasLongSignature(head):
		return fault.New(fault.InvalidRequest, "dtype is for a file without a header, and this one has one; leave dtype out")
	case src.Size()%4 != 0:
		return fault.New(fault.Truncated, "the file has %d bytes, which is no multiple of the 4 of a float32; "+
			"copy it again in full, or check its dtype", src.Size())
	}
	f.kind = "raw"
	return f.placeArray(a, src.Size())
}

// hasLongSignature reports whether a file starts in a way that samples do not by chance.
func hasLongSignature(head []byte) bool {
	return strings.HasPrefix(string(head), npySignature) || strings.HasPrefix(string(head), boxSignature) ||
		strings.HasPrefix(string(head), pngSignature) || formatOfFile(head) == dicomFormat
}

func (f *File) placeArray(a arrayLayout, fileBytes int64) error {
	if err := f.limits.CheckComponents(float64(a.bands)); err != nil {
		return fault.New(fault.TooLarge, "the axes of an array are height, width and bands, so %v", err)
	}
	size := a.Type.Size()
	samples := float64(a.height) * float64(a.width) * float64(a.bands)
	if err := f.limits.CheckSamples(samples); err != nil {
		return err
	}
	if lacking := samples*float64(size) - float64(fileBytes-a.Offset); lacking > 0 {
		return codestream.Truncated("the array lacks %.0f of its %.0f bytes", lacking, samples*float64(size))
	} else if lacking < 0 {
		f.warn(codestream.Departure(fileBytes+int64(lacking), "trailing_bytes", "the %.0f bytes after the array were ignored", -lacking))
	}
	extent := image.Pt(int(a.width), int(a.height))
	layout := array.Interleaved(a.Type, extent, int(a.bands))
	if a.fortran {
		layout = array.Planar(a.Type, image.Pt(extent.Y, extent.X), int(a.bands)).Transposed()
	}
	layout.BigEndian, f.encoding.DType = a.BigEndian, a.Type.String()
	l, place := &f.Levels[0], source.Range{Offset: a.Offset, Length: fileBytes - a.Offset}
	if err := f.setHost(l, 0, extent, a.Type.Format(), 1, []hostPage{{cellSize: extent, places: []source.Range{place}, layout: layout}}); err != nil {
		return err
	}
	f.declare(l, new(header))
	return nil
}
