package memory

import (
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/subband-dev/subband/internal/fault"
)

// Spill is zeroed room for samples in a temporary file, for those that no pool has memory for. The file is mapped,
// so decoders and writers use it as any other slice, and the system keeps only what is being touched in memory.
type Spill struct {
	mapping []byte
	used    atomic.Int64
	stop    chan struct{}
	evictor sync.WaitGroup
}

// evictInterval bounds the resident part of a spill to what the process can touch in that time.
const evictInterval = 25 * time.Millisecond

// NewSpill takes the disk space at once, since a mapping cannot report that the disk is full.
func NewSpill(folder string, bytes int64) (*Spill, error) {
	file, err := TempFile(folder)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // The mapping keeps it.
	if err := takeDisk(file, bytes); err != nil {
		return nil, err
	}
	s := &Spill{stop: make(chan struct{})}
	if s.mapping, err = unix.Mmap(int(file.Fd()), 0, int(bytes), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED); err != nil {
		spilledBytes.Add(-bytes)
		return nil, err
	}
	s.evictor.Go(s.evict)
	return s, nil
}

var (
	takingDisk   sync.Mutex
	spilledBytes atomic.Int64 // of the open spills
)

// takeDisk adds to spilledBytes, unless it fails. Its error is a QueueFull if the end of other spills would make room.
func takeDisk(file *os.File, bytes int64) error {
	takingDisk.Lock()
	defer takingDisk.Unlock()
	others := spilledBytes.Load()
	err := CheckDisk(file, bytes)
	if err != nil && others > 0 && CheckDisk(file, max(bytes-others, 0)) == nil {
		return fault.New(fault.QueueFull, "other large outputs hold the room on disk that this one needs: try again shortly, with fewer at once")
	}
	if err == nil {
		err = reserve(file, bytes)
	}
	if err == nil {
		spilledBytes.Add(bytes)
	}
	return err
}

// evict hands the pages that have been touched back to the system's file cache.
func (s *Spill) evict() {
	ticker := time.NewTicker(evictInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			_ = unix.Madvise(s.mapping, unix.MADV_DONTNEED) // It is only advice.
		case <-s.stop:
			return
		}
	}
}

// alignment suits every sample type.
const alignment = 8

// Padding is the most that so many allocations waste.
func Padding(allocations int) int64 { return alignment * int64(allocations) }

// Allocate gives the next bytes. Work that is tried again allocates again, so what the spill has no room for comes from the heap.
func (s *Spill) Allocate(bytes int) []byte {
	size := int64(bytes+alignment-1) &^ (alignment - 1)
	end := s.used.Add(size)
	if end > int64(len(s.mapping)) {
		return make([]byte, bytes)
	}
	return s.mapping[end-size:][:bytes:bytes]
}

// Close ends the life of all that Allocate gave.
func (s *Spill) Close() {
	close(s.stop)
	s.evictor.Wait()
	_ = unix.Munmap(s.mapping) // It fails only for what is no mapping.
	spilledBytes.Add(-int64(len(s.mapping)))
}

// Copying keeps a writer from seeing a spill's bytes themselves. An HTTP/2 stream that is reset may still
// read what it was given after Write has returned.
func Copying(w io.Writer) io.Writer { return &copier{w, make([]byte, 256<<10)} }

type copier struct {
	to     io.Writer
	buffer []byte
}

func (c *copier) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		var n int
		n, err = c.to.Write(c.buffer[:copy(c.buffer, p[written:])])
		written += n
	}
	return written, err
}

func writeZeros(file *os.File, bytes int64) error {
	zeros := make([]byte, 1<<20)
	for ; bytes > 0; bytes -= int64(len(zeros)) {
		if _, err := file.Write(zeros[:min(bytes, int64(len(zeros)))]); err != nil {
			return err
		}
	}
	return nil
}
