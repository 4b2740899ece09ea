package execute

import (
	"runtime"
	"slices"
	"unsafe"

	"github.com/subband-dev/subband/gpu/internal/device"
	"github.com/subband-dev/subband/gpu/internal/mem"
	"github.com/subband-dev/subband/gpu/internal/pack"
	"github.com/subband-dev/subband/internal/parallel"
)

const taskBytes = int64(unsafe.Sizeof(task{}))

// schedule is a batch as the device takes it: the members' runs merged into chunks, and the tables
// that describe them. Its slices are reused from batch to batch.
//
//	tables: | tasks, chunk after chunk | a destination for each member | scans' descriptors | a submission's parameters |
type schedule struct {
	Batch
	pieces     []task      // the scans'
	runs       []placedRun // in the order of their tasks
	dispatches []dispatch

	tasks, workgroups                      int
	arenaWords, resultWords, downloadWords int
	descriptorsEnd                         int64
}

// placedRun has all that writing a run's tasks takes, and no pointers.
type placedRun struct {
	pack.Run                 // with the addresses that the batch gives it
	arena, member, firstTask uint32
}

type dispatch struct {
	params
	stage    stage
	slab     *device.Buffer // nil for a scan
	chunk    pack.Run       // that it is all or a part of
	taskWork float64        // a scan's; see pacer
}

// classicShape divides classic blocks among dispatches and workgroups.
type classicShape struct {
	passes int // in one dispatch

	// A thread is faster with fewer others in its warp, so a few blocks are spread over this many workgroups.
	workgroups int
}

func (s *schedule) reset() {
	*s = schedule{runs: s.runs[:0], dispatches: s.dispatches[:0]}
}

func (s *schedule) build(batch Batch, limits pack.Limits, classic classicShape) {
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
			chunk, n := nextChunk(runs, uint32(s.tasks), limits)
			s.addDispatches(chunk, slab, classic)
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
	byKernel, steps := map[string][]task{}, map[string]int{}
	for _, scan := range s.Scans {
		scan.descriptors = s.descriptorsEnd
		s.descriptorsEnd += int64(len(scan.Layout.Descriptors))
		for _, piece := range scan.Layout.Pieces {
			spec := scan.Kernels[piece.Value]
			if byKernel[spec.Name] == nil {
				value := &scan.Values[piece.Value]
				kernels, steps[spec.Name] = append(kernels, spec), len(value.Program)+len(value.Mask)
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
			taskWork: float64(workPerScanPiece + workPerScanStep*steps[spec.Name]),
		})
		s.pieces = append(s.pieces, tasks...)
		s.tasks += len(tasks)
	}
	s.workgroups += pieces
}

func (s *schedule) place() {
	s.resultWords = firstResult
	for i, m := range s.Members {
		m.index = i
		m.arena, m.results = s.arenaWords, s.resultWords
		s.arenaWords += m.arenaWords
		s.resultWords += m.resultWords
		s.workgroups += m.workgroups
	}
	for i, scan := range s.Scans {
		scan.arena = s.arenaWords
		s.arenaWords += scan.Layout.ArenaWords
		scan.countsElsewhere = i > 0 && scan.countsLike(s.Scans[i-1])
		if scan.countsElsewhere {
			scan.results = s.Scans[i-1].results
			continue
		}
		scan.results = s.resultWords
		s.resultWords += scan.Layout.ResultWords
	}
	s.downloadWords = s.resultWords
	for _, m := range s.Members {
		m.download = s.downloadWords
		s.downloadWords += m.pixelWords
	}
	for _, scan := range s.Scans {
		scan.download = s.downloadWords
		s.downloadWords += scan.Layout.PixelWords
	}
}

// A core is woken for about this many words of results, tasks or pixels.
const wordsAtOnce = 16 << 10

// membersAtOnce is how many members make a share of work for one core.
func (s *schedule) membersAtOnce() int {
	return max(len(s.Members)/min(1+s.downloadWords/wordsAtOnce, runtime.GOMAXPROCS(0)), 1)
}

// eachRun visits the runs of those of the members that lie in the slab.
func eachRun(members []*Member, slab *device.Buffer, visit func(*Member, *pack.Run)) {
	for _, m := range members {
		if m.At.Buffer != slab {
			continue
		}
		for _, runs := range [...][]pack.Run{m.Layout.Blocks, m.program().Runs} {
			for i := range runs {
				visit(m, &runs[i])
			}
		}
	}
}

