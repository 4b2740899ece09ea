//go:build !cgo || !linux

package libdeflate

// Installed is false where the program cannot load the library.
func Installed() bool { return false }

func inflate(_, _ []byte) (n int, ok bool) { return 0, false }
