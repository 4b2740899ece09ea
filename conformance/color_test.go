package conformance

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"image"
	"math"
	"path"
	"slices"
	"testing"

	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

// rgbOfYCC is IEC 61966-2-1's formula. A chroma sample serves the pixels from its own on, and the first also those before it.
func rgbOfYCC(r recipe, reduce int, ycc []raster.Band) []raster.Band {
	size := image.Rect(0, 0, r.Width, r.Height)
	lumaAt, chromaAt, step := r.onGrid(size, 0, reduce).Min, r.onGrid(size, 1, reduce).Min, r.Step(1)
	luma, blue, red := fixture.Samples(ycc[0]), fixture.Samples(ycc[1]), fixture.Samples(ycc[2])
	top := float64(ycc[0].Max())
	out := fixture.Spec{Width: ycc[0].Width, Height: ycc[0].Height, Components: 3, Depth: ycc[0].Depth}
	return fixture.Paint(out, func(c, x, y int) int32 {
		at := max((lumaAt.Y+y)/step.Y-chromaAt.Y, 0)*ycc[1].Width + max((lumaAt.X+x)/step.X-chromaAt.X, 0)
		cb, cr := float64(blue[at])-(top+1)/2, float64(red[at])-(top+1)/2
		value := float64(luma[y*out.Width+x]) + [3]float64{1.402 * cr, -0.344136*cb - 0.714136*cr, 1.772 * cb}[c]
		return int32(min(max(math.Round(value), 0), top))
	}).Bands
}

func lookUp(index raster.Band, format raster.Format, columns ...[]int32) []raster.Band {
	samples := fixture.Samples(index)
	out := fixture.Spec{Width: index.Width, Height: index.Height, Components: len(columns), Depth: format.Depth, Signed: format.Signed}
	return fixture.Paint(out, func(c, x, y int) int32 {
		return columns[c][min(int(samples[y*index.Width+x]), len(columns[c])-1)]
	}).Bands
}

// checkColors checks pixels and statistics under color=auto, and then a region of the last band against them.
func checkColors(t *testing.T, file stored, backend, query string, want []raster.Band, peak int) []fixture.Summary {
	t.Helper()
	got := file.pixels(t, backend, query, formatsOf(want)...)
	must(t, query+" against the reference", fixture.Compare(got, want, peak))
	summaries, _ := file.checkStats(t, backend, query+"&nodata=none", got)
	if query == "" {
		last := got[len(got)-1]
		region := image.Rect(last.Width/4|1, last.Height/4|1, last.Width-2, last.Height-3)
		query = fmt.Sprintf("%s&bands=%d", regionQuery(region), len(got))
		must(t, query, fixture.Compare(file.pixels(t, backend, query, last.Format), []raster.Band{fixture.Crop(last, region)}, 0))
	}
	return summaries
}

func TestSYCC(t *testing.T) {
	server := startServer(t)
	chroma := func(x, y int) []image.Point { return []image.Point{{1, 1}, {x, y}, {x, y}} }
	type spec = fixture.Spec
	for _, r := range []recipe{
		{name: "444", Spec: spec{Width: 50, Height: 40, Depth: 16}, ht: true, args: "-colour_trans false"},
		{name: "420-odd-size", Spec: spec{Width: 51, Height: 41, Subsampling: chroma(2, 2)}, ht: true},
		{name: "420-odd-origin", Spec: spec{Width: 50, Height: 40, Origin: image.Pt(3, 5), Subsampling: chroma(2, 2)}, ht: true},
		{name: "420-odd-tiles", Spec: spec{Width: 71, Height: 59, Depth: 12, Subsampling: chroma(2, 2)}, ht: true, args: "-tile_size {21,17}"},
		{name: "422-odd-tiles", Spec: spec{Width: 70, Height: 58, Subsampling: chroma(2, 1)}, args: "-t 21,17"},
		{name: "411-odd-tiles", Spec: spec{Width: 70, Height: 58, Subsampling: chroma(4, 1)}, ht: true, args: "-tile_size {27,33}"},
	} {
		t.Run(r.name, func(t *testing.T) {
			r.Components, r.levels = 3, 2
			s := r.encode(t)
			server.onEachBackend(t, func(t *testing.T, backend string) {
				file := upload(t, server.url, fixture.Wrap(s.data, fixture.Colr(fixture.SYCC)))
				checkColors(t, file, backend, "", rgbOfYCC(r, 0, s.original), 1)
				checkColors(t, file, backend, "reduce=1", rgbOfYCC(r, 1, fixture.Decompress(t, s.data, "-r", "1")), 1)
				must(t, "color=raw", fixture.Compare(file.components(t, backend, ""), s.original, 0))
			})
		})
	}
}

