package engine_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"slices"
	"strings"
	"testing"

	"github.com/subband-dev/subband/gpu"
	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/format/export"
	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/storage/source"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

// verdicts validates files on one engine.
type verdicts struct {
	*testing.T
	engine  *engine.Engine
	backend engine.Backend
}

func newVerdicts(t *testing.T, config engine.Config) verdicts {
	config.GPU = gpu.New(gpu.Config{})
	e := engine.New(config)
	t.Cleanup(e.Close)
	return verdicts{t, e, engine.CPU}
}

func (v verdicts) try(ctx context.Context, data []byte) (engine.Validation, error) {
	src := source.FromReaderAt(bytes.NewReader(data), int64(len(data)))
	return v.engine.Validate(ctx, engine.Request{Input: engine.Input{Source: src}, Backend: v.backend})
}

func (v verdicts) of(data []byte) engine.Validation {
	v.Helper()
	got, err := v.try(v.Context(), data)
	if err != nil {
		v.Fatal(err)
	}
	return got
}

// documentedHash follows docs/validation.md.
func documentedHash(frames ...*fixture.Picture) string {
	lines := ""
	for c, band := range frames[0].Bands {
		var data []byte
		for _, frame := range frames {
			data, _ = binary.Append(data, binary.LittleEndian, fixture.Samples(frame.Bands[c]))
		}
		lines += fmt.Sprintf("%d %d %d %x\n", band.Width, band.Height, len(frames), sha256.Sum256(data))
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(lines)))
}

func TestValidationHashSurvivesEveryLosslessTranscode(t *testing.T) {
	spec := fixture.Spec{Width: 45, Height: 37, Components: 3, Depth: 12}
	p, tile := fixture.Generate(spec), image.Pt(16, 16)
	classic := func(p *fixture.Picture) []byte { return fixture.OpenJPEG(t, p, "-n", "3") }
	var npy bytes.Buffer
	if err := export.Write(&npy, &raster.Image{Bands: p.Bands}, export.Options{}); err != nil {
		t.Fatal(err)
	}
	spec.Origin = image.Pt(3, 5)
	files := map[string][]byte{
		"j2k":   fixture.OpenJPEG(t, &fixture.Picture{Spec: spec, Bands: p.Bands}, "-n", "2", "-t", "20,12", "-mct", "0"),
		"jph":   fixture.Wrap(fixture.OpenJPH(t, p), fixture.Colr(fixture.SYCC)),
		"dicom": fixture.DICOM{Frames: [][]byte{classic(p)}, FragmentBytes: 256}.Bytes(),
		"tiff":  fixture.TIFF{Pages: []fixture.Page{{Size: image.Pt(45, 37), TileSize: tile, Tiles: fixture.Tiles(p, tile, classic)}}}.Bytes(),
		"npy":   npy.Bytes(),
	}
	// The strips are then the whole, rows of tiles, a few rows, and pieces of a row.
	for _, stripBytes := range []int64{0, 5000, 1000, 200} {
		v := newVerdicts(t, engine.Config{MaxPixelBytes: stripBytes})
		for name, data := range files {
			if got := v.of(data); !got.Valid || got.SHA256 != documentedHash(p) || got.Coding.Container != name || got.Backend != engine.CPU {
				t.Errorf("%s in strips of %d bytes: %+v", name, stripBytes, got)
			}
		}
	}
}

func TestValidationHashCoversFramesAndSubsampledComponents(t *testing.T) {
	var pictures []*fixture.Picture
	var frames [][]byte
	for seed := range uint64(3) {
		p := fixture.Generate(fixture.Spec{Seed: seed, Width: 21, Height: 13, Components: 3, Signed: true, Subsampling: []image.Point{{1, 1}, {2, 2}, {4, 1}}})
		pictures, frames = append(pictures, p), append(frames, fixture.OpenJPH(t, p, "-num_decomps", "1"))
	}
	var pages fixture.TIFF
	for _, frame := range frames {
		pages.Pages = append(pages.Pages, fixture.Page{Size: image.Pt(21, 13), TileSize: image.Pt(21, 13), Tiles: [][]byte{frame}})
	}
	for stripBytes, data := range map[int64][]byte{0: fixture.DICOM{Frames: frames}.Bytes(), 40: pages.Bytes()} {
		if got := newVerdicts(t, engine.Config{MaxPixelBytes: stripBytes}).of(data); got.SHA256 != documentedHash(pictures...) {
			t.Errorf("in strips of %d bytes: %+v", stripBytes, got)
		}
	}
}

