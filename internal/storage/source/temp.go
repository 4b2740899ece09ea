package source

import (
	"errors"
	"os"
)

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
