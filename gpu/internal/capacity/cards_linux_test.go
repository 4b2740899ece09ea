package capacity

import (
	"io/fs"
	"path/filepath"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/subband-dev/subband/internal/testkit/fixture"
)

func TestSysfsGivesIdsDriversAndMemory(t *testing.T) {
	got := sysfsCards(fstest.MapFS{
		"renderD128/device/vendor":              {Data: []byte("0x1002\n")},
		"renderD128/device/device":              {Data: []byte("0x744c\n")},
		"renderD128/device/mem_info_vram_total": {Data: []byte("25753026560\n")},
		"renderD128/device/driver":              {Data: []byte("../../bus/pci/drivers/amdgpu"), Mode: fs.ModeSymlink},
		"renderD129/device/vendor":              {Data: []byte("0x8086\n")},
		"renderD129/device/device":              {Data: []byte("0x56a0\n")},
		"renderD130/device/uevent":              {},
	})
	want := []Card{
		{VendorID: 0x1002, DeviceID: 0x744C, Driver: "amdgpu", Memory: 25753026560, Source: "sysfs"},
		{VendorID: 0x8086, DeviceID: 0x56A0},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestNVMLGivesTheCardsThatAnswer(t *testing.T) {
	library := filepath.Join(t.TempDir(), "nvml.so")
	if got := nvmlCards(library); got != nil {
		t.Errorf("without the library: %+v", got)
	}
	fixture.SharedLibrary(t, "testdata/nvml.c", library)
	want := []Card{{VendorID: 0x10DE, DeviceID: 0x2330, Driver: "NVIDIA 580.1", Memory: 80 << 30, Source: "NVML"}}
	if got := nvmlCards(library); !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}
