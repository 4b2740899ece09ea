//go:build !amd64 || purego

package cpu

func fastestKernels() *kernelSet { return &portableKernels }
