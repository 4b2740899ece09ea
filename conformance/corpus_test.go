package conformance

import (
	"bytes"
	"fmt"
	"image"
	"maps"
	"net/http"
	"path"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

func TestCorpus(t *testing.T) {
	entries, server := fixture.WholeCorpus(t), startServer(t)
	var results tally
	t.Cleanup(func() { results.log(t) })
	for _, entry := range entries {
		t.Run(path.Base(entry.File), func(t *testing.T) {
			t.Parallel()
			c := corpusFile{Entry: entry, data: entry.Read(t), server: server, earlier: map[string][]raster.Band{}}
			server.onEachBackend(t, func(t *testing.T, backend string) {
				t.Cleanup(func() { results.add(t, backend, entry) })
				c.check(t, backend)
			})
		})
	}
}

type corpusFile struct {
	fixture.Entry
	data    []byte
	server  testServer
	earlier map[string][]raster.Band // the first backend's pixels, by URL
}

func (c corpusFile) check(t *testing.T, backend string) {
	file := upload(t, c.server.url, c.data)
	if file.Coder != c.Coder || file.Container != c.Container {
		t.Errorf("described as %s in %s, want %s in %s", file.Coder, file.Container, c.Coder, c.Container)
	}
	switch c.Container {
	case "dicom":
		c.checkFrames(t, file, backend)
	case "tiff":
		c.checkTiles(t, file, backend)
	default:
		for _, want := range c.Cases() {
			c.checkPart(t, file, backend, fmt.Sprint("reduce=", want.Reduce), want, c.data)
		}
	}
}

// checkPart checks the pixels and the statistics of what one codestream holds.
func (c corpusFile) checkPart(t *testing.T, file stored, backend, query string, want fixture.Expected, stream []byte) []raster.Band {
	t.Helper()
	bands := file.components(t, backend, query)
	must(t, query+": pixels", want.CheckBands(bands))
	summaries, _ := file.checkStats(t, backend, "color=raw&"+query, bands)
	must(t, query+": statistics", want.CheckSummaries(summaries))
	if other := c.earlier[file.url+query]; other != nil {
		must(t, query+" against the other backend", fixture.Compare(bands, other, backendsDifferBy(c.Reversible)))
	}
	c.earlier[file.url+query] = bands
	if first := want.Components[0]; first.SHA256 == "" && first.Reference == "" {
		// The manifest has only statistics for these, which would not notice misplaced samples.
		must(t, query+" against OpenJPEG", fixture.Compare(bands, fixture.Decompress(t, stream, "-r", strconv.Itoa(want.Reduce)), 1))
	}
	return bands
}

func (c corpusFile) checkFrames(t *testing.T, file stored, backend string) {
	if file.Frames != len(c.Frames) {
		t.Fatalf("described as %d frames, want %d", file.Frames, len(c.Frames))
	}
	var frames [][]raster.Band
	for i, frame := range c.Frames {
		frames = append(frames, c.checkPart(t, file, backend, fmt.Sprint("frame=", i), frame.Expected, frame.Join(c.data)))
	}
	if _, got := request(t, http.MethodGet, file.url+"/pixels?format=raw&color=raw&bands=1&backend="+backend, nil); !bytes.Equal(got, joined(frames)[0].Data) {
		t.Error("pixels without a frame are not those of all frames")
	}
	file.checkStats(t, backend, "color=raw", joined(frames))
}

// checkTiles takes a whole tile of the first page as a region. The manifest has a border tile with its padding, so that is checked as a file
// of its own, and the region against a crop of it.
func (c corpusFile) checkTiles(t *testing.T, file stored, backend string) {
	whole, size := image.Rect(0, 0, c.TIFF.Width, c.TIFF.Height), image.Pt(c.TIFF.TileWidth, c.TIFF.TileHeight)
	across := (whole.Dx()-1)/size.X + 1
	var tiles [][]raster.Band
	for i, tile := range c.Frames {
		region, stream := image.Rectangle{Max: size}.Add(image.Pt(i%across*size.X, i/across*size.Y)), tile.Join(c.data)
		if region.In(whole) {
			tiles = append(tiles, c.checkPart(t, file, backend, "frame=0&"+regionQuery(region), tile.Expected, stream))
			continue
		}
		bands := slices.Clone(c.checkPart(t, upload(t, c.server.url, stream), backend, "", tile.Expected, stream))
		kept := region.Intersect(whole).Size()
		for k, band := range bands {
			bands[k] = fixture.Crop(band, image.Rect(0, 0, kept.X*band.Width/size.X, kept.Y*band.Height/size.Y))
		}
		must(t, regionQuery(region), fixture.Compare(file.components(t, backend, "frame=0&"+regionQuery(region)), bands, 0))
		tiles = append(tiles, bands)
	}
	file.checkStats(t, backend, "color=raw&frame=0", joined(tiles))
}

// joined puts each band's samples from all parts into one row.
func joined(parts [][]raster.Band) []raster.Band {
	all := make([]raster.Band, len(parts[0]))
	for _, bands := range parts {
		for i, band := range bands {
			all[i] = raster.Band{Format: band.Format, Width: all[i].Width + band.Width*band.Height, Height: 1, Data: append(all[i].Data, band.Data...)}
		}
	}
	return all
}

// backendsDifferBy is the most that a sample may differ: only the 9/7 wavelet uses floats.
func backendsDifferBy(reversible bool) int {
	if reversible {
		return 0
	}
	return 1
}

// tally counts files by backend, container and coder.
type tally struct {
	mu            sync.Mutex
	passed, tried map[string]int
}

func (c *tally) add(t *testing.T, backend string, e fixture.Entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.tried == nil {
		c.passed, c.tried = map[string]int{}, map[string]int{}
	}
	for _, group := range []string{backend + ", all", fmt.Sprintf("%s, container %s", backend, e.Container), fmt.Sprintf("%s, coder %s", backend, e.Coder)} {
		if c.tried[group]++; !t.Failed() && !t.Skipped() {
			c.passed[group]++
		}
	}
}

func (c *tally) log(t *testing.T) {
	for _, group := range slices.Sorted(maps.Keys(c.tried)) {
		t.Logf("%s: %d of %d files pass", group, c.passed[group], c.tried[group])
	}
}
