package engine

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/parallel"
	"github.com/subband-dev/subband/internal/query/analysis"
	"github.com/subband-dev/subband/internal/raster"
)

// Work is a request that has been checked against its files, and sized. It may be run once.
type Work struct {
	Err error // why the request cannot be answered; the rest is then empty

	Selection  *plan.Selection // the region, bands and reduction that apply; of the largest of several images
	Shapes     []*raster.Image // of a request for pixels: each frame's bands, without their Data; frames may share one
	Padding    *raster.Padding // that the caller must apply to each frame, or nil
	HostBytes  int64           // the memory that the result takes besides pixels
	IndexBytes int64           // the most that the files' indexes come to take, unless the cache holds them
	PlanBytes  int64           // that describing its bands and frames takes, from now until its result is written

	// Allocator, if the caller sets it, gives the pixels their Data.
	Allocator raster.Allocator

	request   Request
	query     *analysis.Query // nil if decoding alone gives the answer
	copyOnly  bool            // the answer is samples that the host reads, so a GPU has nothing to compute
	onHost    bool            // an image is neither JPEG 2000 nor an array
	warnings  []fault.Warning
	took      time.Duration
	images    []analysis.Input // of a request for pixels
	withMasks bool             // each frame gets its Mask
}

// What a band and a frame add to PlanBytes. Frames that differ in their units each describe their own bands.
const (
	planBandBytes  = 2 << 10
	planFrameBytes = 2 << 10
)

// Prepare reads the requests' headers and checks their options. It decodes nothing, and allocates only their PlanBytes.
func (e *Engine) Prepare(requests ...Request) []*Work {
	work, _ := e.prepareWithin(math.MaxInt64, math.MaxInt64, requests)
	return work
}

// PrepareWithin is Prepare for as many of the first requests as have PlanBytes of about room together.
// If the very first has more, it gives only those bytes. It also stops before the cache would evict files that the work holds.
func (e *Engine) PrepareWithin(room int64, requests []Request) (work []*Work, needed int64) {
	const leastIndexRoom = 4 << 20
	return e.prepareWithin(room, max(e.config.HostCacheBytes/8, leastIndexRoom), requests)
}

func (e *Engine) prepareWithin(room, indexRoom int64, requests []Request) (work []*Work, needed int64) {
	work = make([]*Work, len(requests))
	var spent atomic.Int64
	indexedBefore := e.indexedBytes.Load()
	hasRoom := func() bool { return spent.Load() <= room && e.indexedBytes.Load()-indexedBefore <= indexRoom }
	parallel.For(len(requests), func(i int) {
		if i > 0 && !hasRoom() {
			return
		}
		w, start := &Work{request: requests[i]}, time.Now()
		err := parallel.Guard(func() error {
			images, err := e.openAll(&w.request)
			if err != nil {
				return err
			}
			w.PlanBytes = planBytes(images)
			spent.Add(w.PlanBytes)
			if w.PlanBytes > room {
				return nil
			}
			return e.prepare(w, images)
		})
		if err != nil {
			*w = Work{Err: err}
		}
		if w.PlanBytes <= room {
			work[i], w.took = w, time.Since(start)
		} else if i == 0 {
			needed = w.PlanBytes
		}
	})
	if count := slices.Index(work, nil); count >= 0 {
		work = slices.Delete(work, count, len(work))
	}
	return work, needed
}

// planBytes counts all of each file's bands, since its headers and its selection describe them whichever are read.
func planBytes(images []analysis.Input) (bytes int64) {
	for _, image := range images {
		level := &image.File.Levels[0]
		bytes += planBandBytes * int64(max(len(level.Channels(true).Channels), len(level.Channels(false).Channels)))
		if image.Options.Frame == nil && !image.Options.FirstFrame { // The frames of pixels are planned as they run.
			bytes += planFrameBytes * int64(level.Frames-1)
		}
	}
	return bytes
}

func (e *Engine) prepare(w *Work, images []analysis.Input) error {
	request := &w.request
	w.onHost = slices.ContainsFunc(images, func(im analysis.Input) bool { return im.File.Levels[0].OnHost() && !im.File.IsArray() })
	for _, image := range images {
		if bytes := image.File.HostBytes(); image.ID == "" || bytes > e.config.HostCacheBytes/2 {
			w.IndexBytes += bytes
		}
	}
	bind := w.bind
	if request.Pixels && request.Options.Pad && request.Options.Region != nil {
		bind = w.bindPadded
	}
	if err := bind(images); err != nil || !request.Pixels {
		return err
	}
	frames := framesOf(images)
	bytes := float64(w.Padding.Shape(w.Shapes[0]).Bytes()) * float64(frames)
	if err := e.CheckPixelBytes(bytes, "ask for a region, a frame, fewer bands or a reduce"); err != nil || frames == 1 {
		return err
	}
	return w.checkFrames(frames)
}

