package gpu

import (
	"testing"

	"github.com/subband-dev/subband/gpu/internal/capacity"
	"github.com/subband-dev/subband/gpu/internal/device"
)

func TestTheBudgetIsAShareOfTheMemory(t *testing.T) {
	for name, c := range map[string]struct {
		adapter device.Adapter
		card    capacity.Card
		want    int64
	}{
		"discrete":   {card: capacity.Card{Memory: 80 << 30}, want: 60 << 30},
		"unknown":    {want: 2 << 30},
		"Apple":      {device.Adapter{Integrated: true}, capacity.Card{Memory: 12 << 30, Unified: true}, 6 << 30},
		"integrated": {device.Adapter{Integrated: true}, capacity.Card{Memory: 512 << 20}, 1 << 30},
		"software":   {adapter: device.Adapter{Software: true}, want: 1 << 30},
	} {
		if got := budgetOf(c.adapter, c.card, 0); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
		if c.adapter.Integrated || c.adapter.Software {
			c.want = 48 << 20
		}
		if got := budgetOf(c.adapter, c.card, 64<<20); got != c.want {
			t.Errorf("%s, on a small host: got %d, want %d", name, got, c.want)
		}
	}
}

func TestDevicesOnOneAdapterShareItsBudget(t *testing.T) {
	pool, budgets := newPool(t, Config{DevicesPerAdapter: 2}), map[string]int64{}
	for _, a := range Adapters(0) {
		t.Logf("%+v", a)
		budgets[a.Name] = a.Budget
	}
	for _, d := range pool.Devices() {
		if d.Memory.Budget != budgets[d.Name]/2 || d.Health != "idle" || d.Opens != 0 {
			t.Errorf("of %d bytes: %+v", budgets[d.Name], d)
		}
	}
}
