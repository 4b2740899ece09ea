package execute

import (
	"github.com/subband-dev/subband/gpu/internal/device"
	"github.com/subband-dev/subband/gpu/internal/mem"
	"github.com/subband-dev/subband/gpu/internal/pack"
	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/query/moments"
	"github.com/subband-dev/subband/internal/raster"
)

// Member is a unit in a batch. Several may share a Layout.
type Member struct {
	Layout *pack.Layout
	At     device.Range // where the layout's content is
	Bands  []plan.Band

	// One of these receives the samples. With neither, their moments are taken.
	Pixels *raster.Image
	Planes *Planes

	// Run sets these.
	Moments []moments.Moments // by Layout.Outputs
	Failure *BlockFailure

	// Measure sets these, so that the one core that places a batch need not visit its layouts.
	arenaWords, resultWords, pixelWords, clearedWords, workgroups int

	index                    int // in the batch
	arena, results, download int // its places, in words
}

func (m *Member) program() *pack.Program {
	switch {
	case m.Pixels != nil:
		return &m.Layout.Pixels
	case m.Planes != nil:
		return &m.Layout.Planes
	}
	return &m.Layout.Moments
}

// Batch is work that runs together. It holds the scans that its members' Planes belong to.
type Batch struct {
	Members []*Member
	Scans   []*Scan
}

// Size is what members take of the workspace.
type Size struct {
	Arena, Tasks, Results int64 // bytes
	Blocks                int
}

// Measure readies the member for a batch, and returns what it takes.
func (m *Member) Measure() Size {
	program := m.program()
	m.arenaWords, m.resultWords, m.pixelWords, m.workgroups = program.ArenaWords, program.ResultWords, program.PixelWords, program.Workgroups
	m.clearedWords = m.Layout.ClearedWords
	return Size{
		Arena:   4 * int64(program.ArenaWords),
		Tasks:   taskBytes * int64(len(m.Layout.Positions)+program.Workgroups+1),
		Results: 4 * int64(program.ResultWords),
		Blocks:  len(m.Layout.Positions),
	}
}

// Plus returns the size of both.
func (s Size) Plus(other Size) Size {
	return Size{s.Arena + other.Arena, s.Tasks + other.Tasks, s.Results + other.Results, s.Blocks + other.Blocks}
}

// Check returns a *mem.ExceededError if a batch of this size does not fit the shares.
func (s Size) Check(shares mem.Shares) error {
	// Half of the tables' share is left for the dispatches' parameters.
	if tables := max(2*s.Tasks, s.Results+4*firstResult); tables > shares.Tables {
		return &mem.ExceededError{What: "the list of blocks", Needed: tables, Available: shares.Tables}
	}
	if s.Arena > shares.Arena {
		return &mem.ExceededError{What: "coefficients and samples", Needed: s.Arena, Available: shares.Arena}
	}
	return nil
}

// The first word of the results counts the workgroups of the stages after the blocks.
const firstResult = 1

// runner holds what one batch needs on the host.
type runner struct {
	upload, download mem.Reused
	schedule         schedule
}

func (w *Workspace) newRunner() runner {
	return runner{
		upload:   w.reused(device.Upload, w.shares.Tables, "the list of blocks"),
		download: w.reused(device.Download, min(w.shares.Arena+w.shares.Tables, w.device.MaxBinding()), "results"),
	}
}

// Run does a batch whose sizes together pass Check, and waits for it. An error is the device's,
// and stands for all of the batch.
func (w *Workspace) Run(batch Batch, limits pack.Limits) error {
	if len(batch.Members)+len(batch.Scans) == 0 {
		return nil
	}
	r := w.runners.take(w.newRunner)
	defer w.runners.give(r)
	s := &r.schedule
	s.build(batch, limits, w.classicShape())
	defer s.reset()

	_, data, err := r.upload.Mapped(s.tableBytes())
	if err != nil {
		return err
	}
	s.write(data)
	download, err := r.download.Get(4 * int64(s.downloadWords))
	if err != nil {
		return err
	}
	if err := w.submit(r, download.Whole()); err != nil {
		return err
	}
	if data, err = download.Map(); err != nil {
		return err
	}
	return collect(s, pack.View[uint32](data))
}

// classicShape keeps a slow device's classic kernel within a submission's time, and a software adapter's
// within lavapipe's 65,535 loop turns: a dense pass takes about 2,000 rounds.
func (w *Workspace) classicShape() classicShape {
	if w.device.Software || w.pacer.isSlowAtClassic() {
		return classicShape{passes: 9, workgroups: 2}
	}
	return classicShape{passes: 255, workgroups: 128}
}

// Clears closer than this many words are joined: each costs the host a command, and the device a barrier.
const clearedGap = 1 << 20