// sortRuns appends the runs of the slab's members in the order that they run in, and returns them.
// It is a counting sort, with counts for each core's share of the members.
func (s *schedule) sortRuns(slab *device.Buffer) []placedRun {
	grain := s.membersAtOnce()
	next := make([][pack.Orders]int, (len(s.Members)+grain-1)/grain)
	parallel.Spans(len(s.Members), grain, func(first, end int) {
		counts := &next[first/grain]
		eachRun(s.Members[first:end], slab, func(_ *Member, run *pack.Run) { counts[run.Order]++ })
	})
	before, total := len(s.runs), len(s.runs)
	for order := range pack.Orders {
		for share := range next {
			next[share][order], total = total, total+next[share][order]
		}
	}
	s.runs = slices.Grow(s.runs, total-before)[:total]
	parallel.Spans(len(s.Members), grain, func(first, end int) {
		places := &next[first/grain]
		eachRun(s.Members[first:end], slab, func(m *Member, run *pack.Run) {
			placed := placedRun{Run: *run, arena: uint32(m.arena), member: uint32(m.index)}
			placed.Descriptor += uint32(m.At.Offset / 4)
			placed.Result += uint32(m.results)
			s.runs[places[run.Order]] = placed
			places[run.Order]++
		})
	})
	return s.runs[before:]
}

// nextChunk numbers and sums up the first n runs, which share their dispatches: blocks of one bucket
// within the limits, or workgroups that do not depend on each other.
func nextChunk(runs []placedRun, firstTask uint32, limits pack.Limits) (chunk pack.Run, n int) {
	chunk, runs[0].firstTask = runs[0].Run, firstTask
	for n = 1; n < len(runs); n++ {
		run := &runs[n]
		run.firstTask = firstTask + chunk.Count
		if chunk.Kind.IsBucket() {
			if run.Kind != chunk.Kind || !chunk.Absorb(run.Count, run.PayloadBytes, run.DescriptorBytes, run.Passes, limits) {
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

func (s *schedule) addDispatches(chunk pack.Run, slab *device.Buffer, classic classicShape) {
	for _, stage := range stages()[chunk.Kind] {
		if stage.resumable {
			stage.tasksEach = min(stage.tasksEach, 1+(int(chunk.Count)-1)/classic.workgroups)
		}
		for pass := 0; pass == 0 || stage.resumable && pass < int(chunk.Passes); pass += classic.passes {
			s.dispatches = append(s.dispatches, dispatch{stage: stage, slab: slab, chunk: chunk, params: params{
				First: uint32(s.tasks), Count: chunk.Count, TasksEach: uint32(stage.tasksEach),
				FirstPass: uint32(pass), EndPass: uint32(pass + classic.passes), Two: 2,
			}})
		}
	}
	s.tasks += int(chunk.Count)
}

func (s *schedule) parametersAt(dispatch int) int64 {
	return mem.Align(s.descriptorsEnd) + int64(dispatch)*device.ParameterBytes
}

func (s *schedule) tableBytes() int64 { return s.parametersAt(len(s.dispatches)) }

// write fills the tables but for the parameters, which each submission brings.
func (s *schedule) write(tables []byte) {
	tasks := pack.View[task](tables)
	shares := min(1+s.tasks/wordsAtOnce, runtime.GOMAXPROCS(0))
	parallel.Spans(len(s.runs), 1+len(s.runs)/shares, func(first, end int) {
		for i := first; i < end; i++ {
			s.writeTasks(&s.runs[i], tasks)
		}
	})
	copy(tasks[s.tasks-len(s.pieces):], s.pieces)
	tasks = tasks[s.tasks:]
	for i, m := range s.Members {
		if p := m.Planes; p != nil { // as destination.wgsl reads it
			origin := p.Scan.arena + p.Origin - p.Rect.Min.Y*p.Stride - p.Rect.Min.X
			tasks[i] = task{Descriptor: uint32(origin), Arena: uint32(p.Stride), Result: uint32(p.Stride * p.Rect.Dy())}
		}
	}
	for _, scan := range s.Scans {
		copy(tables[scan.descriptors:], scan.Layout.Descriptors)
	}
}

func (s *schedule) writeTasks(run *placedRun, tasks []task) {
	next := task{Descriptor: run.Descriptor, Arena: run.arena, Result: run.Result}
	if run.Kind.FillsPlanes() {
		next.Result = uint32(s.tasks) + run.member
	}
	tasks = tasks[run.firstTask:][:run.Count]
	for i := range tasks {
		tasks[i] = next
		if run.Kind.IsBucket() {
			next.Descriptor += pack.BlockWords
			next.Result++
		} else {
			next.Index++
		}
	}
}
