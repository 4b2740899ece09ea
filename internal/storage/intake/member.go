package intake

import (
	"bufio"
	"compress/flate"
	"context"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"sync"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/memory"
	"github.com/subband-dev/subband/internal/storage/source"
)

// Member is where a file lies in a zip or a plain tar. Links store it as JSON, so fields may be added but not changed.
type Member struct {
	Offset   int64   `json:"offset"`
	Packed   int64   `json:"packed"` // the bytes that it takes there
	Size     int64   `json:"size"`
	Deflated bool    `json:"deflated,omitempty"`
	CRC      *uint32 `json:"crc,omitempty"` // a tar has none
}

// Open reads the member where it lies. A deflated one is inflated into the scratch once more than its head is read.
// With check, a stored one is then read through for its checksum, which a deflated one always is.
func (m Member) Open(ctx context.Context, archive *source.Source, scratch *Scratch, check bool) *source.Source {
	packed := archive.Section(source.Range{Offset: m.Offset, Length: m.Packed})
	if !m.Deflated && (!check || m.CRC == nil) {
		return packed
	}
	return source.FromReaderAt(&unpacker{Member: m, ctx: ctx, packed: packed, scratch: scratch}, m.Size)
}

// Confirm compares a member that was opened without check with its checksum, if it has one that its reads do not try.
func (m Member) Confirm(ctx context.Context, opened *source.Source) error {
	if m.Deflated || m.CRC == nil {
		return nil
	}
	return (&unpacker{Member: m, ctx: ctx, packed: opened}).unpack()
}

// Scratch is one temporary file for any number of inflated members. It is made when the first needs it.
type Scratch struct {
	folder string // or else the system's

	mu    sync.Mutex
	file  *os.File
	size  int64
	links int // that are open; the last closes the file
}

// NewScratch serves all the links of one request, which may be more than a process has descriptors.
func (r *Roots) NewScratch() *Scratch { return &Scratch{folder: r.TempFolder} }

func (s *Scratch) reserve(bytes int64) (_ *os.File, offset int64, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil {
		if s.file, err = memory.TempFile(s.folder); err != nil {
			return nil, 0, err
		}
	}
	if err := memory.CheckDisk(s.file, bytes); err != nil {
		return nil, 0, err
	}
	s.size += bytes
	return s.file, s.size - bytes, nil
}

// Close ends the reading of the members that were inflated.
func (s *Scratch) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.close()
}

func (s *Scratch) close() error {
	file := s.file
	if s.file, s.size = nil, 0; file == nil {
		return nil
	}
	return file.Close()
}

func (s *Scratch) countLinks(more int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.links += more; s.links == 0 {
		_ = s.close() // Nothing of it is kept.
	}
}

// An unpacker goes through all of a member before it gives any byte but through Head.
type unpacker struct {
	Member
	ctx     context.Context
	packed  *source.Source
	scratch *Scratch

	once     sync.Once
	unpacked io.ReaderAt
	err      error
}

// stream gives the member's bytes. Its errors are those of packed, or else the member's fault.
func (u *unpacker) stream(bufferBytes int) (stream io.Reader, explain func(error) error) {
	data := &watched{ReaderAt: u.packed, ctx: u.ctx, left: 1 << 62}
	stream = bufio.NewReaderSize(io.NewSectionReader(data, 0, u.Packed), bufferBytes)
	if u.Deflated {
		stream = flate.NewReader(stream)
	}
	return stream, func(err error) error { return Archive{Format: zipFile}.damaged(data, err) }
}

// Head implements source.Streamed.
func (u *unpacker) Head(p []byte) error {
	stream, explain := u.stream(len(p))
	_, err := io.ReadFull(stream, p)
	return explain(err)
}

func (u *unpacker) ReadAt(p []byte, offset int64) (int, error) {
	if u.once.Do(func() { u.err = u.unpack() }); u.err != nil {
		return 0, u.err
	}
	return u.unpacked.ReadAt(p, offset)
}

func (u *unpacker) unpack() error {
	sum := crc32.NewIEEE()
	to := io.Writer(sum)
	if u.unpacked = u.packed; u.Deflated {
		file, offset, err := u.scratch.reserve(u.Size)
		if err != nil {
			return err
		}
		to, u.unpacked = io.MultiWriter(sum, io.NewOffsetWriter(file, offset)), io.NewSectionReader(file, offset, u.Size)
	}
	stream, explain := u.stream(int(min(u.Packed, 1<<20)))
	if _, err := io.CopyN(to, content{io.NopCloser(stream), explain}, u.Size); errors.Is(err, io.EOF) {
		return explain(err)
	} else if err != nil {
		return err
	}
	if u.CRC != nil && sum.Sum32() != *u.CRC {
		return explain(errors.New("a file fails its checksum"))
	}
	return nil
}

// linkMember opens a member of an archive that has been linked, and takes the archive over.
func linkMember(ctx context.Context, archive Linked, m *Member, scratch *Scratch) Linked {
	scratch.countLinks(1)
	link := archive.Link
	link.Member = m
	return Linked{m.Open(ctx, archive.Source, scratch, false).Holding(sync.OnceFunc(func() {
		archive.Release()
		scratch.countLinks(-1)
	})), link}
}

// Linking gives the entry of a linked archive its Link.
func (r *Roots) Linking(archive Link, e Entry, scratch *Scratch) Entry {
	if e.Link != nil { // It has been refused.
		return e
	}
	if e.Locate == nil {
		return refused(e.Name, fault.New(fault.UnsupportedFeature, "this entry can be reached only through all those before it: copy the archive, without link=true"))
	}
	member, err := e.Locate()
	if err != nil {
		return refused(e.Name, err)
	}
	archive.Member = &member
	e.Link = func(ctx context.Context) (Linked, error) { return r.Open(ctx, archive, scratch) }
	return e
}
