package container

import (
	"cmp"
	"fmt"
	"image"
	"math"
	"slices"

	"github.com/subband-dev/subband/internal/codec/codestream"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/tiff"
	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/storage/source"
)

// The compressions that mean JPEG 2000. Bio-Formats also uses 33004, which lies between Aperio's.
const (
	aperioYCC     = 33003
	aperioRGB     = 33005
	plainJPEG2000 = 34712
)

var foreignCompressions = map[int64]string{
	1: "none", 2: "CCITT RLE", 3: "CCITT Group 3", 4: "CCITT Group 4", 5: "LZW", 6: "old JPEG", 7: "JPEG", 8: "Deflate",
	32773: "PackBits", 32946: "Deflate", 34887: "LERC", 34925: "LZMA", 50000: "Zstandard", 50001: "WebP", 50002: "JPEG XL", 52546: "JPEG XL",
}

// shape is what the pages of one level have in common.
type shape struct {
	size, cellSize                    image.Point
	compression, photometric, samples int64
	bits, sampleFormat, planar        int64
	isMask                            bool
}

func shapeOf(d *tiff.Directory) shape {
	point := func(x, y int64) image.Point { return image.Pt(int(min(x, math.MaxInt32)), int(min(y, math.MaxInt32))) }
	width, height := d.Value(tiff.Width, 0), d.Value(tiff.Height, 0)
	const maskBit = 4
	return shape{
		size:        point(width, height),
		cellSize:    point(d.Value(tiff.TileWidth, width), d.Value(tiff.TileHeight, min(d.Value(tiff.RowsPerStrip, height), height))),
		compression: d.Value(tiff.Compression, 1), photometric: d.Value(tiff.Photometric, -1), samples: d.Value(tiff.SamplesPerPixel, 1),
		bits: d.Value(tiff.BitsPerSample, 0), sampleFormat: d.Value(tiff.SampleFormat, 1), planar: d.Value(tiff.Planar, 1),
		isMask: d.Value(tiff.SubfileType, 0)&maskBit != 0,
	}
}

func (s *shape) isJPEG2000() bool {
	return s.compression >= aperioYCC && s.compression <= aperioRGB || s.compression == plainJPEG2000
}

// shrinks reports whether s can be a smaller copy of full, its sides rounded either way.
func (s *shape) shrinks(full *shape) bool {
	w, h, fullW, fullH := float64(s.size.X), float64(s.size.Y), float64(full.size.X), float64(full.size.Y)
	return s.size != full.size && w <= fullW && h <= fullH && s.samples == full.samples && s.bits == full.bits &&
		math.Abs(w*fullH-h*fullW) <= 2*(fullW+fullH)
}

// pages is the directories of one level, which are its frames.
type pages struct {
	shape
	directories []*tiff.Directory
}

type tiffReader struct {
	src       *source.Source
	tileBytes int64 // of all the tiles so far
}

// readTIFF reads a TIFF, BigTIFF or Aperio SVS file whose tiles or strips are JPEG 2000 codestreams.
func (f *File) readTIFF(src *source.Source) error {
	reader, err := tiff.NewReader(src)
	if err != nil {
		return err
	}
	r := &tiffReader{src: src}
	directories, err := reader.All()
	if len(directories) == 0 {
		return err
	}
	if first := shapeOf(directories[0]); !slices.ContainsFunc(directories, isMainImage) {
		name := cmp.Or(foreignCompressions[first.compression], "unknown")
		return fault.New(fault.UnsupportedFormat, "the file is a TIFF image with compression %d (%s); "+
			"send one with JPEG 2000 tiles (compression 34712, 33003 or 33005), or the samples as npy", first.compression, name)
	}
	if err := f.tolerate(err); err != nil {
		return err
	}
	levels := f.groupPages(directories)
	f.kind, f.tiled, f.encoding.Compression = "tiff", true, int(levels[0].compression)
	f.Levels = make([]Level, len(levels))
	for i := range levels {
		if err := f.readLevel(r, i, &levels[i]); err != nil {
			if i == 0 || f.tolerate(err) != nil {
				return err
			}
			f.Levels = f.Levels[:i]
			break
		}
		f.Levels[i].fullSize = levels[0].size
	}
	return nil
}

