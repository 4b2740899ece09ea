package web

import (
	"net/http"

	"github.com/subband-dev/subband/internal/engine/backend"
)

func (s *Site) loadDevices(r *http.Request) (screen, error) {
	nodes, err := s.History.Nodes(r.Context())
	if err != nil {
		return screen{}, err
	}
	var cached []string
	for _, node := range nodes {
		for _, device := range node.Devices {
			for _, entry := range device.Largest {
				cached = append(cached, entry.Image)
			}
		}
	}
	names, err := s.Store.ImageNames(r.Context(), cached)
	return screen{title: "Devices and cache", section: "/devices", content: devicesPage(nodes, names)}, err
}

var deviceKinds = map[string]string{"gpu": "GPU", "software": "Software adapter", "cpu": "CPU"}

func memoryShare(name string, bytes int64) share { return share{name, memory(bytes), float64(bytes)} }

func memoryShares(m backend.Memory) []share {
	return []share{memoryShare("Batches", m.Arena), memoryShare("Prepared", m.Prepared), memoryShare("Arrays", m.Slots),
		memoryShare("Held free", max(m.Used-m.Arena-m.Prepared-m.Slots, 0))}
}

func stageShares(stages []backend.StageTime) (shares []share) {
	for _, stage := range stages {
		shares = append(shares, share{capital(stage.Name), duration(seconds(stage.Seconds)), stage.Seconds})
	}
	return shares
}

func kernelShares(kernels []backend.StageTime) (shares []share) {
	for _, kernel := range kernels {
		shares = append(shares, share{kernel.Name, duration(seconds(kernel.Seconds)), kernel.Seconds})
	}
	return shares
}

func gpuCounters(d backend.Device) []fact {
	return []fact{
		{"Batches", count(d.Batches)}, {"Code-blocks", count(d.Blocks)}, {"Uploaded", memory(d.UploadedBytes)}, {"Faults", count(d.Faults)},
		{"Bind groups held", count(d.BindGroups)}, {"Bind groups reused", count(d.BindGroupHits)}, {"Bind groups made", count(d.BindGroupMisses)},
		{"Host staging", memory(d.Memory.HostStaging)},
		{"Spills", count(d.Spills)}, {"Reloads", count(d.Reloads)}, {"Spilled now", memory(d.Memory.Spilled)},
	}
}
