package codestream

import (
	"cmp"
	"image"

	"github.com/subband-dev/subband/internal/fault"
)

// Limits bounds what a file may claim. A zero means the default.
type Limits struct {
	Samples    int64 // of an image, over all components and frames
	Components int64 // of a codestream, or the bands of an array
	Tiles      int64 // of an image, over all frames
	Packets    int64 // likewise

	// ClaimIndex, if set, waits for the memory of an index that is built to check every packet.
	ClaimIndex func(bytes int64) (release func())
}

// The defaults admit a 100000x100000 slide in colour, and as many components as the standard does.
const (
	DefaultSamples    int64 = 1 << 35
	DefaultComponents int64 = maxComponents
	DefaultTiles      int64 = 1 << 24
	DefaultPackets    int64 = 1 << 30
)

// CheckSamples refuses a count above the limit. Counts are floats, since what headers claim may overflow an integer.
func (l Limits) CheckSamples(count float64) error {
	return checkLimit(count, cmp.Or(l.Samples, DefaultSamples), "samples")
}

// CheckComponents refuses a count above the limit.
func (l Limits) CheckComponents(count float64) error {
	return checkLimit(count, cmp.Or(l.Components, DefaultComponents), "components")
}

// CheckTiles refuses a count above the limit.
func (l Limits) CheckTiles(count float64) error {
	return checkLimit(count, cmp.Or(l.Tiles, DefaultTiles), "tiles")
}

// CheckPackets refuses a count above the limit.
func (l Limits) CheckPackets(count float64) error {
	return checkLimit(count, cmp.Or(l.Packets, DefaultPackets), "packets")
}

func checkLimit(count float64, limit int64, what string) error {
	if count <= float64(limit) {
		return nil
	}
	return fault.OverLimit(fault.Remedy("max-"+what), "the image has %.0f %s, and the limit is %d", count, what, limit)
}

// Packets counts the packets of all tiles, if they are coded like the first.
func (s *Stream) Packets() (total float64) {
	first := s.tiles[0].Load()
	if s.TileCount() == 1 {
		return first.packets()
	}
	for c := range first.Styles {
		style := &first.Styles[c]
		for r := range int(style.Levels) + 1 {
			precincts := func(tile int) image.Point {
				rect := Scale(s.TileRect(tile), s.Components[c].Step, int(style.Levels)-r)
				size := style.Precinct(r)
				return image.Pt(cellsAlong(rect.Min.X, rect.Max.X, size.X), cellsAlong(rect.Min.Y, rect.Max.Y, size.Y))
			}
			across, down := 0, 0
			for column := range s.Tiles.X {
				across += precincts(column).X
			}
			for row := range s.Tiles.Y {
				down += precincts(row * s.Tiles.X).Y
			}
			total += float64(across) * float64(down)
		}
	}
	return total * float64(first.Layers)
}

func cellsAlong(from, to int, exponent uint8) int {
	if from >= to {
		return 0
	}
	return ceilShift(to, exponent) - from>>exponent
}

func (t *Tile) packets() float64 { return float64(t.precincts) * float64(t.Layers) }

// Offsets into the file are kept in 40 bits.
const maxFileBytes int64 = 1 << 40

// A budget bounds one kind of bookkeeping by the bytes that are there to justify it, so that a
// small file is cheap whatever its headers claim. The tiles share base evenly.
type budget struct {
	what          string
	base, perByte int64
	perTile       int64 // however many bytes there are
}

var (
	resolutionBudget = budget{"resolutions of components", 1 << 16, 2, 1 << 18}
	precinctBudget   = budget{"precincts", 1 << 19, 1, 1 << 25}
	blockBudget      = budget{"code-blocks", 1 << 23, 4, 1 << 26}
	progressionSteps = budget{"steps in its progression order", 1 << 22, 16, 1 << 32}
	pieceBudget      = budget{"contributions to code-blocks", 1 << 20, 2, 1 << 28}
)

// allowance is what a tile may use: its share of the file's budget, and as much again for its own bytes.
func (t *Tile) allowance(b budget) int64 {
	shared := (b.base + b.perByte*t.stream.extent.Length) / int64(t.stream.TileCount())
	return min(shared+b.perByte*t.bytes, b.perTile)
}

func (t *Tile) overBudget(b budget) error {
	return fault.New(fault.TooLarge, "tile %d has more than %d %s, the limit for a tile of %d bytes in this file; "+
		"encode the image with larger code-blocks and precincts, or with fewer layers and progression changes",
		t.Number, t.allowance(b), b.what, t.bytes)
}

// checkTileComponents bounds the work of visiting each component of each tile, before any tile is read.
func (s *Stream) checkTileComponents() error {
	count := int64(s.TileCount()) * int64(len(s.Components))
	if limit := resolutionBudget.base + resolutionBudget.perByte*s.extent.Length; count > limit {
		return fault.New(fault.TooLarge, "%d tiles of %d components exceed the limit of %d tile-components "+
			"for a codestream of %d bytes; encode the image with larger tiles",
			s.TileCount(), len(s.Components), limit, s.extent.Length)
	}
	return nil
}
