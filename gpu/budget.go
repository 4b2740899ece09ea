package gpu

import (
	"sync"

	"github.com/subband-dev/subband/gpu/internal/capacity"
	"github.com/subband-dev/subband/gpu/internal/device"
	"github.com/subband-dev/subband/internal/engine/backend"
)

// Adapters lists the machine's adapters, also those that a pool would pass over. It opens none.
func Adapters() []backend.Adapter {
	var adapters []backend.Adapter
	for _, a := range device.Adapters() {
		card := cardOf(a)
		adapters = append(adapters, backend.Adapter{
			Name: a.Name, Software: a.Software, API: a.API, Driver: card.Driver,
			Memory: card.Memory, MemorySource: card.Source, Budget: budgetOf(a, card),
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

// defaultBudget is how much of an adapter's memory is ours to use. It is taken only as needed.
func defaultBudget(a device.Adapter) int64 { return budgetOf(a, cardOf(a)) }

func budgetOf(a device.Adapter, card capacity.Card) int64 {
	switch {
	case card.Unified: // the rest of the server draws on the same memory
		return card.Memory / 2
	case a.Software || a.Integrated: // what sysfs tells of these is only a corner of the host's memory
		return 1 << 30
	case card.Memory == 0:
		return 2 << 30
	}
	return card.Memory / 4 * 3
}