func TestPaletteAndChannelOrder(t *testing.T) {
	server := startServer(t)
	s := recipe{Spec: fixture.Spec{Width: 60, Height: 45, Components: 2, Depth: 6}, levels: 2, args: "-t 32,32"}.encode(t)
	format := raster.Format{Depth: 12}
	var columns [][]int32 // shorter than the indices' range
	for _, band := range fixture.Generate(fixture.Spec{Width: 50, Height: 1, Components: 3, Depth: format.Depth}).Bands {
		columns = append(columns, fixture.Samples(band))
	}
	// The channels are alpha, blue, green and red.
	data := fixture.Wrap(s.data, fixture.Colr(fixture.SRGB), fixture.Pclr(format, columns...),
		fixture.Cmap([]fixture.Mapping{{Column: -1}, {Component: 1, Column: 2}, {Component: 1, Column: 1}, {Component: 1}}...),
		fixture.Cdef([]fixture.Definition{{Type: 1}, {Channel: 1, Color: 3}, {Channel: 2, Color: 2}, {Channel: 3, Color: 1}}...))
	server.onEachBackend(t, func(t *testing.T, backend string) {
		checkColors(t, upload(t, server.url, data), backend, "", append(lookUp(s.original[1], format, columns...), s.original[0]), 0)
	})
}

func TestCorpusColors(t *testing.T) {
	entries, server := fixture.Corpus(t), startServer(t)
	entries = slices.DeleteFunc(entries, func(e fixture.Entry) bool { return !e.Has("sycc") && !e.Has("palette") && !e.Has("cdef") })
	if !slices.ContainsFunc(entries, func(e fixture.Entry) bool { return path.Base(e.File) == "file9.jp2" }) {
		t.Fatal("the corpus lacks file9.jp2")
	}
	for _, entry := range entries {
		t.Run(path.Base(entry.File), func(t *testing.T) {
			t.Parallel()
			data := entry.Read(t)
			want, peak := applyBoxes(entry, data, fixture.Decompress(t, data))
			server.onEachBackend(t, func(t *testing.T, backend string) {
				got := checkColors(t, upload(t, server.url, data), backend, "", want, peak)
				if path.Base(entry.File) != "file9.jp2" {
					return
				}
				if means := fmt.Sprintf("%.3f %.3f %.3f", got[0].Mean, got[1].Mean, got[2].Mean); means != "75.000 118.709 134.553" {
					t.Errorf("the means are %s", means)
				}
			})
		})
	}
}

// applyBoxes reads just enough of the corpus's boxes: 8-bit palettes that are mapped in order, and channel order.
func applyBoxes(entry fixture.Entry, data []byte, bands []raster.Band) (colors []raster.Band, peak int) {
	be := binary.BigEndian
	if entry.Has("palette") {
		_, box, _ := bytes.Cut(data, []byte("pclr"))
		columns := make([][]int32, box[2])
		for i, value := range box[3+len(columns):][:int(be.Uint16(box))*len(columns)] {
			columns[i%len(columns)] = append(columns[i%len(columns)], int32(value))
		}
		bands = lookUp(bands[0], raster.Format{Depth: 8}, columns...)
	}
	if entry.Has("cdef") {
		_, box, _ := bytes.Cut(data, []byte("cdef"))
		channels := slices.Clone(bands)
		for definition := range slices.Chunk(box[2:][:6*be.Uint16(box)], 6) {
			if kind, color := be.Uint16(definition[2:]), be.Uint16(definition[4:]); kind == 0 && color > 0 {
				bands[color-1] = channels[be.Uint16(definition)]
			}
		}
	}
	if !entry.Has("sycc") {
		return bands, backendsDifferBy(entry.Reversible)
	}
	luma, chroma := bands[0], bands[1]
	step := image.Pt((luma.Width+chroma.Width-1)/chroma.Width, (luma.Height+chroma.Height-1)/chroma.Height)
	spec := fixture.Spec{Width: luma.Width, Height: luma.Height, Subsampling: []image.Point{{1, 1}, step}}
	return rgbOfYCC(recipe{Spec: spec}, 0, bands), 1
}
