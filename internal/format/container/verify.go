package container

import (
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/storage/source"
)

// Verify parses every packet header of every codestream, in bounded memory. From then on,
// Info has the warnings that it met.
func (f *File) Verify(src *source.Source) error {
	if f.IsStack() {
		return f.verifyMembers(src)
	}
	var warnings []fault.Warning
	for i := range f.Levels {
		l := &f.Levels[i]
		if l.OnHost() {
			continue
		}
		for number := range l.Codestreams() {
			c, err := l.Codestream(src, l.cellAt(number))
			if err != nil {
				return err
			}
			if warnings = fault.AddWarnings(warnings, c.Warnings...); c.Stream == nil {
				continue
			}
			found, err := c.Stream.Verify(c.Source(src))
			if err != nil {
				return c.Locate(err)
			}
			warnings = fault.AddWarnings(warnings, c.locateAll(found)...)
		}
	}
	f.verified.Store(&warnings)
	return nil
}
