package ask

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"image"
	"io"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/subband-dev/subband/internal/ask/report"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/export"
	"github.com/subband-dev/subband/internal/memory"
	"github.com/subband-dev/subband/internal/parallel"
	"github.com/subband-dev/subband/internal/raster"
)

// What a request keeps until its end takes about this much: for a family besides its options, and for each frame and band of a patch.
const (
	familyBytes = 1536
	frameBytes  = 640
	bandBytes   = 64
)

// family is the patches that differ only in their regions, and so may share their decoding.
type family struct {
	task    *Task // of the first
	patches []*patch
}

// patch is one entry of the array that Patches gives. It holds neither its task nor its file's index.
type patch struct {
	family  *family
	index   int
	asked   []int           // its Region, or nil
	region  image.Rectangle // as cropped, in full-resolution pixels
	rect    image.Rectangle // the same, on the grid of its bands
	frames  []*raster.Image // their Data comes with decoding
	padding *raster.Padding
}

func blame(index int, err error) error { return fmt.Errorf("inputs[%d]: %w", index, err) }

// patchList is a request's patches, checked against their files' headers.
type patchList struct {
	patches     []*patch
	families    []*family
	byKey       map[string]*family
	encoding    export.Options // of the first
	shape       []int          // of each entry
	outputBytes int64
	pixelBytes  int64 // that they take until they have been written
}

// Patches answers count tasks for pixels, which come in groups, with one array that has an entry for each. It calls deliver only
// once all are decoded, so any that fails does so before a byte is written. The output is valid during that call.
// The tab pays for describing the patches; their pixels are claimed as any others are.
func (s *Service) Patches(ctx context.Context, tasks iter.Seq2[[]*Task, error], count int, tab *memory.Tab,
	deliver func(*report.Result, func(io.Writer) error) error) error {
	start := time.Now()
	list, err := s.listPatches(ctx, tasks, count, tab)
	if err != nil {
		return err
	}
	listed := time.Now()
	decoded, err := s.decodePatches(ctx, list)
	if err != nil {
		return err
	}
	defer decoded.room.close()
	frames, encoding := list.finish(decoded.room), list.encoding
	encoding.Window, encoding.Entries = nil, count
	result := &report.Result{Pixels: describePixels(frames, encoding), Backend: decoded.backend(), Warnings: append([]fault.Warning{}, decoded.warnings...),
		Timings: report.Timings{Prepare: report.Milliseconds(listed.Sub(start)), Execute: report.Milliseconds(time.Since(listed))}}
	return deliver(result, func(w io.Writer) error { return s.writePixels(ctx, w, decoded.room, frames, encoding) })
}

func (s *Service) listPatches(ctx context.Context, tasks iter.Seq2[[]*Task, error], count int, tab *memory.Tab) (*patchList, error) {
	list := &patchList{byKey: map[string]*family{}}
	for group, err := range tasks {
		for err == nil && len(group) > 0 {
			step := min(list.nextStep(), len(group))
			err = s.inRounds(ctx, Decode, group[:step], func(prepared []*Task) error { return s.listPrepared(ctx, list, prepared, count, tab) })
			group = group[step:]
		}
		if err != nil {
			return nil, err
		}
	}
	return list, nil
}

// nextStep is how many tasks to prepare together. Preparing takes time for each frame, so little of it is risked before a refusal.
func (l *patchList) nextStep() int {
	const growth, framesAtOnce = 8, 1 << 16
	if l.patches == nil {
		return 1
	}
	return max(min(growth*len(l.patches), framesAtOnce/len(l.patches[0].frames)), 1)
}

func (s *Service) listPrepared(ctx context.Context, list *patchList, tasks []*Task, count int, tab *memory.Tab) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	for _, t := range tasks {
		if t.Err == nil && t.work.Err != nil {
			t.Err = s.offerPartial(t, t.work.Err)
		}
		if err := list.check(t); err != nil {
			return blame(len(list.patches), err)
		}
		keptBytes, err := list.add(t)
		if err != nil {
			return err
		}
		// Those to come have the same shape, and need not be opened to tell what they take.
		expected := float64(list.outputBytes) / float64(len(list.patches)) * float64(count)
		if err := s.engine.CheckPixelBytes(expected, "send fewer inputs at a time"); err != nil {
			return err
		}
		if frames := list.patches[0].frames; len(list.patches) == 1 {
			keptBytes += int64(count) * int64(len(frames)) * int64(frameBytes+len(frames[0].Bands)*bandBytes)
		}
		if err := tab.Add(ctx, keptBytes); err != nil {
			return err
		}
	}
	return nil
}

