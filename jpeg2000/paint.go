package jpeg2000

import (
	"encoding/binary"
	"image"
	"slices"

	"github.com/subband-dev/subband/internal/raster"
)

// paintWidth bounds the buffers for rows, however wide the image.
const paintWidth = 4096

// paint interleaves the decoded bands into an image.
func (v *view) paint(pixels *raster.Image) image.Image {
	img, pix := v.newImage(v.rect.Sub(v.origin))
	slots, target := v.slots(), raster.Format{Depth: 8}
	if v.deep {
		target.Depth = 16
	}
	rows := make([][]int32, len(v.channels)+1)
	for i := range rows {
		rows[i] = slices.Repeat([]int32{target.Max()}, min(v.rect.Dx(), paintWidth))
	}
	size := target.SampleBytes()
	for y := v.rect.Min.Y; y < v.rect.Max.Y; y++ {
		for x := v.rect.Min.X; x < v.rect.Max.X; x += paintWidth {
			n := min(v.rect.Max.X-x, paintWidth)
			for i := range pixels.Bands {
				v.readRow(rows[i][:n], pixels, i, x, y)
				rescale(rows[i][:n], pixels.Bands[i].Format, target)
			}
			if v.premultiplied {
				limitToAlpha(rows[:v.colors], rows[v.colors][:n])
			}
			for slot, i := range slots {
				scatter(pix[slot*size:], rows[i][:n], size, len(slots)*size)
			}
			pix = pix[n*len(slots)*size:]
		}
	}
	return img
}

// readRow fills row with a band's samples for the pixels from (x, y) on.
func (v *view) readRow(row []int32, pixels *raster.Image, band, x, y int) {
	rect, step := v.selection.Bands[band].Rect, v.steps[band]
	column := func(x int) int { return min(max(x/step.X-rect.Min.X, 0), rect.Dx()-1) }
	first, last := column(x), column(x+len(row)-1)
	pixels.Bands[band].Row(first, min(max(y/step.Y-rect.Min.Y, 0), rect.Dy()-1), row[:last+1-first])
	if last+1-first < len(row) {
		for i := len(row) - 1; i > 0; i-- { // backwards, as each sample moves right
			row[i] = row[column(x+i)-first]
		}
	}
}

func rescale(row []int32, from, to raster.Format) {
	if from == to {
		return
	}
	lowest := from.Min()
	scale := float64(to.Max()) / float64(from.Max()-lowest)
	for i, v := range row {
		row[i] = int32(float64(v-lowest)*scale + 0.5)
	}
}

// limitToAlpha mends what lossy coding does to premultiplied colours, which package image
// requires to be no more than their alpha.
func limitToAlpha(colors [][]int32, alpha []int32) {
	for _, row := range colors {
		for i, a := range alpha {
			row[i] = min(row[i], a)
		}
	}
}

// scatter stores values of size bytes, stride bytes apart.
func scatter(pix []byte, values []int32, size, stride int) {
	if size == 1 {
		for i, v := range values {
			pix[i*stride] = byte(v)
		}
		return
	}
	for i, v := range values {
		binary.BigEndian.PutUint16(pix[i*stride:], uint16(v))
	}
}
