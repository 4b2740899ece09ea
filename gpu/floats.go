package gpu

import (
	"image"
	"slices"
	"sync"

	"github.com/subband-dev/subband/gpu/internal/execute"
	"github.com/subband-dev/subband/gpu/internal/logical"
	"github.com/subband-dev/subband/gpu/internal/reduce"
	"github.com/subband-dev/subband/gpu/shard"
	"github.com/subband-dev/subband/internal/cache"
	"github.com/subband-dev/subband/internal/format/array"
	"github.com/subband-dev/subband/internal/query/scan"
	"github.com/subband-dev/subband/internal/storage/source"
)

// floatRun returns the bytes of the file that the scan measures, if it asks for no more than their moments.
func floatRun(s *scan.Scan) (run source.Range, ok bool) {
	if s.Ask != scan.AskMoments || len(s.Targets) != 1 || len(s.Images) != 1 {
		return run, false
	}
	value, zone, img := &s.Values[s.Targets[0].Value], s.Zones[s.Targets[0].Zone], &s.Images[0]
	if value.Program != nil || value.Mask != nil || len(zone) != 1 ||
		img.Repeat != image.Pt(1, 1) || img.Phase != (image.Point{}) || len(img.Selection.Frames) > 1 {
		return run, false
	}
	input := &s.Inputs[value.Input]
	band := img.Selection.Bands[input.Band].Array
	lowest, highest := scan.Float32.Range()
	if !img.Selection.InPlace() || band.Type != array.Float32 || band.BigEndian || band.Offset%4 != 0 ||
		input.HasNodata || input.Low > lowest || input.High < highest {
		return run, false
	}
	run = band.Bytes(zone[0])
	return run, run.Length == 4*int64(zone[0].Dx())*int64(zone[0].Dy())
}

// Touching fresh pages for these would add a quarter to the device's time.
var sparePartials = sync.Pool{New: func() any { return new([]reduce.Partial) }}

// appendFloats cuts a run of plain float32 values into subtasks for the one-pass kernel. Adjacent shards on
// one device stay together. They go before the shards that have to be uploaded, which might evict them.
func (p *Pool) appendFloats(subtasks []*subtask, op *operation, a shard.Array, run source.Range) []*subtask {
	slots, shardBytes := p.slots(), p.slots().ShardBytes()
	op.partials = sparePartials.Get().(*[]reduce.Partial)
	*op.partials = slices.Grow((*op.partials)[:0], chunksIn(run))[:chunksIn(run)]

	var resident, absent []source.Range
	var lastHome *logical.Device
	for at := run.Offset; at < run.End(); at = (at/shardBytes + 1) * shardBytes {
		part := source.Range{Offset: at, Length: min((at/shardBytes+1)*shardBytes, run.End()) - at}
		home := slots.Home(a, part)
		switch last := len(resident) - 1; {
		case home == nil:
			absent = append(absent, part)
		case home == lastHome && at/shardBytes-resident[last].Offset/shardBytes < slots.MostShards(home):
			resident[last].Length += part.Length
		default:
			resident = append(resident, part)
		}
		lastHome = home
	}
	for index, bytes := range slices.Concat(resident, absent) {
		partials := (*op.partials)[chunkAt(bytes.Offset)-chunkAt(run.Offset):][:chunksIn(bytes)]
		floats := &floatRange{array: a, bytes: bytes, partials: partials}
		subtasks = append(subtasks, &subtask{op: op, index: index, samples: bytes.Length / 4, floats: floats})
	}
	return subtasks
}

// mergeFloats gives the operation its tally, and reports false if float32 was too narrow for the sums.
func (op *operation) mergeFloats() bool {
	defer sparePartials.Put(op.partials)
	if op.err != nil {
		return true
	}
	tally, ok := reduce.Merge(*op.partials)
	op.result.Tallies = []scan.Tally{tally}
	return ok
}

func chunkAt(offset int64) int { return int(offset / reduce.ChunkBytes) }

func chunksIn(r source.Range) int { return chunkAt(r.End()-1) + 1 - chunkAt(r.Offset) }

// floatRange is a subtask's share of a float array.
type floatRange struct {
	array    shard.Array
	bytes    source.Range
	partials []reduce.Partial // one for each chunk that it touches
	loan     *shard.Loan
}

// borrow makes the range resident on the session's device, and returns what it takes of a batch.
func (f *floatRange) borrow(slots *shard.Manager, session *logical.Session) (size execute.Size, served cache.Outcome, err error) {
	if f.loan, err = slots.Borrow(session, f.array, f.bytes); err != nil {
		return size, served, asLoanError(err)
	}
	return reduce.Size(len(f.loan.Pieces), len(f.partials)), f.loan.Served, nil
}

func (f *floatRange) appendPieces(pieces []reduce.Piece) []reduce.Piece {
	for _, p := range f.loan.Pieces {
		partials := f.partials[chunkAt(p.Offset)-chunkAt(f.bytes.Offset):][:chunksIn(source.Range{Offset: p.Offset, Length: p.Size})]
		pieces = append(pieces, reduce.Piece{Range: p.Range, Start: p.Offset % reduce.ChunkBytes, Partials: partials})
	}
	return pieces
}

func (f *floatRange) returnLoan() {
	if f.loan != nil {
		f.loan.Release()
		f.loan = nil
	}
}
