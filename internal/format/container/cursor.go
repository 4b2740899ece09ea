package container

import (
	"github.com/subband-dev/subband/internal/codec/codestream"
	"github.com/subband-dev/subband/internal/storage/source"
)

// maxListBytes bounds one list of a container, such as the offsets of all its tiles.
const maxListBytes = 1 << 28

// cursor reads the small fields of a container, so that neighbours share a call to storage.
type cursor struct {
	src     *source.Source
	reach   int64 // the least to fetch at once
	held    source.Range
	data    []byte
	scratch []byte
}

// at returns n bytes, which last until the next call. what names them, should the file end first.
func (c *cursor) at(offset, n int64, what string) (data []byte, err error) {
	if size := c.src.Size(); offset < 0 || n < 0 || offset > size || n > size-offset {
		return nil, codestream.Truncated("it ends at byte %d, within or before %s", size, what)
	}
	if offset < c.held.Offset || offset+n > c.held.End() {
		c.held = source.Range{Offset: offset, Length: min(max(n, c.reach), c.src.Size()-offset)}
		if c.data, err = c.src.View(c.held, &c.scratch); err != nil {
			c.held = source.Range{}
			return nil, err
		}
	}
	return c.data[offset-c.held.Offset:][:n], nil
}
