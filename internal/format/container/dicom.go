package container

import (
	"cmp"
	"image"
	"math"
	"strings"

	"github.com/subband-dev/subband/internal/codec/codestream"
	"github.com/subband-dev/subband/internal/codec/jfif"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/storage/source"
)

// readDICOM reads a DICOM file (PS3.10).
func (f *File) readDICOM(src *source.Source) error {
	r, a := &elementReader{Cursor: source.Cursor{Source: src, Reach: 4 << 10}}, new(attributes)
	offset, err := a.readMeta(r)
	if err != nil {
		return err
	}
	var deflated *deflatedSet
	if a.syntax == deflatedSyntax {
		deflated = &deflatedSet{source.Range{Offset: offset, Length: src.Size() - offset}}
		r, err = deflated.readAttributes(src, a)
	} else {
		err = a.read(r, offset)
	}
	if err != nil {
		return err
	}
	f.kind, f.encoding.TransferSyntax, f.spacing = "dicom", a.syntax, a.shared.spacing
	if len(a.perFrame) > 0 {
		f.spacing = a.perFrame[0].over(&a.shared).spacing
	}
	if err := f.readPixelData(r, a, deflated); err != nil {
		return err
	}
	if err := f.declareDICOM(r, a); err != nil {
		return err
	}
	f.warn(a.warnings...)
	f.keepSlice(a.slice)
	l := &f.Levels[0]
	format := l.declared.Channels[0].Format
	if f.hasPalette {
		format = l.stored.Channels[0].Format
	}
	f.declarePadding(a, format)
	return f.describeFrames(r, a, format)
}

// readPixelData goes by what the pixel data is, as far as that can be told, and not by the transfer syntax.
func (f *File) readPixelData(r *elementReader, a *attributes, deflated *deflatedSet) error {
	declared := readSyntaxes[strings.TrimPrefix(a.syntax, standardSyntaxes)]
	switch encapsulated := r.pixels.undefined; {
	case !encapsulated && declared.signature != "" || encapsulated && deflated != nil:
		return codestream.Malformed(r.pixels.offset, "the pixel data is not encoded as its transfer syntax demands")
	case !encapsulated:
		return f.readNative(r, a, deflated)
	}
	places, err := f.findFrames(r, a)
	if err != nil {
		return err
	}
	if err := f.countFrames(a, len(places), r.pixels.offset); err != nil {
		return err
	}
	signature, err := newItemReader(r.Source).signatureAt(places[0].Offset)
	if err != nil {
		return err
	}
	if signature == boxSignature {
		signature = codestreamSignature
	}
	if signature != "" && a.syntax != "" && signature != declared.signature {
		a.depart(r.pixels.offset, "header_mismatch", "the frames are not coded as the transfer syntax says; they were followed")
	}
	a.lossy = a.lossy || declared.lossy
	if signature = cmp.Or(signature, declared.signature); signature == rleSignature || signature == jfif.Signature {
		return f.readCompressed(r, a, signature, places)
	}
	return f.readCodestreams(r.Source, a, places)
}

// readCodestreams reads frames of JPEG 2000, each of which is a run of items.
func (f *File) readCodestreams(src *source.Source, a *attributes, places []source.Range) (err error) {
	l := &f.Levels[0]
	l.Frames = len(places)
	if a.isSlide() {
		if places, err = f.laySlide(a, places); err != nil {
			return err
		}
	}
	if _, err := l.stock(src, &cellTable{file: f, places: places, itemised: true}); err != nil {
		return err
	}
	if !f.tiled {
		l.setSingle(l.Model.Stream.Image)
		l.Frames = len(places)
	}
	return l.checkGrid()
}

func (f *File) countFrames(a *attributes, found int, offset int64) error {
	switch {
	case found < a.frames && f.Cut == nil:
		return codestream.Malformed(offset, "the DICOM header says %d frames, and the pixel data has %d", a.frames, found)
	case found > max(a.frames, 1):
		f.warn(codestream.Departure(offset, "header_mismatch",
			"the DICOM header says %d frames, and the pixel data, which was followed, has %d", max(a.frames, 1), found))
	}
	a.frames = max(a.frames, found)
	return nil
}

