// Package engine answers requests about files, in two steps. Prepare checks and sizes them from the files' headers.
// Run picks a backend, and falls back to the CPU when the GPU fails.
package engine

import (
	"github.com/subband-dev/subband/internal/engine/backend"
	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/query/analysis"
	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/storage/source"
)

// Backend is where work runs.
type Backend string

// Auto takes whichever of the hardware adapters and the CPU should answer sooner.
const (
	Auto Backend = "auto"
	GPU  Backend = "gpu"
	CPU  Backend = "cpu"
)

// Input is a file to ask about.
type Input struct {
	// ID stands for the content in every cache. An input without one is never cached.
	ID string
	// Source is read only as far as needed: not at all when the device has the prepared execution.
	Source *source.Source
	Hints  container.Hints
}

// Named is one of a request's several images, which expressions call by its Name.
type Named struct {
	Name string
	Input
	// Only Bands, whose first the name stands for, and Frame are its own. If they are unset, the request's hold.
	Options plan.Options
	Reading analysis.Reading // what it leaves open is the request's
}

// Request asks for the statistics or the pixels of one file, or of several on one grid.
type Request struct {
	Input
	Options plan.Options
	Backend Backend
	Job     *Job // of which the request is an item, or nil
	Pixels  bool // return the samples instead of their statistics

	Analysis *analysis.Options // nil asks for the plain statistics, or the stored samples
	Images   []Named           // all of an input's several images; the first is also Input
	Pass     *analysis.Pass    // a pooled job's further pass, which gives Counts in place of Aggregates
	Profile  container.Profile // what a validation requires besides the standard
}

// bytes is the size of the request's files.
func (r *Request) bytes() (size int64) {
	for _, n := range r.Images {
		size += n.Source.Size()
	}
	if len(r.Images) == 0 {
		return r.Source.Size()
	}
	return size
}

// Result answers a Request. With Err set, the rest is empty.
type Result struct {
	Err error

	Selection  *plan.Selection      // as in Work
	Aggregates *analysis.Aggregates // for statistics
	Counts     analysis.Counts      // for a Pass
	Pixels     *raster.Image        // the first of Frames
	Frames     []*raster.Image      // all of the file's, unless the request names one

	Backend Backend // GPU or CPU
	OnHost  bool    // the host decompressed one of the images, whichever backend computed
	backend.Trace
	Samples, CodedBytes int64 // of all the request's images
}

// Usage is that of a request that succeeded.
func (r *Result) Usage() Usage {
	used := Usage{Samples: r.Samples, CodedBytes: r.CodedBytes, Queue: r.Queue, Latency: r.Queue + r.Prepare + r.Execute}
	if r.Backend == GPU {
		used.GPUSamples = r.Samples
	}
	return used
}