// offsetsOf finds every occurrence of some bytes.
func offsetsOf(data []byte, pattern string) (offsets []int) {
	for at := range data {
		if bytes.HasPrefix(data[at:], []byte(pattern)) {
			offsets = append(offsets, at)
		}
	}
	return offsets
}

const startOfTilePart = "\xFF\x90\x00\x0A"

func TestValidationListsEachDepartureAtItsOffset(t *testing.T) {
	const sizEnd, unknown, padding = 45, "\xFF\x6F\x00\x02", "padding"
	p, v := fixture.Generate(fixture.Spec{Width: 32, Height: 16}), newVerdicts(t, engine.Config{})
	stream := fixture.OpenJPEG(t, p, "-n", "2", "-t", "16,16", "-TP", "R", "-p", "RLCP")
	stream = slices.Concat(stream[:sizEnd], []byte(unknown+unknown), stream[sizEnd:], []byte(padding))
	for _, at := range offsetsOf(stream, startOfTilePart) {
		stream[at+11] = 1
	}
	boxed := append(fixture.Wrap(stream), make([]byte, 20)...)
	for name, data := range map[string][]byte{"bare": stream, "boxed": boxed, "DICOM": fixture.DICOM{Frames: [][]byte{stream}, FragmentBytes: 40}.Bytes()} {
		markers, parts := offsetsOf(data, unknown), offsetsOf(data, startOfTilePart)
		want := []string{
			fmt.Sprint("unknown_marker ", markers[0]), fmt.Sprint("unknown_marker ", markers[1]),
			fmt.Sprint("extra_tile_parts ", parts[1]), fmt.Sprint("extra_tile_parts ", parts[3]),
			fmt.Sprint("trailing_bytes ", bytes.LastIndex(data, []byte("\xFF\xD9"))+2),
		}
		if name == "boxed" {
			want = slices.Concat([]string{"missing_box 32"}, want, []string{fmt.Sprint("trailing_bytes ", len(data)-20)})
		}
		got := v.of(data)
		var listed []string
		for _, d := range got.Departures {
			listed = append(listed, fmt.Sprint(d.Code, " ", d.Offset))
		}
		if !slices.Equal(listed, want) || got.Valid || got.DepartureCount != len(want) || got.SHA256 != documentedHash(p) {
			t.Errorf("%s: got %v in %+v, want %v", name, listed, got, want)
		}
	}
	undeclared := fixture.Read(t, fixture.HTLossless)
	undeclared[6] = 0
	if got := v.of(undeclared).Departures; len(got) != 1 || got[0].Code != "undeclared_ht" {
		t.Errorf("HT without its flag has %+v", got)
	}
}

func checkDamage(t *testing.T, got engine.Validation, code fault.Code, want ...container.Tile) {
	t.Helper()
	same := func(d container.DamagedTile, tile container.Tile) bool { return d.Tile == tile && d.Code == code }
	if !slices.EqualFunc(got.DamagedTiles, want, same) || got.Valid || (got.SHA256 == "") != (want[0].Level == 0) {
		t.Errorf("got %+v, want %+v to be %s", got, want, code)
	}
}

