package mem

import "unsafe"

const cacheLine = 64

// Stream is copy for bytes that only the device will read. Whole lines go past the processor's caches,
// so they are not first fetched from memory, and the device need not ask the caches for them.
func Stream(to, from []byte) {
	to = to[:len(from)]
	head := int(-uintptr(unsafe.Pointer(unsafe.SliceData(to))) % cacheLine)
	if len(from) < head+8*cacheLine {
		copy(to, from)
		return
	}
	end := head + (len(from)-head)&^(cacheLine-1)
	copy(to, from[:head])
	streamLines(to[head:end], from[head:end])
	copy(to[end:], from[end:])
}
