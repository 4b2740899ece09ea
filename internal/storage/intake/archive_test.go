package intake_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"testing"
	"testing/fstest"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/storage/intake"
)

// FuzzArchive wants every failure to be blamed on the archive, and no more to come out than Check admitted.
func FuzzArchive(f *testing.F) {
	files := fstest.MapFS{"set/a": {Data: []byte("first")}, "set/.b": {Data: []byte("hidden")}, "c": {Data: make([]byte, 2000)}}
	var tarred, zipped, gzipped bytes.Buffer
	tars, zips, gzips := tar.NewWriter(&tarred), zip.NewWriter(&zipped), gzip.NewWriter(&gzipped)
	err := errors.Join(tars.AddFS(files), tars.Close(), zips.AddFS(files), zips.Close())
	_, gzipErr := gzips.Write(tarred.Bytes())
	if err := errors.Join(err, gzipErr, gzips.Close()); err != nil {
		f.Fatal(err)
	}
	for _, archive := range [][]byte{tarred.Bytes(), zipped.Bytes(), gzipped.Bytes()} {
		f.Add(archive)
		f.Add(archive[:len(archive)*3/4])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		wantCode := func(err error) {
			if err != nil && fault.CodeOf(err) == "" {
				t.Fatalf("an error without a code: %v", err)
			}
		}
		archive := intake.Archive{Format: intake.Recognise(data[:min(len(data), intake.HeadBytes)]), Data: bytes.NewReader(data), Size: int64(len(data))}
		if archive.Format == "" {
			return
		}
		left := intake.Limits{MostFiles: 20, MostBytes: 1 << 20}
		if err := archive.Check(t.Context(), &left); err != nil {
			wantCode(err)
			return
		}
		wantCode(archive.Walk(t.Context(), func(file intake.Entry) error {
			content, err := file.Open()
			if left.Files--; err == nil {
				var n int64
				n, err = io.Copy(io.Discard, content)
				left.Bytes, err = left.Bytes-n, errors.Join(err, content.Close())
			}
			wantCode(err)
			return nil
		}))
		if left.Files != 0 || left.Bytes < 0 {
			t.Fatalf("Walk gave %d more files and %d more bytes than Check counted", -left.Files, -left.Bytes)
		}
	})
}