func (a *attributes) isSlide() bool {
	return min(a.matrix.X, a.matrix.Y, a.size.X, a.size.Y) > 0
}

// laySlide makes cells of a slide's frames (PS3.3 C.7.6.17.3). Its focal planes and optical paths become frames.
func (f *File) laySlide(a *attributes, tiles []source.Range) (places []source.Range, err error) {
	l := &f.Levels[0]
	f.tiled = true
	l.setGrid(a.matrix, a.size)
	cells := l.cellCount()
	if err := f.limits.CheckTiles(float64(max(cells, a.frames))); err != nil {
		return nil, err
	}
	placed := len(a.perFrame) >= len(tiles) && a.perFrame[0].position != image.Point{}
	switch {
	case a.concatenated:
		return nil, unsupportedLayout("a slide that is spread over several files (a concatenation)")
	case placed && a.organisation != "TILED_FULL":
		places, err = l.placeSparse(a.perFrame, tiles)
	case a.frames%cells != 0:
		err = codestream.Malformed(a.offset, "the slide has %d frames without positions, which is no multiple of its %d tiles", a.frames, cells)
	default:
		lacking := (cells - len(tiles)%cells) % cells // in a file that is cut short
		if lacking > mostCells(len(tiles)) {
			return nil, errTooSparse
		}
		places = append(tiles, make([]source.Range, lacking)...)
	}
	l.Frames, a.perFrame = len(places)/cells, nil
	return places, err
}

// mostCells bounds a table with gaps by the tiles that are there to justify it.
func mostCells(tiles int) int { return 1<<18 + 256*min(tiles, 1<<16) }

var errTooSparse = fault.New(fault.TooLarge, "the slide leaves out more than 255 in 256 of its tiles, or more than 16 million; crop it, or write all its tiles")

// placeSparse puts each tile where its position says, in the first frame that has that cell free.
func (l *Level) placeSparse(frames []frameAttributes, tiles []source.Range) (places []source.Range, err error) {
	cells, taken := l.cellCount(), map[int]int{}
	for i, tile := range tiles {
		at := frames[i].position.Sub(image.Pt(1, 1))
		if !at.In(l.Image) || at.X%l.cellSize.X != 0 || at.Y%l.cellSize.Y != 0 {
			return nil, unsupportedLayout("a slide whose tiles overlap or lie off its grid")
		}
		cell := at.Y/l.cellSize.Y*l.cells.X + at.X/l.cellSize.X
		number := taken[cell]*cells + cell
		if taken[cell]++; number >= len(places) {
			if len(places)+cells > mostCells(len(tiles)) {
				return nil, errTooSparse
			}
			places = append(places, make([]source.Range, cells)...)
		}
		places[number] = tile
	}
	if len(places) > cells {
		for _, count := range taken {
			if count*cells != len(places) {
				return nil, unsupportedLayout("a sparse slide whose focal planes or optical paths have different tiles")
			}
		}
	}
	return places, nil
}

func unsupportedLayout(what string) error {
	return fault.New(fault.UnsupportedFeature, "the file is %s, which is not supported; write it again as one file of plain tiles", what)
}

// declarePadding follows PS3.3 C.7.5.1.1.2. Writers confuse US and SS, so the samples' own format tells the sign.
func (f *File) declarePadding(a *attributes, format raster.Format) {
	f.Empty.Lossy = a.lossy
	if !a.padding.present || a.samples > 1 {
		return
	}
	limit := cmp.Or(a.paddingLimit, a.padding).value
	if value := a.padding.value; format.Float {
		f.Empty.Nodata = Everywhere(Values{Low: raster.DecimalOf(min(value, limit)), High: raster.DecimalOf(max(value, limit)), Value: raster.DecimalOf(value)})
		return
	}
	stored := func(word float64) int {
		v := int(word)
		switch {
		case format.Signed && v > math.MaxInt16:
			return v - 1<<16
		case format.Signed && format.Depth < 16 && v>>(format.Depth-1) == 1: // its sign is not extended
			return v - 1<<format.Depth
		}
		return v
	}
	// Under the syntaxes that allow lossy coding, a codestream of the reversible wavelet may have been cut to a rate.
	f.Empty.Lossy = a.lossy || a.syntax == "1.2.840.10008.1.2.4.91" || a.syntax == "1.2.840.10008.1.2.4.203"
	f.Empty.Nodata = Everywhere(Between(stored(a.padding.value), stored(limit)))
}

