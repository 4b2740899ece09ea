package container

import (
	"image"

	"github.com/subband-dev/subband/internal/codec/codestream"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/storage/source"
)

// readDICOM reads a DICOM file (PS3.10) whose frames are JPEG 2000 codestreams.
func (f *File) readDICOM(src *source.Source) error {
	r, a := &elementReader{Cursor: source.Cursor{Source: src, Reach: 4 << 10}}, new(attributes)
	if err := a.read(r); err != nil {
		return err
	}
	f.kind, f.encoding.TransferSyntax = "dicom", a.syntax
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
	f.describeFrames(a)
	return f.declareDICOM(r, a)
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

// describeFrames keeps the rescales and the windows.
func (f *File) describeFrames(a *attributes) {
	frames := a.perFrame
	if len(frames) < f.Levels[0].Frames {
		frames = []frameAttributes{{}}
	}
	usable := !a.modalityLUT
	f.displays = make([]Display, len(frames))
	for i := range frames {
		display, ok := frames[i].display(&a.shared)
		f.displays[i], usable = display, usable && ok
	}
	if !usable {
		f.displays = nil
		f.warn(fault.Warning{Code: "rescale_ignored", Detail: "the file's rescale is a table or is not a number, so neither it nor the window is known"})
	}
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
		if err := h.readDICOMPalette(r, a, s.Components[0].Format); err != nil {
			return err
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

// readDICOMPalette follows PS3.3 C.7.6.3.1.5. Without a plain table, the indices come as stored.
func (h *header) readDICOMPalette(r *elementReader, a *attributes, index raster.Format) error {
	columns := make([]paletteColumn, 3)
	for i := range columns {
		descriptor, err := r.content(a.paletteSizes[i])
		if err != nil {
			return err
		}
		if len(descriptor) != 6 || index.Signed || a.representation == 1 {
			h.color.space = raster.Unknown
			return nil
		}
		entries, first, depth := int((le16(descriptor)-1)&0xFFFF)+1, int(le16(descriptor[2:])), int(le16(descriptor[4:]))
		data, err := r.content(a.paletteParts[i])
		if err != nil {
			return err
		}
		size := len(data) / entries // some writers give 8-bit entries 16 bits each
		if depth != 8 && depth != 16 || size < depth/8 || size > 2 {
			h.color.space = raster.Unknown
			return nil
		}
		columns[i] = paletteColumn{Format: raster.Format{Depth: depth}, values: make([]int32, first+entries)}
		for k := range columns[i].values {
			entry := data[max(k-first, 0)*size:]
			if columns[i].values[k] = int32(entry[0]); depth == 16 {
				columns[i].values[k] = int32(le16(entry))
			}
		}
	}
	h.setPalette(columns)
	return nil
}
