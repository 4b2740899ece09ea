//go:build !linux

package cpu

func preferHugePages([]int32) {}
