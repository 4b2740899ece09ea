// Package intake finds the files in an archive, or below a folder, bucket or URL prefix that
// the server may import from. Those below such a root can also be read in place.
package intake

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"strings"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/storage/remote"
	"github.com/subband-dev/subband/internal/storage/source"
)

// Entry is one file of an archive or a root. Name is only ever a label.
// When Open, Link or a read fails with a fault's code, the failure is this file's alone.
type Entry struct {
	Name string
	Size int64 // as an archive declares it; 0 where it is not known
	// Open works during the visit that the entry was passed to.
	Open func() (io.ReadCloser, error)
	// Link opens the file where it lies, at any time. An archive's files get theirs from Roots.Linking.
	Link func(context.Context) (Linked, error)
	// Locate works during the visit, and is nil unless the file is in an archive from which it can be read by itself.
	Locate func() (Member, error)
}

// Linked is one version of a file that is read in place. Release must follow.
// Once the file has changed or gone, reads fail with source_changed.
type Linked struct {
	*source.Source
	Link
}

// Link names one version of a file below a root. It holds no secret.
type Link struct {
	Place   string  `json:"place"`            // a file, s3, http or https URL
	Version string  `json:"version"`          // empty if the server tells none
	Member  *Member `json:"member,omitempty"` // set if that file is an archive, and the link is to one within
}

// ID stands for the file's content, as the SHA-256 of a file that was copied does.
func (l Link) ID() string {
	text := "link\n" + l.Place + "\n" + l.Version
	if l.Member != nil {
		text += fmt.Sprint("\n", l.Member.Offset)
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(text)))
}

// changed gives the error for a read that found another version, if err is nil, or that failed with err.
func changed(place string, err error) error {
	switch {
	case err == nil:
		return fault.New(fault.SourceChanged, "the file %s has changed since it was linked or opened: link it again, which gives a new image", place)
	case fault.CodeOf(err) == fault.NotFound:
		return fault.New(fault.SourceChanged, "the file %s has gone since it was linked or opened: link it again where it is now, which gives a new image", place)
	}
	return err
}

// linkRemote opens a file on a server. The errors of get must be fit to show.
// Requests for one place that may give different files, such as by their queries, need different variants.
func linkRemote(ctx context.Context, cache *remote.Cache, place, variant string, get remote.Getter) (Linked, error) {
	linkTo := func(version remote.Version) Link {
		if version.Tag == "" {
			return Link{Place: place}
		}
		return Link{Place: place, Version: fmt.Sprintf("%d %+q", version.Size, version.Tag)}
	}
	src, version, err := cache.Open(ctx, get,
		func(version remote.Version) string { return linkTo(version).ID() + variant },
		func(err error) error { return changed(place, err) })
	return Linked{src, linkTo(version)}, err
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
	return Entry{Name: name,
		Open: func() (io.ReadCloser, error) { return nil, err },
		Link: func(context.Context) (Linked, error) { return Linked{}, err }}
}
