package api

import (
	"io"

	"github.com/subband-dev/subband/internal/storage/blob"
)

// readStaged reads a staged file from its start.
func readStaged(file *blob.Staged) *io.SectionReader {
	return io.NewSectionReader(file.Source(), 0, file.Size)
}
