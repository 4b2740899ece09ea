package gpu

import (
	"time"

	"github.com/subband-dev/subband/internal/engine/backend"
)

// Devices describes the pool's devices, without opening any or waiting for one.
func (p *Pool) Devices() []backend.Device {
	if crash := p.crash(); crash.recent() {
		return []backend.Device{{Name: "GPU", Kind: "gpu", Health: "failed", Failure: crash.String()}}
	}
	var devices []backend.Device
	for _, w := range p.workers() {
		status, adapter, slots := w.device.Status(), w.device.Adapter, p.slots().Usage(w.device)
		d := backend.Device{
			Name: adapter.Name, Kind: "gpu", Health: "idle",
			Cache: w.cache.Stats(), Largest: backend.Largest(w.cache, func(k key) string { return k.id }), Stages: w.device.Stopwatch.Stages(),
			Memory: backend.Memory{
				Budget: w.device.Shares.Budget, Used: status.StorageBytes,
				Arena: status.Workspace, Prepared: max(status.Allocated-slots.ResidentBytes, 0), Slots: slots.ResidentBytes,
				Spilled: slots.SpilledBytes, HostStaging: status.Staging,
			},
			Kernels: backend.Longest(status.KernelTimes),
			Faults:  status.Faults, Opens: status.Opens,
			BindGroups: status.BindGroups, BindGroupHits: status.BindGroupHits, BindGroupMisses: status.BindGroupMisses,
			Batches: w.batches.Load(), Blocks: w.blocks.Load(), UploadedBytes: w.uploadedBytes.Load() + slots.UploadedBytes,
			Spills: slots.Spills, Reloads: slots.Reloads,
		}
		if adapter.Software {
			d.Kind = "software"
		}
		if status.Open {
			d.Health = "ok"
		} else if status.Failure != nil {
			d.Health, d.Failure = "failed", status.Failure.Error()
		}
		devices = append(devices, d)
	}
	return devices
}

// Profile returns the devices' time in each kernel and kind of copy since the last call.
// It needs Config.Profile, and a pool with no work in hand.
func (p *Pool) Profile() (map[string]time.Duration, error) {
	totals, since := map[string]time.Duration{}, map[string]time.Duration{}
	for _, w := range p.workers() {
		for name, took := range w.device.Status().KernelTimes {
			totals[name] += took
		}
	}
	for name, took := range totals {
		if took > p.profiled[name] {
			since[name] = took - p.profiled[name]
		}
	}
	p.profiled = totals
	return since, nil
}
