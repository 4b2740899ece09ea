package api

import (
	"io"

	"github.com/subband-dev/subband/internal/storage/blob"
	"github.com/subband-dev/subband/internal/storage/source"
)

// readStaged reads a staged file from its start.
func readStaged(file *blob.Staged) *io.SectionReader {
	return io.NewSectionReader(sourceReader{file.Source()}, 0, file.Size)
}

// sourceReader relies on its SectionReader to keep reads within the file.
type sourceReader struct{ *source.Source }

func (r sourceReader) ReadAt(p []byte, offset int64) (int, error) {
	if err := r.Gather(p, []source.Copy{{From: source.Range{Offset: offset, Length: int64(len(p))}}}); err != nil {
		return 0, err
	}
	return len(p), nil
}
