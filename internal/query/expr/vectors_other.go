//go:build !amd64 || purego

package expr

func computeVectors(_ Op, _, _, _ []float32) int { return 0 }

func scaleVectors(_ []float32, _, _ float32) int { return 0 }
