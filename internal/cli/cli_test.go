package cli

import (
	"archive/zip"
	"bytes"
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/subband-dev/subband/internal/ask"
	"github.com/subband-dev/subband/internal/query/options"
	"github.com/subband-dev/subband/internal/testkit/fixture"
	"github.com/subband-dev/subband/internal/testkit/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

type output struct{ stdout, stderr string }

// call runs the program, and wants this exit status.
func call(t *testing.T, status int, args ...string) output {
	t.Helper()
	return callWith(t, t.Context(), nil, status, args...)
}

func callWith(t *testing.T, ctx context.Context, stdin []byte, status int, args ...string) output {
	t.Helper()
	var stdout, stderr bytes.Buffer
	got := run(ctx, args, environment{stdin: bytes.NewReader(stdin), stdout: &stdout, stderr: &stderr, getenv: func(string) string { return "" }})
	if got != status {
		t.Fatalf("%q: status %d, want %d\n%s%s", args, got, status, &stdout, &stderr)
	}
	return output{stdout.String(), stderr.String()}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// inFolder makes a working directory with these files.
func inFolder(t *testing.T, files map[string][]byte) {
	t.Chdir(t.TempDir())
	for name, data := range files {
		must(t, os.MkdirAll(filepath.Dir(name), 0o755))
		must(t, os.WriteFile(name, data, 0o644))
	}
}

// filesIn lists a folder's files, hidden ones too.
func filesIn(t *testing.T, folder string) (names []string) {
	must(t, filepath.WalkDir(folder, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	}))
	return names
}

func wantPhrases(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%q should be in:\n%s", phrase, text)
		}
	}
}

func zipOf(t *testing.T, files map[string][]byte) []byte {
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		entry, err := w.Create(name)
		must(t, err)
		_, err = entry.Write(files[name])
		must(t, err)
	}
	must(t, w.Close())
	return packed.Bytes()
}

func TestWrongCallsSayTheWayOut(t *testing.T) {
	inFolder(t, map[string][]byte{"set/a.j2c": fixture.Read(t, fixture.Checkerboard)})
	for args, phrase := range map[string]string{
		"stat set":                               "subband stats",
		"set/a.j2c":                              "subband stats FILE",
		"stats":                                  "needs an input",
		"stats set --percentile 2":               "did you mean --percentiles?",
		"stats set --store":                      `unknown flag "store" (`,
		"stats set -nodata 0":                    "did you mean --nodata?",
		"stats set --window auto":                "a flag of `subband decode`",
		"stats set --reduce x":                   `--reduce is "x"`,
		"stats set --bands 0":                    "counted from 1",
		"stats set --reduce 1 --reduce 2":        "more than once",
		"stats set --format xml":                 "table, json, ndjson or csv",
		"stats set --zones missing.geojson":      "missing.geojson",
		"stats set --rescale --scale 2":          "--rescale=true",
		"stats set --rescale false":              "after =",
		"stats set --expression b1+":             "b1+",
		"decode set/a.j2c":                       "-o",
		"decode set/a.j2c -o a.bmp":              ".npy",
		"decode set/a.j2c -o a.tif --format png": "leave --format out",
		"decode set -o a.npy":                    "need a folder",
	} {
		got := call(t, statusWrongCall, strings.Fields(args)...)
		if wantPhrases(t, got.stderr, phrase); got.stdout != "" {
			t.Errorf("%s printed %q", args, got.stdout)
		}
	}
	if files := filesIn(t, "."); len(files) != 1 {
		t.Errorf("wrong calls left %v", files)
	}
}

func TestEveryOptionIsAFlag(t *testing.T) {
	for command, kind := range map[string]*ask.Kind{"stats": ask.Stats, "decode": ask.Decode, "validate": ask.Validate} {
		help := call(t, 0, command, "--help").stdout
		wantPhrases(t, help, "Examples:")
		for _, o := range options.Table {
			if o.Scope&kind.Scope != 0 {
				wantPhrases(t, help, "--"+o.Name+" ")
			}
		}
		for _, word := range []string{"curl", "POST ", "/v1/", "query"} {
			if strings.Contains(help, word) {
				t.Errorf("the help of %s speaks of %q", command, word)
			}
		}
	}
}

func TestShellsComplete(t *testing.T) {
	wantPhrases(t, call(t, 0, "completion", "bash").stdout, "subband")
	wantPhrases(t, call(t, 0, cobra.ShellCompRequestCmd, "stats", "--perc").stdout, "--percentiles")
	wantPhrases(t, call(t, 0, cobra.ShellCompRequestCmd, "decode", "--format", "").stdout, "npy\n", "tiff\n")
}
