package container

import (
	"cmp"
	"errors"
	"image"
	"slices"
	"strconv"

	"github.com/subband-dev/subband/internal/codec/codestream"
	"github.com/subband-dev/subband/internal/codec/jfif"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/storage/source"
)

// attributes holds the few that describe the pixels (PS3.3 C.7.6.3, C.7.6.16 and C.8.12), and place them in a series. No other is read.
type attributes struct {
	syntax, photometric, organisation string
	modality, petUnits                string
	size, matrix                      image.Point // of a frame, and of a whole slide
	frames, samples, bitsStored       int
	bitsAllocated, highBit, planar    int
	representation                    int // 1 is signed
	concatenated, lossy               bool
	padding, paddingLimit             optional // words without their sign, or floats
	offset                            int64    // of the photometric interpretation, for messages

	profile, extendedOffsets element
	palette                  [3]lutElements

	slice    Slice
	shared   frameAttributes
	perFrame []frameAttributes
	warnings []fault.Warning
	jpeg     *jfif.Header // of the first frame, if that has the DCT
}

// frameAttributes are those that may differ from frame to frame.
type frameAttributes struct {
	slope, intercept, centre, width optional
	rescaleType, windowFunction     string
	spacing                         [2]float64  // across and down, or zeros
	position                        image.Point // in a slide, from 1

	modalityLUT, voiLUT *lutElements
	mappings            []*valueMapping
}

// The sequences that are entered.
const (
	sharedGroupsTag   = 0x5200_9229
	perFrameGroupsTag = 0x5200_9230
	opticalPathsTag   = 0x0048_0105
	modalityLUTTag    = 0x0028_3000
	voiLUTTag         = 0x0028_3010
	frameMeasuresTag  = 0x0028_9110
	frameWindowTag    = 0x0028_9132
	frameRescaleTag   = 0x0028_9145
	valueMappingTag   = 0x0040_9096
	framePositionTag  = 0x0048_021A
)

var (
	frameSequences = []uint32{modalityLUTTag, voiLUTTag, valueMappingTag, frameMeasuresTag, frameWindowTag, frameRescaleTag, framePositionTag}
	topSequences   = []uint32{modalityLUTTag, voiLUTTag, valueMappingTag, sharedGroupsTag, perFrameGroupsTag, opticalPathsTag}
)

const iccProfileTag = 0x0028_2000

func (a *attributes) depart(offset int64, code, format string, args ...any) {
	a.warnings = fault.AddWarnings(a.warnings, codestream.Departure(offset, code, format, args...))
}

// read fills in the attributes from the data set at offset, and leaves r at the pixel data.
// The data set's first element tells its encoding, since some files name one and use another.
func (a *attributes) read(r *elementReader, offset int64) error {
	first, err := r.At(offset, itemHeaderBytes, "the DICOM data set")
	if err != nil {
		return err
	}
	top := &scope{
		take:      func(e element) error { return a.take(r, e) },
		enter:     func(sequence uint32) *scope { return a.enter(r, sequence) },
		sequences: topSequences,
	}
	const pastImagePixelModule = 0x0029_0000
	switch _, err = r.readSet(element{value: source.Range{Offset: offset}, undefined: true, dataEncoding: encodingOf(first)}, 0, top); {
	case err == nil && a.size == image.Point{} && r.lastTag >= pastImagePixelModule:
		return errNoImage
	case err == nil:
		return fault.New(fault.Truncated, "the DICOM file ends at byte %d without pixel data; if it is an image, copy it again in full", r.Source.Size())
	case errors.Is(err, errPixelData):
		return nil
	}
	return err
}

var errNoImage = fault.New(fault.UnsupportedFormat, "the DICOM file holds no image; it may be a report, a plan or a waveform")

// HoldsNoImage reports whether Open failed because a sound DICOM file is something else.
func HoldsNoImage(err error) bool { return errors.Is(err, errNoImage) }

func (a *attributes) take(r *elementReader, e element) (err error) {
	var text string
	switch e.tag {
	case 0x0008_0060:
		a.modality, err = r.text(e)
	case seriesTag, instanceTag, positionTag, orientationTag:
		err = a.slice.take(r, e)
	case 0x0020_9161:
		a.concatenated = e.present()
	case 0x0020_9311:
		a.organisation, err = r.text(e)
	case 0x0028_0002:
		a.samples, err = r.integer(e)
	case 0x0028_0004:
		a.offset = e.offset
		a.photometric, err = r.text(e)
	case 0x0028_0006:
		a.planar, err = r.integer(e)
	case 0x0028_0008:
		text, err = r.text(e)
		a.frames, _ = strconv.Atoi(text) // without a number, the frames are counted
	case 0x0028_0010:
		a.size.Y, err = r.integer(e)
	case 0x0028_0011:
		a.size.X, err = r.integer(e)
	case 0x0028_0100:
		a.bitsAllocated, err = r.integer(e)
	case 0x0028_0101:
		a.bitsStored, err = r.integer(e)
	case 0x0028_0102:
		a.highBit, err = r.integer(e)
	case 0x0028_0103:
		a.representation, err = r.integer(e)
	case 0x0028_0120:
		a.padding, err = r.word(e)
	case 0x0028_0121:
		a.paddingLimit, err = r.word(e)
	case 0x0028_0122, 0x0028_0123:
		a.padding, err = r.float(e)
	case 0x0028_0124, 0x0028_0125:
		a.paddingLimit, err = r.float(e)
	case 0x0028_1101, 0x0028_1102, 0x0028_1103:
		a.palette[e.tag-0x0028_1101].descriptor = e
	case 0x0028_1201, 0x0028_1202, 0x0028_1203:
		a.palette[e.tag-0x0028_1201].data = e
	case 0x0028_1221, 0x0028_1222, 0x0028_1223:
		a.palette[e.tag-0x0028_1221].segments = e
	case iccProfileTag:
		a.profile = e
	case 0x0028_2110:
		text, err = r.text(e)
		a.lossy = text == "01"
	case 0x0048_0006:
		a.matrix.X, err = r.integer(e)
	case 0x0048_0007:
		a.matrix.Y, err = r.integer(e)
	case 0x0054_1001:
		a.petUnits, err = r.text(e)
	case 0x7FE0_0001:
		a.extendedOffsets = e
	default:
		return a.shared.take(r, e)
	}
	return err
}

