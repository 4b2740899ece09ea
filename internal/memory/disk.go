package memory

import (
	"errors"
	"fmt"
	"os"
	"syscall"
)

// A disk counts as full with a twentieth left, or at most diskReserve. That keeps a Postgres
// on the same disk running, so that images can still be deleted.
const diskReserve = 128 << 20

// CheckDisk fails with ENOSPC if the disk that an open file or folder is on would be full after so many more bytes.
func CheckDisk(on *os.File, bytes int64) error {
	var disk syscall.Statfs_t
	if syscall.Fstatfs(int(on.Fd()), &disk) != nil || disk.Blocks == 0 { // Some file systems do not tell.
		return nil
	}
	if block := uint64(disk.Bsize); disk.Bavail*block < uint64(bytes)+min(disk.Blocks/20*block, diskReserve) {
		return fmt.Errorf("%s: %w", on.Name(), syscall.ENOSPC)
	}
	return nil
}

// TempFile creates a file in a folder, or in the system's if that is empty. It has no name, so not even a crash leaves it behind.
func TempFile(folder string) (*os.File, error) {
	file, err := os.CreateTemp(folder, ".subband-*")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
