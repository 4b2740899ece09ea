package container

import (
	"cmp"
	"image"
	"iter"
	"math/bits"
	"slices"
	"sync"
	"unsafe"

	"github.com/subband-dev/subband/internal/codec/codestream"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/array"
	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/storage/source"
)

// hostCells is the content of a level whose cells are not codestreams. The host reads or decompresses them.
type hostCells struct {
	pages []hostPage // by frame, then plane

	id      uint64 // stands for these cells in the cache
	cleanup sync.Once
	memory  *CellMemory
}

// hostPage is one plane of one frame. Its cells need not be of the size that other pages have.
type hostPage struct {
	cellSize image.Point
	places   []source.Range // of the cells, in row order; empty for one that is left out
	layout   array.Layout   // of a whole cell, from its first byte

	// decompress fills dst as layout says, at least within the cell's Size. It runs on many cores at once.
	// An error without a code describes damage to the cell. If it is nil, the cells lie in the file uncompressed.
	decompress func(dst []byte, cell *codedCell) error
}

// maxCellBytes bounds a compressed cell, which is decompressed whole.
const maxCellBytes = 1 << 30

// setHost makes a level of pages whose samples have one format. Each frame has a page for each plane.
// The components of all planes are the stored channels.
func (f *File) setHost(l *Level, number int, size image.Point, format raster.Format, planes int, pages []hostPage) error {
	l.setGrid(size, pages[0].cellSize)
	l.Frames, l.planes, l.host = len(pages)/planes, planes, newHostCells(pages, f.cellMemory)
	l.file, l.number = f, number
	components := float64(planes) * float64(pages[0].layout.Components)
	if err := f.limits.CheckComponents(components); err != nil {
		return err
	}
	cells := 0
	for i := range pages {
		if err := pages[i].checkSize(f.limits); err != nil {
			return err
		}
		cells += len(pages[i].places)
	}
	component := codestream.Component{Format: format, Step: image.Pt(1, 1)}
	l.size = &codestream.Size{Image: l.Image, Components: slices.Repeat([]codestream.Component{component}, pages[0].layout.Components)}
	return cmp.Or(f.limits.CheckSamples(float64(size.X)*float64(size.Y)*components*float64(l.Frames)), f.limits.CheckTiles(float64(cells)))
}

func (p *hostPage) checkSize(limits Limits) error {
	samples := float64(p.cellSize.X) * float64(p.cellSize.Y) * float64(p.layout.Components)
	if size := samples * float64(p.layout.Type.Size()); p.decompress != nil && size > maxCellBytes {
		return fault.New(fault.TooLarge, "the file has %dx%d pixels in one compressed piece, which take %.0f bytes, and the limit is %d; "+
			"write it again as a tiled TIFF or as JPEG 2000", p.cellSize.X, p.cellSize.Y, size, maxCellBytes)
	}
	return limits.CheckSamples(samples)
}

// OnHost reports whether the host decompresses the level's cells, since they are not codestreams.
func (l *Level) OnHost() bool { return l.host != nil }

// MostPicking is how often a level can be halved until one pixel is left.
func (l *Level) MostPicking() int { return bits.Len(uint(max(l.Image.Dx(), l.Image.Dy()) - 1)) }

// IsArray reports whether the file is an npy array, or bare samples.
func (f *File) IsArray() bool { return f.encoding.DType != "" }

// StandsFor reports whether a smaller level has all that a larger one has: its frames, its bands and any mask.
func (l *Level) StandsFor(larger *Level) bool {
	alike := func(a, b Channel) bool { return a.Format == b.Format }
	return l.OnHost() && l.Frames == larger.Frames && (l.Mask == nil) == (larger.Mask == nil) &&
		slices.EqualFunc(l.declared.Channels, larger.declared.Channels, alike)
}

// InPlace tells where a level's samples lie in its file, if it is one uncompressed cell that holds nothing else.
// Such samples can be scanned where they are.
func (l *Level) InPlace() (layout array.Layout, ok bool) {
	if l.host == nil || len(l.host.pages) > 1 || l.file.Cut != nil || l.file.IsStack() {
		return layout, false
	}
	page := &l.host.pages[0]
	layout, place := page.layout, page.places[0]
	ok = page.decompress == nil && len(page.places) == 1 && layout.Bytes(l.Image).End() <= place.Length &&
		layout.Type.Format() == l.size.Components[0].Format
	layout.Offset += place.Offset
	return layout, ok
}

func (l *Level) page(frame, plane int) *hostPage { return &l.host.pages[frame*l.planes+plane] }

// grid is the level's image, cut as this page is.
func (p *hostPage) grid(l *Level) (g Level) {
	g.setGrid(l.Image.Size(), p.cellSize)
	return g
}

// HostCellsOver yields the cells of a page that a rectangle within the image touches, each with its share of that.
func (l *Level) HostCellsOver(frame, plane int, r image.Rectangle) iter.Seq2[int, image.Rectangle] {
	return func(yield func(int, image.Rectangle) bool) {
		grid := l.page(frame, plane).grid(l)
		for cell := range grid.CellsOver(r) {
			if !yield(cell, grid.CellRect(cell).Intersect(r)) {
				return
			}
		}
	}
}

