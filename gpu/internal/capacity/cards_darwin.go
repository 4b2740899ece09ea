package capacity

// darwinkit wraps Metal's objects, but not the function that lists them.

// #cgo LDFLAGS: -framework Metal -framework CoreGraphics
// extern void *MTLCopyAllDevices(void);
import "C"

import (
	"github.com/progrium/darwinkit/macos/foundation"
	"github.com/progrium/darwinkit/macos/metal"
	"github.com/progrium/darwinkit/objc"
)

// Cards lists the machine's GPUs.
func Cards() (cards []Card) {
	objc.WithAutoreleasePool(func() {
		devices := foundation.ArrayFrom(C.MTLCopyAllDevices())
		defer devices.Release()
		cards = describe(devices)
	})
	return cards
}

// describe is apart from the call into C so that scripts/check-macos can check all of its types.
func describe(devices foundation.Array) (cards []Card) {
	for i := range devices.Count() {
		d := metal.DeviceObject{Object: devices.ObjectAtIndex(i)}
		cards = append(cards, Card{
			Name: d.Name(), Driver: "Metal", Unified: d.HasUnifiedMemory(),
			Memory: int64(d.RecommendedMaxWorkingSetSize()), Source: "Metal's recommended working set",
		})
	}
	return cards
}
