//go:build !linux

package device

// HoldClocks has no way to keep a GPU at full speed on this system.
func HoldClocks() (held int, release func()) { return 0, func() {} }
