package container

import (
	"bytes"
	"encoding/binary"
	"image"
	"regexp"
	"slices"
	"strings"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/array"
	"github.com/subband-dev/subband/internal/format/tiff"
	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/storage/source"
)

var nodataValuesItem = regexp.MustCompile(`<Item name="NODATA_VALUES">([^<]*)<`)

// readNodataValues turns GDAL's NODATA_VALUES into masks: a pixel is empty if every band holds its own value.
// As in GDAL, an internal mask comes first.
func (r *tiffReader) readNodataValues(full *tiffLevel) error {
	text, err := r.main.Text(tiff.GDALMetadata)
	item := nodataValuesItem.FindStringSubmatch(text)
	if item == nil || r.Levels[0].Mask != nil {
		return err
	}
	ignore := func(cause string) error {
		r.warn(fault.Warning{Code: "nodata_ignored", Offset: r.main.Offset,
			Detail: "NODATA_VALUES " + cause + ", so its pixels count; leave them out with the option mask"})
		return nil
	}
	words := strings.Fields(item[1])
	if int64(len(words)) != r.main.samples || full.channels > 1 {
		return ignore("does not have one value for each band")
	}
	if r.main.photometric == yCbCr || !r.Levels[0].canMaskByValue() {
		return ignore("is not applied to JPEG 2000, YCbCr or very large strips")
	}
	values := make([]raster.Decimal, len(words))
	for i, word := range words {
		var ok bool
		if values[i], ok = raster.ParseDecimal(word); !ok {
			return ignore("is not a list of numbers")
		}
	}
	for i := range r.Levels {
		l := &r.Levels[i]
		if l.Mask != nil || !l.canMaskByValue() || l.planes*len(l.size.Components) != len(values) {
			continue
		}
		if err := r.maskByValue(l, values); err != nil {
			return err
		}
	}
	return nil
}

// canMaskByValue excludes cells so large that both they and their masks would claim memory, one while waiting for the other.
func (l *Level) canMaskByValue() bool {
	return l.OnHost() && !slices.ContainsFunc(l.host.pages, func(p hostPage) bool {
		pixels := area(image.Rectangle{Max: p.cellSize})
		return pixels > maxCellBytes || p.decompress != nil && pixels > largeCellBytes
	})
}

// maskByValue gives a level a mask that is 0 where all the stored channels hold their values.
func (f *File) maskByValue(l *Level, values []raster.Decimal) error {
	format := l.size.Components[0].Format
	empty := make([][]byte, len(values))
	for i, v := range values {
		bits := format.BitsOf(v)
		if !format.Float && bits == 0 && v.Float64() != 0 { // no sample can hold it
			return nil
		}
		empty[i] = binary.LittleEndian.AppendUint64(nil, bits)[:format.SampleBytes()]
	}
	pages := make([]hostPage, l.Frames)
	for frame := range pages {
		first := l.page(frame, 0)
		places := slices.Clone(first.places)
		for i := range places { // An omitted cell holds zeros, which may be data, so its mask is not omitted.
			places[i].Length = max(places[i].Length, 1)
		}
		pages[frame] = hostPage{cellSize: first.cellSize, places: places, layout: array.Interleaved(array.TypeOf(maskFormat), first.cellSize, 1),
			decompress: func(dst []byte, cell *codedCell) error {
				return l.markData(dst, cell.Source, Cell{Frame: frame, Number: cell.Number}, empty)
			}}
	}
	l.Mask = new(Level)
	if err := f.setHost(l.Mask, l.number, l.Image.Size(), maskFormat, 1, pages); err != nil {
		return err
	}
	l.Mask.fullSize = l.fullSize
	f.declare(l.Mask, new(header))
	return nil
}

// markData fills a cell of a mask. empty has each stored channel's empty sample, little-endian.
func (l *Level) markData(mask []byte, src *source.Source, c Cell, empty [][]byte) error {
	page, format := l.page(c.Frame, 0), l.size.Components[0].Format
	grid := page.grid(l)
	rect, size := grid.CellRect(c.Number), format.SampleBytes()
	components := make([]int, page.layout.Components)
	for i := range components {
		components[i] = i
	}
	clear(mask)
	row := make([]byte, rect.Dx()*size)
	for c.Plane = range l.planes {
		ofPlane := empty[c.Plane*len(components):][:len(components)]
		if absence, _ := l.Absence(src, c); absence != Present {
			if slices.Max(slices.Concat(ofPlane...)) > 0 { // Its zeros differ from the values.
				copy(mask, bytes.Repeat([]byte{maskedIn}, len(mask)))
			}
			continue
		}
		err := l.ReadCell(src, c, rect, components, func(block *array.Block) {
			for i, sample := range ofPlane {
				band, width := block.Component(i), block.Rect.Dx()
				for y := block.Rect.Min.Y; y < block.Rect.Max.Y; y++ {
					band.Row(row[:width*size], block.Data, block.Rect.Min.X, y, 1, format)
					marks := mask[(y-rect.Min.Y)*page.cellSize.X+block.Rect.Min.X-rect.Min.X:][:width]
					for x := range marks {
						if !bytes.Equal(row[x*size:][:size], sample) {
							marks[x] = maskedIn
						}
					}
				}
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}