// CheckPixelBytes refuses an output that is over the limit, with the way out.
func (e *Engine) CheckPixelBytes(bytes float64, advice string) error {
	if bytes <= float64(e.config.MaxPixelBytes) {
		return nil
	}
	return fault.OverLimit(fault.MaxOutputBytes, "the pixels take %.0f bytes, and the limit is %d; %s", bytes, e.config.MaxPixelBytes, advice)
}

// openAll gives each of a request's images its file and its own options.
func (e *Engine) openAll(request *Request) ([]analysis.Input, error) {
	request.Options.FirstFrame = request.Pixels
	named := request.Images
	if len(named) == 0 {
		named = []Named{{Input: request.Input}}
	}
	images := make([]analysis.Input, len(named))
	for i, n := range named {
		options := request.Options
		if len(n.Options.Bands)+len(n.Options.BandNames) > 0 {
			options.Bands, options.BandNames = n.Options.Bands, n.Options.BandNames
		}
		options.Frame = cmp.Or(n.Options.Frame, options.Frame)
		file, err := e.openFor(n.Input, &options)
		if err == nil && file.InUnits() && !options.Stored && !n.Options.Stored {
			err = request.putInUnits(&n.Reading)
		}
		if err != nil && n.Name != "" {
			return nil, fmt.Errorf("images[%.40q]: %w", n.Name, err)
		} else if err != nil {
			return nil, err
		}
		images[i] = analysis.Input{Name: n.Name, ID: n.ID, Source: n.Source, File: file, Options: options, Reading: n.Reading}
	}
	return images, nil
}

// putInUnits makes rescale=true the default, for a stack. own is its reading, if it is one of several images.
func (r *Request) putInUnits(own *analysis.Reading) error {
	asked := *cmp.Or(r.Analysis, new(analysis.Options))
	if cmp.Or(own.Scale, own.Offset, asked.Scale, asked.Offset) != nil {
		return fault.New(fault.InvalidRequest, "a stack's values are in its own units already; use an expression to change those, "+
			"or add rescale=false to apply scale and offset to the stored values")
	}
	if r.Images != nil {
		own.Rescale = true
		return nil
	}
	asked.Rescale = true
	r.Analysis = &asked
	return nil
}

// bind checks the request against its opened images, and chooses between decoding alone and scans.
func (w *Work) bind(images []analysis.Input) (err error) {
	request := &w.request
	if request.Pixels {
		w.images = images
	}
	decodeOnly := request.Images == nil && request.Pass == nil
	if decodeOnly {
		if w.Selection, err = plan.Select(images[0].File, images[0].Options); err != nil {
			return err
		}
		decodeOnly = !request.Analysis.NeedsScan(w.Selection, request.Pixels)
	}
	w.copyOnly = decodeOnly && request.Pixels && w.Selection.OnHost() && request.Backend != GPU
	if w.copyOnly || decodeOnly && !w.Selection.OnHost() {
		err = w.checkSelection()
	} else {
		err = w.bindQuery(images)
	}
	return err
}

// checkSelection prepares the plain moments or the stored samples of a file.
func (w *Work) checkSelection() error {
	w.warnings = slices.Clip(w.Selection.Warnings)
	if options := w.request.Analysis; options != nil {
		warnings, err := options.Suits(w.Selection)
		if err := cmp.Or(err, options.Check()); err != nil {
			return err
		}
		w.warnings = fault.AddWarnings(w.warnings, warnings...)
	}
	if w.request.Pixels {
		w.Shapes = []*raster.Image{w.Selection.Shapes()}
	}
	return nil
}

// bindQuery prepares anything that takes scans.
func (w *Work) bindQuery(images []analysis.Input) (err error) {
	if w.query, err = analysis.NewQuery(w.request.Analysis, images, w.request.Pixels); err != nil {
		return err
	}
	if w.request.Pixels {
		w.Shapes = []*raster.Image{w.query.Shapes()}
	}
	w.Selection, w.HostBytes = w.query.Selection, w.query.HostBytes()
	if pass := w.request.Pass; pass != nil {
		w.HostBytes = max(w.HostBytes, pass.HostBytes())
	}
	return nil
}
