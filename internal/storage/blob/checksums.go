package blob

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"sync"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/storage/source"
)

// A blob's checksums are the CRC-32C of each rangeBytes of it, little-endian, one after another.
// They are kept in its row, so that the blob itself stays the file that was sent.
const (
	rangeBytes    = 4 << 10 // a page of the operating system's cache, so that rounding a read up to it is cheap
	checksumBytes = crc32.Size

	// SegmentBytes of checksums are loaded at a time. They cover 64 MiB.
	SegmentBytes = 64 << 10
	segmentCover = SegmentBytes / checksumBytes * rangeBytes

	// pieceBytes are read and checked at a time, and stay in the processor's cache meanwhile.
	pieceBytes = 256 << 10
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	piecePool  = sync.Pool{New: func() any { return new([pieceBytes]byte) }}

	errResized = errors.New("its size has changed")
)

func appendChecksums(checksums, data []byte) []byte {
	for part := range slices.Chunk(data, rangeBytes) {
		checksums = binary.LittleEndian.AppendUint32(checksums, crc32.Checksum(part, castagnoli))
	}
	return checksums
}

// Expected is what a blob must hold.
type Expected struct {
	Key  string
	Size int64
	// Checksums returns the SegmentBytes of checksums from segment*SegmentBytes on, or fewer at the end.
	// If it is nil, only the size is checked.
	Checksums func(segment int64) ([]byte, error)
	// What and Remedy word the error for damage: "the stored bytes of What have changed: Remedy".
	What, Remedy string
}

func (e Expected) damaged(cause string) error {
	return fault.New(fault.StorageDamaged, "the stored bytes of %s have changed (%s): %s", e.What, cause, e.Remedy)
}

// Source reads a blob, touching the storage only when first asked. Every byte that it gives has been
// checked, and a read of damaged ones fails with storage_damaged. Release must follow.
func (s *Store) Source(ctx context.Context, e Expected) *source.Source {
	r := &checkedReader{Expected: e, medium: s.medium, stored: s.medium.open(ctx, e.Key, e.Size)}
	if r.stored.Remote() {
		return source.FromReaderAt(remoteCheckedReader{r}, e.Size)
	}
	return source.FromReaderAt(r, e.Size)
}

type checkedReader struct {
	Expected
	medium medium
	stored *source.Source
}

type remoteCheckedReader struct{ *checkedReader }

func (r remoteCheckedReader) Prefetch(ranges []source.Range) { r.stored.Prefetch(ranges...) }

// ReadAt relies on its Source to keep reads within the blob. Bytes are checked in a buffer
// of ours, because p may be a device's memory, which is slow to read back.
func (r *checkedReader) ReadAt(p []byte, offset int64) (n int, err error) {
	if len(p) > pieceBytes {
		r.stored.Prefetch(source.Range{Offset: offset, Length: int64(len(p))})
	} else if r.Size <= pieceBytes && r.stored.Remote() { // One request for all of it is sooner than one for each header.
		r.stored.Prefetch(source.Range{Length: r.Size})
	}
	piece := piecePool.Get().(*[pieceBytes]byte)
	defer piecePool.Put(piece)
	last := min(roundDown(offset+int64(len(p))+rangeBytes-1, rangeBytes), r.Size)
	for start := roundDown(offset, rangeBytes); n < len(p); {
		end := min(start+pieceBytes, last, roundDown(start, segmentCover)+segmentCover)
		data := piece[:end-start]
		if err := r.readChecked(data, start); err != nil {
			return 0, err
		}
		n += copy(p[n:], data[offset+int64(n)-start:])
		start = end
	}
	return n, nil
}

func roundDown(n, unit int64) int64 { return n - n%unit }

// readChecked reads whole ranges within one segment.
func (r *checkedReader) readChecked(data []byte, offset int64) error {
	var checksums []byte
	if r.Checksums != nil {
		segment, err := r.Checksums(offset / segmentCover)
		if err != nil {
			return err
		}
		checksums = segment[min(offset%segmentCover/rangeBytes*checksumBytes, int64(len(segment))):]
	}
	err := r.readAndCompare(data, offset, checksums)
	if fault.CodeOf(err) == fault.StorageDamaged && r.stored.Remote() {
		// The damage may be only in our cache, if it happened on the way or has been repaired since.
		r.medium.forget(r.Key)
		err = r.readAndCompare(data, offset, checksums)
	}
	return err
}

func (r *checkedReader) readAndCompare(data []byte, offset int64, checksums []byte) error {
	if _, err := r.stored.ReadAt(data, offset); errors.Is(err, errResized) {
		return r.damaged(errResized.Error())
	} else if err != nil || r.Checksums == nil {
		return err
	}
	for part := range slices.Chunk(data, rangeBytes) {
		if len(checksums) < checksumBytes || binary.LittleEndian.Uint32(checksums) != crc32.Checksum(part, castagnoli) {
			return r.damaged(fmt.Sprintf("the %d bytes from offset %d fail their checksum", len(part), offset))
		}
		checksums, offset = checksums[checksumBytes:], offset+rangeBytes
	}
	return nil
}

func (r *checkedReader) Release() { r.stored.Release() }

// Confirm reads a whole blob from storage, and returns its checksums if its SHA-256 is the digest.
func (s *Store) Confirm(ctx context.Context, e Expected, digest string) (checksums []byte, err error) {
	hash := sha256.New()
	err = s.scan(ctx, e.Key, e.Size, func(data []byte) {
		hash.Write(data)
		checksums = appendChecksums(checksums, data)
	})
	switch {
	case errors.Is(err, errResized):
		return nil, e.damaged(errResized.Error())
	case err != nil:
		return nil, err
	case hex.EncodeToString(hash.Sum(nil)) != digest:
		return nil, e.damaged("their SHA-256 is not the id")
	}
	return checksums, nil
}

// matches reports whether a blob can be read, and has these checksums.
func (s *Store) matches(ctx context.Context, key string, size int64, checksums []byte) bool {
	var found []byte
	err := s.scan(ctx, key, size, func(data []byte) { found = appendChecksums(found, data) })
	return err == nil && bytes.Equal(found, checksums)
}

// scan visits the pieces of a blob in order, as the storage holds them now.
func (s *Store) scan(ctx context.Context, key string, size int64, visit func([]byte)) error {
	s.medium.forget(key)
	stored := s.medium.open(ctx, key, size)
	defer stored.Release()
	piece := piecePool.Get().(*[pieceBytes]byte)
	defer piecePool.Put(piece)
	for offset := int64(0); offset < size && ctx.Err() == nil; offset += pieceBytes {
		data := piece[:min(pieceBytes, size-offset)]
		if _, err := stored.ReadAt(data, offset); err != nil {
			return err
		}
		visit(data)
	}
	return ctx.Err()
}
