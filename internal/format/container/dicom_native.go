package container

import (
	"encoding/binary"
	"image"
	"math"
	"slices"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/array"
	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/storage/source"
)

// pixelCells tells how a frame's samples lie in native pixel data (PS3.5 8.1.1), or in what a decompressor gives.
type pixelCells struct {
	size       image.Point
	samples    int           // of a pixel
	format     raster.Format // of a sample
	allocated  int           // the bits of its cell
	shift      int           // the unused bits below it
	planar     bool
	subsampled bool // two pixels are Y, Y, Cb, Cr
	swap       int  // the bytes that big-endian order has reversed together, or 0
}

// cells checks the attributes that native and RLE data depend on.
func (a *attributes) cells(pixels *element) (c pixelCells, err error) {
	c = pixelCells{size: a.size, samples: max(a.samples, 1), allocated: a.bitsAllocated, planar: a.planar == 1}
	c.format = raster.Format{Depth: a.bitsStored, Signed: a.representation == 1 && a.bitsAllocated > 1}
	switch {
	case pixels.tag != pixelDataTag:
		c.allocated = map[uint32]int{floatPixelsTag: 32, doublePixelsTag: 64}[pixels.tag]
		c.format = raster.Format{Depth: c.allocated, Signed: true, Float: true}
	case c.format.Depth < 1 || c.format.Depth > c.allocated:
		c.format.Depth = c.allocated
	case a.highBit >= a.bitsStored && a.highBit < c.allocated:
		c.shift = a.highBit + 1 - a.bitsStored
		a.depart(a.offset, "header_mismatch", "High Bit is not one less than Bits Stored; the samples were taken from the bits that it names")
	}
	if min(c.size.X, c.size.Y) < 1 || max(c.size.X, c.size.Y, c.samples) > math.MaxUint16 || !slices.Contains([]int{1, 8, 12, 16, 24, 32, 64}, c.allocated) {
		return c, fault.DamagedAt(pixels.offset, "the DICOM header lacks a usable Rows, Columns or Bits Allocated")
	}
	return c, nil
}

func (c *pixelCells) pixels() int64 { return int64(c.size.X) * int64(c.size.Y) }

// bits counts those of a frame. The next one follows without a gap.
func (c *pixelCells) bits() int64 {
	if c.subsampled {
		return (c.pixels() + 1) / 2 * 4 * int64(c.allocated)
	}
	return c.pixels() * int64(c.samples) * int64(c.allocated)
}

// isPlain reports whether the cells are an array as they lie, but for the bits above each sample.
func (c *pixelCells) isPlain() bool {
	size := c.format.SampleBytes()
	return c.allocated == 8*size && c.shift == 0 && !c.subsampled && (c.swap == 0 || c.swap == size)
}

// layout is that of plain cells, and otherwise of what unpack gives.
func (c *pixelCells) layout() array.Layout {
	l := array.Interleaved(array.TypeOf(c.format), c.size, c.samples)
	if c.planar {
		l = array.Planar(array.TypeOf(c.format), c.size, c.samples)
	}
	l.BigEndian = c.isPlain() && c.swap > 0
	return l
}

// wordBits is what a frame's first byte is aligned to, so that its words can be swapped.
func (c *pixelCells) wordBits() int64 { return 8 * int64(max(c.swap, 1)) }

// place gives the whole words that hold a frame, within the pixel data.
func (c *pixelCells) place(frame int) source.Range {
	first, word := int64(frame)*c.bits(), c.wordBits()
	start, end := first/word*word/8, (first+c.bits()+word-1)/word*word/8
	return source.Range{Offset: start, Length: end - start}
}

// unpack fills dst as layout says, from the bytes of a frame's place.
func (c *pixelCells) unpack(dst, data []byte, frame int) {
	if c.isPlain() {
		copy(dst, data)
		return
	}
	if c.swap > 0 {
		data = slices.Clone(data)
		array.Swap(data, c.swap)
	}
	first, size := int64(frame)*c.bits()%c.wordBits(), c.format.SampleBytes()
	var word [8]byte
	for i := range len(dst) / size {
		cell := i
		if c.subsampled {
			pixel, sample := i/3, i%3
			cell = pixel/2*4 + [...]int{pixel % 2, 2, 3}[sample]
		}
		bit := first + int64(cell)*int64(c.allocated)
		if size == 1 && c.allocated <= 8 { // masks and 4:2:2, which the lines below would slow down
			dst[i] = data[bit/8] >> (int(bit%8) + c.shift)
			continue
		}
		copy(word[:], data[bit/8:])
		binary.LittleEndian.PutUint64(word[:], binary.LittleEndian.Uint64(word[:])>>(int(bit%8)+c.shift))
		copy(dst[i*size:][:size], word[:])
	}
}

