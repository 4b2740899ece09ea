//go:build !linux

package blob

import "os"

// startWriteBack has no call here that returns before the disk is done.
func startWriteBack(*os.File) {}
