package source

import (
	"errors"

	"github.com/subband-dev/subband/internal/fault"
)

// ErrPastEnd stands for a read beyond the bytes at hand. The caller knows whether that is a cut or damage.
var ErrPastEnd = errors.New("past the end")

// Cursor reads ahead, so that neighbouring small reads share a call to storage.
// The bytes that it returns last until its next call.
type Cursor struct {
	Source *Source
	Reach  int64 // the least to fetch at once

	start   int64
	data    []byte
	scratch []byte
}

// Reset moves the cursor to another source, and keeps its buffer.
func (c *Cursor) Reset(src *Source, reach int64) {
	*c = Cursor{Source: src, Reach: reach, scratch: c.scratch}
}

// From returns at least need bytes from offset on, and none beyond end, which is within the source.
func (c *Cursor) From(offset, need, end int64) ([]byte, error) {
	if offset+need > end {
		return nil, ErrPastEnd
	}
	if offset < c.start || offset+need > c.start+int64(len(c.data)) {
		span := Range{Offset: offset, Length: min(max(need, c.Reach), end-offset)}
		if c.Source.InMemory() {
			span = Range{Length: c.Source.Size()}
		}
		data, err := c.Source.View(span, &c.scratch)
		if err != nil {
			c.data = nil
			return nil, err
		}
		c.start, c.data = span.Offset, data
	}
	return c.data[offset-c.start : min(int64(len(c.data)), end-c.start)], nil
}

// At returns exactly n bytes, wherever a file claims them to be. what names them, should the file end first.
func (c *Cursor) At(offset, n int64, what string) ([]byte, error) {
	size := c.Source.Size()
	if offset < 0 || n < 0 || offset > size || n > size-offset {
		return nil, fault.CutShort("it ends at byte %d, within or before %s", size, what)
	}
	data, err := c.From(offset, n, size)
	if err != nil {
		return nil, err
	}
	return data[:n], nil
}
