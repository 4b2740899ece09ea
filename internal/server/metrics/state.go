package metrics

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/store"
)

// state collects what the engine and the store count for themselves.
type state struct {
	engine  *engine.Engine
	store   *store.Store
	version string
}

// Describe says nothing, since devices come and go.
func (state) Describe(chan<- *prometheus.Desc) {}

func (s state) Collect(out chan<- prometheus.Metric) {
	node := series{out: out}
	node.with("version", s.version).put("build_info", "The running version.", 1)
	t := s.engine.Totals()
	const items, samples = "Requests that the engine ran.", "Samples decoded."
	node.with("outcome", "succeeded").put("items_total", items, t.Items-t.Failed)
	node.with("outcome", "failed").put("items_total", items, t.Failed)
	node.with("backend", "gpu").put("samples_total", samples, t.GPUSamples)
	node.with("backend", "cpu").put("samples_total", samples, t.Samples-t.GPUSamples)
	node.put("coded_bytes_total", "Sizes of the files behind those samples.", t.CodedBytes)
	for i, d := range s.engine.Devices() {
		putDevice(node.with("device", strconv.Itoa(i)).with("name", d.Name).with("kind", d.Kind), d)
	}
	s.putDatabase(node)
}

func (s state) putDatabase(node series) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	queued, running, items, err := s.store.Backlog(ctx)
	node.put("database_up", "Whether Postgres answered this scrape.", oneIf(err == nil))
	node.put("database_connections", "Pooled connections in use.", int64(s.store.Pool().Stat().AcquiredConns()))
	if err == nil {
		const jobs = "Unfinished jobs, over all nodes."
		node.with("state", "queued").put("jobs", jobs, queued)
		node.with("state", "running").put("jobs", jobs, running)
		node.put("queued_items", "Items without an outcome, over all nodes.", items)
	}
}

func putDevice(device series, d engine.Device) {
	device.put("device_up", "0 while the device is set aside after faults.", oneIf(d.Health != "failed"))
	device.put("device_memory_budget_bytes", "What the device may hold.", d.Memory.Budget)
	device.put("device_memory_used_bytes", "All buffers on the device, with their free room.", d.Memory.Used)
	for use, bytes := range map[string]int64{"arena": d.Memory.Arena, "prepared": d.Memory.Prepared, "slots": d.Memory.Slots,
		"spilled": d.Memory.Spilled, "staging": d.Memory.HostStaging} {
		device.with("use", use).put("device_memory_bytes", "Memory by use. Spilled and staging are on the host.", bytes)
	}
	device.put("device_faults_total", "Failures of the device.", d.Faults)
	device.put("device_opens_total", "Times that the device was opened.", d.Opens)
	device.put("device_batches_total", "Batches run.", d.Batches)
	device.put("device_blocks_total", "Code-blocks decoded.", d.Blocks)
	device.put("device_uploaded_bytes_total", "Bytes sent to the device.", d.UploadedBytes)
	device.put("device_spills_total", "Shards of arrays moved to host memory.", d.Spills)
	device.put("device_reloads_total", "Shards of arrays brought back.", d.Reloads)
	device.put("device_bind_groups", "Bind groups held.", int64(d.BindGroups))
	for _, stage := range d.Stages {
		device.with("stage", stage.Name).putFloat("device_stage_seconds_total", "Time by stage, summed over the device's workers.", stage.Seconds)
	}

	c := d.Cache
	device.put("cache_hits_total", "Prepared executions found.", c.Hits)
	device.put("cache_misses_total", "Prepared executions made and kept.", c.Misses)
	device.put("cache_bypasses_total", "Prepared executions made and not kept.", c.Bypasses)
	device.put("cache_evictions_total", "Prepared executions dropped for room.", c.Evictions)
	device.put("cache_entries", "Prepared executions held.", c.Entries)
	const held = "Memory that prepared executions hold."
	device.with("memory", "host").put("cache_bytes", held, c.HostBytes)
	device.with("memory", "device").put("cache_bytes", held, c.DeviceBytes)
}

// A series is a set of labels to put values under.
type series struct {
	out           chan<- prometheus.Metric
	labels, texts []string
}

func (s series) with(label, text string) series {
	n := len(s.labels)
	return series{s.out, append(s.labels[:n:n], label), append(s.texts[:n:n], strings.ToValidUTF8(text, "?"))}
}

func (s series) put(name, help string, value int64) { s.putFloat(name, help, float64(value)) }

func (s series) putFloat(name, help string, value float64) {
	kind := prometheus.GaugeValue
	if strings.HasSuffix(name, "_total") {
		kind = prometheus.CounterValue
	}
	s.out <- prometheus.MustNewConstMetric(prometheus.NewDesc("subband_"+name, help, s.labels, nil), kind, value, s.texts...)
}

func oneIf(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}
