package cli

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/storage/intake"
	"github.com/subband-dev/subband/internal/storage/source"
)

// file is an input's bytes.
type file struct {
	*source.Source
	closer io.Closer    // or nil
	link   *intake.Link // of a file that is read from a server
}

const (
	// wholeBytes is the size up to which one read of everything beats many small ones.
	wholeBytes = 256 << 10
	// spoolBytes is the most of a stream that is kept in memory.
	spoolBytes = 8 << 20
	// maxHeldFiles stay open while their batch runs. A batch may have more files than a process has descriptors.
	maxHeldFiles = 16
)

var heldFiles = semaphore.NewWeighted(maxHeldFiles)

// heldFile is one of heldFiles.
type heldFile struct{ *os.File }

func (f heldFile) Close() error {
	err := f.File.Close()
	if !errors.Is(err, os.ErrClosed) {
		heldFiles.Release(1)
	}
	return err
}

// reopened is a file that is opened for each read.
type reopened struct {
	name string
	info os.FileInfo
}

func (r reopened) ReadAt(p []byte, offset int64) (int, error) {
	f, err := os.Open(r.name)
	if err != nil {
		return 0, unreadable(err)
	}
	defer func() { _ = f.Close() }() // It was only read.
	if now, err := f.Stat(); err != nil {
		return 0, unreadable(err)
	} else if !os.SameFile(r.info, now) {
		return 0, unreadable(errors.New("another file took its place while it was read"))
	}
	return f.ReadAt(p, offset)
}

func openFile(name string) (*file, error) {
	opened, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	info, err := opened.Stat()
	if err == nil && info.Size() > wholeBytes && heldFiles.TryAcquire(1) {
		return &file{Source: source.FromReaderAt(opened, info.Size()), closer: heldFile{opened}}, nil
	}
	defer func() { _ = opened.Close() }()
	if err != nil {
		return nil, err
	}
	if info.Size() > wholeBytes {
		return &file{Source: source.FromReaderAt(reopened{name, info}, info.Size())}, nil
	}
	data := make([]byte, info.Size())
	if _, err := io.ReadFull(opened, data); err != nil {
		return nil, err
	}
	return &file{Source: source.FromBytes(data)}, nil
}

// spool reads a stream to its end: into memory, or into a temporary file that has no name and so cannot be left behind.
func spool(stream io.Reader) (*file, error) {
	head, err := io.ReadAll(io.LimitReader(stream, spoolBytes))
	if err != nil {
		return nil, err
	} else if len(head) < spoolBytes {
		return &file{Source: source.FromBytes(head)}, nil
	}
	temporary, err := os.CreateTemp("", "subband-")
	if err != nil {
		return nil, err
	}
	var size int64
	if err = os.Remove(temporary.Name()); err == nil {
		size, err = io.Copy(temporary, io.MultiReader(bytes.NewReader(head), stream))
	}
	if err != nil {
		return nil, errors.Join(err, temporary.Close())
	}
	return &file{Source: source.FromReaderAt(temporary, size), closer: temporary}, nil
}

// close takes a nil file too.
func (f *file) close() {
	if f != nil && f.closer != nil {
		_ = f.closer.Close() // It was only read.
	}
}

// share keeps the file open until the closer that it returns is closed too.
func (f *file) share() io.Closer {
	own, isShared := f.closer.(*sharer)
	if !isShared {
		own = &sharer{closer: f.closer, open: new(atomic.Int32)}
		own.open.Add(1)
		f.closer = own
	}
	own.open.Add(1)
	return &sharer{closer: own.closer, open: own.open}
}

// A sharer is one of several users of a file, the last of which closes it.
type sharer struct {
	closer io.Closer // or nil
	open   *atomic.Int32
	closed atomic.Bool
}

func (s *sharer) Close() error {
	if s.closed.Swap(true) || s.open.Add(-1) > 0 || s.closer == nil {
		return nil
	}
	return s.closer.Close()
}

type closers []io.Closer

func (all closers) Close() (err error) {
	for _, c := range all {
		err = errors.Join(err, c.Close())
	}
	return err
}

// archiveFormat leaves a failure to read for the file's own reader to meet and report.
func (f *file) archiveFormat() intake.Format {
	head, _ := f.View(source.Range{Length: min(intake.HeadBytes, f.Size())}, nil)
	return intake.Recognise(head)
}

// id is the one that the server would give the file: for a URL, if it were linked, which spares reading all of it.
// A stack has none, since that would take reading all its members.
func (f *file) id(ctx context.Context) (string, error) {
	if f.Parts() > 0 {
		return "", nil
	}
	if f.link != nil {
		return f.link.ID(), nil
	}
	return engine.FileSHA256(ctx, f.Source)
}
