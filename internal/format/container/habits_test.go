package container_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"image"
	"slices"
	"strings"
	"testing"

	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

// tileParts gives the offsets of a codestream's SOT markers.
func tileParts(stream []byte) (offsets []int) {
	for at := bytes.Index(stream, []byte("\xFF\x90\x00\x0A")); stream[at+1] == 0x90; at += int(binary.BigEndian.Uint32(stream[at+6:])) {
		offsets = append(offsets, at)
	}
	return offsets
}

func TestHabitsDecodeExactlyInEveryContainer(t *testing.T) {
	p := fixture.Generate(fixture.Spec{Width: 301, Height: 257})
	stream := fixture.OpenJPEG(t, p, "-t", "128,128", "-n", "4", "-TP", "R", "-p", "RLCP")
	parts, noEOC := tileParts(stream), len(stream)-2
	openEnded, undercounted := slices.Clone(stream), slices.Clone(stream)
	clear(openEnded[parts[len(parts)-1]+6:][:4])
	for _, at := range parts {
		undercounted[at+11] = 3
	}
	size := image.Pt(p.Width, p.Height)
	for name, contain := range map[string]func([]byte) []byte{
		"bare": slices.Clone[[]byte],
		"JP2":  func(s []byte) []byte { return fixture.Wrap(s, fixture.Colr(fixture.Gray)) },
		"JP2 with an open box": func(s []byte) []byte {
			data := fixture.Wrap(s, fixture.Colr(fixture.Gray))
			clear(data[len(data)-len(s)-8:][:4])
			return data
		},
		"DICOM": func(s []byte) []byte { return fixture.DICOM{Frames: [][]byte{s}, FragmentBytes: 4096}.Bytes() },
		"TIFF":  func(s []byte) []byte { return tiffOf(fixture.Page{Size: size, TileSize: size, Tiles: [][]byte{s}}) },
	} {
		t.Run(name, func(t *testing.T) {
			exact := func(stream []byte, warnings ...string) {
				t.Helper()
				check(t, contain(stream), plan.Options{Partial: len(stream)%2 == 0}, p.Bands, warnings...) // a whole file is never marked
			}
			for _, s := range [][]byte{stream, openEnded} {
				exact(s)
				for _, padding := range []string{"\x00", "\xFF", strings.Repeat("\x00", 5000), "\r\n--boundary--\r\n", "\x00\xFF\xD9", "\xFF\xD9"} {
					exact(slices.Concat(s, []byte(padding)))
				}
				exact(s[:noEOC], "missing_eoc")
				for _, zeros := range []int{1, 2, 700} {
					exact(slices.Concat(s[:noEOC], make([]byte, zeros)), "missing_eoc")
				}
				refused(t, contain(slices.Concat(s[:noEOC-1], make([]byte, 700))), plan.Options{}, fault.Malformed, "damaged")
				refused(t, contain(s[:noEOC-9]), plan.Options{}, fault.Truncated, "cut short")
			}
			exact(undercounted, "extra_tile_parts")
			exact(undercounted[:noEOC], "extra_tile_parts", "missing_eoc")
		})
	}
}

func TestABoxThatEndsBeforeItsCodestream(t *testing.T) {
	p := fixture.Generate(fixture.Spec{Width: 40, Height: 20})
	stream := encoder(t)(p)
	data := fixture.Wrap(stream, fixture.Colr(fixture.Gray))
	for _, length := range []int{8, len(stream)} { // a placeholder, and a length that forgets the box's header
		binary.BigEndian.PutUint32(data[len(data)-len(stream)-8:], uint32(length))
		check(t, data, plan.Options{}, p.Bands, "wrong_box_length")
		refused(t, data[:len(data)-3], plan.Options{}, fault.Truncated, "cut short")
	}
}

func TestPartialKeepsWhatIsThere(t *testing.T) {
	p := fixture.Generate(fixture.Spec{Width: 301, Height: 257})
	stream := fixture.OpenJPEG(t, p, "-t", "128,128", "-n", "4")
	boxed, parts := fixture.Wrap(stream, fixture.Colr(fixture.Gray)), tileParts(stream)
	for _, data := range [][]byte{stream, boxed} {
		cut := data[:len(data)-len(stream)+(parts[3]+parts[4])/2]
		refused(t, cut, plan.Options{}, fault.Truncated, "tile 3 lacks")
		check(t, cut, plan.Options{Partial: true, Region: new(image.Rect(0, 0, 301, 128))}, crop(p.Bands, image.Rect(0, 0, 301, 128)), "partial")

		// The cut tile has its coarse resolutions, and the lost ones are mid-grey.
		tile := plan.Options{Region: new(image.Rect(0, 128, 128, 256)), Reduce: 2}
		want := check(t, data, tile, nil).Bands
		tile.Partial = true
		check(t, cut, tile, want, "partial")
		lost := fixture.Summarize(check(t, cut, plan.Options{Partial: true, Region: new(image.Rect(128, 128, 301, 257))}, nil, "partial").Bands[0])
		if lost.Min != 128 || lost.Max != 128 {
			t.Errorf("the lost tiles have %+v", lost)
		}
	}
}

func TestEveryCutOfAPlainFile(t *testing.T) {
	p := fixture.Generate(fixture.Spec{Width: 20, Height: 14, Components: 3})
	for _, stream := range [][]byte{
		encoder(t, "-t", "16,16", "-r", "3,1", "-TP", "R", "-PLT", "-TLM")(p),
		encoder(t, "-SOP", "-EPH", "-POC", "T1=0,0,1,1,3,CPRL/T1=1,0,1,3,3,RPCL")(p),
		fixture.OpenJPH(t, p, "-num_decomps", "2"),
	} {
		data := fixture.Wrap(stream, fixture.Colr(fixture.SRGB))
		checkEveryCut(t, data, 1, len(data)-2, plan.Options{})
	}
}

func TestLimitsNameTheirFlags(t *testing.T) {
	p := fixture.Generate(fixture.Spec{Width: 40, Height: 20, Components: 3})
	stream := encoder(t, "-t", "32,32", "-r", "3,1", "-c", "[16,16],[16,16],[16,16]")(p)
	// The first tile has 4, 1 and 1 precincts by resolution, and the second 2, 1 and 1.
	plain := container.Limits{Samples: 2400, Components: 3, Tiles: 2, Packets: 3 * 2 * 10}
	twice := container.Limits{Samples: 2 * plain.Samples, Components: 3, Tiles: 2 * plain.Tiles, Packets: 2 * plain.Packets}
	for _, c := range []struct {
		data  []byte
		least container.Limits
	}{
		{stream, plain},
		{fixture.DICOM{Frames: [][]byte{stream, stream}}.Bytes(), twice},
		{tiffOf(fixture.Page{Size: image.Pt(80, 20), TileSize: image.Pt(40, 20), Tiles: [][]byte{stream, stream}}), twice},
	} {
		limits := c.least
		if _, err := container.Open(onStorage(c.data), limits); err != nil {
			t.Fatal(err)
		}
		for flag, limit := range map[string]*int64{"samples": &limits.Samples, "components": &limits.Components, "tiles": &limits.Tiles, "packets": &limits.Packets} {
			*limit--
			want := fmt.Sprintf("has %d %s, and the limit is %d", *limit+1, flag, *limit)
			_, err := container.Open(onStorage(c.data), limits)
			if fault.CodeOf(err) != fault.TooLarge || !strings.Contains(err.Error(), want) || string(fault.Flatten(err).Remedy) != "max-"+flag {
				t.Errorf("got %#v, want %q and the remedy max-%s", err, want, flag)
			}
			*limit++
		}
	}
}
