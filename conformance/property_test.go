package conformance

import (
	"flag"
	"fmt"
	"hash/crc32"
	"image"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

var seeds = flag.Int("seeds", 40, "how many random files to encode")

func TestProperties(t *testing.T) {
	server := startServer(t)
	run := func(name string, encode func(*testing.T) sample) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			checkProperties(t, server, encode(t))
		})
	}
	for _, r := range extremes() {
		run(r.name, r.encode)
	}
	for seed := range *seeds {
		run(fmt.Sprint("seed-", seed), func(t *testing.T) sample { return randomSample(t, seed) })
	}
}

func checkProperties(t *testing.T, server testServer, s sample) {
	var earlier []raster.Band
	server.onEachBackend(t, func(t *testing.T, backend string) {
		defer func() {
			if t.Failed() {
				t.Logf("%+v", s.recipe)
			}
		}()
		c := trial{t: t, sample: s, file: upload(t, server.url, s.data), backend: backend}
		c.random = rand.New(rand.NewPCG(uint64(crc32.ChecksumIEEE(s.data)), 3))
		whole := c.whole()
		if earlier != nil {
			must(t, "against the other backend", fixture.Compare(whole, earlier, backendsDifferBy(!s.lossy)))
		}
		earlier = whole
		c.regions(0, whole)
		c.reduced()
		c.fewerLayers()
	})
}

// trial is one sample on one backend.
type trial struct {
	sample
	t       *testing.T
	file    stored
	backend string
	random  *rand.Rand
}

// whole checks the full picture, and that a warm run repeats a cold one.
func (c trial) whole() []raster.Band {
	cold, first := c.file.stats(c.t, c.backend, "")
	bands := c.file.components(c.t, c.backend, "")
	if c.lossy {
		c.againstOpenJPEG("whole", bands)
	} else {
		must(c.t, "against the input", fixture.Compare(bands, c.original, 0))
	}
	warm, second := c.file.checkStats(c.t, c.backend, "", bands)
	if first != "miss" || second != "hit" || !slices.Equal(cold, warm) {
		c.t.Errorf("the first run (%s) gave %+v, and the second (%s) %+v", first, cold, second, warm)
	}
	return bands
}

// againstOpenJPEG allows 9/7 one step, and more from 13 bits on: OpenJPEG's high-pass gain is off by 3 parts in 100,000.
func (c trial) againstOpenJPEG(what string, bands []raster.Band, args ...string) {
	c.t.Helper()
	peak := 0
	if c.lossy {
		peak = 1 + 1<<bands[0].Depth>>13
	}
	must(c.t, what+" against OpenJPEG", fixture.Compare(bands, fixture.Decompress(c.t, c.readable, args...), peak))
}

func (c trial) reduced() {
	for _, reduce := range slices.Compact([]int{min(1, c.levels), c.levels}) {
		if reduce == 0 || c.onGrid(image.Rect(0, 0, c.Width, c.Height), len(c.original)-1, reduce).Empty() {
			continue
		}
		query := fmt.Sprint("reduce=", reduce)
		bands := c.file.components(c.t, c.backend, query)
		c.againstOpenJPEG(query, bands, "-r", strconv.Itoa(reduce))
		c.file.checkStats(c.t, c.backend, query, bands)
		c.regions(reduce, bands)
	}
}

func (c trial) fewerLayers() {
	for range min(c.layers-1, 2) {
		layers := strconv.Itoa(1 + c.random.IntN(c.layers-1))
		bands := c.file.components(c.t, c.backend, "layers="+layers)
		c.againstOpenJPEG("layers="+layers, bands, "-l", layers)
		c.file.checkStats(c.t, c.backend, "layers="+layers, bands)
	}
}

// regions checks that a region of all bands, and a small one of a single band, equal those crops of the whole.
func (c trial) regions(reduce int, whole []raster.Band) {
	size := image.Rect(0, 0, c.Width, c.Height)
	for _, single := range []bool{false, true} {
		longest, first, last := size.Max, 0, len(whole)-1
		if single {
			longest, first = image.Pt(4<<reduce, 4<<reduce), c.random.IntN(len(whole))
			last = first
		}
		x, y := c.random.IntN(c.Width), c.random.IntN(c.Height)
		region := image.Rect(x, y, x+1+c.random.IntN(longest.X), y+1+c.random.IntN(longest.Y)) // It may overhang.
		if c.onGrid(region.Intersect(size), first, reduce).Empty() || c.onGrid(region.Intersect(size), last, reduce).Empty() {
			continue
		}
		var want, got []raster.Band
		for band := first; band <= last; band++ {
			crop := c.onGrid(region.Intersect(size), band, reduce).Sub(c.onGrid(size, band, reduce).Min)
			want = append(want, fixture.Crop(whole[band], crop))
		}
		query := fmt.Sprintf("%s&reduce=%d", regionQuery(region), reduce)
		if single {
			query += fmt.Sprint("&bands=", first+1)
			got = c.file.pixels(c.t, c.backend, query, want[0].Format)
		} else {
			got = c.file.components(c.t, c.backend, query)
		}
		must(c.t, query+" against that crop of the whole", fixture.Compare(got, want, 0))
		c.file.checkStats(c.t, c.backend, query, want)
	}
}

func regionQuery(r image.Rectangle) string {
	return fmt.Sprintf("region=%d,%d,%d,%d", r.Min.X, r.Min.Y, r.Dx(), r.Dy())
}

// onGrid maps pixels to a component's grid at a reduction: each edge rounds up (T.800 B.2 and B.5).
func (r recipe) onGrid(pixels image.Rectangle, component, reduce int) image.Rectangle {
	step, canvas := r.Step(component).Mul(1<<reduce), pixels.Add(r.Origin)
	up := func(p image.Point) image.Point { return image.Pt((p.X+step.X-1)/step.X, (p.Y+step.Y-1)/step.Y) }
	return image.Rectangle{Min: up(canvas.Min), Max: up(canvas.Max)}
}

func TestExactMoments(t *testing.T) {
	server := startServer(t)
	server.onEachBackend(t, func(t *testing.T, backend string) {
		for name, want := range map[string]fixture.Summary{
			fixture.Saturated:    {Count: 512 * 512, Sum: 17179607040, Min: 65535, Max: 65535, Mean: 65535},
			fixture.Checkerboard: {Count: 64 * 64, Sum: 245762048, Min: 60000, Max: 60001, Mean: 60000.5, Std: 0.5},
		} {
			if got, _ := upload(t, server.url, fixture.Read(t, name)).stats(t, backend, ""); !slices.Equal(got, []fixture.Summary{want}) {
				t.Errorf("%s: got %+v, want %+v", name, got, want)
			}
		}
	})
}