func isMainImage(d *tiff.Directory) bool {
	s := shapeOf(d)
	return s.isJPEG2000() && !s.isMask
}

// groupPages takes the first JPEG 2000 image, pages like it as frames, and its smaller copies as levels.
// Masks, and a slide's thumbnail, label and overview, which are in strips, are left out without a word.
func (f *File) groupPages(directories []*tiff.Directory) []pages {
	const maxLevels = 64
	first := directories[slices.IndexFunc(directories, isMainImage)]
	levels := []pages{{shape: shapeOf(first)}}
	for _, d := range directories {
		s, full := shapeOf(d), &levels[0].shape
		tiled := d.Has(tiff.TileWidth)
		fullIsTiled := first.Has(tiff.TileWidth)
		switch i := slices.IndexFunc(levels, func(p pages) bool { return p.size == s.size }); {
		case s.isMask || fullIsTiled && !tiled && s.size != full.size:
		case i >= 0 && levels[i].shape == s:
			levels[i].directories = append(levels[i].directories, d)
		case i < 0 && s.isJPEG2000() && s.shrinks(full) && len(levels) < maxLevels:
			levels = append(levels, pages{shape: s, directories: []*tiff.Directory{d}})
		default:
			f.warn(fault.Warning{Code: "ignored_image", Detail: fmt.Sprintf("the %dx%d image with compression %d, whose directory is at byte %d, "+
				"is neither a frame nor a level of the first JPEG 2000 image, and was left out", s.size.X, s.size.Y, s.compression, d.Offset)})
		}
	}
	slices.SortStableFunc(levels, func(a, b pages) int { return cmp.Compare(b.size.X+b.size.Y, a.size.X+a.size.Y) })
	return levels
}

func (f *File) readLevel(r *tiffReader, number int, p *pages) error {
	const separatePlanes, signed = 2, 2
	l, first := &f.Levels[number], p.directories[0]
	switch {
	case min(p.size.X, p.size.Y, p.cellSize.X, p.cellSize.Y) <= 0:
		return codestream.Malformed(first.Offset, "the TIFF directory gives an empty image or empty tiles")
	case p.planar == separatePlanes && p.samples > 1:
		return unsupportedLayout("a TIFF with each band in tiles of its own (planar configuration 2)")
	case p.sampleFormat > signed && p.sampleFormat != 4: // 4 is "undefined", which reads as unsigned
		return codestream.Unsupported("floating-point or complex samples (TIFF sample format %d)", p.sampleFormat)
	}
	l.setGrid(p.size, p.cellSize)
	l.Frames = len(p.directories)
	if err := f.limits.CheckTiles(float64(l.cellCount()) * float64(l.Frames)); err != nil {
		return err
	}
	s := &cellTable{file: f, level: number}
	for i := range p.directories {
		if err := s.addTiles(r, p.directories[i], l.cellCount()); err != nil {
			return err
		}
	}
	b, err := l.stock(r.src, s)
	if err != nil {
		return err
	}
	if err := l.checkGrid(); err != nil {
		return err
	}
	h, err := f.tiffHeader(l, p, b)
	if err != nil {
		return err
	}
	f.declare(l, h)
	const whiteIsZero = 0
	l.declared.Meaning.Inverted = p.photometric == whiteIsZero
	l.declared.applySign(p.sampleFormat == signed, int(p.bits), first.Offset)
	return nil
}

// mostSharing lets blank tiles share one codestream, but not a small file multiply the work of parsing it.
const mostSharing = 1024

