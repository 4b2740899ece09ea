package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/format/tiff"
)

const (
	slideTimer   = "openslide-peer" // in the folder peers
	slidePatches = 1000
	patchSide    = 256
	slideTarget  = 2 // times OpenSlide's speed

	// The slide's tiles are copies of this many, at random. Neither reader can tell: each has bytes of its own.
	distinctTiles = 256
)

// slideSize is that of a usual scan at 20x.
var slideSize = image.Pt(46000, 32914)

// cost is the time of some work on the clock, and on all cores together.
type cost struct{ wall, cpu time.Duration }

func (c cost) least(other cost) cost { return cost{min(c.wall, other.wall), min(c.cpu, other.cpu)} }

// processTime counts this process alone, and so the server and its client but not Postgres.
func processTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only for wrong arguments.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// timeSlide sets random patches of a slide through POST /v1/pixels, on the CPU, beside OpenSlide on as many threads.
func timeSlide(ctx context.Context, s settings, out io.Writer) error {
	if _, err := exec.LookPath(slideTimer); err != nil {
		_, err := fmt.Fprintln(out, "The slide is left out: scripts/bench builds its timer where OpenSlide is installed")
		return err
	}
	path := filepath.Join(s.folder, "slide.svs")
	if _, err := os.Stat(path); err != nil && s.generate {
		if err := generateSlide(ctx, s, path); err != nil {
			return fmt.Errorf("writing %s: %w", path, err)
		}
	}
	file, err := os.ReadFile(path)
	if err != nil {
		return fmt.Errorf("%w; -generate writes it", err)
	}
	return withService(ctx, s, engine.CPU, out, func(b *serviceBench) error {
		var slide struct {
			ID            string
			Width, Height int
		}
		b.deadline = time.Now().Add(10 * rowLimit)
		if err := b.call("POST", "/v1/images", [][]byte{file}, &slide); err != nil {
			return err
		}
		b.row(fmt.Sprintf("a slide of %dx%d, %d MB", slide.Width, slide.Height, len(file)/1e6), "target", "measured")
		return b.patchesBesideOpenSlide(ctx, slide.ID, path, image.Pt(slide.Width, slide.Height))
	})
}

// patchesBesideOpenSlide gives both the same patches, and each round new ones.
func (b *serviceBench) patchesBesideOpenSlide(ctx context.Context, id, path string, size image.Point) error {
	var answer bytes.Buffer
	answer.Grow(slidePatches*patchSide*patchSide*3 + 4<<10)
	ours, theirs := cost{math.MaxInt64, math.MaxInt64}, cost{math.MaxInt64, math.MaxInt64}
	for round := range b.rounds {
		random := rand.New(rand.NewPCG(uint64(round), 0))
		inputs, arguments := make([]map[string]any, slidePatches), []string{path, strconv.Itoa(runtime.GOMAXPROCS(0)), strconv.Itoa(patchSide)}
		for i := range inputs {
			x, y := random.IntN(size.X-patchSide+1), random.IntN(size.Y-patchSide+1)
			inputs[i], arguments = map[string]any{"image": id, "region": []int{x, y, patchSide, patchSide}}, append(arguments, strconv.Itoa(x), strconv.Itoa(y))
		}
		var wall, cpu float64
		var peerSum, sum int64
		if err := scanTimer(ctx, slideTimer, arguments, "openslide ms=%f cpu_ms=%f sum=%d", &wall, &cpu, &peerSum); err != nil {
			return err
		}
		theirs = theirs.least(cost{time.Duration(wall * 1e6), time.Duration(cpu * 1e6)})

		runtime.GC()
		b.deadline = time.Now().Add(rowLimit)
		before := processTime()
		took, err := timed(func() error { return b.fetch("POST", "/v1/pixels", [][]byte{pixelsRequest(inputs)}, &answer) })
		if ours = ours.least(cost{took, processTime() - before}); err != nil {
			return err
		}
		samples := samplesOfNPY(answer.Bytes())
		for _, v := range samples {
			sum += int64(v)
		}
		if err := (workload{}).checkSumOf("OpenSlide", sum, peerSum, int64(len(samples))); err != nil {
			return err
		}
	}
	row := func(name string, ours, theirs time.Duration) {
		b.row(name, fmt.Sprint(slideTarget, " times OpenSlide"), fmt.Sprintf("%.2f s for %.2f, %.2f times as fast", ours.Seconds(), theirs.Seconds(), theirs.Seconds()/ours.Seconds()))
	}
	row(fmt.Sprint(slidePatches, " random patches"), ours.wall, theirs.wall)
	row("  in CPU time", ours.cpu, theirs.cpu)
	return nil
}

