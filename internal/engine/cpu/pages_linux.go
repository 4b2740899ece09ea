package cpu

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

const hugePage = 2 << 20

// preferHugePages saves a large arena most of its page faults, and the misses in the TLB that come
// of a block's rows lying a page apart.
func preferHugePages(arena []int32) {
	first := unsafe.Pointer(unsafe.SliceData(arena))
	bytes, skip := unsafe.Slice((*byte)(first), 4*len(arena)), int(-uintptr(first)%hugePage)
	if whole := (len(bytes) - skip) &^ (hugePage - 1); whole > 0 {
		_ = unix.Madvise(bytes[skip:][:whole], unix.MADV_HUGEPAGE) // only advice, which some kernels do not take
	}
}
