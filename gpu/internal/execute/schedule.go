package execute

import (
	"slices"
	"unsafe"

	"github.com/subband-dev/subband/gpu/internal/device"
	"github.com/subband-dev/subband/gpu/internal/mem"
	"github.com/subband-dev/subband/gpu/internal/pack"
)

const taskBytes = int64(unsafe.Sizeof(task{}))

// schedule is a batch as the device takes it: the members' runs merged into chunks, and the tables
// that describe them. Its slices are reused from batch to batch.
//
//	tables: | tasks, chunk after chunk | a destination for each member | scans' descriptors | dispatches' parameters |
type schedule struct {
	Batch
	pieces     []task      // the scans'
	runs       []placedRun // in the order of their tasks
	dispatches []dispatch

	tasks, workgroups                      int
	arenaWords, resultWords, downloadWords int
	descriptorsEnd                         int64
}

type placedRun struct {
	*pack.Run
	member *Member
}

type dispatch struct {
	params
	stage stage
	slab  *device.Buffer // nil for a scan
}

func (s *schedule) reset() {
	clear(s.runs)
	*s = schedule{runs: s.runs[:0], dispatches: s.dispatches[:0]}
}

func (s *schedule) build(batch Batch, limits pack.Limits, passesPerDispatch int) {
	s.Batch = batch
	s.place()
	// A dispatch binds one slab, so each slab's members go through the stages by themselves.
	var slabs []*device.Buffer
	for _, m := range s.Members {
		if !slices.Contains(slabs, m.At.Buffer) {
			slabs = append(slabs, m.At.Buffer)
		}
	}
	for _, slab := range slabs {
		for runs := s.sortRuns(slab); len(runs) > 0; {
			chunk, n := nextChunk(runs, limits)
			s.addDispatches(chunk, slab, passesPerDispatch)
			runs = runs[n:]
		}
	}
	s.addScans()
}

// addScans gives the scans' pieces a dispatch for each kernel.
func (s *schedule) addScans() {
	pieces := 0
	for _, scan := range s.Scans {
		pieces += len(scan.Layout.Pieces)
	}
	s.descriptorsEnd = taskBytes * int64(s.tasks+pieces+len(s.Members))
	var kernels []*device.Spec
	byKernel := map[string][]task{}
	for _, scan := range s.Scans {
		scan.descriptors = s.descriptorsEnd
		s.descriptorsEnd += int64(len(scan.Layout.Descriptors))
		for _, piece := range scan.Layout.Pieces {
			spec := scan.Kernels[piece.Value]
			if byKernel[spec.Name] == nil {
				kernels = append(kernels, spec)
			}
			byKernel[spec.Name] = append(byKernel[spec.Name], task{
				Descriptor: uint32(scan.descriptors/4) + piece.Descriptor, Arena: uint32(scan.arena), Result: uint32(scan.results) + piece.Result,
			})
		}
	}
	for _, spec := range kernels {
		tasks := byKernel[spec.Name]
		s.dispatches = append(s.dispatches, dispatch{
			stage: stage{spec: spec, tasksEach: 1}, params: params{First: uint32(s.tasks), Count: uint32(len(tasks)), Two: 2},
		})
		s.pieces = append(s.pieces, tasks...)
		s.tasks += len(tasks)
	}
	s.workgroups += pieces
}

func (s *schedule) place() {
	s.resultWords = firstResult
	for i, m := range s.Members {
		program := m.program()
		m.index = i
		m.arena, m.results = s.arenaWords, s.resultWords
		s.arenaWords += program.ArenaWords
		s.resultWords += program.ResultWords
		s.workgroups += program.Workgroups
	}
	for _, scan := range s.Scans {
		scan.arena, scan.results = s.arenaWords, s.resultWords
		s.arenaWords += scan.Layout.ArenaWords
		s.resultWords += scan.Layout.ResultWords
	}
	s.downloadWords = s.resultWords
	for _, m := range s.Members {
		m.download = s.downloadWords
		s.downloadWords += m.program().PixelWords
	}
	for _, scan := range s.Scans {
		scan.download = s.downloadWords
		s.downloadWords += scan.Layout.PixelWords
	}
}

