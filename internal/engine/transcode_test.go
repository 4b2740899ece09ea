package engine_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"image"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/storage/source"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

func (v verdicts) tryTranscode(data []byte, format string) (*engine.Transcoded, []byte, error) {
	v.Helper()
	folder := v.TempDir()
	src := source.FromReaderAt(bytes.NewReader(data), int64(len(data)))
	got, err := v.engine.Transcode(v.Context(), engine.TranscodeRequest{Source: src, Format: format, Folder: folder})
	if left, _ := os.ReadDir(folder); len(left) > 0 {
		v.Errorf("left %v behind", left)
	}
	if err != nil {
		return nil, nil, err
	}
	defer got.Close()
	var output bytes.Buffer
	if _, err := got.WriteTo(&output); err != nil {
		v.Fatal(err)
	}
	return got, output.Bytes(), nil
}

// transcode holds the proof to a validation of each file, which shares no decoding with it.
func (v verdicts) transcode(data []byte) (*engine.Transcoded, []byte) {
	v.Helper()
	got, output, err := v.tryTranscode(data, "")
	if err != nil {
		v.Fatal(err)
	}
	before, after := v.of(data), v.of(output)
	if got.SourceSHA256 != before.SHA256 || got.OutputSHA256 != after.SHA256 || before.SHA256 != after.SHA256 ||
		got.SourceBytes != int64(len(data)) || got.OutputBytes != int64(len(output)) {
		v.Fatalf("%+v; validation gives %s and %s", got.Transcoding, before.SHA256, after.SHA256)
	}
	if before.Valid && !after.Valid {
		v.Errorf("the output has %+v", after.Defects)
	}
	v.sameGeometry(before.Coding, after.Coding)
	return got, output
}

func (v verdicts) sameGeometry(before, after *container.Info) {
	v.Helper()
	kept := func(c *container.Info) string {
		return fmt.Sprint(c.Components, c.Offset, c.TileSize, c.Levels, c.Reversible, c.ColorTransform, c.BlockSize, c.PrecinctSizes,
			c.Bands, c.ColorSpace, c.Palette, c.Alpha, c.ICCBytes, c.PixelsPerMetre, c.CRS, c.Transform)
	}
	if kept(before) != kept(after) || after.Coder != "ht" || after.Layers != 1 {
		v.Errorf("the source has %s, and the output %s, with %s blocks in %d layers", kept(before), kept(after), after.Coder, after.Layers)
	}
}

func hasWarning(list []fault.Warning, code string) bool {
	return slices.ContainsFunc(list, func(w fault.Warning) bool { return w.Code == code })
}

func TestEveryCodestreamOfTheCorpusTranscodes(t *testing.T) {
	v := newVerdicts(t, engine.Config{})
	for _, entry := range fixture.WholeCorpus(t) {
		if entry.Coder == "ht" && !entry.Has("placeholder-passes") {
			continue
		}
		file := entry.Read(t)
		streams := [][]byte{file}
		if entry.Frames != nil {
			streams = nil
		}
		for _, frame := range entry.Frames {
			streams = append(streams, frame.Join(file))
		}
		for _, data := range streams {
			got, _, err := v.tryTranscode(data, "")
			if err != nil || got.OutputSHA256 != got.SourceSHA256 {
				t.Fatalf("%s: %+v, %v", entry.File, got, err)
			}
			before, err := v.engine.Inspect(engine.Input{Source: source.FromBytes(data)})
			if err != nil {
				t.Fatal(err)
			}
			v.sameGeometry(&before, &got.Coding)
		}
	}
}

func (v verdicts) storedSamples(data []byte) []raster.Band {
	v.Helper()
	request := engine.Request{Input: engine.Input{Source: source.FromBytes(data)}, Options: plan.Options{Raw: true}, Pixels: true, Backend: engine.CPU}
	result := v.engine.Run(v.Context(), v.engine.Prepare(request))[0]
	if result.Err != nil {
		v.Fatal(result.Err)
	}
	return result.Pixels.Bands
}

