// Package intake finds the files in an archive, or below a folder that the server may import from.
package intake

import (
	"context"
	"io"
	"strings"
)

// Entry is one file of an archive or a folder. Name is only ever a label.
type Entry struct {
	Name string
	// Open works during the visit that it was passed to. When it or a read fails with a fault's
	// code, the failure is this file's alone.
	Open func() (io.ReadCloser, error)
}

// Root is a place that files are imported from. Nothing outside it can be reached.
type Root interface {
	// Walk visits the file at path, or else the files below that folder which are not Hidden, in
	// order of name. Their names are paths from the root. A path that leaves the root is forbidden,
	// and one that names nothing is not_found.
	Walk(ctx context.Context, path string, visit func(file Entry, inFolder bool) error) error
}

// Hidden reports whether a path leads through a dot file or the resource forks that macOS adds to archives.
func Hidden(path string) bool {
	for element := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '/' || r == '\\' }) {
		if element == "__MACOSX" || element[0] == '.' && element != "." && element != ".." {
			return true
		}
	}
	return false
}

func refused(name string, err error) Entry {
	return Entry{name, func() (io.ReadCloser, error) { return nil, err }}
}
