package blob

import (
	"bytes"
	"errors"
	"hash"
	"io"
	"os"

	"golang.org/x/sync/errgroup"
)

// The disk starts on a file after each writeBackBytes, so that little is left for the flush at its end.
const writeBackBytes = 8 * MemoryBytes

// A spool gathers writes in memory. Past MemoryBytes it moves to a file, hashing and writing
// one buffer while the next one fills.
type spool struct {
	staging *staging
	size    int64

	// Only a file that may be kept is hashed, and sent on to the disk as it comes.
	hash      hash.Hash
	checksums []byte

	filling, draining []byte
	file              *os.File
	work, writeBack   errgroup.Group
}

// room returns where the next bytes go. A full buffer doubles, or grows by wanted, up to MemoryBytes.
func (s *spool) room(wanted int) ([]byte, error) {
	if len(s.filling) == MemoryBytes {
		if err := s.drain(); err != nil {
			return nil, err
		}
	}
	if have := len(s.filling); have == cap(s.filling) {
		size := min(max(have+wanted, 2*have, int(min(s.size, MemoryBytes))), MemoryBytes)
		s.filling = append(make([]byte, 0, size), s.filling...)
	}
	return s.filling[len(s.filling):cap(s.filling)], nil
}

func (s *spool) took(n int) {
	s.filling = s.filling[:len(s.filling)+n]
	s.size += int64(n)
}

func (s *spool) Write(p []byte) (written int, err error) {
	for written < len(p) {
		room, err := s.room(len(p) - written)
		if err != nil {
			return written, err
		}
		n := copy(room, p[written:])
		s.took(n)
		written += n
	}
	return written, nil
}

// ReadFrom saves a copy, and takes all that a socket holds in one call.
func (s *spool) ReadFrom(r io.Reader) (int64, error) {
	for before := s.size; ; {
		room, err := s.room(bytes.MinRead)
		if err == nil {
			var n int
			n, err = r.Read(room)
			s.took(n)
		}
		if errors.Is(err, io.EOF) {
			return s.size - before, nil
		} else if err != nil {
			return s.size - before, err
		}
	}
}

func (s *spool) drain() (err error) {
	if s.file == nil {
		if s.file, err = s.staging.create(); err != nil {
			return err
		}
	}
	if err := s.work.Wait(); err != nil {
		return err
	}
	full, end := s.filling, s.size
	s.filling, s.draining = s.draining[:0], full
	s.work.Go(func() error { s.digest(full); return nil })
	s.work.Go(func() error {
		if _, err := s.file.Write(full); err != nil || end%writeBackBytes != 0 {
			return err
		}
		if s.hash != nil {
			s.writeBack.TryGo(func() error { startWriteBack(s.file); return nil })
		}
		return s.staging.checkRoom()
	})
	return nil
}

// digest takes whole buffers, and then the rest, so that no checksum's range is split.
func (s *spool) digest(data []byte) {
	if s.hash != nil {
		s.hash.Write(data)
		s.checksums = appendChecksums(s.checksums, data)
	}
}

func (s *spool) finish() error {
	if s.file == nil {
		s.digest(s.filling)
		return nil
	}
	return errors.Join(s.drain(), s.work.Wait(), s.writeBack.Wait(), s.file.Close())
}
