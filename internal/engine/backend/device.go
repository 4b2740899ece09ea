package backend

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/subband-dev/subband/internal/cache"
)

// Adapter is a GPU as the machine reports it.
type Adapter struct {
	Name     string
	Software bool
	API      string // "Vulkan" or "Metal"
	Driver   string // its name and version, as far as they are told

	Memory       int64  // in bytes, or 0 if it is not known
	MemorySource string // who said so
	Budget       int64  // unless one is given
}

// Device describes a place where work runs, as /v1/devices shows it. Counters run from the start.
type Device struct {
	Name    string `json:"name"`
	Kind    string `json:"kind"`              // "gpu", "software" or "cpu"
	Health  string `json:"health"`            // "idle" until it is opened, then "ok" or "failed"
	Failure string `json:"failure,omitempty"` // why it has failed

	Memory  Memory      `json:"memory"`
	Cache   cache.Stats `json:"cache"`
	Largest []Cached    `json:"largest,omitempty"` // of what the cache holds, largest first
	Stages  []StageTime `json:"stages,omitempty"`  // in the order that work goes through them
	Kernels []StageTime `json:"kernels,omitempty"` // and copies, by the device's own clock, longest first

	Faults        int64 `json:"faults"`
	Opens         int64 `json:"opens"`
	Batches       int64 `json:"batches"`
	Blocks        int64 `json:"blocks"`
	UploadedBytes int64 `json:"uploaded_bytes"`
	Spills        int64 `json:"spills"`  // shards of arrays, moved to host memory
	Reloads       int64 `json:"reloads"` // uploads from there

	BindGroups      int   `json:"bind_groups"` // held now
	BindGroupHits   int64 `json:"bind_group_hits"`
	BindGroupMisses int64 `json:"bind_group_misses"` // each made one
}

// Memory is a device's, in bytes.
type Memory struct {
	Budget int64 `json:"budget"`
	Used   int64 `json:"used"` // all of our buffers on the device: the three uses, and room that they have freed

	Arena    int64 `json:"arena"`    // that batches run in
	Prepared int64 `json:"prepared"` // executions
	Slots    int64 `json:"slots"`    // resident arrays

	// These are in host memory, outside the budget.
	Spilled     int64 `json:"spilled"`
	HostStaging int64 `json:"host_staging"`
}

// Cached is one image's share of a cache of prepared executions.
type Cached struct {
	Image       string `json:"image"`
	Entries     int    `json:"entries"`
	HostBytes   int64  `json:"host_bytes"`
	DeviceBytes int64  `json:"device_bytes"`
}

const largestListed = 10

// Largest returns the few images that take the most of a cache.
func Largest[K comparable](c interface {
	Costs() iter.Seq2[K, cache.Cost]
}, imageOf func(K) string) []Cached {
	byImage := map[string]Cached{}
	for key, cost := range c.Costs() {
		image := imageOf(key)
		sum := byImage[image]
		byImage[image] = Cached{image, sum.Entries + 1, sum.HostBytes + cost.Host, sum.DeviceBytes + cost.Device}
	}
	sorted := slices.SortedFunc(maps.Values(byImage), func(a, b Cached) int {
		return cmp.Or(cmp.Compare(b.HostBytes+b.DeviceBytes, a.HostBytes+a.DeviceBytes), cmp.Compare(a.Image, b.Image))
	})
	return sorted[:min(len(sorted), largestListed)]
}

// Stage is a step of a device's work.
type Stage uint8

// The stages. The CPU has no uploads and no spills.
const (
	Planning  Stage = iota // reading packet headers and laying out descriptors
	Uploading              // filling staging buffers and queueing their copies
	Executing              // from building a batch until its results are back
	Spilling
)

var stageNames = [...]string{Planning: "plan", Uploading: "upload", Executing: "execute", Spilling: "spill"}

// StageTime is elapsed time, summed over a device's workers. They overlap, so it may outrun the clock.
type StageTime struct {
	Name    string  `json:"name"`
	Seconds float64 `json:"seconds"`
}

// Longest lists times by name, longest first.
func Longest(times map[string]time.Duration) (list []StageTime) {
	for name, took := range times {
		list = append(list, StageTime{name, took.Seconds()})
	}
	slices.SortFunc(list, func(a, b StageTime) int {
		return cmp.Or(cmp.Compare(b.Seconds, a.Seconds), cmp.Compare(a.Name, b.Name))
	})
	return list
}

// Stopwatch adds up a device's time by stage. It is safe for concurrent use.
type Stopwatch struct{ nanoseconds [len(stageNames)]atomic.Int64 }

// Add counts the time since start.
func (w *Stopwatch) Add(stage Stage, start time.Time) {
	w.nanoseconds[stage].Add(int64(time.Since(start)))
}

// Stages lists those that have taken any time.
func (w *Stopwatch) Stages() (stages []StageTime) {
	for stage, name := range stageNames {
		if took := time.Duration(w.nanoseconds[stage].Load()); took > 0 {
			stages = append(stages, StageTime{name, took.Seconds()})
		}
	}
	return stages
}
