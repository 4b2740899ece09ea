package blob

import (
	"errors"
	"hash"
	"os"

	"golang.org/x/sync/errgroup"
)

// A spool gathers writes in memory. Past memoryBytes it moves to a file, hashing and writing
// one buffer while the next one fills.
type spool struct {
	folder string
	hash   hash.Hash
	size   int64

	filling, draining []byte
	file              *os.File
	work              errgroup.Group
}

func (s *spool) Write(p []byte) (written int, err error) {
	for len(p) > 0 {
		if len(s.filling) == memoryBytes {
			if err := s.drain(); err != nil {
				return written, err
			}
		}
		n := min(len(p), memoryBytes-len(s.filling))
		s.filling, p = append(s.filling, p[:n]...), p[n:]
		written += n
		s.size += int64(n)
	}
	return written, nil
}

func (s *spool) drain() (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp(s.folder, ""); err != nil {
			return err
		}
	}
	if err := s.work.Wait(); err != nil {
		return err
	}
	full := s.filling
	s.filling, s.draining = s.draining[:0], full
	s.work.Go(func() error { _, err := s.hash.Write(full); return err })
	s.work.Go(func() error { _, err := s.file.Write(full); return err })
	return nil
}

func (s *spool) finish() error {
	if s.file == nil {
		_, err := s.hash.Write(s.filling)
		return err
	}
	return errors.Join(s.drain(), s.work.Wait(), s.file.Close())
}
