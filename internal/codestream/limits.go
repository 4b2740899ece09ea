package codestream

import "github.com/subband-dev/subband/internal/fault"

// Limits bounds what a file may claim. The zero value means the defaults.
type Limits struct {
	// Samples is the most samples of an image, over all components.
	Samples int64
}

// DefaultSamples admits a 100000x100000 slide in colour.
const DefaultSamples int64 = 1 << 35

// CheckSamples refuses a count of samples above the limit.
func (l Limits) CheckSamples(count float64) error {
	limit := l.Samples
	if limit <= 0 {
		limit = DefaultSamples
	}
	if count > float64(limit) {
		return fault.New(fault.TooLarge, "the image has %.0f samples, and the limit is %d; "+
			"raise --max-samples if the file is sound", count, limit)
	}
	return nil
}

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
