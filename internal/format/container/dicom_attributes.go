package container

import (
	"cmp"
	"errors"
	"image"
	"math"
	"strconv"
	"strings"

	"github.com/subband-dev/subband/internal/codec/codestream"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/storage/source"
)

const dicomMetaOffset = 132 // past the preamble and "DICM"

// attributes holds the few that describe the pixels (PS3.3 C.7.6.3, C.7.6.16 and C.8.12). No other is read.
type attributes struct {
	syntax, photometric, organisation string
	size, matrix                      image.Point // of a frame, and of a whole slide
	frames, samples, bitsStored       int
	representation                    int // 1 is signed
	concatenated, modalityLUT         bool
	offset                            int64 // of the photometric interpretation, for messages

	profile, extendedOffsets   element
	paletteSizes, paletteParts [3]element

	shared   frameAttributes
	perFrame []frameAttributes
}

// frameAttributes are those that may differ from frame to frame.
type frameAttributes struct {
	slope, intercept, centre, width optional
	position                        image.Point // in a slide, from 1
}

type optional struct {
	value   float64
	present bool
}

// The sequences that are entered.
const (
	sharedGroupsTag   = 0x5200_9229
	perFrameGroupsTag = 0x5200_9230
	opticalPathsTag   = 0x0048_0105
	frameWindowTag    = 0x0028_9132
	frameRescaleTag   = 0x0028_9145
	framePositionTag  = 0x0048_021A
)

const iccProfileTag = 0x0028_2000

// read fills in the attributes, and leaves r at the pixel data.
func (a *attributes) read(r *elementReader) error {
	offset, err := a.readMeta(r)
	if err != nil {
		return err
	}
	top := &scope{
		take:      func(e element) error { return a.take(r, e) },
		enter:     func(sequence uint32) *scope { return a.enter(r, sequence) },
		sequences: []uint32{sharedGroupsTag, perFrameGroupsTag, opticalPathsTag, modalityLUTTag},
	}
	switch _, err = r.readSet(element{value: source.Range{Offset: offset}, undefined: true}, 0, top); {
	case err == nil:
		return fault.New(fault.Truncated, "the DICOM file ends at byte %d without pixel data; if it is an image, fetch or upload it again in full", r.Source.Size())
	case !errors.Is(err, errPixelData):
		return err
	case !r.pixels.undefined:
		return codestream.Malformed(r.pixels.offset, "the pixel data is not encapsulated, as its transfer syntax demands")
	}
	return nil
}

const modalityLUTTag = 0x0028_3000

// readMeta reads the file meta information (PS3.10 7.1), and returns the offset of the data set.
func (a *attributes) readMeta(r *elementReader) (int64, error) {
	const metaGroup, syntaxTag = 0x0002, 0x0002_0010
	offset := int64(dicomMetaOffset)
	for {
		group, err := r.At(offset, 2, "the DICOM data set")
		if err != nil {
			return 0, err
		}
		if le16(group) != metaGroup {
			return offset, checkSyntax(a.syntax)
		}
		e, err := r.next(offset, false)
		if err == nil && e.tag == syntaxTag {
			a.syntax, err = r.text(e)
		}
		if err != nil {
			return 0, err
		}
		offset = e.value.End()
	}
}

// syntaxNames follows PS3.6 table A-1. Each key comes after "1.2.840.10008.1.2".
var syntaxNames = map[string]string{
	"": "Implicit VR Little Endian, uncompressed", ".1": "Explicit VR Little Endian, uncompressed",
	".1.98": "Encapsulated Uncompressed Explicit VR Little Endian", ".1.99": "Deflated Explicit VR Little Endian",
	".2": "Explicit VR Big Endian, uncompressed", ".5": "RLE Lossless",
	".4.50": "JPEG Baseline", ".4.51": "JPEG Extended", ".4.57": "JPEG Lossless", ".4.70": "JPEG Lossless, first-order prediction",
	".4.80": "JPEG-LS Lossless", ".4.81": "JPEG-LS Near-Lossless",
	".4.92": "JPEG 2000 Part 2 Multi-component, lossless", ".4.93": "JPEG 2000 Part 2 Multi-component",
	".4.94": "JPIP Referenced", ".4.95": "JPIP Referenced Deflate", ".4.204": "JPIP HTJ2K Referenced", ".4.205": "JPIP HTJ2K Referenced Deflate",
	".4.100": "MPEG2", ".4.101": "MPEG2", ".4.102": "H.264", ".4.103": "H.264", ".4.104": "H.264", ".4.105": "H.264", ".4.106": "H.264",
	".4.107": "HEVC", ".4.108": "HEVC", ".4.110": "JPEG XL Lossless", ".4.111": "JPEG XL JPEG Recompression", ".4.112": "JPEG XL",
}

