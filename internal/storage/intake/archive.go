package intake

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"io/fs"
	"strings"

	"github.com/subband-dev/subband/internal/fault"
)

// HeadBytes of a file tell whether it is an archive.
const HeadBytes = 4096

const (
	// An archive may expand to expansion times its size, or to freeBytes if that is more.
	expansion = 200
	freeBytes = 1 << 30
	// entriesPerFile leaves room for the folders and hidden files that are skipped.
	entriesPerFile = 4
	// directoryBytes bounds a zip's list of entries, which is held in memory.
	directoryBytes = 96 << 20
	tarBlock       = 512
)

// Format is a kind of archive.
type Format string

const (
	plainTar   Format = "tar"
	gzippedTar Format = "gzipped tar"
	zipFile    Format = "zip"
)

// Recognise returns the format of the archive that starts with head, or "".
func Recognise(head []byte) Format {
	if bytes.HasPrefix(head, []byte("PK\x03\x04")) || bytes.HasPrefix(head, []byte("PK\x05\x06")) {
		return zipFile
	}
	format := plainTar
	if inflated, err := gzip.NewReader(bytes.NewReader(head)); err == nil {
		head, _ = io.ReadAll(io.LimitReader(inflated, tarBlock)) // The head ends too soon, as it may.
		format = gzippedTar
	}
	if len(head) >= tarBlock && string(head[257:262]) == "ustar" {
		return format
	}
	return ""
}

// Limits is what one request may still bring in. Archives use it up.
type Limits struct {
	Files, MostFiles int
	Bytes, MostBytes int64
}

// Count admits one more file.
func (l *Limits) Count() error {
	if l.Files++; l.Files > l.MostFiles {
		return fault.New(fault.TooLarge, "the request holds more than %d files: send them in several requests", l.MostFiles)
	}
	return nil
}

// Archive is a tar, a gzipped tar or a zip.
type Archive struct {
	Format Format
	Data   io.ReaderAt
	Size   int64
}

// An entry's file has no Open if it is a folder.
type entry struct {
	Entry
	size uint64 // as declared, which the readers enforce
}

// Check reads the list of entries, so that a damaged or outsized archive is refused before any file is kept.
func (a Archive) Check(ctx context.Context, limits *Limits) error {
	entries, room := 0, uint64(max(freeBytes, expansion*a.Size))
	return a.each(ctx, func(e entry) error {
		if entries++; entries > entriesPerFile*limits.MostFiles {
			return fault.New(fault.TooLarge, "the archive has more than %d entries, folders included: split it", entriesPerFile*limits.MostFiles)
		}
		if e.size > uint64(limits.MostBytes-limits.Bytes) {
			return fault.OverLimit(fault.MaxUploadBytes, "the archive expands to more than the limit of %d bytes: split it", limits.MostBytes)
		}
		if e.size > room {
			return fault.New(fault.TooLarge, "the archive expands to more than %d times its size: pack its files without compression", expansion)
		}
		limits.Bytes, room = limits.Bytes+int64(e.size), room-e.size
		if e.skipped() {
			return nil
		}
		return limits.Count()
	})
}

// Walk visits the files of an archive that has passed Check, in its own order.
func (a Archive) Walk(ctx context.Context, visit func(Entry) error) error {
	return a.each(ctx, func(e entry) error {
		if e.skipped() {
			return nil
		}
		e.Name, e.Size = strings.TrimPrefix(e.Name, "./"), int64(e.size)
		return visit(e.Entry)
	})
}

func (e entry) skipped() bool { return e.Open == nil || Hidden(e.Name) }

func (a Archive) each(ctx context.Context, visit func(entry) error) error {
	data := &watched{ReaderAt: a.Data, ctx: ctx, left: 1 << 62}
	if a.Format == zipFile {
		return a.eachOfZip(data, visit)
	}
	file := io.NewSectionReader(data, 0, a.Size)
	if a.Format == plainTar {
		stream := &tarStream{Reader: file}
		return a.eachOfTar(data, tar.NewReader(seekingStream{stream, file}), stream, visit)
	}
	inflated, err := gzip.NewReader(bufio.NewReaderSize(file, 256<<10))
	if err != nil {
		return a.damaged(data, err)
	}
	// Headers and padding count too, or a stream of nothing else could run for hours.
	limited := &io.LimitedReader{R: inflated, N: 2 * max(freeBytes, expansion*a.Size)}
	stream := &tarStream{Reader: limited}
	if err := a.eachOfTar(data, tar.NewReader(stream), stream, visit); err != nil {
		return err
	}
	return a.finishGzip(data, limited)
}

// A tarStream counts the bytes that the tar reader has taken, or skipped.
type tarStream struct {
	io.Reader
	offset int64
}

func (s *tarStream) Read(p []byte) (int, error) {
	n, err := s.Reader.Read(p)
	s.offset += int64(n)
	return n, err
}

// A seekingStream lets the tar reader skip the files that are not read.
type seekingStream struct {
	*tarStream
	file io.Seeker
}

func (s seekingStream) Seek(offset int64, whence int) (_ int64, err error) {
	s.offset, err = s.file.Seek(offset, whence)
	return s.offset, err
}