// HostGrid gives the size of a frame's cells, and whether they are compressed, so that a part costs as much as the whole.
func (l *Level) HostGrid(frame int) (cellSize image.Point, compressed bool) {
	page := l.page(frame, 0)
	return page.cellSize, page.decompress != nil
}

// Absence tells why a cell has no samples.
type Absence uint8

// A cell is Lost if it lies beyond the end of a file that was opened with Hints.Partial.
const (
	Present Absence = iota
	Omitted
	Lost
)

// Absence tells whether a cell on the host can be read, and otherwise gives the warnings for that.
func (l *Level) Absence(src *source.Source, c Cell) (Absence, []fault.Warning) {
	if l.file.IsStack() {
		m := l.memberOf(c)
		return m.level().Absence(m.source(src), Cell{Plane: c.Plane, Number: c.Number})
	}
	switch f, place := l.file, l.place(c); {
	case place.Length == 0 && f.Empty.OmittedIsFill:
		return Omitted, nil
	case place.Length == 0:
		return Omitted, []fault.Warning{missingTile(l.nameOf(c))}
	case f.Cut != nil && place.End() > src.Size():
		return Lost, []fault.Warning{codestream.Partial(f.Cut)}
	}
	return Present, nil
}

// BytesOf is the range of the file that is worth fetching ahead for a window of a cell. That is not
// so for a narrow window of a large uncompressed cell, of which ReadCell fetches just the rows' pieces.
func (l *Level) BytesOf(c Cell, window image.Rectangle) source.Range {
	const smallBytes = 1 << 20
	page, place := l.page(c.Frame, c.Plane), l.place(c)
	if page.decompress != nil || place.Length <= smallBytes && 4*window.Dx() >= page.cellSize.X {
		return place
	}
	return source.Range{}
}

// ReadCell gives use the samples of a window of a cell that is Present, in blocks that last until it returns.
// They have at least the listed components, which count from the plane's first.
func (l *Level) ReadCell(src *source.Source, c Cell, window image.Rectangle, components []int, use func(*array.Block)) error {
	if l.file.IsStack() {
		m := l.memberOf(c)
		return l.locate(c, m.level().ReadCell(m.source(src), Cell{Plane: c.Plane, Number: c.Number}, window, components, use))
	}
	page := l.page(c.Frame, c.Plane)
	grid := page.grid(l)
	rect, place := grid.CellRect(c.Number), page.places[c.Number]
	block := array.Block{Layout: page.layout.Moved(rect.Min), Rect: window}
	if page.decompress != nil {
		cell := codedCell{Source: src, Place: place, Size: rect.Size(), Frame: c.Frame, Number: c.Number}
		mostOfIt := 4*area(window) > 3*area(rect)
		return l.locate(c, l.host.decompressed(page, c, &cell, mostOfIt, func(data []byte) {
			block.Data = data
			use(&block)
		}))
	}
	if needed := block.Bytes(rect).End(); needed > place.Length {
		return l.locate(c, fault.DamagedAt(place.Offset, "there are %d bytes where the samples take %d", place.Length, needed))
	}
	if place.End() > src.Size() {
		return l.locate(c, cutCell(src))
	}
	block.Offset += place.Offset
	return readInPieces(src, &block.Layout, window, components, use)
}

func readInPieces(src *source.Source, layout *array.Layout, window image.Rectangle, components []int, use func(*array.Block)) error {
	const samplesAtOnce = 1 << 20
	scratch := cellBuffers.Get().(*[]byte)
	defer cellBuffers.Put(scratch)
	for _, piece := range layout.Pieces(window, layout.Components, samplesAtOnce) {
		block, err := layout.Read(src, piece, components, scratch)
		if err != nil {
			return err
		}
		use(&block)
	}
	return nil
}

func area(r image.Rectangle) int64 { return int64(r.Dx()) * int64(r.Dy()) }

func cutCell(src *source.Source) error {
	return fault.CutShort("it ends at byte %d, before the last of these samples", src.Size())
}

func (l *Level) locate(c Cell, err error) error {
	if err == nil {
		return nil
	}
	return (&Codestream{name: l.nameOf(c)}).Locate(err)
}

// cutOver returns an error if a plane of a frame has lost samples within a rectangle.
func (l *Level) cutOver(src *source.Source, frame int, r image.Rectangle) error {
	for c := range l.cellsOfFrame(frame, r) {
		if absence, _ := l.Absence(src, c); absence == Lost {
			return l.locate(c, cutCell(src))
		}
	}
	return nil
}

func (h *hostCells) hostBytes() (size int64) {
	for i := range h.pages {
		size += int64(unsafe.Sizeof(hostPage{})) + int64(len(h.pages[i].places))*int64(unsafe.Sizeof(source.Range{}))
	}
	return size
}
