package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/subband-dev/subband/internal/codec/codestream"
	"github.com/subband-dev/subband/internal/engine/backend"
	"github.com/subband-dev/subband/internal/engine/forecast"
	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/parallel"
)

// Validation is the verdict on one file, all of which was parsed and decoded.
type Validation struct {
	Valid  bool            `json:"valid"`  // there is no departure and no damaged tile
	Coding *container.Info `json:"coding"` // nil if the headers cannot be read
	container.Defects

	// The hashes are those of the full-resolution samples as stored, and are empty if any of them is lost.
	SHA256          string   `json:"sha256,omitempty"`
	ComponentSHA256 []string `json:"component_sha256,omitempty"`

	Backend  Backend         `json:"-"` // GPU only if every code-block was decoded there
	Device   string          `json:"-"`
	Warnings []fault.Warning `json:"-"` // the file's, and why the CPU took over
	Usage    Usage           `json:"-"`
}

// Validate parses and decodes all of a file, in bounded memory, and keeps none of it in a cache. Damage, and being
// of another format, are part of the answer: an error means that there is no verdict. Of the request, only Source,
// Hints.DType, Backend, Job and Profile count.
func (e *Engine) Validate(ctx context.Context, request Request) (Validation, error) {
	if request.Source.Parts() > 0 {
		return Validation{}, errStack
	}
	e.config.Observer.CountBatch(1)
	v, start := e.newValidator(request), time.Now()
	err := parallel.Guard(func() error { return v.validate(ctx) })
	v.Usage.CodedBytes, v.Usage.Latency = request.Source.Size(), time.Since(start)
	e.count(e.observe(request.Job, v.Usage, err))
	if err != nil {
		return Validation{}, err
	}
	v.Sort()
	v.Valid = v.DepartureCount == 0 && v.DamagedTileCount == 0
	return v.Validation, nil
}

var errStack = fault.New(fault.InvalidRequest, "a stack is no file, so it cannot be validated or transcoded; do that to its members")

type validator struct {
	Validation
	engine     *Engine
	request    Request
	stripBytes int64
	file       *container.File
	whole      *plan.Selection    // of level 0
	strict     bool               // damage is an error, and no verdict
	transcoded *codestream.Writer // receives the blocks that hash decodes, or is nil
}

func (e *Engine) newValidator(request Request) *validator {
	v := &validator{engine: e, request: request, stripBytes: min(stripBytes, e.config.MaxPixelBytes)}
	v.Defects, v.Backend, v.Device = container.NoDefects(), CPU, e.cpu.Name()
	return v
}

func (v *validator) validate(ctx context.Context) (err error) {
	src := v.request.Source
	if v.file, err = container.OpenAs(src, v.engine.config.Limits, container.Hints{DType: v.request.Hints.DType, Partial: true, CellMemory: v.engine.cells}); err != nil {
		if fault.CodeOf(err) == fault.UnsupportedFormat {
			v.AddForeign(err.Error())
			return nil
		}
		return v.AddFault(src, err)
	}
	v.Coding = new(v.file.Info())
	v.Warnings = slices.Clone(v.Coding.Warnings)
	if kind := v.Coding.Container; kind == "png" || kind == "jpeg" { // they cannot hold JPEG 2000, and their own rules go unchecked
		v.AddForeign("the file is a " + strings.ToUpper(kind) + " image, and not JPEG 2000")
	}
	if err := cmp.Or(v.file.CheckBoxes(src, &v.Defects), v.CheckProfile(v.request.Profile, v.Coding)); err != nil {
		return err
	}
	if err := v.file.FindDefects(ctx, src, &v.Defects); err != nil {
		return err
	}
	if v.whole, err = v.selectStored(plan.Options{}); err != nil {
		return err
	}
	var effort forecast.Effort
	effort.Add(v.whole.Samples(), v.whole.ClassicDensity(src.Size()))
	if asked := v.request.Backend; !v.whole.OnHost() && (asked == GPU || asked != CPU && v.engine.autoMayUseGPU(effort)) {
		v.Backend = GPU
	}
	return v.decodeLevels(ctx)
}

// decodeLevels decodes the full resolution for its hash. Other levels, and that one if it is damaged, go tile by tile.
func (v *validator) decodeLevels(ctx context.Context) error {
	var damage error
	if v.file.Cut == nil && !slices.ContainsFunc(v.DamagedTiles, func(t container.DamagedTile) bool { return t.Level == 0 }) {
		if damage = v.hash(ctx); damage != nil && !container.IsDamage(damage) {
			return damage
		}
	}
	for level := range v.file.Levels {
		if level == 0 && v.SHA256 != "" {
			continue
		}
		if err := v.decodeTiles(ctx, level); err != nil {
			return err
		}
	}
	if v.DamagedTileCount == 0 { // no tile has owned up to it
		return v.AddFault(v.request.Source, damage)
	}
	return nil
}

func (v *validator) selectStored(o plan.Options) (*plan.Selection, error) {
	o.Raw, o.Partial = true, !v.strict
	return plan.Select(v.file, o)
}

func (v *validator) decodeTiles(ctx context.Context, level int) error {
	const tilesAtOnce = 256
	var tiles []container.Tile
	var tasks []backend.Task
	flush := func() error {
		for i, err := range v.decode(ctx, tasks) {
			if err := v.AddDamage(tiles[i], err); err != nil {
				return err
			}
		}
		tiles, tasks = tiles[:0], tasks[:0]
		return ctx.Err()
	}
	err := v.file.Tiles(v.request.Source, level, func(t container.Tile) error {
		if v.Damaged(t) {
			return nil
		}
		selection, err := v.selectStored(plan.Options{Level: level, Frame: &t.Frame, Region: new(t.Rect())})
		if err != nil {
			return err
		}
		tiles, tasks = append(tiles, t), append(tasks, backend.Task{Source: v.request.Source, Selection: selection})
		if len(tasks) < tilesAtOnce {
			return nil
		}
		return flush()
	})
	if err != nil {
		return err
	}
	return flush()
}

// decode gives each task's error. Once the GPU has failed, the CPU does these tasks and all later ones, if it may.
func (v *validator) decode(ctx context.Context, tasks []backend.Task) []error {
	errs, samples := make([]error, len(tasks)), int64(0)
	for i, outcome := range v.engine.backend(v.Backend).Run(ctx, tasks) {
		if why, ok := fallbackFrom(outcome.Err, v.request.Backend); ok && v.Backend == GPU {
			v.Backend, v.Device = CPU, v.engine.cpu.Name()
			v.Warnings = fault.AddWarnings(v.Warnings, why)
			return v.decode(ctx, tasks)
		}
		if errs[i] = outcome.Err; outcome.Err == nil {
			v.Device, v.Warnings = outcome.Device, fault.AddWarnings(v.Warnings, outcome.Warnings...)
			samples += tasks[i].Selection.Samples()
		}
	}
	v.Usage.Samples += samples
	if v.Backend == GPU {
		v.Usage.GPUSamples += samples
	}
	return errs
}
