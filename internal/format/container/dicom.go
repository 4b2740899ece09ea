package container

import (
	"cmp"
	"image"
	"math"

	"github.com/subband-dev/subband/internal/codec/codestream"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/storage/source"
)

// readDICOM reads a DICOM file (PS3.10) whose frames are JPEG 2000 codestreams.
func (f *File) readDICOM(src *source.Source) error {
	r, a := &elementReader{Cursor: source.Cursor{Source: src, Reach: 4 << 10}}, new(attributes)
	offset, err := a.readMeta(r)
	if err == nil {
		err = a.read(r, offset)
	}
	if err != nil {
		return err
	}
	if !r.pixels.undefined {
		return codestream.Malformed(r.pixels.offset, "the pixel data is not encapsulated, as its transfer syntax demands")
	}
	f.kind, f.encoding.TransferSyntax, f.spacing = "dicom", a.syntax, a.shared.spacing
	if len(a.perFrame) > 0 {
		f.spacing = a.perFrame[0].over(&a.shared).spacing
	}
	places, err := f.findFrames(r, a)
	if err != nil {
		return err
	}
	if err := f.countFrames(a, len(places), r.pixels.offset); err != nil {
		return err
	}
	l := &f.Levels[0]
	if l.Frames = len(places); a.isSlide() {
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
	if err := l.checkGrid(); err != nil {
		return err
	}
	if err := f.declareDICOM(r, a); err != nil {
		return err
	}
	f.warn(a.warnings...)
	format := l.declared.Channels[0].Format
	if f.hasPalette {
		format = l.stored.Channels[0].Format
	}
	f.declarePadding(a, format)
	return f.describeFrames(r, a, format)
}

func (f *File) countFrames(a *attributes, found int, offset int64) error {
	switch {
	case found < a.frames && f.Cut == nil:
		return codestream.Malformed(offset, "the DICOM header says %d frames, and the pixel data has %d codestreams", a.frames, found)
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
	if !a.padding.present || a.samples > 1 {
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
	f.Empty.Nodata = Everywhere(Between(stored(a.padding.value), stored(cmp.Or(a.paddingLimit, a.padding).value)))
}

// declareDICOM gives the channels. The header is the authority on their meaning, even over a JP2 header in a frame.
func (f *File) declareDICOM(r *elementReader, a *attributes) error {
	l := &f.Levels[0]
	s := l.Model.Stream
	if !f.tiled && s.Image.Size() != a.size || len(s.Components) != a.samples {
		f.warn(codestream.Departure(a.offset, "header_mismatch", "the DICOM header says %dx%d with %d samples, and the codestream, "+
			"which was followed, %dx%d with %d", a.size.X, a.size.Y, a.samples, s.Image.Dx(), s.Image.Dy(), len(s.Components)))
	}
	h := header{offset: a.offset, color: f.dicomColors(a)}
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
	if h.palette == nil {
		l.declared.applySign(a.representation == 1, a.bitsStored, a.offset)
	}
	return nil
}

// dicomColors follows PS3.5 8.2.4, and warns where a file breaks it.
func (f *File) dicomColors(a *attributes) colorSpace {
	s := f.Levels[0].Model.Stream
	c := colorSpace{name: a.photometric, space: raster.RGB}
	switch a.photometric {
	case "MONOCHROME1", "MONOCHROME2":
		c.space = raster.Gray
	case "RGB", "PALETTE COLOR":
	case "YBR_FULL", "YBR_FULL_422":
		if c.ycc = true; s.Coding.MCT {
			f.warn(codestream.Departure(a.offset, "photometric_mismatch",
				"the DICOM header says %s, which allows the codestream no colour transform; the header was followed, "+
					"so if the colours look wrong, use color=raw", c.name))
		}
	case "YBR_RCT", "YBR_ICT":
		if !s.Coding.MCT && len(s.Components) >= 3 {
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
	f.encoding.Photometric = c.name
	return c
}
