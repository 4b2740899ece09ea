package codestream

import (
	"bytes"

	"github.com/subband-dev/subband/internal/storage/source"
)

// readAheadBytes holds a typical header, and little of the body behind it.
const readAheadBytes = 512

// readAhead is a cursor that also reads marker segments.
type readAhead struct {
	source.Cursor
	everySegment bool // also those that a decoder has no use for
}

// longestPadding bounds what is searched at the end of a codestream.
const longestPadding = 1 << 20

// isPadding reports whether zeros fill the bytes from offset to end, and begin no earlier. Zeros that
// reach back into the data may stand for its lost end, as in a download that broke off.
func (w *readAhead) isPadding(offset, end int64) (bool, error) {
	if end-offset > longestPadding {
		return false, nil
	}
	data, err := w.From(offset-1, end-offset+1, end)
	return len(bytes.TrimRight(data, "\x00")) == 1, err
}