// addTiles appends the places of a page's tiles or strips.
func (s *cellTable) addTiles(r *tiffReader, d *tiff.Directory, cells int) error {
	where, long := tiff.StripOffsets, tiff.StripByteCounts
	if d.Has(tiff.TileOffsets) {
		where, long = tiff.TileOffsets, tiff.TileByteCounts
	}
	if d.Count(where) != int64(cells) || d.Count(long) != int64(cells) {
		return codestream.Malformed(d.Offset, "the TIFF directory lists %d offsets and %d lengths for %d tiles", d.Count(where), d.Count(long), cells)
	}
	offsets, err := d.Integers(where)
	if err != nil {
		return err
	}
	lengths, err := d.Integers(long)
	if err != nil {
		return err
	}
	s.places = slices.Grow(s.places, cells)
	end := int64(0)
	for i, offset := range offsets {
		place := source.Range{Offset: offset, Length: lengths[i]}
		if place.Length == 0 {
			place.Offset = 0
		}
		s.places, end = append(s.places, place), max(end, place.End())
		if r.tileBytes += min(place.Length, max(r.src.Size()-place.Offset, 0)); r.tileBytes/mostSharing > r.src.Size() {
			return fault.New(fault.TooLarge, "the TIFF file's tiles use each of its bytes more than %d times; write it again without sharing tiles", mostSharing)
		}
	}
	if size := r.src.Size(); end > size {
		return s.file.tolerate(codestream.Truncated("it ends at byte %d, and the tiles of level %d go on to byte %d", size, s.level, end))
	}
	return nil
}

var photometrics = map[int64]colorSpace{
	0: {name: "gray", space: raster.Gray},
	1: {name: "gray", space: raster.Gray},
	2: {name: "RGB", space: raster.RGB},
	3: {name: "RGB", space: raster.RGB},
	5: {name: "CMYK", space: raster.CMYK},
	6: {name: "YCbCr", space: raster.RGB, ycc: true},
}

// tiffHeader says what a level's samples mean, in the terms of a JP2 header. inTile is the model's own boxes.
func (f *File) tiffHeader(l *Level, p *pages, inTile *boxes) (*header, error) {
	const rgb, paletted, ycc = 2, 3, 6
	d, s := p.directories[0], l.Model.Stream
	color, known := photometrics[p.photometric]
	switch {
	case p.compression == aperioYCC && len(s.Components) >= 3:
		color = photometrics[ycc]
	case p.compression == aperioRGB && len(s.Components) >= 3:
		color = photometrics[rgb]
	case !known:
		color.name = fmt.Sprintf("TIFF photometric interpretation %d", p.photometric)
	case color.ycc || inTile.color.ycc && p.photometric == rgb:
		color.ycc, l.others.sameMCT = !s.Coding.MCT, true // the codestream's own transform already gives RGB
	}
	if int64(len(s.Components)) != p.samples {
		f.warn(codestream.Departure(d.Offset, "header_mismatch",
			"the TIFF directory says %d samples, and the codestream, which was followed, %d", p.samples, len(s.Components)))
	}
	profile, err := d.Bytes(tiff.ICCProfile)
	if err != nil {
		return nil, err
	}
	color.attach(profile)
	h := &header{offset: d.Offset, color: color}
	if p.photometric == paletted {
		return h, h.readColorMap(d)
	}
	extra, err := d.Integers(tiff.ExtraSamples)
	if len(extra) == 1 && len(s.Components) > 1 && (extra[0] == 1 || extra[0] == 2) {
		kind := map[int64]int{1: premultipliedChannel, 2: opacityChannel}[extra[0]]
		h.definitions = []definition{{channel: len(s.Components) - 1, kind: kind}}
	}
	return h, err
}

// readColorMap reads all the reds, then the greens, then the blues.
func (h *header) readColorMap(d *tiff.Directory) error {
	values, err := d.Integers(tiff.ColorMap)
	if err != nil {
		return err
	}
	if len(values) == 0 || len(values)%3 != 0 || len(values) > 3<<16 {
		return codestream.Malformed(d.Offset, "the TIFF colour map cannot have %d values", len(values))
	}
	var columns []paletteColumn
	for part := range slices.Chunk(values, len(values)/3) {
		column := paletteColumn{Format: raster.Format{Depth: 16}, values: make([]int32, len(part))}
		for i, v := range part {
			column.values[i] = int32(uint16(v))
		}
		columns = append(columns, column)
	}
	h.setPalette(columns)
	return nil
}
