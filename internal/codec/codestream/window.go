package codestream

import (
	"bytes"

	"github.com/subband-dev/subband/internal/storage/source"
)

// windowBytes holds a typical header, and little of the body behind it.
const windowBytes = 512

// readAhead keeps the bytes last read from a file, so that neighbouring reads share a call to storage.
type readAhead struct {
	src     *source.Source
	start   int64
	data    []byte
	scratch []byte
}

func (w *readAhead) reset(src *source.Source) { *w = readAhead{src: src, scratch: w.scratch} }

// at returns at least need bytes from offset on, and none beyond end. They last until the next call.
func (w *readAhead) at(offset, need, end int64) ([]byte, error) {
	if offset+need > end {
		return nil, errPastEnd
	}
	if offset < w.start || offset+need > w.start+int64(len(w.data)) {
		span := source.Range{Offset: offset, Length: min(max(need, windowBytes), end-offset)}
		if w.src.InMemory() {
			span = source.Range{Length: w.src.Size()}
		}
		data, err := w.src.View(span, &w.scratch)
		if err != nil {
			w.data = nil
			return nil, err
		}
		w.start, w.data = span.Offset, data
	}
	return w.data[offset-w.start : min(int64(len(w.data)), end-w.start)], nil
}

// longestPadding bounds what is searched at the end of a codestream.
const longestPadding = 1 << 20

// isPadding reports whether zeros fill the bytes from offset to end, and begin no earlier. Zeros that
// reach back into the data may stand for its lost end, as in a download that broke off.
func (w *readAhead) isPadding(offset, end int64) (bool, error) {
	if end-offset > longestPadding {
		return false, nil
	}
	data, err := w.at(offset-1, end-offset+1, end)
	return len(bytes.TrimRight(data, "\x00")) == 1, err
}
