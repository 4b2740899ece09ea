package container

import (
	"cmp"
	"fmt"
	"image"
	"math"
	"slices"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/tiff"
	"github.com/subband-dev/subband/internal/format/tiff/coding"
	"github.com/subband-dev/subband/internal/raster"
)

// The compressions that mean JPEG 2000.
const (
	aperioYCC     = 33003
	lossyJPEG2000 = 33004 // by Bio-Formats' name; libvips uses it for lossless tiles too
	aperioRGB     = 33005
	plainJPEG2000 = 34712
)

// The values of SampleFormat.
const (
	unsignedSamples = 1 + iota
	signedSamples
	floatSamples
	undefinedSamples
)

// page is an image of a TIFF file.
type page struct {
	*tiff.Directory
	pixelFormat
	size, cellSize    image.Point
	compression       int64
	isMask, isReduced bool
	colorMap          []int64 // once it has been read
	shift             int64   // of its samples from those that the directory lists, if it borrows the first page's
}

// pixelFormat is what the frames of one level have in common.
type pixelFormat struct {
	photometric, samples, bits, sampleFormat int64
	separate                                 bool // each sample has tiles of its own
}

func pagesOf(directories []*tiff.Directory) (pages []*page) {
	const reducedBit, maskBit, separatePlanes = 1, 4, 2
	for _, d := range directories {
		width, height, kind := d.Value(tiff.Width, 0), d.Value(tiff.Height, 0), d.Value(tiff.SubfileType, 0)
		p := &page{
			Directory: d, compression: d.Value(tiff.Compression, coding.Uncompressed), isMask: kind&maskBit != 0, isReduced: kind&reducedBit != 0,
			size:     sizeOf(width, height),
			cellSize: sizeOf(d.Value(tiff.TileWidth, width), d.Value(tiff.TileHeight, min(d.Value(tiff.RowsPerStrip, height), height))),
			pixelFormat: pixelFormat{
				photometric: d.Value(tiff.Photometric, -1), samples: d.Value(tiff.SamplesPerPixel, 1),
				bits: d.Value(tiff.BitsPerSample, 1), sampleFormat: d.Value(tiff.SampleFormat, unsignedSamples),
			},
		}
		if p.sampleFormat == undefinedSamples {
			p.sampleFormat = unsignedSamples
		}
		if p.isJPEG2000() && !d.Has(tiff.BitsPerSample) {
			p.bits = 0 // the codestream tells
		}
		p.separate = d.Value(tiff.Planar, 1) == separatePlanes && p.samples > 1
		pages = append(pages, p)
	}
	return pages
}

func (p *page) isJPEG2000() bool {
	return p.compression >= aperioYCC && p.compression <= aperioRGB || p.compression == plainJPEG2000
}

func (p *page) checkCompression() error {
	if p.isJPEG2000() {
		return nil
	}
	return coding.CheckCompression(p.compression)
}

func (p *page) planes() int {
	if p.separate {
		return int(p.samples)
	}
	return 1
}

// cells counts the tiles or strips of all planes, of a page that is not empty.
func (p *page) cells() float64 {
	across, down := (p.size.X-1)/p.cellSize.X+1, (p.size.Y-1)/p.cellSize.Y+1
	return float64(across) * float64(down) * float64(p.planes())
}

// format is that of a page whose samples are not in codestreams.
func (p *page) format() (format raster.Format, err error) {
	format = raster.Format{Depth: int(p.bits), Signed: p.sampleFormat != unsignedSamples, Float: p.sampleFormat == floatSamples}
	for _, tag := range []tiff.Tag{tiff.BitsPerSample, tiff.SampleFormat} {
		values, err := p.Integers(tag)
		if err != nil {
			return format, err
		}
		if len(slices.Compact(values[:min(int64(len(values)), p.samples)])) > 1 {
			return format, tiff.Unsupported("bands that differ in depth or type")
		}
	}
	switch {
	case p.sampleFormat < unsignedSamples || p.sampleFormat > floatSamples:
		err = tiff.Unsupported("complex or unknown samples (sample format %d)", p.sampleFormat)
	case format.Float && p.bits != 16 && p.bits != 32 && p.bits != 64:
		err = tiff.Unsupported("%d-bit floats", p.bits)
	case p.bits < 1 || p.bits > 64:
		err = tiff.Unsupported("%d-bit integers", p.bits)
	}
	return format, err
}

// mainPage is the first image in JPEG 2000, or else the first that is neither a mask nor a preview.
func mainPage(pages []*page) *page {
	for _, suits := range []func(*page) bool{
		func(p *page) bool { return p.isJPEG2000() && !p.isMask },
		func(p *page) bool { return !p.isReduced && !p.isMask },
	} {
		if i := slices.IndexFunc(pages, suits); i >= 0 {
			return pages[i]
		}
	}
	return pages[0]
}

