package blob

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/storage/bucket"
	"github.com/subband-dev/subband/internal/storage/remote"
	"github.com/subband-dev/subband/internal/storage/source"
	"github.com/subband-dev/subband/internal/testkit/buckettest"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, root string) *Store {
	s, err := Open(root)
	must(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func stage(t *testing.T, s *Store, size int) ([]byte, *Staged) {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	staged, err := s.Stage(func(w io.Writer) error {
		for piece := range slices.Chunk(data, 70_001) {
			if _, err := w.Write(piece); err != nil {
				return err
			}
		}
		return nil
	})
	must(t, err)
	return data, staged
}

func unfinished(t *testing.T, root string) int {
	files, err := filepath.Glob(filepath.Join(root, "staging", "*", "*"))
	must(t, err)
	return len(files)
}

func TestFolder(t *testing.T) {
	root := filepath.Join(t.TempDir(), "not", "there")
	roundTrip(t, open(t, root), root)
}

func TestBucket(t *testing.T) {
	root := t.TempDir()
	s, err := OpenBucket(t.Context(), buckettest.Start(t).Location(t, "some/prefix"), root, remote.NewCache(2<<20))
	must(t, err)
	defer func() { must(t, s.Close()) }()
	roundTrip(t, s, root)
	t.Run("damage", func(t *testing.T) { damageAndRepair(t, s) })
}

func read(t *testing.T, s *Store, key string, staged *Staged) *source.Source {
	src := s.Source(t.Context(), Expected{Key: key, Size: staged.Size, Checksums: func(segment int64) ([]byte, error) {
		return staged.Checksums[segment*SegmentBytes : min((segment+1)*SegmentBytes, int64(len(staged.Checksums)))], nil
	}})
	t.Cleanup(src.Release)
	return src
}

func publish(t *testing.T, s *Store, key string, staged *Staged) {
	t.Helper()
	must(t, s.Publish(map[string]*Staged{key: staged}))
	staged.Discard()
}

func roundTrip(t *testing.T, s *Store, root string) {
	must(t, s.Ping(t.Context()))
	// The last goes to a bucket in several parts.
	for _, size := range []int{1, pieceBytes + 1, MemoryBytes, MemoryBytes + 1, 17*MemoryBytes + 5} {
		data, staged := stage(t, s, size)
		if want := fmt.Sprintf("%x", sha256.Sum256(data)); staged.Digest != want || staged.Size != int64(size) {
			t.Errorf("size %d: staged %d bytes as %s, want %s", size, staged.Size, staged.Digest, want)
		}
		key := "a/b/" + staged.Digest
		publish(t, s, key, staged)
		reader := read(t, s, key, staged)
		got, err := io.ReadAll(io.NewSectionReader(reader, 0, int64(size)))
		if reader.Release(); err != nil || !bytes.Equal(got, data) {
			t.Errorf("size %d: read back other bytes, %v", size, err)
		}
		if _, err := s.Source(t.Context(), Expected{Key: key, Size: int64(size) + 1}).ReadAt(got[:1], 0); fault.CodeOf(err) != fault.StorageDamaged {
			t.Errorf("size %d: a blob that lost a byte gave %v", size, err)
		}
		if n, err := reader.ReadAt(got, int64(size/3)); !bytes.Equal(got[:n], data[size/3:]) || size > 1 && !errors.Is(err, io.EOF) {
			t.Errorf("size %d: a read past the end gave %d bytes, %v", size, n, err)
		}
		var listed []string
		must(t, s.List(t.Context(), "a", func(key string, _ time.Time) error { listed = append(listed, key); return nil }))
		must(t, errors.Join(s.Remove(key), s.Remove(key)))
		reader.Release()
		if _, err := reader.ReadAt(got[:1], 0); !errors.Is(err, os.ErrNotExist) || !slices.Equal(listed, []string{key}) {
			t.Errorf("size %d: listed %q, and a read after removal gave %v", size, listed, err)
		}
	}
	if n := unfinished(t, root); n != 0 {
		t.Errorf("%d files left in staging", n)
	}
}

func TestFailedStageLeavesNothing(t *testing.T) {
	root, broken := t.TempDir(), errors.New("broken")
	_, err := open(t, root).Stage(func(w io.Writer) error {
		_, err := w.Write(make([]byte, 3*MemoryBytes))
		return errors.Join(err, broken)
	})
	if !errors.Is(err, broken) || unfinished(t, root) != 0 {
		t.Errorf("error %v, %d files left", err, unfinished(t, root))
	}
}

func TestOpenSweepsOnlyAfterTheDead(t *testing.T) {
	root := t.TempDir()
	first := open(t, root)
	stage(t, first, 2*MemoryBytes)
	second := open(t, root)
	if must(t, second.SweepStaging()); unfinished(t, root) != 1 {
		t.Fatal("a living process lost its upload")
	}
	must(t, first.staging.Close()) // as death would
	if must(t, second.SweepStaging()); unfinished(t, root) != 0 {
		t.Error("a dead process's upload stayed")
	}
}

func TestDamageInAFolder(t *testing.T) { damageAndRepair(t, open(t, t.TempDir())) }

func damageAndRepair(t *testing.T, s *Store) {
	const flipped = 2*rangeBytes + 7
	for _, size := range []int{pieceBytes, 3*MemoryBytes + 1} {
		data, staged := stage(t, s, size)
		damaged := slices.Clone(data)
		damaged[flipped] ^= 1
		publish(t, s, "damaged/blob", s.StageBytes(damaged))

		src := read(t, s, "damaged/blob", staged)
		for _, r := range []source.Range{{Length: int64(size)}, {Offset: flipped - 7, Length: 1}} {
			if _, err := src.View(r, nil); fault.CodeOf(err) != fault.StorageDamaged {
				t.Errorf("size %d: reading %+v gave %v", size, r, err)
			}
		}
		if _, err := src.View(source.Range{Offset: 3 * rangeBytes, Length: 9}, nil); size > pieceBytes && err != nil {
			t.Errorf("size %d: a sound range gave %v", size, err)
		}
		expected := Expected{Key: "damaged/blob", Size: staged.Size}
		if _, err := s.Confirm(t.Context(), expected, staged.Digest); fault.CodeOf(err) != fault.StorageDamaged {
			t.Errorf("size %d: confirming gave %v", size, err)
		}

		publish(t, s, "damaged/blob", staged)
		if checksums, err := s.Confirm(t.Context(), expected, staged.Digest); err != nil || !bytes.Equal(checksums, staged.Checksums) {
			t.Errorf("size %d: after the repair, confirming gave other checksums, or %v", size, err)
		}
	}
}

func TestReadsAcrossPiecesAndSegments(t *testing.T) {
	s, r := open(t, t.TempDir()), rand.New(rand.NewPCG(1, 1))
	data, staged := stage(t, s, segmentCover+pieceBytes+3)
	publish(t, s, "large/blob", staged)
	src := read(t, s, "large/blob", staged)
	for range 200 {
		offset := segmentCover - 2*pieceBytes + r.Int64N(3*pieceBytes)
		wanted := source.Range{Offset: offset, Length: min(1+r.Int64N(1<<r.IntN(21)), staged.Size-offset)}
		if got, err := src.View(wanted, nil); err != nil || !bytes.Equal(got, data[offset:wanted.End()]) {
			t.Fatalf("%+v gave other bytes, or %v", wanted, err)
		}
	}
}

func TestPingWritesToABucketOnlyAfterAWriteHasFailed(t *testing.T) {
	var writes atomic.Int32
	var readOnly atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method == http.MethodGet:
			_, _ = io.WriteString(w, "<ListBucketResult></ListBucketResult>")
		case r.Method == http.MethodHead, readOnly.Load(): // AWS's answer to those who may list only a prefix
			w.WriteHeader(http.StatusForbidden)
		case r.Method == http.MethodPut:
			writes.Add(1)
		default:
			w.WriteHeader(http.StatusNoContent)
		}
	}))
	defer server.Close()
	location, err := bucket.Parse("s3://key:secret@blobs/team?endpoint="+server.URL, func(string) string { return "" })
	must(t, err)
	s, err := OpenBucket(t.Context(), location, t.TempDir(), remote.NewCache(0))
	must(t, err)
	defer func() { must(t, s.Close()) }()
	publish(t, s, "a", s.StageBytes([]byte("a")))
	if must(t, errors.Join(s.Ping(t.Context()), s.Ping(t.Context()))); writes.Load() != 1 {
		t.Errorf("one blob and two pings made %d writes", writes.Load())
	}
	readOnly.Store(true)
	if s.Publish(map[string]*Staged{"b": s.StageBytes([]byte("b"))}) == nil || s.Ping(t.Context()) == nil {
		t.Error("a bucket that refuses writes passed")
	}
	readOnly.Store(false)
	if must(t, errors.Join(s.Ping(t.Context()), s.Ping(t.Context()))); writes.Load() != 2 {
		t.Errorf("recovering made %d writes, want 1", writes.Load()-1)
	}
}

