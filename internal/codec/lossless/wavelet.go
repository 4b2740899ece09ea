package lossless

import (
	"image"
	"slices"

	"github.com/subband-dev/subband/internal/codec/block"
)

// plane is a resolution or a subband, in rows that lie stride apart.
type plane struct {
	values        []int32
	width, height int
	stride        int
	halves        []int32 // scratch for one row
}

func (p *plane) reset(size image.Point) {
	const cacheLine = 16 // keeps the rows of a block out of each other's sets in the cache
	p.width, p.height, p.stride = size.X, size.Y, size.X+min(size.X, cacheLine)
	p.values = slices.Grow(p.values[:0], p.stride*p.height)[:p.stride*p.height]
	p.halves = slices.Grow(p.halves[:0], p.width+3)[:p.width+3]
}

func (p *plane) row(y int) []int32 { return p.values[y*p.stride:][:p.width] }

// subband is a view of an analysed plane. Its even rows are the vertical low pass, and each row has its low pass on the left.
func (p plane) subband(o block.Orientation) plane {
	highX, highY := int(o&1), int(o>>1)
	p.values = p.values[min(highY*p.stride+highX*(p.width+1)/2, len(p.values)):]
	p.width, p.height, p.stride = (p.width+1-highX)/2, (p.height+1-highY)/2, 2*p.stride
	return p
}

// analyse runs one level of the 5/3 wavelet in place (T.800 F.4.2 and F.4.8.1): down the columns, and along each row
// as soon as the columns are done with it.
func (p *plane) analyse() {
	for y := 0; y < p.height; y += 2 {
		if y+1 < p.height {
			kernels.predict(p.row(y+1), p.row(y), p.row(mirror(y+2, p.height)))
		}
		if p.height > 1 {
			kernels.update(p.row(y), p.row(mirror(y-1, p.height)), p.row(mirror(y+1, p.height)))
		}
		if y > 0 {
			p.analyseRow(p.row(y - 1))
		}
		p.analyseRow(p.row(y))
	}
	if p.height%2 == 0 {
		p.analyseRow(p.row(p.height - 1))
	}
}

// mirror reflects a position that lies just outside 0 to n-1.
func mirror(i, n int) int { return min(max(i, -i), 2*(n-1)-i) }

func (p *plane) analyseRow(row []int32) {
	lows, highs := (len(row)+1)/2, len(row)/2
	if highs == 0 {
		return
	}
	even, odd := p.halves[:lows+1], p.halves[lows+1:] // with room for the mirrored values: odd starts at -1
	kernels.split(even[:highs], odd[1:], row)
	even[lows-1], even[lows] = row[2*lows-2], row[2*lows-2]
	kernels.predict(odd[1:][:highs], even, even[1:])
	odd[0], odd[highs+1] = odd[1], odd[highs]
	kernels.update(even[:lows], odd, odd[1:])
	copy(row, even[:lows])
	copy(row[lows:], odd[1:])
}
