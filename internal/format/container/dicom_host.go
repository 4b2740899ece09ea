package container

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/subband-dev/subband/internal/codec/jfif"
	"github.com/subband-dev/subband/internal/codec/ljpeg"
	"github.com/subband-dev/subband/internal/codec/packbits"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/storage/source"
)

// maxHostFrames bounds the frames that are not codestreams, each of which has a page. A slide's tiles share theirs.
const maxHostFrames = 1 << 18

var errTooManyFrames = fault.New(fault.TooLarge, "the DICOM file has more than the limit of %d frames; split it", maxHostFrames)

// setHostFrames makes the level of frames that are each like page, and lie at the places.
func (f *File) setHostFrames(src *source.Source, a *attributes, c *pixelCells, page hostPage, places []source.Range) (err error) {
	l, size, cells := &f.Levels[0], c.size, 1
	if a.isSlide() {
		if c.size != a.size {
			return fault.DamagedAt(a.offset, "the slide's tiles are %dx%d, where its header says %dx%d", c.size.X, c.size.Y, a.size.X, a.size.Y)
		}
		if places, err = f.laySlide(a, places); err != nil {
			return err
		}
		size, cells = a.matrix, l.cellCount()
	}
	if len(places)/cells > maxHostFrames {
		return errTooManyFrames
	}
	pages := make([]hostPage, 0, len(places)/cells)
	for page.places = range slices.Chunk(places, cells) {
		pages = append(pages, page)
	}
	if last := &pages[len(pages)-1]; !f.tiled && page.decompress == nil && !c.planar && last.places[0].End() > src.Size() {
		last.cutIntoRows()
	}
	return f.setHost(l, 0, size, c.format, 1, pages)
}

// cutIntoRows keeps the whole rows of a frame that is cut short.
func (p *hostPage) cutIntoRows() {
	first, rows := p.places[0].Offset, make([]source.Range, p.cellSize.Y)
	for y := range rows {
		rows[y] = source.Range{Offset: first + int64(y)*p.layout.StepY, Length: p.layout.StepY}
	}
	p.cellSize.Y, p.places = 1, rows
}

// frameDecoder writes a frame's cells.
type frameDecoder func(cells, coded []byte) error

// readCompressed reads frames of RLE or JPEG, each of which is a run of items.
func (f *File) readCompressed(r *elementReader, a *attributes, signature string, places []source.Range) (err error) {
	var c pixelCells
	var decode frameDecoder
	if signature == rleSignature {
		c, err = a.rleCells(&r.pixels)
		decode = c.decodeRLE
	} else {
		c, decode, err = f.readFirstJPEG(r.Source, a, places[0])
	}
	if err != nil {
		return err
	}
	// No coding is denser than progressive JPEG, which takes a bit for each block of 64 pixels.
	if c.pixels() > 8*64*places[0].Length {
		return fault.DamagedAt(places[0].Offset, "the first frame has too few bytes for %dx%d pixels", c.size.X, c.size.Y)
	}
	page := hostPage{cellSize: c.size, layout: c.layout(), decompress: func(dst []byte, cell *codedCell) error {
		coded, err := cell.readItems()
		if err != nil {
			return err
		}
		if c.isPlain() {
			return decode(dst, coded)
		}
		cells := make([]byte, c.place(0).Length)
		if err = decode(cells, coded); err == nil {
			c.unpack(dst, cells, 0)
		}
		return err
	}}
	return f.setHostFrames(r.Source, a, &c, page, places)
}

// readItems joins the fragments of a frame.
func (c *codedCell) readItems() (joined []byte, err error) {
	items, err := c.read(c.Place)
	for err == nil && len(items) > 0 {
		if len(items) < itemHeaderBytes || tagAt(items) != itemTag || int64(binary.LittleEndian.Uint32(items[4:])) > int64(len(items)-itemHeaderBytes) {
			return nil, errors.New("the fragments disagree with the offset table")
		}
		end := itemHeaderBytes + int(binary.LittleEndian.Uint32(items[4:]))
		if joined == nil {
			joined = items[itemHeaderBytes:end:end] // Appending to it makes a copy.
		} else {
			joined = append(joined, items[itemHeaderBytes:end]...)
		}
		items = items[end:]
	}
	return joined, err
}

// An RLE frame starts with the number of its segments, and the offsets of up to 15 (PS3.5 G.5).
const (
	rleHeaderBytes = 64
	rleSignature   = "RLE" // stands for such a header
)

