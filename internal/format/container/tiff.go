package container

import (
	"cmp"
	"image"
	"slices"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/tiff"
	"github.com/subband-dev/subband/internal/format/tiff/coding"
	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/storage/source"
)

// tiffReader makes a File of a TIFF file's directories.
type tiffReader struct {
	*File
	src    *source.Source
	main   *page // the first of the full resolution, whose tags speak for the whole file
	writer tiffWriter

	tileBytes int64 // of all the tiles so far
}

// readTIFF reads a TIFF or BigTIFF file: a GeoTIFF, a slide, an OME-TIFF or a plain one.
func (f *File) readTIFF(src *source.Source) error {
	reader, err := tiff.NewReader(src)
	if err != nil {
		return err
	}
	directories, err := reader.All()
	if len(directories) == 0 {
		return err
	}
	pages := pagesOf(directories)
	r := &tiffReader{File: f, src: src, main: mainPage(pages)}
	if err := cmp.Or(r.main.checkCompression(), f.tolerate(err)); err != nil {
		return err
	}
	if r.writer, err = writerOf(r.main); f.tolerate(err) != nil {
		return err
	}
	f.kind, f.tiled, f.encoding.Compression = "tiff", true, int(r.main.compression)
	f.Empty.OmittedIsFill = !r.isSlide()
	if len(pages) == 1 {
		unlisted, err := r.unlistedPages()
		if f.tolerate(err) != nil {
			return err
		}
		pages = append(pages, unlisted...)
	}
	levels, err := r.groupPages(pages)
	if err != nil {
		return err
	}
	f.Levels = make([]Level, len(levels))
	for i := range levels {
		if err := r.readLevel(&f.Levels[i], i, &levels[i]); err != nil {
			if i == 0 || f.tolerate(err) != nil {
				return err
			}
			f.Levels = f.Levels[:i]
			break
		}
	}
	return f.tolerate(r.readGDALTags(&levels[0]))
}

// isSlide reports whether a tile that is left out was not scanned. Other writers leave out tiles of zeros.
func (r *tiffReader) isSlide() bool {
	const geoKeys = 34735
	return r.writer.isScanner() || (r.main.isJPEG2000() || r.main.compression == coding.JPEG) && !r.main.Has(geoKeys)
}

func (r *tiffReader) readLevel(l *Level, number int, p *tiffLevel) error {
	if err := r.readCells(l, number, p.pages, p.channels); err != nil {
		return err
	}
	l.fullSize = r.main.size
	h, err := r.header(l, p)
	if err != nil {
		return err
	}
	r.declare(l, h)
	first := p.pages[0]
	l.declared.Meaning.Inverted = first.photometric == whiteIsZero
	if !l.OnHost() {
		l.declared.applySign(first.sampleFormat == signedSamples, int(first.bits), first.Offset)
	}
	if p.masks == nil {
		return nil
	}
	l.Mask = new(Level)
	if err := r.readCells(l.Mask, number, p.masks, 1); err != nil {
		return err
	}
	l.Mask.fullSize = l.fullSize
	r.declare(l.Mask, new(header))
	return nil
}

// readCells gives a level the tiles or strips of its pages, of which each frame has one for each channel.
func (r *tiffReader) readCells(l *Level, number int, pages []*page, channels int) error {
	for _, p := range pages {
		if min(p.size.X, p.size.Y, p.cellSize.X, p.cellSize.Y, int(p.samples)) <= 0 {
			return fault.DamagedAt(p.Offset, "the TIFF directory gives an empty image or empty tiles")
		}
		if p.Value(tiff.Depth, 1) > 1 {
			return tiff.Unsupported("a volume in one directory (ImageDepth)")
		}
		if err := cmp.Or(r.limits.CheckComponents(float64(p.samples)), r.limits.CheckTiles(p.cells()*float64(len(pages)))); err != nil {
			return err
		}
	}
	if pages[0].isJPEG2000() {
		return r.readCodestreams(l, number, pages, channels)
	}
	format, err := pages[0].format()
	if err != nil {
		return err
	}
	var planes []hostPage
	for _, p := range pages {
		if planes, err = r.appendHostPages(planes, p, number, format); err != nil {
			return err
		}
	}
	return r.setHost(l, number, pages[0].size, format, channels*pages[0].planes(), planes)
}