// sortRuns appends the runs of the slab's members in the order that they run in, and returns them.
func (s *schedule) sortRuns(slab *device.Buffer) []placedRun {
	each := func(visit func(*Member, *pack.Run)) {
		for _, m := range s.Members {
			if m.At.Buffer != slab {
				continue
			}
			for _, runs := range [][]pack.Run{m.Layout.Blocks, m.program().Runs} {
				for i := range runs {
					visit(m, &runs[i])
				}
			}
		}
	}
	var next [pack.Orders + 1]int
	each(func(_ *Member, run *pack.Run) { next[run.Order+1]++ })
	for order := 1; order < len(next); order++ {
		next[order] += next[order-1]
	}
	before, count := len(s.runs), next[pack.Orders]
	s.runs = slices.Grow(s.runs, count)[:before+count]
	sorted := s.runs[before:]
	each(func(m *Member, run *pack.Run) {
		sorted[next[run.Order]] = placedRun{run, m}
		next[run.Order]++
	})
	return sorted
}

// nextChunk sums up the first n runs, which share their dispatches: blocks of one bucket within
// the limits, or workgroups that do not depend on each other.
func nextChunk(runs []placedRun, limits pack.Limits) (chunk pack.Run, n int) {
	chunk = *runs[0].Run
	for n = 1; n < len(runs); n++ {
		run := runs[n].Run
		if chunk.Kind.IsBucket() {
			if run.Kind != chunk.Kind || !chunk.Absorb(run, limits) {
				break
			}
		} else if run.Order == chunk.Order {
			chunk.Count += run.Count
		} else {
			break
		}
	}
	return chunk, n
}

func (s *schedule) addDispatches(chunk pack.Run, slab *device.Buffer, passesPerDispatch int) {
	for _, stage := range stages()[chunk.Kind] {
		for pass := 0; pass == 0 || stage.resumable && pass < int(chunk.Passes); pass += passesPerDispatch {
			s.dispatches = append(s.dispatches, dispatch{stage: stage, slab: slab, params: params{
				First: uint32(s.tasks), Count: chunk.Count, FirstPass: uint32(pass), EndPass: uint32(pass + passesPerDispatch), Two: 2,
			}})
		}
	}
	s.tasks += int(chunk.Count)
}

func (s *schedule) parametersAt(dispatch int) int64 {
	return mem.Align(s.descriptorsEnd) + int64(dispatch)*device.ParameterBytes
}

func (s *schedule) tableBytes() int64 { return s.parametersAt(len(s.dispatches)) }

func (s *schedule) write(tables []byte) {
	tasks := pack.View[task](tables)
	for _, run := range s.runs {
		m := run.member
		next := task{Descriptor: uint32(m.At.Offset/4) + run.Descriptor, Arena: uint32(m.arena), Result: uint32(m.results) + run.Result}
		if run.Kind.FillsPlanes() {
			next.Result = uint32(s.tasks + m.index)
		}
		for i := range run.Count {
			tasks[i] = next
			if run.Kind.IsBucket() {
				next.Descriptor += pack.BlockWords
				next.Result++
			} else {
				next.Index++
			}
		}
		tasks = tasks[run.Count:]
	}
	tasks = tasks[copy(tasks, s.pieces):]
	for i, m := range s.Members {
		if p := m.Planes; p != nil { // as destination.wgsl reads it
			origin := p.Scan.arena + p.Origin - p.Rect.Min.Y*p.Stride - p.Rect.Min.X
			tasks[i] = task{Descriptor: uint32(origin), Arena: uint32(p.Stride), Result: uint32(p.Stride * p.Rect.Dy())}
		}
	}
	for _, scan := range s.Scans {
		copy(tables[scan.descriptors:], scan.Layout.Descriptors)
	}
	for i, d := range s.dispatches {
		pack.View[params](tables[s.parametersAt(i):])[0] = d.params
	}
}