// check refuses a prepared task that has failed, or that cannot lie in one array with the others.
func (l *patchList) check(t *Task) error {
	encoding := t.Options.Encoding()
	if l.patches == nil {
		l.encoding = encoding
	}
	switch {
	case encoding.Format != export.NPY && encoding.Format != export.Raw:
		return fault.New(fault.InvalidRequest, "one array holds all the inputs, so format is npy or raw; for a %s file of each, run a decode job", encoding.Format)
	case encoding.Format != l.encoding.Format || encoding.ChannelsFirst != l.encoding.ChannelsFirst:
		return fault.New(fault.InvalidRequest, `its format or layout differs from that of inputs[0]; give them once, in "options"`)
	case t.Err != nil:
		return t.Err
	}
	_, shape := export.Describe(paddedShapes(t.work), encoding)
	if l.patches == nil {
		l.shape = shape
	} else if !slices.Equal(shape, l.shape) {
		return unlikeShapes(shape, l.shape, t)
	}
	return nil
}

// add takes what it needs from a task's work, and returns the memory of the family that it begins, if any.
func (l *patchList) add(t *Task) (keptBytes int64, err error) {
	work, o := t.work, t.Options
	grid, oneGrid := work.Grid()
	p := &patch{index: len(l.patches), asked: o.Region, region: work.Selection.Region, rect: grid.Rect(), frames: work.Shapes, padding: work.Padding}
	t.work, o.Region, o.Name = nil, nil, ""
	text, err := json.Marshal(o)
	if err != nil {
		return 0, err
	}
	key := fmt.Sprint(t.Image, p.frames[0].Bands[0].Format, string(text))
	if p.family = l.byKey[key]; p.family == nil || !oneGrid {
		p.family = &family{task: t}
		l.byKey[key], l.families = p.family, append(l.families, p.family)
		keptBytes = familyBytes + 4*int64(len(key))
	}
	p.family.patches, l.patches, l.pixelBytes = append(p.family.patches, p), append(l.patches, p), l.pixelBytes+t.pixelBytes
	for _, frame := range p.frames {
		l.outputBytes += p.padding.Shape(frame).Bytes()
	}
	return keptBytes, nil
}

// finish gives each decoded patch its own window and padding, and returns the frames of all.
func (l *patchList) finish(in *room) (frames []*raster.Image) {
	const patchesAtOnce = 16
	parallel.Spans(len(l.patches), patchesAtOnce, func(first, end int) {
		for _, p := range l.patches[first:end] {
			encoding := p.family.task.Options.Encoding()
			encoding.Allocator = in.allocate
			p.frames, _ = finishFrames(p.frames, encoding, p.padding)
		}
	})
	for _, p := range l.patches {
		frames = append(frames, p.frames...)
	}
	return frames
}

func unlikeShapes(own, first []int, t *Task) error {
	o := &t.Options
	grid, _ := t.work.Grid()
	coarse := grid.Rect().Size() != t.work.Selection.Region.Size()
	advice := "give all the same size of region, and the same reduce, level and number of bands and frames"
	if o.Region != nil && !o.Pad {
		advice += "; a region that crosses the border keeps its size with pad=true"
	}
	if o.Region != nil && coarse {
		advice += "; on a coarser grid a region's size depends on its place, unless its sides are whole numbers of that grid's pixels"
	}
	return fault.New(fault.InvalidRequest, "its shape is %s, and that of inputs[0] is %s; %s", shapeText(own), shapeText(first), advice)
}

// backend names all that had a part.
func (d *decodedPatches) backend() report.Backend {
	var all report.Backend
	var kinds, devices []string
	caches := []string{"hit", "miss", "bypass"} // the last that occurs counts, as within one result
	for b := range d.backends {
		kinds, devices = append(kinds, b.Kind), append(devices, b.Device)
		all.Decompressed = cmp.Or(all.Decompressed, b.Decompressed)
		if slices.Index(caches, b.Cache) > slices.Index(caches, all.Cache) {
			all.Cache = b.Cache
		}
	}
	list := func(names []string) string {
		slices.Sort(names)
		return strings.Join(slices.Compact(names), ", ")
	}
	all.Kind, all.Device = list(kinds), list(devices)
	return all
}
