// Package web serves the dashboard: one page that keeps itself current, and its embedded assets.
package web

import "time"

// Snapshot is the state of the service at one moment.
type Snapshot struct {
	Totals  Totals
	Queue   Queue
	Devices []Device
	Jobs    []Job // the most recent first
}

// Totals count the work of this process since it started. The page derives rates from successive ones.
type Totals struct{ Items, Failed, Samples, GPUSamples, CodedBytes int64 }

// Queue is the work that has not finished.
type Queue struct {
	QueuedJobs, RunningJobs int64
	PendingItems            int64 // of those jobs
}

// Device is an adapter or the CPU.
type Device struct {
	Name   string
	Kind   string // "gpu", "software" or "cpu"
	Health string // "idle", "ok" or "failed"
	Memory Memory
	Cache  Cache
}

// Memory is in bytes. A Budget of 0 is none.
type Memory struct{ Budget, Used int64 }

// Cache describes a device's prepared executions.
type Cache struct {
	Hits, Misses, Evictions, Bypasses, Entries int64
	HostBytes, DeviceBytes                     int64
	HostBudget, DeviceBudget                   int64
}

// Job is one row of the recent jobs.
type Job struct {
	ID, Kind, State     string
	Name                string // of its first input; may be empty
	Total, Done, Failed int64  // items, as the API counts them
	Created             time.Time
	Finished            time.Time // zero until the state is final
}
