package source

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func content(size int) []byte {
	data, r := make([]byte, size), rand.New(rand.NewPCG(1, 1))
	for i := range data {
		data[i] = byte(r.Uint32())
	}
	return data
}

// recorder notes each read, and like some storage gives io.EOF along with the last byte.
type recorder struct {
	data  []byte
	reads []Range
}

func (r *recorder) ReadAt(p []byte, offset int64) (int, error) {
	r.reads = append(r.reads, Range{offset, int64(len(p))})
	n, err := bytes.NewReader(r.data).ReadAt(p, offset)
	if int(offset)+n == len(r.data) {
		err = io.EOF
	}
	return n, err
}

func inTurn(ranges ...Range) (copies []Copy, size int64) {
	for _, r := range ranges {
		copies, size = append(copies, Copy{r, size}), size+r.Length
	}
	return copies, size
}

func TestView(t *testing.T) {
	data := content(100)
	for wantRead, f := range map[int64]*Source{0: FromBytes(data), 135: FromReaderAt(&recorder{data: data}, 100)} {
		kept, err := f.View(Range{10, 5}, nil)
		if err != nil {
			t.Fatal(err)
		}
		var scratch []byte
		for _, r := range []Range{{0, 10}, {0, 100}, {80, 20}, {100, 0}} {
			if got, err := f.View(r, &scratch); err != nil || !bytes.Equal(got, data[r.Offset:r.End()]) {
				t.Errorf("%+v: got % X, %v", r, got, err)
			}
		}
		if !bytes.Equal(kept, data[10:15]) || f.BytesRead() != wantRead || f.Size() != 100 {
			t.Errorf("kept % X; read %d of %d bytes, want %d", kept, f.BytesRead(), f.Size(), wantRead)
		}
	}
}

func TestGatherTakesRangesInAnyOrderAndOverlap(t *testing.T) {
	data, r := content(20000), rand.New(rand.NewPCG(2, 1))
	for range 200 {
		var ranges []Range
		var want []byte
		for range r.IntN(30) {
			next := Range{r.Int64N(19001), 1 + r.Int64N(1000)}
			ranges, want = append(ranges, next), append(want, data[next.Offset:next.End()]...)
		}
		for _, f := range []*Source{FromBytes(data), FromReaderAt(&recorder{data: data}, 20000)} {
			copies, size := inTurn(ranges...)
			got := make([]byte, size)
			if err := f.Gather(got, copies); err != nil || !bytes.Equal(got, want) {
				t.Fatalf("%v: other bytes, or %v", ranges, err)
			}
		}
	}
}

func TestGatherSharesReads(t *testing.T) {
	data := content(2 * longestRead)
	for name, test := range map[string]struct{ ranges, reads []Range }{
		"near":      {[]Range{{10 + bridgedGap, 5}, {0, 10}}, []Range{{0, 15 + bridgedGap}}},
		"far":       {[]Range{{0, 10}, {11 + bridgedGap, 5}}, []Range{{0, 10}, {11 + bridgedGap, 5}}},
		"contained": {[]Range{{0, 100}, {20, 5}}, []Range{{0, 100}}},
		"too long":  {[]Range{{0, longestRead}, {longestRead, 1}}, []Range{{0, longestRead}, {longestRead, 1}}},
	} {
		storage := &recorder{data: data}
		copies, size := inTurn(test.ranges...)
		err := FromReaderAt(storage, int64(len(data))).Gather(make([]byte, size), copies)
		if err != nil || !slices.Equal(storage.reads, test.reads) {
			t.Errorf("%s: read %v (%v), want %v", name, storage.reads, err, test.reads)
		}
	}
}

func TestStorageThatEndsEarlyIsAnError(t *testing.T) {
	f := FromReaderAt(bytes.NewReader(content(50)), 100)
	if _, err := f.View(Range{40, 20}, nil); !errors.Is(err, io.EOF) {
		t.Errorf("View: %v", err)
	}
	for _, ranges := range [][]Range{{{40, 20}}, {{0, 10}, {40, 20}}} {
		copies, size := inTurn(ranges...)
		if err := f.Gather(make([]byte, size), copies); !errors.Is(err, io.EOF) {
			t.Errorf("Gather of %v: %v", ranges, err)
		}
	}
}

func TestFilesShareFewDescriptors(t *testing.T) {
	data, path := content(1000), filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	var sources []*Source
	var opened []*os.File
	open := func() (*os.File, error) {
		file, err := os.Open(path)
		opened = append(opened, file)
		return file, err
	}
	stillOpen := func() (count int) {
		for _, file := range opened {
			if _, err := file.Stat(); err == nil {
				count++
			}
		}
		return count
	}
	for range 3 * len(openFiles.ring) {
		sources = append(sources, FromFile(1000, open, nil))
	}
	const bursts = 2
	for range bursts {
		for i, src := range sources {
			for _, at := range []int{i, i + 100, i + 200} {
				if got, err := src.View(Range{int64(at), 9}, nil); err != nil || !bytes.Equal(got, data[at:at+9]) {
					t.Fatalf("source %d: %v", i, err)
				}
			}
		}
	}
	if len(opened) != bursts*len(sources) || stillOpen() != len(openFiles.ring) {
		t.Errorf("%d files were opened %d times, and %d are open", len(sources), len(opened), stillOpen())
	}
	for _, src := range sources {
		src.Release()
	}
	if _, err := sources[0].View(Range{0, 9}, nil); err != nil || stillOpen() != 0 {
		t.Errorf("after Release and a read (%v), %d files are open", err, stillOpen())
	}
}