// declareDICOM gives the channels. The header is the authority on their meaning, even over a JP2 header in a frame.
func (f *File) declareDICOM(r *elementReader, a *attributes) error {
	l := &f.Levels[0]
	s := l.size
	if !l.OnHost() {
		s = &l.Model.Stream.Size
	}
	if !f.tiled && s.Image.Size() != a.size || len(s.Components) != max(a.samples, 1) {
		f.warn(codestream.Departure(a.offset, "header_mismatch", "the DICOM header says %dx%d with %d samples, and the first frame, "+
			"which was followed, %dx%d with %d", a.size.X, a.size.Y, a.samples, s.Image.Dx(), s.Image.Dy(), len(s.Components)))
	}
	h := header{offset: a.offset, color: f.dicomColors(a, s)}
	if a.photometric == "PALETTE COLOR" {
		columns, err := a.readPalette(r, s.Components[0].Format)
		if err != nil {
			return err
		}
		if h.setPalette(columns); columns == nil { // The indices come as stored.
			h.color.space = raster.Unknown
		}
	}
	profile, err := r.content(a.profile)
	if err != nil {
		return err
	}
	h.color.attach(profile)
	f.declare(l, &h)
	l.declared.Meaning.Inverted = a.photometric == "MONOCHROME1"
	if h.palette == nil && !l.OnHost() {
		l.declared.applySign(a.representation == 1, a.bitsStored, a.offset)
	}
	return nil
}

// dicomColors follows PS3.5 8.2.4, and warns where a file breaks it.
func (f *File) dicomColors(a *attributes, s *codestream.Size) colorSpace {
	model := f.Levels[0].Model.Stream
	transformed := model != nil && model.Coding.MCT
	c := colorSpace{name: a.photometric, space: raster.RGB}
	switch a.photometric {
	case "MONOCHROME1", "MONOCHROME2":
		c.space = raster.Gray
	case "RGB", "PALETTE COLOR":
	case "YBR_FULL", "YBR_FULL_422":
		c.ycc = true
		if transformed {
			f.warn(codestream.Departure(a.offset, "photometric_mismatch",
				"the DICOM header says %s, which allows the codestream no colour transform; the header was followed, "+
					"so if the colours look wrong, use color=rgb", c.name))
		}
	case "YBR_RCT", "YBR_ICT":
		if !transformed && len(s.Components) >= 3 {
			c.ycc = s.Components[1].Step != s.Components[0].Step
			taken := map[bool]string{false: "RGB", true: "YCbCr, since it is subsampled"}[c.ycc]
			f.warn(codestream.Departure(a.offset, "photometric_mismatch",
				"the DICOM header says %s, but the codestream has no colour transform; it was taken for %s", c.name, taken))
		}
	case "YBR_PARTIAL_420", "YBR_PARTIAL_422", "HSV", "ARGB", "CMYK", "XYB":
		c.space = raster.Unknown
	default:
		return colorSpace{name: "unknown"}
	}
	if j := a.jpeg; j != nil && j.Components == 3 && c.space == raster.RGB && (c.ycc && j.RGB || !c.ycc && j.YCbCr) {
		c.ycc = j.YCbCr
		f.warn(codestream.Departure(a.offset, "photometric_mismatch", "the DICOM header says %s, and the JPEG frames say otherwise; "+
			"they were followed, so if the colours look wrong, use color=rgb or color=ycbcr", c.name))
	}
	f.encoding.Photometric = c.name
	return c
}
