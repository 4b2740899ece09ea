package web

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/server/history"
)

// A panel is one measure: a figure with what it is of, a note on the whole span, and a chart.
type panel struct {
	id, title        string
	figure, of, note string
	plot             plot
}

type measure func(history.Point) float64

func (o overview) series(name string, m measure) series {
	s := series{Name: name}
	for _, p := range o.points {
		s.Y = append(s.Y, number(m(p)))
	}
	return s
}

func (o overview) plot(unit string, list ...series) plot {
	return plot{Kind: "time", Unit: unit, Series: list, X: o.series("", func(p history.Point) float64 { return float64(p.At.Unix()) }).Y}
}

func (o overview) ratePanel(id, title, unit string, format func(float64, string) string, total measure) panel {
	rate := func(p history.Point) float64 { return total(p) / p.Length.Seconds() }
	now := ifKnown(rate(o.recent), func(v float64) string { return format(v, unit+"/s") })
	return panel{id, title, now, "now", "In all: " + format(total(o.whole), unit), o.plot(unit+"/s", o.series(title, rate))}
}

// reading is NaN, and so a gap, if none was taken.
func reading[N ~int64](value *N) float64 {
	if value == nil {
		return math.NaN()
	}
	return float64(*value)
}

func (o overview) queuePanel() panel {
	return panel{"queue", "Queue depth", count(o.queuedItems + o.waitingRequests), "waiting now",
		plural(o.queuedItems, "item") + " of jobs, and " + plural(o.waitingRequests, "request"),
		o.plot("waiting",
			o.series("Items of jobs", func(p history.Point) float64 { return reading(p.QueuedItems) }),
			o.series("Requests", func(p history.Point) float64 { return reading(p.WaitingRequests) }))}
}

func (o overview) hitsPanel() panel {
	hits, lookups := o.whole.CacheHits, o.whole.CacheHits+o.whole.CacheMisses
	rate := func(p history.Point) float64 { return 100 * float64(p.CacheHits) / float64(p.CacheHits+p.CacheMisses) }
	return panel{"hits", "Prepared cache: hit rate", percent(hits, lookups), "of lookups", plural(hits, "hit") + " in " + plural(lookups, "lookup"),
		o.plot("%", o.series("Hit rate", rate))}
}

func (o overview) cachePanel() panel {
	c := o.cache
	return panel{"cache", "Prepared cache: size", memory(c.HostBytes + c.DeviceBytes), "now",
		memory(c.DeviceBytes) + " on GPUs, and " + memory(c.HostBytes) + " on hosts",
		o.plot("bytes",
			o.series("On GPUs", func(p history.Point) float64 { return reading(p.CacheDeviceBytes) }),
			o.series("On hosts", func(p history.Point) float64 { return reading(p.CacheHostBytes) }))}
}

func latency(percent float64) measure {
	return func(p history.Point) float64 { return percentile(p.Latency, percent) }
}

func largestBatch(p history.Point) float64 {
	if p.Batches == 0 {
		return math.NaN()
	}
	return float64(p.LargestBatch)
}

// percentile is in seconds, and NaN if there is none.
func percentile(h history.Durations, percent float64) float64 {
	if d, known := h.Percentile(percent); known {
		return d.Seconds()
	}
	return math.NaN()
}

// ifKnown formats a measure that may have had nothing to measure.
func ifKnown(v float64, format func(float64) string) string {
	if math.IsNaN(v) {
		return unknown
	}
	return format(v)
}

func (o overview) panels() []panel {
	all := o.whole
	took := func(s float64) string { return ifKnown(s, func(s float64) string { return duration(seconds(s)) }) }
	mean := func(v float64, unit string) string {
		return ifKnown(v, func(v float64) string { return things(v, unit) })
	}
	deviceWait := func(p history.Point) float64 { return percentile(p.DeviceWait, 99) }
	batchSize := func(p history.Point) float64 { return float64(p.BatchItems) / float64(p.Batches) }
	gpuShare := func(p history.Point) float64 { return 100 * float64(p.GPUSamples) / float64(p.Samples) }
	return []panel{
		o.ratePanel("samples", "Samples decoded", "samples", decimal, func(p history.Point) float64 { return float64(p.Samples) }),
		o.ratePanel("bytes", "Bytes of their files", "B", decimal, func(p history.Point) float64 { return float64(p.Bytes) }),
		o.ratePanel("items", "Items answered", "items", things, func(p history.Point) float64 { return float64(p.Items) }),
		o.queuePanel(), o.hitsPanel(), o.cachePanel(),
		{"wait", "Queue wait", duration(o.oldestWait), "of the oldest item now", "For a device, p99: " + took(deviceWait(all)),
			o.plot("s", o.series("Oldest item", func(p history.Point) float64 { return reading(p.OldestWait) / 1e9 }), o.series("For a device, p99", deviceWait))},
		{"latency", "Latency of decoding", took(latency(50)(all)), "p50", "p99: " + took(latency(99)(all)),
			o.plot("s", o.series("p50", latency(50)), o.series("p99", latency(99)))},
		{"share", "Share of the samples", percent(all.GPUSamples, all.Samples), "on a GPU", "On the CPU: " + percent(all.Samples-all.GPUSamples, all.Samples),
			o.plot("%", o.series("GPU", gpuShare), o.series("CPU", func(p history.Point) float64 { return 100 - gpuShare(p) }))},
		{"batches", "Batch size", mean(batchSize(all), "items"), "on average", "In a GPU’s own batches: " + mean(float64(all.GPUBlocks)/float64(all.GPUBatches), "code-blocks"),
			o.plot("items", o.series("Mean", batchSize), o.series("Largest", largestBatch))},
		o.errorPanel(),
	}
}

func (o overview) errorPanel() panel {
	var total int64
	var list []series
	counts := o.whole.Errors
	for _, code := range slices.SortedFunc(maps.Keys(counts), func(a, b fault.Code) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b)) }) {
		total += counts[code]
		list = append(list, o.series(string(code)+" × "+count(counts[code]), func(p history.Point) float64 { return float64(p.Errors[code]) / p.Length.Seconds() }))
	}
	if total == 0 {
		list = append(list, o.series("No errors", func(p history.Point) float64 { return 0 / p.Length.Seconds() }))
	}
	return panel{"errors", "Errors by code", plural(total, "error"), "in all", "Refused requests and failed items", o.plot("errors/s", list...)}
}
