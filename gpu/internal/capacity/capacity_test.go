package capacity

import "testing"

func TestAnAdapterGetsItsOwnCard(t *testing.T) {
	cards := []Card{
		{VendorID: 0x10DE, DeviceID: 0x2330, Driver: "nvidia"},
		{VendorID: 0x10DE, DeviceID: 0x2330, Memory: 80},
		{VendorID: 0x10DE, DeviceID: 0x2330, Memory: 40},
		{VendorID: 0x10DE, DeviceID: 0x2684, Memory: 24},
		{VendorID: 0x1002, DeviceID: 0x2330, Memory: 16},
		{VendorID: 0x8086, DeviceID: 0x56A0, Driver: "i915"},
		{Name: "Apple M2", Memory: 10},
	}
	for _, c := range []struct {
		name           string
		vendor, device uint32
		want           int // among the cards
	}{
		{"one of two like cards", 0x10DE, 0x2330, 2},
		{"another model", 0x10DE, 0x2684, 3},
		{"of unknown size", 0x8086, 0x56A0, 5},
		{"Apple M2", 0, 0, 6},
		{"Apple M2 Max", 0, 0, -1},
		{"llvmpipe", 0x10005, 0, -1},
	} {
		got, found := Match(cards, c.name, c.vendor, c.device)
		if found != (c.want >= 0) || found && got != cards[c.want] {
			t.Errorf("%s: got %+v, found %v", c.name, got, found)
		}
	}
}
