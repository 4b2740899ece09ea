// Package libdeflate inflates with the C library of that name, which is over twice as fast as Go's libraries.
// It is loaded when first needed, as Vulkan is, so that the program builds and runs without it.
package libdeflate

// Inflate decompresses a zlib stream into dst, and returns its length. It fails unless the library is
// Installed, the stream fits, and its checksum is right. dst may then hold anything.
func Inflate(dst, coded []byte) (n int, ok bool) {
	if len(dst) == 0 || len(coded) == 0 || !Installed() {
		return 0, false
	}
	return inflate(dst, coded)
}
