package plan

import (
	"slices"

	"github.com/subband-dev/subband/internal/codec/codestream"
	"github.com/subband-dev/subband/internal/fault"
)

// addBlocks lists the coded blocks of all extents, tile by tile.
func (b *builder) addBlocks() error {
	// Uncoded blocks take no room in the file, so its size bounds what is worth reserving.
	expected := int(min(int64(b.cells), b.src.Size()))
	u := b.unit
	u.Blocks = slices.Grow(u.Blocks, expected)
	b.reader.Ranges, b.reader.Segments = slices.Grow(u.Ranges, expected), slices.Grow(u.Segments, expected)
	b.reader.Lenient = b.partial
	for first := range b.extents {
		if tile := b.extents[first].tile; tile != nil {
			if err := b.addBlocksOfTile(tile, b.extents[first:]); err != nil {
				return err
			}
		}
	}
	u.Warnings = fault.AddWarnings(u.Warnings, b.reader.Dropped...)
	u.Ranges, u.Segments, u.Sparse = b.reader.Ranges, b.reader.Segments, len(u.Blocks) < b.cells
	return nil
}

// addBlocksOfTile serves those of the extents that are the tile's, and marks them by clearing their tile.
func (b *builder) addBlocksOfTile(tile *codestream.Tile, extents []extent) error {
	b.wants = b.wants[:0]
	finest := 0
	for i := range extents {
		if e := &extents[i]; e.tile == tile {
			b.wants = append(b.wants, codestream.Want{Component: e.res.Component, Resolution: e.res.Number, Rect: e.reach})
			finest = max(finest, e.res.Number)
		}
	}
	var err error
	if b.index, err = tile.Index(b.src, b.wants); err != nil {
		return err
	}
	b.unit.Warnings = fault.AddWarnings(b.unit.Warnings, b.index.Warnings...)
	for number := range finest + 1 {
		for i := range extents {
			if e := &extents[i]; e.tile == tile && e.res.Number == number {
				if err := b.addBlocksOfExtent(e); err != nil {
					return err
				}
				e.tile = nil
			}
		}
	}
	return nil
}

func (b *builder) addBlocksOfExtent(e *extent) error {
	subbands := e.res.Subbands()
	for i := range subbands {
		b.reader.Begin(&b.index, &e.res, &subbands[i], b.layerLimit)
		for y := e.cells[i].Min.Y; y < e.cells[i].Max.Y; y++ {
			for x := e.cells[i].Min.X; x < e.cells[i].Max.X; x++ {
				if err := b.addBlock(e, &e.planes[i], x, y); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (b *builder) addBlock(e *extent, plane *Plane, x, y int) error {
	r := &b.reader
	ranges, segments := len(r.Ranges), len(r.Segments)
	var found codestream.Block
	if coded, err := r.Read(x, y, &found); err != nil || !coded {
		return err
	}
	// Filling the record in place spares a copy of it.
	b.unit.Blocks = append(b.unit.Blocks, Block{})
	out := &b.unit.Blocks[len(b.unit.Blocks)-1]
	out.Coding, out.Bytes = found.Coding, found.Bytes
	out.Offset, out.Stride = uint32(plane.At(found.Corner.X, found.Corner.Y)), uint32(plane.Rect.Dx())
	out.Ranges = Span{First: uint32(ranges), Count: uint32(len(r.Ranges) - ranges)}
	out.Segments = Span{First: uint32(segments), Count: uint32(len(r.Segments) - segments)}
	out.Tile, out.Component, out.Resolution = uint16(e.tile.Number), uint16(e.res.Component), uint8(e.res.Number)
	out.X, out.Y = uint32(found.Corner.X), uint32(found.Corner.Y)
	return nil
}
