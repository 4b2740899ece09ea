package work

import "github.com/subband-dev/subband/internal/cache"

// Device describes a place where work runs, as /v1/devices shows it. Counters run from the start.
type Device struct {
	Name    string `json:"name"`
	Kind    string `json:"kind"`              // "gpu", "software" or "cpu"
	Health  string `json:"health"`            // "idle" until it is opened, then "ok" or "failed"
	Failure string `json:"failure,omitempty"` // why it is set aside

	Memory Memory      `json:"memory"`
	Cache  cache.Stats `json:"cache"`

	Faults        int64 `json:"faults"`
	Opens         int64 `json:"opens"`
	Batches       int64 `json:"batches"`
	Blocks        int64 `json:"blocks"`
	UploadedBytes int64 `json:"uploaded_bytes"`
	Spills        int64 `json:"spills"`      // shards of arrays, moved to host memory
	Reloads       int64 `json:"reloads"`     // uploads from there
	BindGroups    int   `json:"bind_groups"` // held now
}

// Memory is a device's, in bytes.
type Memory struct {
	Budget      int64 `json:"budget"`
	Used        int64 `json:"used"`      // all of our buffers on the device
	Workspace   int64 `json:"workspace"` // the part of Used that batches run in; the rest is the heap
	Allocated   int64 `json:"allocated"` // the part of the heap that holds data
	HostStaging int64 `json:"host_staging"`

	// By use. Arena is Workspace, Prepared and Slots make up Allocated, and Spilled is on the host.
	Arena    int64 `json:"arena"`
	Prepared int64 `json:"prepared"`
	Slots    int64 `json:"slots"`
	Spilled  int64 `json:"spilled"`
}
