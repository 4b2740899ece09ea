package container

import (
	"strings"

	"github.com/subband-dev/subband/internal/codec/jfif"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/storage/source"
)

const (
	dicomPrefix     = "DICM"
	dicomMetaOffset = 128 + len(dicomPrefix)
	metaGroup       = 0x0002
)

// metaOffset tells where a DICOM file's elements start: after the preamble and the prefix, or whichever of them it has.
func metaOffset(head []byte) int {
	for _, end := range [...]int{dicomMetaOffset, len(dicomPrefix)} {
		if len(head) >= end && string(head[end-len(dicomPrefix):end]) == dicomPrefix {
			return end
		}
	}
	return 0
}

// encodingOf tells it from the first element of a data set, whose group is below 0x0100.
func encodingOf(header []byte) dataEncoding {
	return dataEncoding{implicit: !isVR(header[4:]), bigEndian: header[0] == 0 && header[1] != 0}
}

// isBareDICOM recognises a file without its preamble, as network tools and older systems store them. There is no
// signature, so it asks for a few elements in ascending order, from the meta group or else the identifying one.
func isBareDICOM(head []byte) bool {
	const enough, identifyingGroup = 3, 0x0008
	offset := int64(metaOffset(head))
	if int64(len(head)) < offset+itemHeaderBytes {
		return false
	}
	r, encoding := elementReader{Cursor: source.Cursor{Source: source.FromBytes(head)}}, encodingOf(head[offset:])
	var last uint32
	for count := range enough {
		e, err := r.next(offset, encoding)
		if group := e.tag >> 16; err != nil || e.tag <= last || e.value.Length%2 != 0 || count == 0 && group != metaGroup && group != identifyingGroup {
			return false
		}
		if e.undefined {
			return true
		}
		last, offset = e.tag, e.value.End()
	}
	return true
}

// readMeta reads the file meta information (PS3.10 7.1), if there is any, and returns the offset of the data set.
func (a *attributes) readMeta(r *elementReader) (offset int64, err error) {
	const syntaxTag = 0x0002_0010
	head, err := r.At(0, min(int64(dicomMetaOffset), r.Source.Size()), "the DICOM preamble")
	if err != nil {
		return 0, err
	}
	if offset = int64(metaOffset(head)); offset != int64(dicomMetaOffset) {
		a.depart(1, "missing_preamble", "the DICOM file lacks its preamble")
	}
	for {
		group, err := r.At(offset, 2, "the DICOM data set")
		if err != nil {
			return 0, err
		}
		if le16(group) != metaGroup {
			break
		}
		e, err := r.next(offset, dataEncoding{})
		if err == nil && e.tag == syntaxTag {
			a.syntax, err = r.text(e)
		}
		if err != nil {
			return 0, err
		}
		offset = e.value.End()
	}
	if a.syntax == "" || strings.Trim(a.syntax, "0123456789.") != "" {
		a.syntax = ""
		a.depart(max(offset, 1), "missing_syntax", "the DICOM file names no transfer syntax; it was told from the data")
		return offset, nil
	}
	return offset, checkSyntax(a.syntax)
}

const (
	standardSyntaxes = "1.2.840.10008.1.2"
	deflatedSyntax   = standardSyntaxes + ".1.99"
)

// readSyntaxes follows PS3.6 table A-1. Each key comes after standardSyntaxes.
var readSyntaxes = map[string]struct {
	signature string // that its frames start with, if they are encapsulated
	lossy     bool   // they may be, whatever their own header says
}{
	"": {}, ".1": {}, ".1.99": {}, ".2": {}, ".5": {signature: rleSignature},
	".4.50": {signature: jfif.Signature}, ".4.51": {signature: jfif.Signature}, ".4.55": {signature: jfif.Signature},
	".4.57": {signature: jfif.Signature}, ".4.70": {signature: jfif.Signature},
	".4.90": {signature: codestreamSignature}, ".4.201": {signature: codestreamSignature}, ".4.202": {signature: codestreamSignature},
	".4.91": {signature: codestreamSignature, lossy: true}, ".4.203": {signature: codestreamSignature, lossy: true},
}

var refusedSyntaxes = map[string]string{
	".1.98": "Encapsulated Uncompressed Explicit VR Little Endian",
	".4.80": "JPEG-LS Lossless", ".4.81": "JPEG-LS Near-Lossless",
	".4.92": "JPEG 2000 Part 2 Multi-component, lossless", ".4.93": "JPEG 2000 Part 2 Multi-component",
	".4.94": "JPIP Referenced", ".4.95": "JPIP Referenced Deflate", ".4.204": "JPIP HTJ2K Referenced", ".4.205": "JPIP HTJ2K Referenced Deflate",
	".4.100": "MPEG2", ".4.101": "MPEG2", ".4.102": "H.264", ".4.103": "H.264", ".4.104": "H.264", ".4.105": "H.264", ".4.106": "H.264",
	".4.107": "HEVC", ".4.108": "HEVC", ".4.110": "JPEG XL Lossless", ".4.111": "JPEG XL JPEG Recompression", ".4.112": "JPEG XL",
}

func checkSyntax(uid string) error {
	suffix, standard := strings.CutPrefix(uid, standardSyntaxes)
	if _, read := readSyntaxes[suffix]; standard && read {
		return nil
	}
	if name := refusedSyntaxes[suffix]; standard && name != "" {
		uid += " (" + name + ")"
	}
	return refuseSyntax(uid)
}

func refuseSyntax(name string) error {
	return fault.New(fault.UnsupportedFormat, "the DICOM file has the transfer syntax %s; "+
		"decompress it, as gdcmconv --raw does, or transcode it to JPEG 2000, as gdcmconv --j2k does", name)
}
