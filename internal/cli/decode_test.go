package cli

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/subband-dev/subband/internal/testkit/fixture"
	"github.com/subband-dev/subband/internal/testkit/servertest"
)

func read(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(name)
	must(t, err)
	return data
}

func TestDecodeWritesWhatTheServerDoes(t *testing.T) {
	data, url := fixture.Read(t, fixture.HTTiled), servertest.Start(t, servertest.Config{})
	inFolder(t, map[string][]byte{"a.jph": data})
	for name, format := range map[string]string{"a.npy": "npy", "new/a.TIF": "tiff", "a.png": "png", "a.jpg": "jpeg"} {
		wantPhrases(t, call(t, 0, "decode", "--region", "3,4,50,40", "a.jph", "--window", "auto", "-o", name).stdout, name, "cpu")
		if !bytes.Equal(read(t, name), request(t, "POST", url+"/v1/decode?region=3,4,50,40&window=auto&format="+format, data)) {
			t.Errorf("%s differs from the server's", name)
		}
	}
	if piped := callWith(t, t.Context(), data, 0, "decode", "-", "-o", "-", "--region", "3,4,50,40", "--window", "auto").stdout; piped != string(read(t, "a.npy")) {
		t.Error("standard output differs from the file")
	}
}

func TestDecodeKeepsAFoldersStructure(t *testing.T) {
	good := fixture.Read(t, fixture.Checkerboard)
	inFolder(t, map[string][]byte{"in/a.j2c": good, "in/a.j2k": good, "in/bad.j2c": good[:90], "in/sub/1.2.3": good, "in/sub/1.2.4": good,
		"in/z.zip": zipOf(t, map[string][]byte{"../../up.j2c": good})})
	out := call(t, statusFailed, "decode", "in", "-o", "out", "--format", "tif")
	if got, want := filesIn(t, "out"), []string{"out/a.tif", "out/sub/1.2.3.tif", "out/sub/1.2.4.tif", "out/z/up.tif"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	wantPhrases(t, out.stderr, "in/a.j2k: its output", "in/bad.j2c: ")
}

func TestDecodeNeverReplacesAnInput(t *testing.T) {
	good := fixture.Read(t, fixture.Checkerboard)
	inFolder(t, map[string][]byte{"in/a.j2c": good, "in/a.npy": good})
	must(t, os.Link("in/a.npy", "twin.npy"))
	must(t, os.Symlink("in", "link"))
	for _, args := range []string{"in/a.npy -o in/a.npy", "in/a.npy -o twin.npy", "in/a.npy -o link/a.npy", "in -o link/"} {
		wantPhrases(t, call(t, statusFailed, append([]string{"decode"}, strings.Fields(args)...)...).stderr, "is an input")
	}
	if !bytes.Equal(read(t, "in/a.npy"), good) {
		t.Error("an input has changed")
	}
}

func TestAFailedOrInterruptedDecodeLeavesNoPartialFile(t *testing.T) {
	good := fixture.Read(t, fixture.HTTiled)
	inFolder(t, map[string][]byte{"cut.jph": good[:len(good)/2], "good.jph": good, "old.npy": []byte("old")})
	call(t, statusFailed, "decode", "cut.jph", "-o", "old.npy")

	ctx, interrupt := context.WithCancel(t.Context())
	err := new(session).writeOutput(ctx, "old.npy", func(w io.Writer) error {
		_, first := w.Write([]byte("half"))
		interrupt()
		_, second := w.Write([]byte("the rest"))
		return errors.Join(first, second)
	})
	callWith(t, ctx, nil, statusInterrupted, "decode", "good.jph", "-o", "new.npy")
	if files := filesIn(t, "."); !errors.Is(err, context.Canceled) || len(files) != 3 || string(read(t, "old.npy")) != "old" {
		t.Errorf("%v left %v", err, files)
	}
}

func TestDecodeWritesThroughLinks(t *testing.T) {
	inFolder(t, map[string][]byte{"a.j2c": fixture.Read(t, fixture.Checkerboard), "store/old.npy": []byte("old")})
	must(t, os.Symlink("store/old.npy", "link.npy"))
	want := call(t, 0, "decode", "a.j2c", "-o", "-").stdout
	if call(t, 0, "decode", "a.j2c", "-o", "link.npy"); string(read(t, "store/old.npy")) != want {
		t.Error("the link's file is stale")
	}
	if got := call(t, 0, "decode", "a.j2c", "-o", "/dev/fd/1").stdout; got != want {
		t.Errorf("standard output by its name has %d bytes, want %d", len(got), len(want))
	}
}

func TestAnInterruptEndsTheWaitForStandardInput(t *testing.T) {
	inFolder(t, nil)
	for _, args := range []string{"stats -", "info -", "decode - -o a.npy"} {
		stdin, feed := io.Pipe()
		ctx, interrupt := context.WithCancel(t.Context())
		go func() {
			_, _ = feed.Write([]byte("begun")) // It returns once the command is reading.
			interrupt()
		}()
		env := environment{stdin: stdin, stdout: io.Discard, stderr: io.Discard, getenv: func(string) string { return "" }}
		if status := run(ctx, strings.Fields(args), env); status != statusInterrupted {
			t.Errorf("%s: status %d", args, status)
		}
		must(t, feed.Close())
	}
}
