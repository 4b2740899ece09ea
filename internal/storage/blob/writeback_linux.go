package blob

import (
	"os"

	"golang.org/x/sys/unix"
)

// startWriteBack is only a hint: the flush that follows reports any failure.
func startWriteBack(f *os.File) {
	_ = unix.SyncFileRange(int(f.Fd()), 0, 0, unix.SYNC_FILE_RANGE_WRITE)
}