// generateSlide writes one level in Aperio's format, with the tiles of classic-tiles.
func generateSlide(ctx context.Context, s settings, path string) error {
	photo, err := readPhoto(s.photo)
	if err != nil {
		return err
	}
	r, folder := recipes["classic-tiles"], path+".tiles"
	r.files = distinctTiles
	if err := errors.Join(os.RemoveAll(folder), r.write(ctx, photo, folder)); err != nil {
		return err
	}
	distinct := make([][]byte, distinctTiles)
	for i := range distinct {
		if distinct[i], err = os.ReadFile(filepath.Join(folder, fmt.Sprintf("%04d.j2c", i))); err != nil {
			return err
		}
	}
	size := image.Pt(int(float64(slideSize.X)*math.Sqrt(s.share)), int(float64(slideSize.Y)*math.Sqrt(s.share)))
	tiles, random := make([][]byte, (size.X+r.width-1)/r.width*((size.Y+r.height-1)/r.height)), rand.New(rand.NewPCG(1, 1))
	for i := range tiles {
		tiles[i] = distinct[random.IntN(distinctTiles)]
	}
	file, err := os.Create(path + ".part")
	if err != nil {
		return err
	}
	w := bufio.NewWriter(file) // It keeps a write's error for Flush.
	_, _ = w.Write(aperioHeader(size, r.width, tiles))
	for _, tile := range tiles {
		_, _ = w.Write(tile)
	}
	if err := errors.Join(w.Flush(), file.Close(), os.RemoveAll(folder)); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// aperioHeader is all that comes before the tiles.
func aperioHeader(size image.Point, tileSide int, tiles [][]byte) []byte {
	const jpeg2000RGB, rgb = 33005, 2
	offsets, lengths := make([]int, len(tiles)), make([]int, len(tiles))
	header := func() []byte {
		return append([]byte(tiff.Classic.Header), tiff.Classic.Directory([]tiff.Entry{
			tiff.Integers(tiff.Width, tiff.Long, size.X), tiff.Integers(tiff.Height, tiff.Long, size.Y),
			tiff.Integers(tiff.BitsPerSample, tiff.Short, 8, 8, 8), tiff.Integers(tiff.SamplesPerPixel, tiff.Short, 3),
			tiff.Integers(tiff.Compression, tiff.Short, jpeg2000RGB), tiff.Integers(tiff.Photometric, tiff.Short, rgb), tiff.Integers(tiff.Planar, tiff.Short, 1),
			tiff.Text(tiff.Description, fmt.Sprintf("Aperio Image Library\n%dx%d (%dx%[3]d) J2K/KDU|AppMag = 20", size.X, size.Y, tileSide)),
			tiff.Integers(tiff.TileWidth, tiff.Long, tileSide), tiff.Integers(tiff.TileHeight, tiff.Long, tileSide),
			tiff.Integers(tiff.TileOffsets, tiff.Long, offsets...), tiff.Integers(tiff.TileByteCounts, tiff.Long, lengths...),
		}, uint64(len(tiff.Classic.Header)), 0)...)
	}
	at := len(header())
	for i, tile := range tiles {
		offsets[i], lengths[i], at = at, len(tile), at+len(tile)
	}
	return header()
}
