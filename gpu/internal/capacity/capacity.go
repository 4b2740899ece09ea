// Package capacity asks the system how much memory a GPU has, which WebGPU does not tell.
package capacity

import (
	"cmp"
	"slices"
)

// Card is a GPU as the system describes it. Linux knows it by its PCI ids, and macOS by its name.
type Card struct {
	Name               string
	VendorID, DeviceID uint32

	Driver  string
	Memory  int64  // in bytes, or 0 if the driver does not tell
	Source  string // of that figure
	Unified bool   // the memory is the host's too
}

// Match returns the card of the adapter that has this name and these ids. An adapter has no bus address to
// tell like cards apart by, so each is taken to be the smallest of them.
func Match(cards []Card, name string, vendorID, deviceID uint32) (Card, bool) {
	like := slices.DeleteFunc(slices.Clone(cards), func(c Card) bool {
		if c.Name != "" {
			return c.Name != name
		}
		return c.VendorID != vendorID || c.DeviceID != deviceID
	})
	if len(like) == 0 {
		return Card{}, false
	}
	if measured := slices.DeleteFunc(slices.Clone(like), func(c Card) bool { return c.Memory == 0 }); len(measured) > 0 {
		like = measured
	}
	return slices.MinFunc(like, func(a, b Card) int { return cmp.Compare(a.Memory, b.Memory) }), true
}
