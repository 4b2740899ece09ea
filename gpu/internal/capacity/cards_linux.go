package capacity

import (
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"
)

// Cards lists the machine's GPUs, some more than once.
func Cards() []Card {
	return append(nvmlCards("libnvidia-ml.so.1"), sysfsCards(os.DirFS("/sys/class/drm"))...)
}

// sysfsCards finds the GPUs of the kernel's own drivers. Of those, only amdgpu tells its memory.
func sysfsCards(drm fs.FS) (cards []Card) {
	devices, _ := fs.Glob(drm, "renderD*/device") // fails only for a bad pattern
	for _, device := range devices {
		number := func(name string) int64 {
			text, _ := fs.ReadFile(drm, path.Join(device, name))
			n, _ := strconv.ParseInt(strings.TrimSpace(string(text)), 0, 64)
			return n
		}
		card := Card{VendorID: uint32(number("vendor")), DeviceID: uint32(number("device")), Memory: number("mem_info_vram_total")}
		if card.VendorID == 0 { // not on the PCI bus
			continue
		}
		if card.Memory > 0 {
			card.Source = "sysfs"
		}
		if driver, err := fs.ReadLink(drm, path.Join(device, "driver")); err == nil {
			card.Driver = path.Base(driver)
		}
		cards = append(cards, card)
	}
	return cards
}