// readNative reads pixel data that is not encapsulated.
func (f *File) readNative(r *elementReader, a *attributes, deflated *deflatedSet) error {
	pixels := r.pixels
	c, err := a.cells(&pixels)
	if err != nil {
		return err
	}
	// Many programs leave the name when they decompress a JPEG frame to full size.
	if (a.photometric == "YBR_FULL_422" || a.photometric == "YBR_PARTIAL_422") && c.samples == 3 {
		c.subsampled = float64(pixels.value.Length) < float64(c.bits())/8*float64(max(a.frames, 1))
		c.planar = c.planar && !c.subsampled
	}
	if err := c.findByteOrder(r, a); err != nil {
		return err
	}
	if err := f.countNativeFrames(a, &c, &pixels); err != nil {
		return err
	}
	page := hostPage{cellSize: c.size, layout: c.layout()}
	if a.isSlide() && (deflated != nil || c.bits()%c.wordBits() != 0) {
		return unsupportedLayout("a slide that is deflated, or whose tiles share bytes")
	}
	var places []source.Range
	if deflated != nil {
		places = slices.Repeat([]source.Range{deflated.place}, a.frames)
		page.decompress, err = deflated.frames(f, &c, source.Range{Offset: pixels.value.Offset, Length: c.place(a.frames - 1).End()})
	} else {
		places, err = f.placeNativeFrames(r.Source, a.frames, &c, pixels.value.Offset)
		page.decompress = c.reader()
	}
	if err != nil {
		return err
	}
	return f.setHostFrames(r.Source, a, &c, page, places)
}

// reader is nil for cells that can be read where they lie.
func (c *pixelCells) reader() func([]byte, *codedCell) error {
	if c.isPlain() {
		return nil
	}
	return func(dst []byte, cell *codedCell) error {
		data, err := cell.read(cell.Place)
		if err == nil {
			c.unpack(dst, data, cell.Frame)
		}
		return err
	}
}

// findByteOrder follows PS3.5 8.1.1: big-endian order swaps the 16-bit words of OW, whatever cells they hold.
// Some writers swap wider cells whole. Nothing marks their files, but the right reading is by far the smoother.
func (c *pixelCells) findByteOrder(r *elementReader, a *attributes) error {
	const probeBytes, decisive = 1 << 20, 16
	switch pixels := r.pixels; {
	case !pixels.bigEndian:
	case c.format.Float:
		c.swap = c.allocated / 8
	case string(pixels.vr[:]) == "OB" && c.allocated <= 8:
	case c.allocated < 32:
		c.swap = 2
	default:
		// The middle of the data is the least likely to be blank.
		length, size := min(pixels.value.Length, r.Source.Size()-pixels.value.Offset), c.allocated/8
		start := max(length-probeBytes, 0) / 16 * 8
		data, err := r.At(pixels.value.Offset+start, min(length, probeBytes)/8*8, "the pixel data")
		if err != nil {
			return err
		}
		c.swap = 2
		if decisive*roughness(data, size, size) < roughness(data, size, 2) {
			c.swap = size
			a.depart(pixels.offset, "byte_order", "the pixel data has each %d-bit cell big-endian, where DICOM swaps only 16-bit words; the data was followed", c.allocated)
		}
	}
	return nil
}

// roughness adds up the steps between neighbouring cells of a size, if groups of swap bytes are reversed.
func roughness(data []byte, size, swap int) (sum float64) {
	data = slices.Clone(data)
	array.Swap(data, swap)
	var last int64
	for cell := range slices.Chunk(data, size) {
		var word [8]byte
		copy(word[8-size:], cell) // at the top, where steps wrap as they do in two's complement
		v := int64(binary.LittleEndian.Uint64(word[:]))
		sum, last = sum+math.Abs(float64(v-last)), v
	}
	return sum
}

// countNativeFrames compares the length of the pixel data with what the header asks for.
func (f *File) countNativeFrames(a *attributes, c *pixelCells, pixels *element) error {
	a.frames = max(a.frames, 1)
	length, held := pixels.value.Length, 8*pixels.value.Length/c.bits()
	if held < int64(a.frames) {
		return fault.DamagedAt(pixels.offset, "the pixel data has %d bytes, which is too few for %d frames of %dx%d with %d samples of %d bits",
			length, a.frames, c.size.X, c.size.Y, c.samples, c.allocated)
	}
	const padding = 1
	switch surplus := length - c.place(a.frames-1).End(); {
	case surplus <= padding:
	case length-c.place(int(held)-1).End() <= padding:
		if err := f.countFrames(a, int(held), pixels.offset); err != nil {
			return err
		}
	default:
		a.depart(pixels.value.End()-surplus, "trailing_bytes", "%d bytes follow the last frame of the pixel data, and were skipped", surplus)
	}
	if a.frames > maxHostFrames && (!a.isSlide() || c.bits() < 8<<10) {
		return errTooManyFrames
	}
	return f.limits.CheckTiles(float64(a.frames))
}

// placeNativeFrames lists those that the file has at least a byte of.
func (f *File) placeNativeFrames(src *source.Source, frames int, c *pixelCells, start int64) (places []source.Range, err error) {
	for frame := range frames {
		place := c.place(frame)
		place.Offset += start
		if place.Offset < src.Size() {
			places = append(places, place)
		}
		if place.End() > src.Size() {
			cut := fault.CutShort("it ends at byte %d, within or before frame %d of %d", src.Size(), frame, frames)
			if places == nil {
				return nil, cut
			}
			return places, f.tolerate(cut)
		}
	}
	return places, nil
}
