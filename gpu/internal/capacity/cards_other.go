//go:build !linux && !darwin

package capacity

// Cards has no way to ask this system.
func Cards() []Card { return nil }
