package analysis

import (
	"cmp"
	"fmt"
	"reflect"

	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/parallel"
	"github.com/subband-dev/subband/internal/query/moments"
	"github.com/subband-dev/subband/internal/query/scan"
	"github.com/subband-dev/subband/internal/raster"
)

// Aggregates is all that was learnt of one input, before it is rounded and put into words.
type Aggregates struct {
	options     *Options
	applied     *Applied
	bands       int
	formats     []raster.Format // of the samples that a scan measured
	zones       []Zone          // without their Bands
	populations []population    // the bands of the whole, and then those of each zone

	// Without a scan, these stand in for the populations until somebody asks.
	selection *plan.Selection
	moments   []moments.Moments
}

// FromMoments answers a question that does not need a scan.
func FromMoments(q *Options, s *plan.Selection, moments []moments.Moments) *Aggregates {
	q = cmp.Or(q, &plain)
	applied := q.applied(q.resolved(s), nil)
	if q.Rescale {
		applied.Unit = s.Unit
	}
	return &Aggregates{options: q, applied: applied, bands: len(moments), selection: s, moments: moments}
}

func (f *Aggregates) all() []population {
	if f.selection == nil {
		return f.populations
	}
	reading, all := f.options.resolved(f.selection), make([]population, f.bands)
	for i, m := range f.moments {
		all[i] = population{name: f.selection.Bands[i].Name, axis: reading.axis(scan.Int32), pixels: m.Count, tally: scan.TallyOf(m)}
	}
	return all
}

// Statistics words the aggregates.
func (f *Aggregates) Statistics() Statistics {
	all := f.all()
	bands := make([]Band, len(all))
	const bandsAtOnce = 64
	parallel.Spans(len(bands), bandsAtOnce, func(first, end int) {
		for i := first; i < end; i++ {
			bands[i] = all[i].band(f.options)
		}
	})
	s := Statistics{Bands: bands[:f.bands:f.bands], Applied: f.applied}
	for i, z := range f.zones {
		z.Bands = bands[(i+1)*f.bands:][:f.bands:f.bands]
		s.Zones = append(s.Zones, z)
	}
	return s
}

// Warnings tells what the statistics lack, and why.
func (f *Aggregates) Warnings() []fault.Warning { return warningsOf(f.options, f.populations) }

// Pool holds the pixels that Statistics' Bands describe, and the warnings that came with them.
func (f *Aggregates) Pool(warnings ...fault.Warning) (pool Pool) {
	formats := f.formats
	if f.selection != nil {
		for _, b := range f.selection.Bands {
			formats = append(formats, b.Format)
		}
	}
	pool.Merge(Pool{f.all()[:f.bands], provenanceOf(formats, f.bands, warnings)})
	return pool
}

func (r *Reading) axis(domain scan.Domain) axis {
	return newAxis(domain, *cmp.Or(r.Scale, new(1.0)), *cmp.Or(r.Offset, new(0.0)))
}

func warning(code, format string, args ...any) fault.Warning {
	return fault.Warning{Code: code, Detail: fmt.Sprintf(format, args...)}
}

func (q *Options) applied(reading Reading, images map[string]AppliedReading) *Applied {
	if images == nil && (q == &plain || reflect.ValueOf(q).Elem().IsZero()) {
		return nil
	}
	a := &Applied{Options: *q, Images: images}
	a.Reading, a.Bins, a.Zones = reading, q.bins(), nil
	if len(q.Percentiles) > 0 {
		a.Method = cmp.Or(q.Method, Linear)
	}
	return a
}
