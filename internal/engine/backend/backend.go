// Package backend is the contract between the engine and the places where work runs.
package backend

import (
	"context"
	"slices"
	"time"

	"github.com/subband-dev/subband/internal/cache"
	"github.com/subband-dev/subband/internal/codec/codestream"
	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/query/moments"
	"github.com/subband-dev/subband/internal/query/scan"
	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/storage/source"
)

// Backend decodes and reduces. It is safe for concurrent use, and each task or scan fails alone.
type Backend interface {
	// Run gives a result for each task.
	Run(context.Context, []Task) []Result
	// ScanAll gives a result for each pass over pixels.
	ScanAll(context.Context, []*scan.Scan) []Result
	// MaxBins is the most bins that one scan may count into.
	MaxBins() int
	// Devices describes the backend's devices, without opening any.
	Devices() []Device
	// Forget drops what is cached of the inputs whose ID matches.
	Forget(match func(id string) bool)
	// Close finishes the work in hand.
	Close()
}

// Task is a selection of one file to decode.
type Task struct {
	ID        string // stands for the content in caches; without one, nothing is kept
	Source    *source.Source
	Selection *plan.Selection
	Pixels    *raster.Image // from Selection.NewImage, receives the samples; nil asks for moments

	// Transcoded, if set, receives each decoded code-block as HT. Only the CPU backend takes such a task.
	Transcoded *codestream.Writer
}

// Result is what a task or a scan gives besides pixels. With Err set, the rest is empty.
type Result struct {
	Err         error
	Moments     []moments.Moments // of a task, by Selection.Bands
	scan.Totals                   // of a scan
	Trace
}

// Trace tells how some work went.
type Trace struct {
	Warnings                []fault.Warning
	Device                  string
	Cache                   cache.Outcome // of prepared executions, and of resident arrays
	Queue, Prepare, Execute time.Duration
}

// Add includes a later step of the same request.
func (t *Trace) Add(step Trace) {
	t.Warnings = fault.AddWarnings(t.Warnings, step.Warnings...)
	t.Device, t.Cache = step.Device, max(t.Cache, step.Cache)
	t.Queue += step.Queue
	t.Prepare += step.Prepare
	t.Execute += step.Execute
}

// Failures gives count results that have all failed.
func Failures(count int, err error) []Result {
	return slices.Repeat([]Result{{Err: err}}, count)
}
