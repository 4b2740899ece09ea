// Package lossless encodes samples as a reversible HTJ2K codestream (T.800 annexes F and G, T.814), on all cores.
package lossless

import (
	"cmp"
	"image"
	"sync"

	"github.com/subband-dev/subband/internal/codec/block"
	"github.com/subband-dev/subband/internal/codec/codestream"
	"github.com/subband-dev/subband/internal/parallel"
	"github.com/subband-dev/subband/internal/raster"
)

// What a codestream can hold of bands that Subband reads back.
const (
	MaxDepth = block.MaxBits
	MaxBands = 16384
)

const (
	// A tile is one core's job. Its side is a multiple of 2^maxLevels, so every level starts with a low-pass sample.
	tileSide  = 1024
	maxTiles  = 65535
	maxLevels = 5

	waveletBits = 3 // what the wavelet's coefficients need beyond the samples' depth
)

// Encode codes integer bands of one size, within MaxDepth and MaxBands. With rgb, the first three are red, green and blue.
// The writer that it returns has all the blocks, in the spool.
func Encode(bands []raster.Band, rgb bool, spool *codestream.Spool) (*codestream.Writer, error) {
	size := sizeOf(bands)
	depth := 0
	for _, b := range bands {
		depth = max(depth, b.Depth)
	}
	levels := 0
	for depth+waveletBits <= block.MaxBits && levels < maxLevels && max(bands[0].Width, bands[0].Height)>>levels > 1 {
		levels++
	}
	rgb = rgb && len(bands) >= 3 && bands[1].Format == bands[0].Format && bands[2].Format == bands[0].Format && depth+waveletBits < block.MaxBits
	w, err := codestream.NewWriter(size, levels, rgb, spool)
	if err != nil {
		return nil, err
	}
	together := 1
	if rgb {
		together = 3
	}
	groups := len(bands) - together + 1
	errs := make([]error, size.TileCount()*groups)
	parallel.For(len(errs), func(i int) {
		first, end := 0, together
		if i%groups > 0 {
			first, end = i%groups+together-1, i%groups+together
		}
		e := tileEncoders.Get().(*tileEncoder)
		errs[i] = e.encode(w, w.Tile(i/groups), bands[first:end], first)
		tileEncoders.Put(e)
	})
	return w, cmp.Or(errs...)
}

func sizeOf(bands []raster.Band) codestream.Size {
	size := codestream.Size{Image: image.Rect(0, 0, bands[0].Width, bands[0].Height)}
	for side := tileSide; size.TileCount() == 0 || size.TileCount() > maxTiles; side *= 2 {
		size.TileSize = image.Pt(min(side, size.Image.Dx()), min(side, size.Image.Dy()))
		size.Tiles = size.TileAt(size.Image.Max.Sub(image.Pt(1, 1))).Add(image.Pt(1, 1))
	}
	for _, b := range bands {
		size.Components = append(size.Components, codestream.Component{Format: b.Format, Step: image.Pt(1, 1)})
	}
	return size
}

// tileEncoder holds one core's working memory.
type tileEncoder struct {
	planes [3]plane
	blocks block.Encoder
}

var tileEncoders = sync.Pool{New: func() any { return new(tileEncoder) }}

// encode codes one component of a tile, or the three under the colour transform.
func (e *tileEncoder) encode(w *codestream.Writer, tile *codestream.Tile, bands []raster.Band, first int) error {
	for c := range bands {
		e.planes[c].reset(tile.Rect.Size())
	}
	for y := range tile.Rect.Dy() {
		for c := range bands {
			loadRow(e.planes[c].row(y), &bands[c], tile.Rect.Min.X, tile.Rect.Min.Y+y)
		}
		if len(bands) == 3 {
			kernels.rct(e.planes[0].row(y), e.planes[1].row(y), e.planes[2].row(y))
		}
	}
	for c := range bands {
		if err := e.encodeComponent(w, tile, first+c, e.planes[c]); err != nil {
			return err
		}
	}
	return nil
}

// loadRow reads samples from (x, y) on, and centres unsigned ones on zero (T.800 G.1.2).
func loadRow(row []int32, band *raster.Band, x, y int) {
	var flip, shift int32 = 0, 1 << (band.Depth - 1)
	if band.Signed { // flipping the sign bit makes it an unsigned number, of the type's whole width
		flip = 1 << (8*band.SampleBytes() - 1)
		shift = flip
	}
	switch data := band.Bytes(x, y, len(row)); band.SampleBytes() {
	case 1:
		kernels.widen8(row, data, flip, shift)
	case 2:
		kernels.widen16(row, data, flip, shift)
	default:
		widen32(row, data, flip, shift)
	}
}

func (e *tileEncoder) encodeComponent(w *codestream.Writer, tile *codestream.Tile, component int, p plane) error {
	var res codestream.Resolution
	for number := int(tile.Styles[component].Levels); number >= 0; number-- {
		if tile.Resolution(component, number, &res); number > 0 {
			p.analyse()
		}
		for _, subband := range res.Subbands() {
			coefficients := p
			if number > 0 {
				coefficients = p.subband(subband.Orientation)
			}
			at := codestream.Place{Tile: tile.Number, Component: component, Resolution: number, Orientation: subband.Orientation}
			if err := e.encodeSubband(w, at, &res, &subband, coefficients); err != nil {
				return err
			}
		}
		p = p.subband(block.LL)
	}
	return nil
}

func (e *tileEncoder) encodeSubband(w *codestream.Writer, at codestream.Place, res *codestream.Resolution, subband *codestream.Subband, p plane) error {
	coding := block.Coding{Passes: 1, Skipped: uint8(res.Planes(subband.Orientation) - 1)}
	cells := res.BlocksOver(subband.Rect)
	for y := cells.Min.Y; y < cells.Max.Y; y++ {
		for x := cells.Min.X; x < cells.Max.X; x++ {
			rect := res.Cover(subband, image.Rect(x, y, x+1, y+1))
			at.Corner, coding.Width, coding.Height = rect.Min, uint16(rect.Dx()), uint16(rect.Dy())
			within := rect.Min.Sub(subband.Rect.Min)
			if err := w.Put(at, e.blocks.Encode(&coding, p.values[within.Y*p.stride+within.X:], p.stride)); err != nil {
				return err
			}
		}
	}
	return nil
}
