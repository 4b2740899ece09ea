package codestream

import (
	"fmt"
	"os"
	"slices"

	"github.com/subband-dev/subband/internal/memory"
)

// pageBytes is more than any HT block has, so none needs two pages.
const pageBytes = 256 << 10

// Spool holds a Writer's coded bytes. The zero value keeps them all in memory.
type Spool struct {
	// Bytes beyond MemoryBytes go to a temporary file in Folder, or in the system's if that is empty.
	MemoryBytes int64
	Folder      string

	pages   [][]byte // nil for those in the file, which has each at its own offset
	file    *os.File
	scratch []byte
}

func (s *Spool) add(data []byte) (offset int64, err error) {
	last := len(s.pages) - 1
	if last < 0 || len(s.pages[last])+len(data) > pageBytes {
		var page []byte // the first grows as needed, since most files are small
		if last >= 0 {
			if page, err = s.retire(last); err != nil {
				return 0, fmt.Errorf("spooling code-blocks: %w", err)
			}
		}
		s.pages, last = append(s.pages, page), last+1
	}
	offset = int64(last)*pageBytes + int64(len(s.pages[last]))
	s.pages[last] = append(s.pages[last], data...)
	return offset, nil
}

// retire moves a full page to the file if memory has no room for it, and returns an empty one.
func (s *Spool) retire(number int) (empty []byte, err error) {
	offset := int64(number) * pageBytes
	if s.MemoryBytes == 0 || offset < s.MemoryBytes {
		return make([]byte, 0, pageBytes), nil
	}
	if s.file == nil {
		if s.file, err = memory.TempFile(s.Folder); err != nil {
			return nil, err
		}
	}
	page := s.pages[number]
	if err := memory.CheckDisk(s.file, int64(len(page))); err != nil {
		return nil, err
	}
	if _, err := s.file.WriteAt(page, offset); err != nil {
		return nil, err
	}
	s.pages[number] = nil
	return page[:0], nil
}

// read returns bytes that last until the next call.
func (s *Spool) read(offset int64, length int) ([]byte, error) {
	if page := s.pages[offset/pageBytes]; page != nil {
		return page[offset%pageBytes:][:length], nil
	}
	s.scratch = slices.Grow(s.scratch[:0], length)[:length]
	_, err := s.file.ReadAt(s.scratch, offset)
	return s.scratch, err
}

// Close releases the bytes.
func (s *Spool) Close() error {
	file := s.file
	if s.pages, s.file = nil, nil; file == nil {
		return nil
	}
	return file.Close()
}
