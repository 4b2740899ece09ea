package codestream

import (
	"unsafe"

	"github.com/subband-dev/subband/internal/codec/block"
	"github.com/subband-dev/subband/internal/storage/source"
)

// HostBytes estimates the memory that the stream holds once every tile is indexed.
// It takes the first tile's coding parameters for those of all.
func (s *Stream) HostBytes() int64 {
	first, tiles := s.tiles[0].Load(), int64(s.TileCount())
	var blocks, pieces int64
	for c := range first.Styles {
		n := s.estimateBlocks(c, &first.Styles[c])
		blocks += n
		pieces += n * piecesPerBlock(&first.Styles[c], first.Layers, s.Components[c].Depth)
	}
	blocks = min(blocks, blockBudget.base+2*blockBudget.perByte*s.extent.Length)
	perTile := int64(unsafe.Sizeof(Tile{})) + int64(unsafe.Sizeof(tilePart{})+unsafe.Sizeof(source.Range{}))*int64(len(first.bodies)+1) +
		int64(unsafe.Sizeof(resolutionStart{}))*int64(len(first.starts)+len(first.Styles)) + 2*int64(len(first.packed))
	perComponent := int64(unsafe.Sizeof(Component{}) + unsafe.Sizeof(Style{}))
	return int64(unsafe.Sizeof(*s)) + perComponent*int64(len(s.Components)) + tiles*perTile +
		blocks*int64(unsafe.Sizeof(blockState{})) + min(pieces, s.extent.Length)*int64(unsafe.Sizeof(piece{}))
}

// estimateBlocks counts a component's blocks as if it were untiled, and adds those that tile borders split.
func (s *Stream) estimateBlocks(component int, style *Style) (blocks int64) {
	for r := range int(style.Levels) + 1 {
		halved, subbands := uint8(min(r, 1)), int64(1+2*min(r, 1))
		rect := Scale(s.Image, s.Components[component].Step, int(style.Levels)-r+int(halved))
		precinct := style.Precinct(r)
		size := Exponents{X: min(style.Block.X, precinct.X-halved), Y: min(style.Block.Y, precinct.Y-halved)}
		cells := size.cells(rect)
		blocks += subbands * int64(cells.Dx()+s.Tiles.X-1) * int64(cells.Dy()+s.Tiles.Y-1)
	}
	return blocks
}

func piecesPerBlock(style *Style, layers, depth int) int64 {
	passes := 3 * depth
	switch {
	case style.Coders == HTOnly:
		return int64(min(layers+1, 3))
	case style.Modes&(block.TerminateAll|block.Bypass) != 0:
		return int64(passes)
	}
	return int64(min(layers, passes))
}