func checkSyntax(uid string) error {
	const wayOut = "; transcode it to JPEG 2000 or HTJ2K (1.2.840.10008.1.2.4.90, .91, .201, .202 or .203), as gdcmconv --j2k does"
	suffix, standard := strings.CutPrefix(uid, "1.2.840.10008.1.2")
	switch name := syntaxNames[suffix]; {
	case uid == "" || strings.Trim(uid, "0123456789.") != "":
		return fault.New(fault.UnsupportedFormat, "the DICOM file names no transfer syntax"+wayOut)
	case standard && name != "":
		uid += " (" + name + ")"
	case standard && (suffix == ".4.90" || suffix == ".4.91" || suffix == ".4.201" || suffix == ".4.202" || suffix == ".4.203"):
		return nil
	}
	return fault.New(fault.UnsupportedFormat, "the DICOM file has the transfer syntax %s"+wayOut, uid)
}

func (a *attributes) take(r *elementReader, e element) (err error) {
	switch e.tag {
	case 0x0020_9161:
		a.concatenated = e.value.Length > 0
	case 0x0020_9311:
		a.organisation, err = r.text(e)
	case 0x0028_0002:
		a.samples, err = r.integer(e)
	case 0x0028_0004:
		a.offset = e.offset
		a.photometric, err = r.text(e)
	case 0x0028_0008:
		var text string
		text, err = r.text(e)
		a.frames, _ = strconv.Atoi(text) // without a number, the codestreams are counted
	case 0x0028_0010:
		a.size.Y, err = r.integer(e)
	case 0x0028_0011:
		a.size.X, err = r.integer(e)
	case 0x0028_0101:
		a.bitsStored, err = r.integer(e)
	case 0x0028_0103:
		a.representation, err = r.integer(e)
	case 0x0028_1101, 0x0028_1102, 0x0028_1103:
		a.paletteSizes[e.tag-0x0028_1101] = e
	case 0x0028_1201, 0x0028_1202, 0x0028_1203:
		a.paletteParts[e.tag-0x0028_1201] = e
	case iccProfileTag:
		a.profile = e
	case 0x0048_0006:
		a.matrix.X, err = r.integer(e)
	case 0x0048_0007:
		a.matrix.Y, err = r.integer(e)
	case 0x7FE0_0001:
		a.extendedOffsets = e
	default:
		return a.shared.take(r, e)
	}
	return err
}

func (a *attributes) enter(r *elementReader, sequence uint32) *scope {
	switch {
	case sequence == sharedGroupsTag:
		return a.shared.scope(r)
	case sequence == perFrameGroupsTag && len(a.perFrame) < min(max(a.frames, 1), maxFrameGroups):
		a.perFrame = append(a.perFrame, frameAttributes{})
		return a.perFrame[len(a.perFrame)-1].scope(r)
	case sequence == modalityLUTTag:
		a.modalityLUT = true
	case sequence == opticalPathsTag:
		return &scope{take: func(e element) error {
			if e.tag == iccProfileTag {
				a.profile = cmp.Or(a.profile, e)
			}
			return nil
		}}
	}
	return nil
}

// maxFrameGroups bounds the frames that have attributes of their own.
const maxFrameGroups = 1 << 21

var frameSequences = []uint32{frameWindowTag, frameRescaleTag, framePositionTag}

func (f *frameAttributes) scope(r *elementReader) *scope {
	s := &scope{take: func(e element) error { return f.take(r, e) }, sequences: frameSequences}
	s.enter = func(uint32) *scope { return s }
	return s
}

func (f *frameAttributes) take(r *elementReader, e element) (err error) {
	switch e.tag {
	case 0x0028_1050:
		err = f.centre.read(r, e)
	case 0x0028_1051:
		err = f.width.read(r, e)
	case 0x0028_1052:
		err = f.intercept.read(r, e)
	case 0x0028_1053:
		err = f.slope.read(r, e)
	case 0x0048_021E:
		f.position.X, err = r.integer(e)
	case 0x0048_021F:
		f.position.Y, err = r.integer(e)
	}
	return err
}

// read takes a decimal string. One that is no number is present, and NaN.
func (o *optional) read(r *elementReader, e element) error {
	text, err := r.text(e)
	if err != nil || text == "" {
		return err
	}
	o.present = true
	if o.value, err = strconv.ParseFloat(text, 64); err != nil || math.IsInf(o.value, 0) {
		o.value = math.NaN()
	}
	return nil
}

// display gives a frame's own rescale and window, or else the shared ones. ok is false for a rescale that is of no use.
func (f *frameAttributes) display(shared *frameAttributes) (d Display, ok bool) {
	slope, intercept := cmp.Or(f.slope, shared.slope), cmp.Or(f.intercept, shared.intercept)
	if !slope.present {
		slope.value = 1
	}
	if ok = slope.value != 0 && !math.IsNaN(slope.value+intercept.value); !ok {
		return d, false
	}
	if slope.present || intercept.present {
		d.Rescale = &Linear{Scale: slope.value, Offset: intercept.value}
	}
	// PS3.3 C.11.2.1.2.1.
	centre, width := cmp.Or(f.centre, shared.centre), cmp.Or(f.width, shared.width).value
	if low := centre.value - width/2; centre.present && width > 1 && !math.IsNaN(low) {
		d.Window = &[2]float64{low, low + width - 1}
	}
	return d, true
}
