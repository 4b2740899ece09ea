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
//	tables: | tasks, chunk after chunk | a block of parameters for each dispatch |
type schedule struct {
	members    []*Member
	runs       []placedRun // in the order of their tasks
	dispatches []dispatch

	tasks, workgroups                      int
	arenaWords, resultWords, downloadWords int
}

type placedRun struct {
	*pack.Run
	member *Member
}

type dispatch struct {
	params
	stage stage
	slab  *device.Buffer
}

func (s *schedule) reset() {
	clear(s.runs)
	*s = schedule{runs: s.runs[:0], dispatches: s.dispatches[:0]}
}

func (s *schedule) build(members []*Member, limits pack.Limits, passesPerDispatch int) {
	s.members = members
	s.place()
	// A dispatch binds one slab, so each slab's members go through the stages by themselves.
	var slabs []*device.Buffer
	for _, m := range members {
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
}

func (s *schedule) place() {
	s.resultWords = firstResult
	for _, m := range s.members {
		program := m.program()
		m.arena, m.results = s.arenaWords, s.resultWords
		s.arenaWords += program.ArenaWords
		s.resultWords += program.ResultWords
		s.workgroups += program.Workgroups
	}
	s.downloadWords = s.resultWords
	for _, m := range s.members {
		m.download = s.downloadWords
		s.downloadWords += m.program().PixelWords
	}
}

// sortRuns appends the runs of the slab's members in the order that they run in, and returns them.
func (s *schedule) sortRuns(slab *device.Buffer) []placedRun {
	each := func(visit func(*Member, *pack.Run)) {
		for _, m := range s.members {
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
	return mem.Align(int64(s.tasks)*taskBytes) + int64(dispatch)*device.ParameterBytes
}

func (s *schedule) tableBytes() int64 { return s.parametersAt(len(s.dispatches)) }

func (s *schedule) write(tables []byte) {
	tasks := pack.View[task](tables)
	for _, run := range s.runs {
		m := run.member
		next := task{Descriptor: uint32(m.At.Offset/4) + run.Descriptor, Arena: uint32(m.arena), Result: uint32(m.results) + run.Result}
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
	for i, d := range s.dispatches {
		pack.View[params](tables[s.parametersAt(i):])[0] = d.params
	}
}
