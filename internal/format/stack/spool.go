package stack

import (
	"crypto/sha256"
	"encoding/hex"
	"io"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/storage/source"
)

// A Spool copies files that can be read only in turn, as an archive's are, end to end into one temporary file.
type Spool struct {
	files  []File
	places []source.Range
	size   int64
}

// Copy writes a file to the temporary one. Its ID is its SHA-256. It returns an error only if that is not the file's own.
func (s *Spool) Copy(to io.Writer, name string, open func() (io.ReadCloser, error)) error {
	content, err := open()
	var size int64
	digest := sha256.New()
	if err == nil {
		size, err = io.Copy(io.MultiWriter(to, digest), content)
		_ = content.Close() // It was only read.
	}
	if err != nil && (fault.CodeOf(err) == "" || fault.IsTransient(err)) {
		return err
	}
	s.files = append(s.files, File{Name: name, ID: hex.EncodeToString(digest.Sum(nil)), Err: err})
	s.places, s.size = append(s.places, source.Range{Offset: s.size, Length: size}), s.size+size
	return nil
}

// Files gives those that were copied their sources, which read the temporary file.
func (s *Spool) Files(written io.ReaderAt) []File {
	for i, place := range s.places {
		s.files[i].Source = source.FromReaderAt(io.NewSectionReader(written, place.Offset, place.Length), place.Length)
	}
	return s.files
}