// unlistedPages gives the pages that follow an only directory's samples, as in ImageJ's and tifffile's stacks of over 4 GiB.
// There are none unless the file holds them all, since a page that was taken out of a stack keeps its description.
func (r *tiffReader) unlistedPages() (pages []*page, err error) {
	const maxPages = 1 << 18
	first := r.main
	count := r.writer.stackLength(first)
	if !(count >= 2) || first.compression != coding.Uncompressed || !first.Has(tiff.StripOffsets) || first.bits%8 != 0 {
		return nil, nil
	}
	offsets, err := first.Integers(tiff.StripOffsets)
	length := float64(first.size.X) * float64(first.size.Y) * float64(first.samples) * float64(first.bits/8)
	if err != nil || len(offsets) == 0 || length <= 0 || count*length > float64(r.src.Size()-offsets[0]) {
		return nil, err
	}
	if count > maxPages {
		return nil, fault.New(fault.TooLarge, "the TIFF file has %.0f pages, and the limit is %d; split it", count, maxPages)
	}
	for i := 1; i < int(count); i++ {
		next, directory := *first, *first.Directory
		directory.Number = i
		next.Directory, next.shift = &directory, int64(i)*int64(length)
		pages = append(pages, &next)
	}
	return pages, nil
}

// tiffLevel is the pages of one size.
type tiffLevel struct {
	pages    []*page // by frame, then channel
	channels int
	masks    []*page // by frame, or nil
}

func (l *tiffLevel) size() image.Point { return l.pages[0].size }

// groupPages takes pages like the main one as frames or channels, and its smaller copies as levels.
// A slide's thumbnail, label and overview, which are in strips, are left out without a word.
func (r *tiffReader) groupPages(pages []*page) ([]tiffLevel, error) {
	const maxLevels = 64
	levels := []tiffLevel{{pages: []*page{r.main}}}
	for _, p := range pages {
		i := slices.IndexFunc(levels, func(l tiffLevel) bool { return l.size() == p.size })
		switch {
		case p == r.main || p.isMask:
		case i >= 0:
			alike, err := p.canFollow(levels[i].pages[0])
			if r.tolerate(err) != nil {
				return nil, err
			}
			if alike {
				levels[i].pages = append(levels[i].pages, p)
			} else if i == 0 || !r.isSlideExtra(p) {
				r.ignore(p)
			}
		case r.isSlideExtra(p):
		case r.isLevel(p) && len(levels) < maxLevels:
			levels = append(levels, tiffLevel{pages: []*page{p}})
		default:
			r.ignore(p)
		}
	}
	slices.SortStableFunc(levels, func(a, b tiffLevel) int { return cmp.Compare(b.size().X+b.size().Y, a.size().X+a.size().Y) })
	for i := range levels {
		r.findMasks(&levels[i], pages)
	}
	return r.findChannels(levels), nil
}

func (r *tiffReader) isSlideExtra(p *page) bool {
	return r.isSlide() && r.main.Has(tiff.TileWidth) && !p.Has(tiff.TileWidth)
}

func (r *tiffReader) ignore(p *page) {
	r.warn(fault.Warning{Code: "ignored_image", Detail: fmt.Sprintf("the %dx%d image with compression %d, whose directory is at byte %d, "+
		"is neither a frame nor a level of the first image, and was left out", p.size.X, p.size.Y, p.compression, p.Offset)})
}

// canFollow reports whether a page can be a further frame of the level that starts with first.
func (p *page) canFollow(first *page) (bool, error) {
	switch {
	case p.pixelFormat != first.pixelFormat || p.isJPEG2000() != first.isJPEG2000() || p.checkCompression() != nil:
		return false, nil
	case p.isJPEG2000() && (p.cellSize != first.cellSize || p.compression != first.compression):
		return false, nil
	case p.photometric != paletted:
		return true, nil
	}
	own, err := p.palette()
	if err != nil {
		return false, err
	}
	firsts, err := first.palette()
	return slices.Equal(own, firsts), err
}

// isLevel reports whether a page is a smaller copy of the main one, its sides rounded either way.
// It must say so, except in a slide: the next page of a document may have the same proportions.
func (r *tiffReader) isLevel(p *page) bool {
	main := r.main
	w, h, fullW, fullH := float64(p.size.X), float64(p.size.Y), float64(main.size.X), float64(main.size.Y)
	return (p.isReduced || p.Number < 0 || p.isJPEG2000() || r.writer.isScanner()) &&
		p.isJPEG2000() == main.isJPEG2000() && p.checkCompression() == nil &&
		p.samples == main.samples && p.bits == main.bits && (p.isJPEG2000() || p.sampleFormat == main.sampleFormat) &&
		w <= fullW && h <= fullH && math.Abs(w*fullH-h*fullW) <= 2*(fullW+fullH)
}

// findMasks gives a level the masks of its size, if each of its pages has one that can be read.
func (r *tiffReader) findMasks(l *tiffLevel, pages []*page) {
	var masks []*page
	for _, p := range pages {
		if p.isMask && p.size == l.size() && p != r.main {
			masks = append(masks, p)
		}
	}
	unfit := func(p *page) bool {
		return p.samples != 1 || p.pixelFormat != masks[0].pixelFormat || p.isJPEG2000() != masks[0].isJPEG2000() ||
			p.isJPEG2000() && p.cellSize != masks[0].cellSize || p.checkCompression() != nil
	}
	if len(masks) == len(l.pages) && !slices.ContainsFunc(masks, unfit) {
		l.masks = masks
	} else if len(masks) > 0 {
		r.warn(fault.Warning{Code: "ignored_mask", Detail: fmt.Sprintf("the mask whose directory is at byte %d is not applied, "+
			"because it has several bands or an unknown compression, or because some pages have none", masks[0].Offset)})
	}
}