// maxFrameGroups bounds the frames that have attributes of their own.
const maxFrameGroups = 1 << 21

func (a *attributes) enter(r *elementReader, sequence uint32) *scope {
	switch sequence {
	case sharedGroupsTag:
		return a.shared.scope(r)
	case perFrameGroupsTag:
		if len(a.perFrame) >= min(max(a.frames, 1), maxFrameGroups) {
			return nil
		}
		a.perFrame = append(a.perFrame, frameAttributes{})
		return a.perFrame[len(a.perFrame)-1].scope(r)
	case opticalPathsTag:
		return &scope{take: func(e element) error {
			if e.tag == iccProfileTag {
				a.profile = cmp.Or(a.profile, e)
			}
			return nil
		}}
	}
	return a.shared.enter(r, sequence)
}

func (f *frameAttributes) scope(r *elementReader) *scope {
	return &scope{
		take:      func(e element) error { return f.take(r, e) },
		enter:     func(sequence uint32) *scope { return f.enter(r, sequence) },
		sequences: frameSequences,
	}
}

// enter takes the first item of a sequence of LUTs. The others are alternatives.
func (f *frameAttributes) enter(r *elementReader, sequence uint32) *scope {
	const maxMappings = 64
	switch {
	case sequence == modalityLUTTag && f.modalityLUT == nil:
		f.modalityLUT = new(lutElements)
		return &scope{take: f.modalityLUT.take}
	case sequence == voiLUTTag && f.voiLUT == nil:
		f.voiLUT = new(lutElements)
		return &scope{take: f.voiLUT.take}
	case sequence == valueMappingTag && len(f.mappings) < maxMappings:
		f.mappings = append(f.mappings, new(valueMapping))
		return f.mappings[len(f.mappings)-1].scope(r)
	case slices.Contains([]uint32{modalityLUTTag, voiLUTTag, valueMappingTag}, sequence):
		return nil
	}
	return f.scope(r)
}

func (f *frameAttributes) take(r *elementReader, e element) (err error) {
	switch e.tag {
	case 0x0028_0030:
		err = f.readSpacing(r, e)
	case 0x0028_1050:
		f.centre, err = r.decimal(e)
	case 0x0028_1051:
		f.width, err = r.decimal(e)
	case 0x0028_1052:
		f.intercept, err = r.decimal(e)
	case 0x0028_1053:
		f.slope, err = r.decimal(e)
	case 0x0028_1054:
		f.rescaleType, err = r.text(e)
	case 0x0028_1056:
		f.windowFunction, err = r.text(e)
	case 0x0048_021E:
		f.position.X, err = r.integer(e)
	case 0x0048_021F:
		f.position.Y, err = r.integer(e)
	}
	return err
}

// readSpacing takes Pixel Spacing, which gives the distance between rows first (PS3.3 10.7.1.3).
func (f *frameAttributes) readSpacing(r *elementReader, e element) error {
	texts, err := r.texts(e)
	down, across := parseDecimal(texts[0]).value, parseDecimal(texts[min(1, len(texts)-1)]).value
	if down > 0 && across > 0 {
		f.spacing = [2]float64{across, down}
	}
	return err
}

// over fills in what a frame leaves open from the attributes that all frames share.
func (f frameAttributes) over(shared *frameAttributes) frameAttributes {
	if !f.slope.present && !f.intercept.present {
		f.modalityLUT = cmp.Or(f.modalityLUT, shared.modalityLUT)
	}
	if !f.centre.present {
		f.voiLUT = cmp.Or(f.voiLUT, shared.voiLUT)
	}
	if f.mappings == nil {
		f.mappings = shared.mappings
	}
	f.slope, f.intercept, f.rescaleType = cmp.Or(f.slope, shared.slope), cmp.Or(f.intercept, shared.intercept), cmp.Or(f.rescaleType, shared.rescaleType)
	f.centre, f.width, f.windowFunction = cmp.Or(f.centre, shared.centre), cmp.Or(f.width, shared.width), cmp.Or(f.windowFunction, shared.windowFunction)
	f.spacing = cmp.Or(f.spacing, shared.spacing)
	return f
}
