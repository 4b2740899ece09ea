package gpu

import (
	"time"

	"github.com/subband-dev/subband/internal/engine/backend"
)

// Devices describes the pool's devices, without opening any.
func (p *Pool) Devices() []backend.Device {
	var devices []backend.Device
	for _, s := range p.workers() {
		status, adapter, slots := s.node.Status(), s.node.Adapter, p.slots().Usage(s.node)
		d := backend.Device{
			Name: adapter.Name, Kind: "gpu", Health: "idle",
			Cache: s.cache.Stats(), Largest: backend.Largest(s.cache, func(k key) string { return k.id }), Stages: s.node.Stopwatch.Stages(),
			Memory: backend.Memory{
				Budget: s.node.Shares.Budget, Used: status.StorageBytes,
				Arena: status.Workspace, Prepared: max(status.Allocated-slots.ResidentBytes, 0), Slots: slots.ResidentBytes,
				Spilled: slots.SpilledBytes, HostStaging: status.Staging,
			},
			Faults: status.Faults, Opens: status.Opens,
			BindGroups: status.BindGroups, BindGroupHits: status.BindGroupHits, BindGroupMisses: status.BindGroupMisses,
			Batches: s.batches.Load(), Blocks: s.blocks.Load(), UploadedBytes: s.uploadedBytes.Load() + slots.UploadedBytes,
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
	total := map[string]time.Duration{}
	for _, s := range p.workers() {
		profile, err := s.node.Profile()
		if err != nil {
			return nil, err
		}
		for name, took := range profile {
			total[name] += took
		}
	}
	return total, nil
}
