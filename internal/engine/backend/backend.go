// Package backend is what the engine and its backends say to each other.
package backend

import (
	"time"

	"github.com/subband-dev/subband/internal/cache"
	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/query/moments"
	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/storage/source"
)

// Task is a selection of one file to decode.
type Task struct {
	ID        string // stands for the content in caches; without one, nothing is kept
	Source    *source.Source
	Selection *plan.Selection
	Pixels    *raster.Image // from Selection.NewImage, receives the samples; nil asks for moments
}

// Outcome is what a Task gives besides pixels. With Err set, the rest is empty.
type Outcome struct {
	Err      error
	Moments  []moments.Moments // by Selection.Bands
	Warnings []fault.Warning

	Device                  string
	Cache                   cache.Outcome
	Queue, Prepare, Execute time.Duration
}