func TestASmallBlobInABucketTakesOneRequest(t *testing.T) {
	var gets atomic.Int32
	data := make([]byte, pieceBytes)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if path.Base(r.URL.Path) == "small" {
			gets.Add(1)
			w.Header().Set("ETag", `"1"`)
			http.ServeContent(w, r, "", time.Unix(1, 0), bytes.NewReader(data))
		} else if r.Method == http.MethodGet {
			_, _ = io.WriteString(w, "<ListBucketResult></ListBucketResult>")
		}
	}))
	defer server.Close()
	location, err := bucket.Parse("s3://key:secret@blobs/team?endpoint="+server.URL, func(string) string { return "" })
	must(t, err)
	s, err := OpenBucket(t.Context(), location, t.TempDir(), remote.NewCache(16<<20))
	must(t, err)
	defer func() { must(t, s.Close()) }()
	src := read(t, s, "small", s.StageBytes(data))
	for _, offset := range []int64{0, pieceBytes - 9, pieceBytes / 2} {
		_, err := src.ReadAt(make([]byte, 9), offset)
		must(t, err)
	}
	if n := gets.Load(); n != 1 {
		t.Errorf("three reads made %d requests", n)
	}
}

// BenchmarkReads shows what checksums add to reading a file that the operating system has cached.
func BenchmarkReads(b *testing.B) {
	s, err := Open(b.TempDir())
	if err != nil {
		b.Fatal(err)
	}
	defer func() { _ = s.Close() }()
	staged := s.StageBytes(make([]byte, segmentCover))
	if err := s.Publish(map[string]*Staged{"a/b": staged}); err != nil {
		b.Fatal(err)
	}
	checked := Expected{Key: "a/b", Size: staged.Size, Checksums: func(int64) ([]byte, error) { return staged.Checksums, nil }}
	for name, src := range map[string]*source.Source{"plain": s.medium.open(b.Context(), "a/b", staged.Size), "checked": s.Source(b.Context(), checked)} {
		b.Run(name, func(b *testing.B) {
			defer src.Release()
			p := make([]byte, 30_001)
			b.SetBytes(int64(len(p)))
			for offset := int64(0); b.Loop(); offset += int64(len(p)) {
				if _, err := src.ReadAt(p, offset%(staged.Size-int64(len(p)))); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
