package blob

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/subband-dev/subband/internal/testkit/buckettest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, root string) *Store {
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
	s, err := OpenBucket(t.Context(), buckettest.Start(t).Location(t, "some/prefix"), root, 2*pageBytes)
	must(t, err)
	defer func() { must(t, s.Close()) }()
	roundTrip(t, s, root)
}

func roundTrip(t *testing.T, s *Store, root string) {
	must(t, s.Ping(t.Context()))
	// The last goes to a bucket in several parts.
	for _, size := range []int{1, wholeBytes + 1, memoryBytes, memoryBytes + 1, 17*memoryBytes + 5} {
		data, staged := stage(t, s, size)
		if want := fmt.Sprintf("%x", sha256.Sum256(data)); staged.Digest != want || staged.Size != int64(size) {
			t.Errorf("size %d: staged %d bytes as %s, want %s", size, staged.Size, staged.Digest, want)
		}
		key := "a/b/" + staged.Digest
		must(t, staged.Publish(key))
		staged.Discard()
		reader := s.Reader(key, int64(size))
		got, err := io.ReadAll(io.NewSectionReader(reader, 0, int64(size)))
		if reader.Release(); err != nil || !bytes.Equal(got, data) {
			t.Errorf("size %d: read back other bytes, %v", size, err)
		}
		if _, err := s.Reader(key, int64(size)+1).ReadAt(got[:1], 0); err == nil {
			t.Errorf("size %d: a blob that lost a byte was read", size)
		}
		if n, err := reader.ReadAt(got, int64(size/3)); !bytes.Equal(got[:n], data[size/3:]) || size > 1 && !errors.Is(err, io.EOF) {
			t.Errorf("size %d: a read past the end gave %d bytes, %v", size, n, err)
		}
		var listed []string
		must(t, s.List(t.Context(), "a", func(key string, _ time.Time) error { listed = append(listed, key); return nil }))
		must(t, errors.Join(s.Remove(key), s.Remove(key)))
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
		_, err := w.Write(make([]byte, 3*memoryBytes))
		return errors.Join(err, broken)
	})
	if !errors.Is(err, broken) || unfinished(t, root) != 0 {
		t.Errorf("error %v, %d files left", err, unfinished(t, root))
	}
}

func TestOpenSweepsOnlyAfterTheDead(t *testing.T) {
	root := t.TempDir()
	first := open(t, root)
	stage(t, first, 2*memoryBytes)
	second := open(t, root)
	if must(t, second.SweepStaging()); unfinished(t, root) != 1 {
		t.Fatal("a living process lost its upload")
	}
	must(t, first.staging.Close()) // as death would
	if must(t, second.SweepStaging()); unfinished(t, root) != 0 {
		t.Error("a dead process's upload stayed")
	}
}

func TestReadersShareFewDescriptors(t *testing.T) {
	s := open(t, t.TempDir())
	data, staged := stage(t, s, wholeBytes+1)
	must(t, staged.Publish("key"))
	var readers []Reader
	held, got := 0, make([]byte, 9)
	for i := range 3 * heldFiles {
		r := s.Reader("key", staged.Size)
		if _, err := r.ReadAt(got, int64(i)); err != nil || !bytes.Equal(got, data[i:i+9]) {
			t.Fatalf("reader %d: %v", i, err)
		}
		if readers = append(readers, r); r.(*fileReader).file != nil {
			held++
		}
	}
	for _, r := range readers {
		r.Release()
	}
	if held != heldFiles || len(s.held) != 0 {
		t.Errorf("%d descriptors were held, and %d still are", held, len(s.held))
	}
	must(t, s.Remove("key"))
	if _, err := readers[0].ReadAt(got, 0); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("reading a removed blob: %v", err)
	}
}