func (a Archive) eachOfTar(data *watched, entries *tar.Reader, stream *tarStream, visit func(entry) error) error {
	for end := int64(0); ; { // of the entry before
		header, err := entries.Next()
		if err == io.EOF && stream.offset-end >= tarBlock {
			return nil
		} else if err == io.EOF {
			return a.damaged(data, io.ErrUnexpectedEOF) // Without its closing block, files may be missing.
		} else if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return a.damaged(data, err)
		}
		start := stream.offset
		e := entry{Entry{Name: header.Name}, uint64(max(header.Size, 0))}
		switch header.Typeflag {
		case tar.TypeDir, tar.TypeXGlobalHeader:
		case tar.TypeReg, tar.TypeGNUSparse, tar.TypeCont:
			e.Open = func() (io.ReadCloser, error) { return a.content(data, io.NopCloser(entries)), nil }
			if a.Format == plainTar && isDense(header) {
				e.Locate = func() (Member, error) {
					return a.checked(data, Member{Offset: start, Packed: header.Size, Size: header.Size})
				}
			}
		default:
			e.Entry = refused(e.Name, errNotPlain)
		}
		if err := visit(e); err != nil {
			return err
		}
		if end = start + header.Size; !isDense(header) { // Only reading it tells how many bytes it takes.
			if _, err := io.Copy(io.Discard, entries); err != nil {
				return a.damaged(data, err)
			}
			end = stream.offset
		}
	}
}

// isDense reports whether an entry takes as many bytes in the archive as its header says.
func isDense(header *tar.Header) bool {
	for key := range header.PAXRecords {
		if strings.HasPrefix(key, "GNU.sparse.") {
			return false
		}
	}
	return header.Typeflag == tar.TypeReg
}

// finishGzip reads on to gzip's checksum.
func (a Archive) finishGzip(data *watched, stream *io.LimitedReader) error {
	_, err := io.Copy(io.Discard, stream)
	if stream.N == 0 {
		return fault.New(fault.TooLarge, "the archive expands to more than %d times its size: pack it again", expansion)
	}
	if errors.Is(err, gzip.ErrHeader) {
		return nil // Only padding follows, as some tars write it to a pipe.
	}
	return a.damaged(data, err)
}

var errNotPlain = fault.New(fault.InvalidRequest, "this entry is a link or a device, not a file: pack the file itself, as tar --dereference --hard-dereference does")

func (a Archive) eachOfZip(data *watched, visit func(entry) error) error {
	data.left = directoryBytes
	entries, err := zip.NewReader(data, a.Size)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return a.damaged(data, err)
	}
	data.left = 1 << 62
	for _, f := range entries.File {
		e := entry{Entry{Name: f.Name}, f.UncompressedSize64}
		switch mode := f.Mode(); {
		case mode.IsDir() || strings.HasSuffix(f.Name, `\`):
		case mode&fs.ModeSymlink != 0:
			e.Entry = refused(e.Name, errNotPlain)
		case f.Flags&1 != 0:
			e.Entry = refused(e.Name, fault.New(fault.UnsupportedFeature, "this entry is encrypted: pack it without a password"))
		case f.Method != zip.Store && f.Method != zip.Deflate:
			e.Entry = refused(e.Name, fault.New(fault.UnsupportedFeature, "this entry has zip's compression method %d: pack it stored or deflated", f.Method))
		default:
			e.Open = func() (io.ReadCloser, error) {
				content, err := f.Open()
				return a.content(data, content), a.damaged(data, err)
			}
			e.Locate = func() (Member, error) {
				offset, err := f.DataOffset()
				if err != nil {
					return Member{}, a.damaged(data, err)
				}
				return a.checked(data, Member{offset, int64(f.CompressedSize64), int64(f.UncompressedSize64), f.Method == zip.Deflate, &f.CRC32})
			}
		}
		if err := visit(e); err != nil {
			return err
		}
	}
	return nil
}

// checked refuses a member that its archive cannot hold. Deflate expands at most 1,032 times.
func (a Archive) checked(data *watched, m Member) (Member, error) {
	switch {
	case m.Offset < 0 || m.Packed < 0 || m.Offset > a.Size || m.Packed > a.Size-m.Offset:
		return m, a.damaged(data, io.ErrUnexpectedEOF)
	case m.Size < 0 || m.Size/1032 > m.Packed || !m.Deflated && m.Size != m.Packed:
		return m, a.damaged(data, zip.ErrFormat)
	}
	return m, nil
}

// damaged blames the archive for err, unless its bytes could not be read.
func (a Archive) damaged(data *watched, err error) error {
	switch {
	case err == nil:
		return nil
	case data.err != nil:
		return data.err
	case errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF):
		return fault.New(fault.Truncated, "the %s archive is cut short: pack or copy it again", a.Format)
	}
	return fault.New(fault.Malformed, "the %s archive is damaged or cut short (%v): pack or copy it again", a.Format, err)
}

func (a Archive) content(data *watched, from io.ReadCloser) io.ReadCloser {
	return content{from, func(err error) error { return a.damaged(data, err) }}
}

type content struct {
	io.ReadCloser
	explain func(error) error
}

func (c content) Read(p []byte) (int, error) {
	n, err := c.ReadCloser.Read(p)
	if !errors.Is(err, io.EOF) {
		err = c.explain(err)
	}
	return n, err
}

// watched remembers a failure to read, and stops after left bytes or when ctx ends.
type watched struct {
	io.ReaderAt
	ctx  context.Context
	left int64
	err  error
}

func (w *watched) ReadAt(p []byte, offset int64) (n int, err error) {
	if w.left -= int64(len(p)); w.left < 0 {
		err = fault.New(fault.TooLarge, "the zip archive's list of entries takes more than %d bytes: split it", directoryBytes)
	} else if err = w.ctx.Err(); err == nil && offset < 0 {
		return 0, zip.ErrFormat
	} else if err == nil {
		n, err = w.ReaderAt.ReadAt(p, offset)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		w.err = err
	}
	return n, err
}