// The cases go through all 64 sets of block modes. Rates cut blocks after any of their passes.
func TestSeededFilesTranscodeAndOthersReadThem(t *testing.T) {
	r, v := rand.New(rand.NewPCG(19, 1)), newVerdicts(t, engine.Config{MaxPixelBytes: 4000})
	whole := newVerdicts(t, engine.Config{})
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	for modes, tries := 0, 0; modes < 64; tries++ {
		if tries > 200 {
			t.Fatal("opj_compress refuses too many cases")
		}
		spec := fixture.Spec{Seed: uint64(modes), Width: 40 + r.IntN(60), Height: 40 + r.IntN(40), Components: 1 + 2*r.IntN(2),
			Depth: []int{8, 12, 16}[r.IntN(3)], Origin: image.Pt(r.IntN(3), r.IntN(3))}
		args := []string{"-M", fmt.Sprint(modes), "-n", pick("1", "3", "4"), "-b", pick("64,64", "16,8", "8,4", "32,32"),
			"-p", pick("LRCP", "RLCP", "RPCL", "PCRL", "CPRL"), "-r", pick("1", "20,5,1", "3", "40,9", "17")}
		args = append(args, strings.Fields(pick("", "-t 48,40")+" "+pick("", "-c [32,32]")+" "+pick("", "-EPH"))...)
		peak := r.IntN(2)
		if peak == 1 {
			args = append(args, "-I")
		}
		data, err := fixture.TryOpenJPEG(t, fixture.Generate(spec), args...)
		if err != nil { // the tool's buffer is too small for many segments in small blocks
			continue
		}
		modes++
		_, output := v.transcode(data)
		if err := fixture.Compare(fixture.Decompress(t, output), fixture.Decompress(t, data), peak); err != nil {
			t.Errorf("%+v %v: in OpenJPEG, %v", spec, args, err)
		}
		if err := fixture.Compare(fixture.Expand(t, output), whole.storedSamples(data), peak); err != nil {
			t.Errorf("%+v %v: in OpenJPH, %v", spec, args, err)
		}
	}
}

func TestTranscodingKeepsBoxesAndComments(t *testing.T) {
	v := newVerdicts(t, engine.Config{})
	stream := fixture.OpenJPEG(t, fixture.Generate(fixture.Spec{Width: 70, Height: 50, Components: 3}),
		"-n", "3", "-t", "32,32", "-r", "9,3", "-C", "Shelf mark 17")
	after := slices.Concat(fixture.Box("xml ", []byte("<title>Map</title>")), fixture.Box("uuid", []byte("0123456789abcdef vendor's own")))
	data := append(fixture.Wrap(stream, fixture.Colr(fixture.SYCC), fixture.Res(300, 400)), after...)
	got, output := v.transcode(data)
	header := data[bytes.Index(data, []byte("jp2h")) : bytes.Index(data, []byte("jp2c"))-4]
	if !bytes.HasSuffix(output, after) || !bytes.Contains(output, header) || !bytes.Contains(output, []byte("Shelf mark 17")) {
		t.Error("a box or the comment is lost")
	}
	if got.Format != "jph" || got.Coding.Container != "jph" || got.SourceLayers != 2 || !hasWarning(got.Warnings, "layers_merged") {
		t.Errorf("%+v", got)
	}
	if tlm := "\xFF\x55\x00\x28\x00\x60"; !bytes.Contains(output, []byte(tlm)) { // six tile-parts, which validation has checked
		t.Error("there is no TLM")
	}
	_, again := v.transcode(output)
	if packets := bytes.Index(output, []byte("\xFF\x55")); !bytes.HasSuffix(again, output[packets:]) {
		t.Error("transcoding the output changes its packets")
	}
	for want, file := range map[string][]byte{"": data, fmt.Sprintf("%x", sha256.Sum256(data)): output, fmt.Sprintf("%x", sha256.Sum256(output)): again} {
		if got := v.engine.TranscodedFrom(source.FromBytes(file)); got != want {
			t.Errorf("a file names the source %q, want %q", got, want)
		}
	}

	bare, output, err := v.tryTranscode(data, "j2c")
	if err != nil || bare.Coding.Container != "j2k" || !hasWarning(bare.Warnings, "boxes_dropped") || !v.of(output).Valid {
		t.Errorf("as j2c: %+v, %v", bare, err)
	}
	boxed, output, err := v.tryTranscode(stream, "jph")
	if err != nil || boxed.Coding.Container != "jph" || boxed.OutputSHA256 != got.SourceSHA256 || !v.of(output).Valid {
		t.Errorf("as jph: %+v, %v", boxed, err)
	}
}

