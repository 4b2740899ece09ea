package cache

import "sync/atomic"

// Outcome tells how a value was served. A request for several reports the greatest.
type Outcome uint8

// A value that is used but not kept is a Bypass for all who share it.
const (
	Hit Outcome = iota
	Miss
	Bypass
)

func (o Outcome) String() string { return [...]string{"hit", "miss", "bypass"}[o] }

// Stats counts lookups by Outcome since the start, and tells what is held now.
type Stats struct {
	Hits         int64 `json:"hits"`
	Misses       int64 `json:"misses"`
	Evictions    int64 `json:"evictions"`
	Bypasses     int64 `json:"bypasses"`
	Entries      int64 `json:"entries"`
	HostBytes    int64 `json:"host_bytes"`
	DeviceBytes  int64 `json:"device_bytes"`
	HostBudget   int64 `json:"host_budget"`
	DeviceBudget int64 `json:"device_budget"`
}

type outcomes [Bypass + 1]atomic.Int64

func (o *outcomes) count(outcome Outcome) Outcome {
	o[outcome].Add(1)
	return outcome
}

func (o *outcomes) stats() Stats {
	return Stats{Hits: o[Hit].Load(), Misses: o[Miss].Load(), Bypasses: o[Bypass].Load()}
}