func (r *tiffReader) readCodestreams(l *Level, number int, pages []*page, channels int) error {
	first := pages[0]
	if first.sampleFormat > signedSamples {
		return tiff.Unsupported("floating-point or complex samples (sample format %d) in JPEG 2000", first.sampleFormat)
	}
	l.setGrid(first.size, first.cellSize)
	l.Frames, l.planes = len(pages)/channels, channels*first.planes()
	table := &cellTable{file: r.File, level: number}
	for _, p := range pages {
		places, err := r.readPlaces(p, number)
		if err != nil {
			return err
		}
		table.places = append(table.places, places...)
	}
	b, err := l.stock(r.src, table)
	if err != nil {
		return err
	}
	table.modelColor = b.color
	return l.checkGrid()
}

// appendHostPages appends a page's planes.
func (r *tiffReader) appendHostPages(planes []hostPage, p *page, level int, format raster.Format) ([]hostPage, error) {
	cells, err := coding.Of(p.Directory, p.cellSize, int(p.samples)/p.planes(), format)
	if err != nil {
		return nil, err
	}
	if err := p.checkSubsampling(); err != nil {
		return nil, err
	}
	places, err := r.readPlaces(p, level)
	if err != nil {
		return nil, err
	}
	r.Empty.Lossy = r.Empty.Lossy || p.compression == coding.JPEG
	plane := hostPage{cellSize: p.cellSize, layout: cells.Layout()}
	if !cells.IsPlain() {
		plane.decompress = func(dst []byte, cell *codedCell) error {
			coded, err := cell.read(cell.Place)
			if err != nil {
				return err
			}
			return cells.Decompress(dst, coded, cell.Size)
		}
	}
	for plane.places = range slices.Chunk(places, len(places)/p.planes()) {
		planes = append(planes, plane)
	}
	return planes, nil
}

// checkSubsampling refuses the interleaved blocks of TIFF 6.0 section 21. JPEG's subsampling is within its own streams.
func (p *page) checkSubsampling() error {
	if p.photometric != yCbCr || p.compression == coding.JPEG && p.planes() == 1 {
		return nil
	}
	factors, err := p.Integers(tiff.YCbCrSubsampling)
	if err == nil && !slices.Equal(factors, []int64{1, 1}) {
		return tiff.Unsupported("subsampled YCbCr that is not in one JPEG stream")
	}
	return err
}

// mostSharing lets blank tiles share their bytes, but not a small file multiply the work of reading them.
const mostSharing = 1024

// readPlaces returns those of a page's tiles or strips, plane after plane.
func (r *tiffReader) readPlaces(p *page, level int) ([]source.Range, error) {
	offsetsTag, lengthsTag, cells := tiff.StripOffsets, tiff.StripByteCounts, int64(p.cells())
	if p.Has(tiff.TileOffsets) {
		offsetsTag, lengthsTag = tiff.TileOffsets, tiff.TileByteCounts
	}
	if p.Count(offsetsTag) != cells || p.Count(lengthsTag) != cells {
		return nil, fault.DamagedAt(p.Offset, "the TIFF directory lists %d offsets and %d lengths for %d tiles", p.Count(offsetsTag), p.Count(lengthsTag), cells)
	}
	offsets, err := p.Integers(offsetsTag)
	if err != nil {
		return nil, err
	}
	lengths, err := p.Integers(lengthsTag)
	if err != nil {
		return nil, err
	}
	places, end, size := make([]source.Range, cells), int64(0), r.src.Size()
	for i, length := range lengths {
		if length > 0 {
			places[i] = source.Range{Offset: offsets[i] + p.shift, Length: length}
		}
		end, r.tileBytes = max(end, places[i].End()), r.tileBytes+min(length, max(size-offsets[i], 0))
		if r.tileBytes/mostSharing > size {
			return nil, fault.New(fault.TooLarge, "the TIFF file's tiles use each of its bytes more than %d times; write it again without sharing tiles", mostSharing)
		}
	}
	if end > size {
		return places, r.tolerate(fault.CutShort("it ends at byte %d, and the tiles of level %d go on to byte %d", size, level, end))
	}
	return places, nil
}

func sizeOf(width, height int64) image.Point {
	const longest = 1<<31 - 1
	return image.Pt(int(min(width, longest)), int(min(height, longest)))
}