func TestValidationFindsEveryDamagedTile(t *testing.T) {
	p := fixture.Generate(fixture.Spec{Width: 45, Height: 30})
	ht := func(p *fixture.Picture) []byte { return fixture.OpenJPH(t, p, "-num_decomps", "1") }
	// An HT cleanup segment ends with the length of its suffix, which only decoding looks at.
	spoil := func(upToABlock []byte) { copy(upToABlock[len(upToABlock)-2:], "\x00\x00") }

	stream := fixture.OpenJPH(t, p, "-num_decomps", "1", "-tile_size", "{16,16}")
	parts := offsetsOf(stream, startOfTilePart)
	inBlock := slices.Clone(stream)
	spoil(inBlock[:parts[2]])
	inPacketToo := slices.Clone(inBlock)
	copy(inPacketToo[parts[5]+14:], "\xFF\xFF\xFF\xFF")
	second, last := container.Tile{Number: 1, Region: [4]int{16, 0, 16, 16}}, container.Tile{Number: 5, Region: [4]int{32, 16, 13, 14}}

	size, half := image.Pt(16, 16), fixture.Generate(fixture.Spec{Width: 23, Height: 15})
	pages := []fixture.Page{{Size: image.Pt(45, 30), TileSize: size, Tiles: fixture.Tiles(p, size, ht)}, {Size: image.Pt(23, 15), TileSize: size, Tiles: fixture.Tiles(half, size, ht)}}
	spoil(pages[1].Tiles[1][:len(pages[1].Tiles[1])-2])

	for _, backend := range []engine.Backend{engine.CPU, engine.GPU} {
		t.Run(string(backend), func(t *testing.T) {
			v := newVerdicts(t, engine.Config{})
			v.backend = backend
			sound, err := v.try(t.Context(), stream)
			if fault.CodeOf(err) == fault.GPUNoDevice {
				fixture.Need(t, "a GPU or a software adapter", err)
			}
			if !sound.Valid || sound.Backend != backend || sound.Device == "" || sound.SHA256 != documentedHash(p) {
				t.Fatalf("the sound file gave %+v, %v", sound, err)
			}
			got := v.of(inBlock)
			checkDamage(t, got, fault.Malformed, second)
			if at := int(got.DamagedTiles[0].Offset); at <= parts[1] || at >= parts[2] {
				t.Errorf("the damage is at byte %d, and the tile from %d to %d", at, parts[1], parts[2])
			}
			checkDamage(t, v.of(inPacketToo), fault.Malformed, second, last)
			checkDamage(t, v.of(stream[:len(stream)-10]), fault.Truncated, last)
			frames := fixture.DICOM{Frames: [][]byte{stream, inBlock, stream}, FragmentBytes: 100}
			checkDamage(t, v.of(frames.Bytes()), fault.Malformed, container.Tile{Frame: 1, Number: 1, Region: second.Region})
			checkDamage(t, v.of(fixture.TIFF{Pages: pages}.Bytes()), fault.Malformed, container.Tile{Level: 1, Number: 1, Region: [4]int{32, 0, 13, 30}})
		})
	}
}

func TestValidationWithoutAVerdict(t *testing.T) {
	v, data := newVerdicts(t, engine.Config{}), fixture.Read(t, fixture.HTTiled)
	if got := v.of(data[:100]); got.Valid || got.Coding != nil || len(got.Departures) != 1 || got.Departures[0].Offset != 100 {
		t.Errorf("a cut header gave %+v", got)
	}
	for says, foreign := range map[string][]byte{"empty": nil, "GIF": []byte("GIF89a")} {
		got := v.of(foreign)
		if got.Valid || len(got.Departures) != 1 || got.Departures[0].Code != "unsupported_format" || !strings.Contains(got.Departures[0].Detail, says) {
			t.Errorf("%s: %+v", says, got)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := v.try(ctx, data); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled call gave %v", err)
	}
}

func TestValidationOfTheCorpus(t *testing.T) {
	v := newVerdicts(t, engine.Config{})
	for _, entry := range fixture.WholeCorpus(t) {
		got := v.of(entry.Read(t))
		if got.DamagedTileCount > 0 || got.SHA256 == "" {
			t.Fatalf("%s: %+v", entry.File, got)
		}
		quirky := entry.Has("missing-packets") || entry.Has("tnsot-too-small") || strings.Contains(entry.File, "erdas") // its SOP numbers are wrong
		// The standard's own JP2 files, and this one, have colour boxes that only JPX allows.
		quirky = quirky || strings.HasPrefix(entry.File, "conformance/file") || entry.Has("cmyk")
		if got.Valid == quirky {
			t.Errorf("%s has the features %v, and the departures %v", entry.File, entry.Features, got.Departures)
		}
		for i, c := range entry.Components {
			if c.SHA256 != "" && len(entry.Frames) <= 1 && got.ComponentSHA256[i] != c.SHA256 {
				t.Errorf("%s: component %d has the hash %s, and the manifest %s", entry.File, i, got.ComponentSHA256[i], c.SHA256)
			}
		}
	}
}
