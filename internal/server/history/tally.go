// Package history records what each node does, in Postgres, and reads it back for all nodes together.
package history

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/subband-dev/subband/internal/fault"
)

// Tally is the work of some nodes over some time. Its JSON form is stored.
type Tally struct {
	// These count the items that succeeded, a job's once they are recorded. Bytes is the size of their files.
	Items      int64     `json:"items,omitempty"`
	Samples    int64     `json:"samples,omitempty"`
	GPUSamples int64     `json:"gpu_samples,omitempty"`
	Bytes      int64     `json:"bytes,omitempty"`
	Latency    Durations `json:"latency,omitempty"`     // from entering the engine to leaving it
	DeviceWait Durations `json:"device_wait,omitempty"` // the part of that before work began

	// A batch is the items that entered the engine together.
	Batches      int64 `json:"batches,omitempty"`
	BatchItems   int64 `json:"batch_items,omitempty"`
	LargestBatch int64 `json:"largest_batch,omitempty"`

	// A GPU fills its own batches with code-blocks from any requests.
	GPUBatches int64 `json:"gpu_batches,omitempty"`
	GPUBlocks  int64 `json:"gpu_blocks,omitempty"`

	// Lookups of prepared executions. A bypass is a miss.
	CacheHits   int64 `json:"cache_hits,omitempty"`
	CacheMisses int64 `json:"cache_misses,omitempty"`

	// The rest are the highest readings, or nil if there was none. The nodes share the job queue.
	QueuedItems *int64         `json:"queued_items,omitempty"`
	OldestWait  *time.Duration `json:"oldest_wait,omitempty"`
	Holdings

	Errors map[fault.Code]int64 `json:"errors,omitempty"`
}

// Holdings are readings of what each node has for itself, so they add up over nodes.
type Holdings struct {
	WaitingRequests  *int64 `json:"waiting_requests,omitempty"`
	CacheHostBytes   *int64 `json:"cache_host_bytes,omitempty"`
	CacheDeviceBytes *int64 `json:"cache_device_bytes,omitempty"`
}

func (h Holdings) combine(other Holdings, by func(a, b *int64) *int64) Holdings {
	return Holdings{by(h.WaitingRequests, other.WaitingRequests), by(h.CacheHostBytes, other.CacheHostBytes), by(h.CacheDeviceBytes, other.CacheDeviceBytes)}
}

func higher[N ~int64](a, b *N) *N {
	if a == nil || b != nil && *b > *a {
		return b
	}
	return a
}

func plus(a, b *int64) *int64 {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	return new(*a + *b)
}

// addNode merges another node's tally of the same time into t.
func (t *Tally) addNode(other Tally) {
	together := t.combine(other.Holdings, plus)
	t.Add(other)
	t.Holdings = together
}

// Add merges the tally of another time into t.
func (t *Tally) Add(other Tally) {
	t.Items += other.Items
	t.Samples += other.Samples
	t.GPUSamples += other.GPUSamples
	t.Bytes += other.Bytes
	t.Batches += other.Batches
	t.BatchItems += other.BatchItems
	t.GPUBatches += other.GPUBatches
	t.GPUBlocks += other.GPUBlocks
	t.LargestBatch = max(t.LargestBatch, other.LargestBatch)
	t.CacheHits += other.CacheHits
	t.CacheMisses += other.CacheMisses
	t.QueuedItems = higher(t.QueuedItems, other.QueuedItems)
	t.OldestWait = higher(t.OldestWait, other.OldestWait)
	t.Holdings = t.combine(other.Holdings, higher)
	addCounts(&t.Latency, other.Latency)
	addCounts(&t.DeviceWait, other.DeviceWait)
	addCounts(&t.Errors, other.Errors)
}

func addCounts[M ~map[K]int64, K comparable](to *M, from M) {
	for key, n := range from {
		increase(to, key, n)
	}
}

func increase[M ~map[K]int64, K comparable](counts *M, key K, n int64) {
	if *counts == nil {
		*counts = M{}
	}
	(*counts)[key] += n
}

// Durations is a histogram with logarithmic bins, so that percentiles merge across nodes and time.
type Durations map[int]int64

// binsPerOctave keeps every percentile within 2.2% of the truth.
const binsPerOctave = 16

func (h *Durations) add(d time.Duration) {
	increase(h, int(math.Round(binsPerOctave*math.Log2(float64(max(d, 1))))), 1)
}

// Percentile is the duration that p percent do not exceed, if there are any.
func (h Durations) Percentile(p float64) (d time.Duration, known bool) {
	var total, below int64
	for _, n := range h {
		total += n
	}
	for _, bin := range slices.Sorted(maps.Keys(h)) {
		if below += h[bin]; 100*float64(below) >= p*float64(total) {
			return time.Duration(math.Exp2(float64(bin) / binsPerOctave)), true
		}
	}
	return 0, false
}