// A flat picture grows many times over, since HT has no way to say that a block is constant.
func TestAnOutputOutOfProportionGoesToAFile(t *testing.T) {
	flat := fixture.Paint(fixture.Spec{Width: 400, Height: 300, Depth: 16}, func(_, _, _ int) int32 { return 65535 })
	if got, _ := newVerdicts(t, engine.Config{}).transcode(fixture.OpenJPEG(t, flat, "-n", "1")); got.OutputBytes < 2*got.SourceBytes+64<<10 {
		t.Errorf("the output is too small for this test: %+v", got.Transcoding)
	}
}

func TestTranscodingRefusals(t *testing.T) {
	v := newVerdicts(t, engine.Config{})
	file, stream := fixture.Read(t, fixture.ClassicLossless), fixture.Read(t, fixture.ClassicLayers)
	damaged := fixture.OpenJPEG(t, fixture.Generate(fixture.Spec{Width: 64, Height: 64}), "-M", "32")
	copy(damaged[len(damaged)-300:], "no code-block has these bytes")
	for name, test := range map[string]struct {
		data []byte
		code fault.Code
		says string
	}{
		"cut":             {file[:len(file)-100], fault.Truncated, "cut short"},
		"damaged":         {damaged, fault.Malformed, "segmentation symbol"},
		"empty":           {nil, fault.UnsupportedFormat, "empty"},
		"dicom":           {fixture.DICOM{Frames: [][]byte{stream}}.Bytes(), fault.UnsupportedFormat, "format=jph"},
		"two codestreams": {append(file, fixture.Box("jp2c", stream)...), fault.UnsupportedFeature, "several codestreams"},
	} {
		if _, _, err := v.tryTranscode(test.data, ""); fault.CodeOf(err) != test.code || !strings.Contains(err.Error(), test.says) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// A changed header often still decodes, with parameters that no encoder writes. A failed proof has no code.
func TestMutatedFilesTranscodeOrAreRefused(t *testing.T) {
	r, v := rand.New(rand.NewPCG(19, 2)), newVerdicts(t, engine.Config{Limits: container.Limits{Samples: 1 << 16}})
	picture := fixture.Generate(fixture.Spec{Width: 24, Height: 20, Components: 3})
	outcomes := map[bool]int{}
	for _, args := range []string{"-n 3 -r 8,4 -I -c [16,16]", "-n 2 -t 16,16 -M 13 -ROI c=1,U=3"} {
		stream := fixture.OpenJPEG(t, picture, strings.Fields(args)...)
		for _, original := range [][]byte{stream, fixture.Wrap(stream, fixture.Colr(16))} {
			for range 400 {
				data := slices.Clone(original)
				at := r.IntN(len(data) - len(stream) + 170)
				data[at] ^= byte(1<<r.IntN(8) | r.IntN(2)<<r.IntN(8))
				got, err := v.engine.Transcode(t.Context(), engine.TranscodeRequest{Source: source.FromBytes(data)})
				if outcomes[err == nil]++; err == nil {
					got.Close()
				} else if fault.CodeOf(err) == "" {
					t.Errorf("%s with 0x%02X at byte %d of %d: %v", args, data[at], at, len(data), err)
				}
			}
		}
	}
	if outcomes[true] < 100 || outcomes[false] < 100 {
		t.Errorf("want many of both outcomes, got %v", outcomes)
	}
}
