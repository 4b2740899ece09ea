package memory

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

func reserve(file *os.File, bytes int64) error {
	err := unix.Fallocate(int(file.Fd()), 0, 0, bytes)
	if errors.Is(err, errors.ErrUnsupported) { // as on NFS before version 4.2
		return writeZeros(file, bytes)
	}
	return err
}