// submit queues the batch. If that takes several submissions, it waits for each but the last,
// whose time then decides how much the next may hold.
func (w *Workspace) submit(r *runner, download device.Range) error {
	w.submitting.Lock()
	defer w.submitting.Unlock()
	s := &r.schedule
	b, err := w.buffers(s)
	if err != nil {
		return err
	}
	defer w.device.TrimKernels()
	for rest, first := s.dispatches, true; first || len(rest) > 0; first = false {
		staging, data, err := r.upload.Mapped(s.tableBytes()) // waits for the submission before
		if err != nil {
			return err
		}
		var sub submission
		sub, rest = w.pacer.next(rest, s.runs)
		for i, d := range sub.dispatches {
			pack.View[params](data[s.parametersAt(i):])[0] = d.params
		}

		commands := device.Commands{Done: func(took device.Timing) { w.pacer.learn(sub, took) }}
		if first {
			commands.Copy(b.tables, staging.Whole().Slice(0, s.tableBytes()))
			s.recordInputs(&commands, b)
		} else {
			at, size := s.parametersAt(0), int64(len(sub.dispatches))*device.ParameterBytes
			commands.Copy(b.tables.Slice(at, size), staging.Whole().Slice(at, size))
		}
		for i := range sub.dispatches {
			if err := w.recordDispatch(&commands, &sub.dispatches[i], b, s.parametersAt(i)); err != nil {
				return err
			}
		}
		if len(rest) == 0 {
			s.recordOutputs(&commands, b, download)
		}
		if err := w.device.Submit(&commands); err != nil {
			return err
		}
	}
	return nil
}

func (s *schedule) recordInputs(commands *device.Commands, b buffers) {
	commands.Clear(words(b.results, 0, s.resultWords))
	clearSparse(commands, b.arena, s.Members)
	for _, scan := range s.Scans {
		for _, c := range scan.Copies {
			commands.Copy(words(b.arena, scan.arena+c.Arena, 0), c.Heap)
		}
	}
}

func (w *Workspace) recordDispatch(commands *device.Commands, d *dispatch, b buffers, parametersAt int64) error {
	kernel, err := w.device.Kernel(d.stage.spec)
	if err != nil {
		return err
	}
	parameters := b.tables.Slice(parametersAt, device.ParameterBytes)
	workgroups := (int(d.Count) + d.stage.tasksEach - 1) / d.stage.tasksEach
	descriptors := b.tables
	if d.slab != nil {
		descriptors = d.slab.Whole()
	}
	commands.Dispatch(kernel, workgroups, parameters, b.tables, descriptors, b.lookup, b.arena, b.results)
	return nil
}

func (s *schedule) recordOutputs(commands *device.Commands, b buffers, download device.Range) {
	commands.Copy(download, words(b.results, 0, s.resultWords))
	for _, m := range s.Members {
		if m.pixelWords > 0 {
			commands.Copy(words(download, m.download, 0), words(b.arena, m.arena+m.Layout.Pixels.FirstPixelWord, m.pixelWords))
		}
	}
	for _, scan := range s.Scans {
		for _, c := range scan.Keeps {
			commands.Copy(c.Heap, words(b.arena, scan.arena+c.Arena, int(c.Heap.Size/4)))
		}
		if pixels := scan.Layout.PixelWords; pixels > 0 {
			commands.Copy(words(download, scan.download, 0), words(b.arena, scan.arena+int(scan.Layout.Outputs[0]), pixels))
		}
	}
}

func words(r device.Range, first, count int) device.Range {
	return r.Slice(4*int64(first), 4*int64(count))
}

// clearSparse zeroes the coefficients of the members whose blocks do not write them all.
func clearSparse(commands *device.Commands, arena device.Range, members []*Member) {
	first, end := 0, 0
	for _, m := range members {
		if m.clearedWords == 0 {
			continue
		}
		if end == 0 || m.arena-end > clearedGap {
			commands.Clear(words(arena, first, end-first))
			first = m.arena
		}
		end = m.arena + m.clearedWords
	}
	commands.Clear(words(arena, first, end-first))
}

type buffers struct{ arena, tables, results, lookup device.Range }

func (w *Workspace) buffers(s *schedule) (buffers, error) {
	arena, err := w.arena.Get(4 * int64(s.arenaWords))
	if err != nil {
		return buffers{}, err
	}
	tables, err := w.tables.Get(s.tableBytes())
	if err != nil {
		return buffers{}, err
	}
	results, err := w.results.Get(4 * int64(s.resultWords))
	if err != nil {
		return buffers{}, err
	}
	lookup, err := w.lookupBuffer()
	if err != nil {
		return buffers{}, err
	}
	return buffers{arena.Whole(), tables.Whole(), results.Whole(), lookup.Whole()}, nil
}
