//go:build !amd64 || purego

package lossless

func fastestKernels() *kernelSet { return &portableKernels }
