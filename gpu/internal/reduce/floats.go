// Package reduce takes the moments of float32 arrays at the speed of the device's memory.
//
// An array is cut into chunks at fixed positions. A device gives each chunk's Partial, and Merge adds them
// in order, so the digits depend neither on where the chunks were nor on when they ran.
package reduce

import (
	"fmt"
	"slices"
	"sync"
	"unsafe"

	"github.com/subband-dev/subband/gpu/internal/device"
	"github.com/subband-dev/subband/gpu/internal/execute"
	"github.com/subband-dev/subband/gpu/internal/pack"
)

// ChunkBytes is what one workgroup reads.
const ChunkBytes = 256 << 10

// Partial is a chunk's moments. All but the infinities are of its finite values.
type Partial struct {
	Count                                  uint32 // with the bit ran
	PositiveInfinities, NegativeInfinities uint32
	Low, High                              uint32 // keys, with -0 below +0
	Pivot                                  float32
	Sum, Squares                           float32 // of the values less Pivot
}

const ran = 1 << 31

// Piece is a run of floats within one shard.
type Piece struct {
	device.Range
	Start    int64     // how far into its first chunk it begins
	Partials []Partial // receives one for each chunk that it touches
}

// piece is a Piece for the kernel.
type piece struct {
	Origin     uint32 // the address of its first chunk, in vectors
	First, End uint32 // in words from there
	Partial    uint32
}

type params struct {
	First, Count, ChunksEach uint32
	Zero                     uint32 // a constant that the compiler cannot know
}

const (
	pieceBytes   = int64(unsafe.Sizeof(piece{}))
	partialBytes = int64(unsafe.Sizeof(Partial{}))
)

// Size is what that many pieces, which touch that many chunks, take of a workspace.
func Size(pieces, chunks int) execute.Size {
	return execute.Size{Tasks: int64(pieces) * (pieceBytes + device.ParameterBytes), Results: int64(chunks) * partialBytes}
}

// Floats is the kernel.
var Floats = sync.OnceValue(func() *device.Spec {
	declarations := pack.Struct[params]() + pack.Struct[piece]() + pack.Struct[Partial]() +
		pack.Constants(map[string]uint32{"CHUNK_WORDS": ChunkBytes / 4, "RAN": ran})
	return execute.LoneSpec("floats", declarations, device.Parameters, device.ReadOnly, device.ReadOnly, device.ReadWrite)
})

// Run fills the pieces' partials with one submission.
func Run(d *device.Device, w *execute.Workspace, pieces []Piece) error { return run(d, w, pieces, 0) }

func run(d *device.Device, w *execute.Workspace, pieces []Piece, zero uint32) error {
	kernel, err := d.Kernel(Floats())
	if err != nil {
		return err
	}
	groups := bySlab(pieces)
	tables, partials := layOut(groups, zero)
	return w.RunOnHeap(execute.HeapSubmission{
		Tables: tables, ResultBytes: int64(partials) * partialBytes,
		Record: func(commands *device.Commands, tables, results device.Range) {
			for i, g := range groups {
				parameters := tables.Slice(int64(i)*device.ParameterBytes, device.ParameterBytes)
				commands.Dispatch(kernel, len(g.pieces)*g.chunksEach, parameters, tables, g.slab.Whole(), results)
			}
		},
		Read: func(results []byte) error { return collect(groups, pack.View[Partial](results)) },
	})
}

// group is what one dispatch takes.
type group struct {
	slab       *device.Buffer
	pieces     []*Piece
	chunksEach int // the most that a piece has
}

func bySlab(pieces []Piece) (groups []group) {
	for i := range pieces {
		p := &pieces[i]
		at := slices.IndexFunc(groups, func(g group) bool { return g.slab == p.Buffer })
		if at < 0 {
			at, groups = len(groups), append(groups, group{slab: p.Buffer})
		}
		g := &groups[at]
		g.pieces, g.chunksEach = append(g.pieces, p), max(g.chunksEach, len(p.Partials))
	}
	return groups
}

// layOut returns a block of parameters for each group, followed by the pieces.
func layOut(groups []group, zero uint32) (tables []byte, partials uint32) {
	tables = make([]byte, len(groups)*device.ParameterBytes)
	for i, g := range groups {
		pack.View[params](tables[i*device.ParameterBytes:])[0] = params{
			First: uint32(int64(len(tables)) / pieceBytes), Count: uint32(len(g.pieces)), ChunksEach: uint32(g.chunksEach), Zero: zero,
		}
		for _, p := range g.pieces {
			tables = append(tables, pack.View[byte]([]piece{{
				Origin: uint32((p.Offset - p.Start) / 16), First: uint32(p.Start / 4), End: uint32((p.Start + p.Size) / 4), Partial: partials,
			}})...)
			partials += uint32(len(p.Partials))
		}
	}
	return tables, partials
}

func collect(groups []group, results []Partial) error {
	total, missing := len(results), 0
	for _, g := range groups {
		for _, p := range g.pieces {
			results = results[copy(p.Partials, results):]
			for i := range p.Partials {
				if p.Partials[i].Count&ran == 0 {
					missing++
				}
			}
		}
	}
	if missing > 0 {
		return fmt.Errorf("%d of %d chunks ran", total-missing, total)
	}
	return nil
}

// CopyBytes is what a workgroup of Copy moves.
const CopyBytes = 16 << 10

// Copy is the kernel that others' bandwidth is measured against. It binds its source and its target,
// whose size is a multiple of CopyBytes.
var Copy = sync.OnceValue(func() *device.Spec {
	return execute.LoneSpec("yardstick", pack.Constants(map[string]uint32{"COPY_VECTORS": CopyBytes / 16}), device.ReadOnly, device.ReadWrite)
})