func isRLEHeader(head []byte) bool {
	le := binary.LittleEndian
	return len(head) >= 8 && le.Uint32(head) >= 1 && le.Uint32(head) < rleHeaderBytes/4 && le.Uint32(head[4:]) == rleHeaderBytes
}

func (a *attributes) rleCells(pixels *element) (pixelCells, error) {
	c, err := a.cells(pixels)
	c.planar = true // whatever Planar Configuration says
	if c.allocated%8 != 0 && (c.allocated > 1 || c.samples > 1) {
		err = cmp.Or(err, fault.DamagedAt(pixels.offset, "RLE cannot hold %d samples of %d bits", c.samples, c.allocated))
	}
	return c, err
}

// decodeRLE follows PS3.5 G.2. A segment has one byte of every cell of a sample, and the highest byte comes first.
func (c *pixelCells) decodeRLE(cells, coded []byte) error {
	size := (c.allocated + 7) / 8
	count := c.samples * size
	if len(coded) < rleHeaderBytes || !isRLEHeader(coded) || int(coded[0]) != count {
		return fmt.Errorf("the RLE header does not list the %d segments that the samples need", count)
	}
	offset := func(segment int) int {
		if segment == count {
			return len(coded)
		}
		return int(binary.LittleEndian.Uint32(coded[4+4*segment:]))
	}
	bytes := make([]byte, c.pixels())
	for segment := range count {
		start, end := offset(segment), offset(segment+1)
		if start > end || end > len(coded) {
			return errors.New("an RLE segment lies outside its frame")
		}
		n := packbits.Decode(bytes, coded[start:end])
		switch {
		case c.allocated == 1 && n == len(bytes): // Some writers give each bit a byte.
			clear(cells)
			for i, v := range bytes {
				cells[i/8] |= min(v, 1) << (i % 8)
			}
		case c.allocated == 1 && (n == len(cells) || n == len(cells)+1):
			copy(cells, bytes)
		case n < len(bytes):
			return fmt.Errorf("an RLE segment has %d of its %d bytes", n, len(bytes))
		default:
			plane := cells[segment/size*size*len(bytes)+size-1-segment%size:]
			for i, v := range bytes {
				plane[i*size] = v
			}
		}
	}
	return nil
}

// readFirstJPEG takes the frames' make from the first one's header, since transfer syntaxes and attributes are often wrong about it.
func (f *File) readFirstJPEG(src *source.Source, a *attributes, place source.Range) (c pixelCells, decode frameDecoder, err error) {
	const headerBytes = 128 << 10 // admits a marker segment or two of any length
	var first Codestream
	place.Length = min(place.Length, src.Size()-place.Offset)
	extent, err := first.joinItems(src, place)
	if err != nil {
		return c, nil, err
	}
	head, err := first.Source(src).View(source.Range{Offset: extent.Offset, Length: min(extent.Length, headerBytes)}, nil)
	if err != nil {
		return c, nil, err
	}
	signed := a.representation == 1
	// If this reader finds no frame header, the more lenient one below says what is wrong.
	switch frame, err := ljpeg.ReadFrame(head); {
	case err == nil && frame.Lossless && min(frame.Size.X, frame.Size.Y) > 0:
		c = pixelCells{size: frame.Size, samples: frame.Components, allocated: (frame.Precision + 7) / 8 * 8}
		c.format = raster.Format{Depth: frame.Precision, Signed: signed}
		if a.bitsStored > 0 {
			c.format.Depth = min(a.bitsStored, frame.Precision)
		}
		return c, func(cells, coded []byte) error { return ljpeg.Decode(cells, c.allocated/8, c.size, c.samples, coded) }, nil
	case err == nil && frame.Precision != 8:
		return c, nil, refuseSyntax(fmt.Sprintf("%s (JPEG Extended, with %d bits)", cmp.Or(a.syntax, standardSyntaxes+".4.51"), frame.Precision))
	}
	header, err := jfif.ReadHeader(first.Source(src), extent.Offset)
	if err != nil {
		return c, nil, err
	}
	a.lossy, a.jpeg = true, &header
	c = pixelCells{size: header.Size, samples: header.Components, allocated: 8, format: raster.Format{Depth: 8, Signed: signed}}
	shape := jfif.Shape{Least: c.size, Most: c.size, Components: c.samples}
	return c, func(cells, coded []byte) error { return jfif.Decode(cells, coded, shape) }, nil
}
