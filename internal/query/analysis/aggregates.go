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

// Aggregates holds the exact sums and counts of one input.
type Aggregates struct {
	options     *Options
	applied     *Applied
	bands       int
	formats     []raster.Format // of the samples that a scan measured
	zones       []Zone          // without their Bands
	populations []population    // the bands of the whole, and then those of each zone

	// Without a scan, these stand in for the populations until they are needed.
	selection *plan.Selection
	moments   []moments.Moments
}

// FromMoments answers a request that does not need a scan.
func FromMoments(o *Options, s *plan.Selection, moments []moments.Moments) *Aggregates {
	o = cmp.Or(o, &plain)
	applied := o.applied(o.resolved(s), nil)
	if o.Rescale {
		applied.Unit = s.Unit
	}
	return &Aggregates{options: o, applied: applied, bands: len(moments), selection: s, moments: moments}
}

func (a *Aggregates) all() []population {
	if a.selection == nil {
		return a.populations
	}
	reading, all := a.options.resolved(a.selection), make([]population, a.bands)
	for i, m := range a.moments {
		all[i] = population{name: a.selection.Bands[i].Name, axis: reading.axis(scan.Int32), pixels: m.Count, tally: scan.TallyOf(m)}
	}
	return all
}

// Statistics rounds the aggregates to the numbers that users see.
func (a *Aggregates) Statistics() Statistics {
	all := a.all()
	bands := make([]Band, len(all))
	const bandsAtOnce = 64
	parallel.Spans(len(bands), bandsAtOnce, func(first, end int) {
		for i := first; i < end; i++ {
			bands[i] = all[i].band(a.options)
		}
	})
	s := Statistics{Bands: bands[:a.bands:a.bands], Applied: a.applied}
	for i, z := range a.zones {
		z.Bands = bands[(i+1)*a.bands:][:a.bands:a.bands]
		s.Zones = append(s.Zones, z)
	}
	return s
}

// Warnings tells what the statistics lack, and why.
func (a *Aggregates) Warnings() []fault.Warning { return warningsOf(a.options, a.populations) }

// Pool holds the pixels that Statistics' Bands describe, and the warnings that came with them.
func (a *Aggregates) Pool(warnings ...fault.Warning) (pool Pool) {
	formats := a.formats
	if a.selection != nil {
		for _, b := range a.selection.Bands {
			formats = append(formats, b.Format)
		}
	}
	pool.Merge(Pool{a.all()[:a.bands], provenanceOf(formats, a.bands, a.options.Reading, warnings)})
	return pool
}

func (r *Reading) axis(domain scan.Domain) axis {
	return newAxis(domain, *cmp.Or(r.Scale, new(1.0)), *cmp.Or(r.Offset, new(0.0)))
}

func warning(code, format string, args ...any) fault.Warning {
	return fault.Warning{Code: code, Detail: fmt.Sprintf(format, args...)}
}

func (o *Options) applied(reading Reading, images map[string]AppliedReading) *Applied {
	if images == nil && (o == &plain || reflect.ValueOf(o).Elem().IsZero()) {
		return nil
	}
	a := &Applied{Options: *o, Images: images}
	a.Reading, a.Bins, a.Zones = reading, o.bins(), nil
	if len(o.Percentiles) > 0 {
		a.Method = cmp.Or(o.Method, Linear)
	}
	return a
}
