package gpu

import (
	"cmp"
	"math"
	"sync"

	"github.com/subband-dev/subband/gpu/internal/capacity"
	"github.com/subband-dev/subband/gpu/internal/device"
	"github.com/subband-dev/subband/internal/engine/backend"
)

// Adapters lists the machine's adapters, also those that a pool would pass over. It opens none. hostBytes is that of Config.
func Adapters(hostBytes int64) []backend.Adapter {
	var adapters []backend.Adapter
	for _, a := range device.Adapters() {
		card := cardOf(a)
		adapters = append(adapters, backend.Adapter{
			Name: a.Name, Software: a.Software, API: a.API, Driver: card.Driver,
			Memory: card.Memory, MemorySource: card.Source, Budget: budgetOf(a, card, hostBytes),
		})
	}
	return adapters
}

var cards = sync.OnceValue(capacity.Cards)

func cardOf(a device.Adapter) capacity.Card {
	if a.Software {
		return capacity.Card{}
	}
	card, _ := capacity.Match(cards(), a.Name, a.VendorID, a.DeviceID)
	return card
}

// budgetOf is how much of an adapter's memory is ours to use by default. It is taken only as needed.
func budgetOf(a device.Adapter, card capacity.Card, hostBytes int64) int64 {
	ofHost := cmp.Or(hostBytes/4*3, math.MaxInt64) // The rest is for spilled arrays.
	switch {
	case card.Unified:
		return min(card.Memory/2, ofHost)
	case a.Software || a.Integrated: // what sysfs tells of these is only a corner of the host's memory
		return min(1<<30, ofHost)
	case card.Memory == 0:
		return 2 << 30
	}
	return card.Memory / 4 * 3
}
