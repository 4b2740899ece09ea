//go:build !linux

package memory

import "os"

func reserve(file *os.File, bytes int64) error { return writeZeros(file, bytes) }
