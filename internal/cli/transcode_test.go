package cli

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/subband-dev/subband/internal/testkit/fixture"
)

// transcodeStates runs the command, and gives each input's name and state.
func transcodeStates(t *testing.T, status int, args ...string) string {
	t.Helper()
	var listed struct{ Items []transcodedItem }
	must(t, json.Unmarshal([]byte(call(t, status, append([]string{"transcode", "--format", "json"}, args...)...).stdout), &listed))
	var states []string
	for _, item := range listed.Items {
		states = append(states, item.Name+" "+item.State)
		if item.State != "succeeded" {
			continue
		}
		input, err := os.ReadFile(item.Name)
		must(t, err)
		written, err := os.Stat(item.Output)
		must(t, err)
		proof := item.Result.Transcoding
		if item.Image != fmt.Sprintf("%x", sha256.Sum256(input)) || proof.SourceBytes != int64(len(input)) || proof.OutputBytes != written.Size() {
			t.Errorf("%+v: %+v", item, proof)
		}
		wantPhrases(t, call(t, 0, "validate", item.Output, "--format", "csv").stdout, proof.SourceSHA256, proof.OutputSHA256, ",ht,")
	}
	return strings.Join(states, ", ")
}

func TestTranscodeKeepsTheStructureAndResumes(t *testing.T) {
	boxed, bare := fixture.Read(t, fixture.ClassicLossless), fixture.Read(t, fixture.ClassicLayers)
	inFolder(t, map[string][]byte{"m/a.jp2": boxed, "m/a.txt": []byte("notes"), "m/box 1/b.j2k": bare, "m/cut/c.jp2": boxed[:2000]})
	want := func(got, want string) {
		t.Helper()
		if got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
	want(transcodeStates(t, 1, "m", "-o", "fast"), "m/a.jp2 succeeded, m/a.txt failed, m/box 1/b.j2k succeeded, m/cut/c.jp2 failed")
	want(strings.Join(filesIn(t, "fast"), ", "), "fast/a.jph, fast/box 1/b.j2c")

	must(t, os.Remove("m/a.txt"))
	must(t, os.RemoveAll("m/cut"))
	want(transcodeStates(t, 0, "m", "-o", "fast"), "m/a.jp2 skipped, m/box 1/b.j2k skipped")
	wantPhrases(t, call(t, 0, "transcode", "m", "-o", "fast").stdout, "skipped")

	// Neither the output of another master nor one that is cut short is finished.
	must(t, os.WriteFile("m/a.jp2", fixture.Wrap(bare, fixture.Colr(16)), 0o644))
	must(t, os.Truncate("fast/box 1/b.j2c", 900))
	want(transcodeStates(t, 0, "m", "-o", "fast"), "m/a.jp2 succeeded, m/box 1/b.j2k succeeded")

	for _, state := range []string{"succeeded", "skipped"} {
		want(transcodeStates(t, 0, "m", "-o", "m/fast"), fmt.Sprintf("m/a.jp2 %s, m/box 1/b.j2k %[1]s", state))
	}
	want(transcodeStates(t, 0, "m/box 1", "-o", "m/box 1"), "m/box 1/b.j2k succeeded")
	want(transcodeStates(t, 0, "m/box 1", "-o", "m/box 1"), "m/box 1/b.j2c skipped, m/box 1/b.j2k skipped")
}

func TestTranscodeNeverReplacesAnInput(t *testing.T) {
	bare := fixture.Read(t, fixture.ClassicLayers)
	inFolder(t, map[string][]byte{"m/a.j2c": bare})
	for _, args := range [][]string{{"m", "-o", "m"}, {"m/a.j2c", "-o", "m/a.j2c"}} {
		wantPhrases(t, call(t, 1, append([]string{"transcode"}, args...)...).stderr, "is an input")
	}
	if kept, _ := os.ReadFile("m/a.j2c"); !bytes.Equal(kept, bare) || !slices.Equal(filesIn(t, "."), []string{"m/a.j2c"}) {
		t.Errorf("the files are now %v", filesIn(t, "."))
	}
}

func TestTranscodeOneFile(t *testing.T) {
	bare := fixture.Read(t, fixture.ClassicLayers)
	inFolder(t, map[string][]byte{"a.j2k": bare})
	wantPhrases(t, call(t, 0, "transcode", "a.j2k", "-o", "a.jph").stderr, "layers_merged")
	wantPhrases(t, call(t, 0, "info", "a.jph", "--format", "json").stdout, `"container":"jph"`)
	wantPhrases(t, call(t, 2, "transcode", "a.j2k", "-o", "a.jp2").stderr, ".jph or .j2c")
	piped := callWith(t, t.Context(), bare, 0, "transcode", "-", "-o", "-")
	if wantPhrases(t, piped.stderr, "succeeded"); !strings.HasPrefix(piped.stdout, "\xFF\x4F") || !strings.HasSuffix(piped.stdout, "\xFF\xD9") {
		t.Error("standard output has more than the codestream")
	}
}

func TestATIFFBecomesHTJ2KWithTheSameHash(t *testing.T) {
	inFolder(t, map[string][]byte{"a.jp2": fixture.Read(t, fixture.ClassicLossless)})
	call(t, 0, "decode", "a.jp2", "-o", "a.tif")
	call(t, 0, "decode", "a.tif", "-o", "a.jph")
	var listed struct{ Items []transcodedItem }
	must(t, json.Unmarshal([]byte(call(t, 0, "validate", "a.jp2", "a.jph", "--format", "json").stdout), &listed))
	if a, b := listed.Items[0].Result.Validation, listed.Items[1].Result.Validation; a.SHA256 != b.SHA256 || b.Coding.Container != "jph" {
		t.Errorf("%+v and %+v", a, b)
	}
}

func TestValidateReportsForeignFilesAndAProfile(t *testing.T) {
	inFolder(t, map[string][]byte{
		"m/empty.jp2": nil, "m/good.jp2": fixture.Read(t, fixture.ClassicLossless), "m/text.jp2": []byte("not found"),
		"house.json": []byte(`{"progression": "RPCL", "reversible": true}`),
	})
	rows := call(t, 1, "validate", "m", "--format", "csv").stdout
	wantPhrases(t, rows, "m/empty.jp2,succeeded,false,1,0,unsupported_format", "m/good.jp2,succeeded,true", "m/text.jp2,succeeded,false,1,0,unsupported_format")
	wantPhrases(t, call(t, 1, "validate", "m/good.jp2", "--profile", "house.json", "--format", "json").stdout, `the profile requires \"RPCL\"`)
	call(t, 0, "validate", "m/good.jp2", "--profile", `{"reversible": true}`)
	wantPhrases(t, call(t, 2, "validate", "m/good.jp2", "--profile", `{"level": 5}`).stderr, `no field "level"`)
}

func TestAnImageTooWideToTranscodeGetsAdviceThatFits(t *testing.T) {
	const (
		size   = "\x08\x00\x00\x00" + "\x00\x00\x00\x40" + "\x00\x00\x00\x00\x00\x00\x00\x00" // 2^27 by 64, at the origin
		siz    = "\xFF\x51\x00\x29\x00\x00" + size + size + "\x00\x01\x07\x01\x01"
		coding = "\xFF\x52\x00\x0C\x00\x00\x00\x01\x00\x00\x04\x04\x00\x01" + "\xFF\x5C\x00\x04\x40\x40"
		sot    = "\xFF\x90\x00\x0A\x00\x00\x00\x00\x00\x00\x00\x01\xFF\x93"
	)
	emptyPackets := string(make([]byte, 4096))
	inFolder(t, map[string][]byte{"wide.j2k": []byte("\xFF\x4F" + siz + coding + sot + emptyPackets + "\xFF\xD9")})
	wantPhrases(t, call(t, 1, "transcode", "wide.j2k", "-o", "wide.j2c").stderr, "too wide to transcode", "--format=jph")
}
