package api_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/subband-dev/subband/internal/server"
	"github.com/subband-dev/subband/internal/testkit/fixture"
	"github.com/subband-dev/subband/internal/testkit/servertest"
)

// BenchmarkPixelsScaling fetches some patches or slices and then ten times as many, which exceed their share of a budget of 512 MiB.
//
//	go test ./api -run '^$' -bench PixelsScaling -benchtime 1x
func BenchmarkPixelsScaling(b *testing.B) {
	b.Run("patches", func(b *testing.B) {
		const tile, across = 64, 400
		base := startSmall(b)
		coded := fixture.OpenJPEG(b, fixture.Generate(fixture.Spec{Width: tile, Height: tile, Components: 3}), "-I", "-r", "10", "-n", "4")
		file := fixture.TIFF{Pages: []fixture.Page{{Size: image.Pt(tile*across, tile*across), TileSize: image.Pt(tile, tile), Tiles: slices.Repeat([][]byte{coded}, across*across)}}}
		var stored storedImage
		call(b, base+"/v1/images", offHeap(b, file.Bytes()), &stored)
		random := rand.New(rand.NewPCG(1, 1))
		compareScales(b, base, 3*tile*tile, func(count int) (path string, inputs []object) {
			for range count {
				inputs = append(inputs, patchOf(stored.ID, random.IntN(tile*(across-1)), random.IntN(tile*(across-1)), tile, tile))
			}
			return "/v1/pixels", inputs
		})
	})

	const side = 128
	coded, made := fixture.OpenJPEG(b, fixture.Generate(fixture.Spec{Width: side, Height: side, Depth: 12})), 0
	newSeries := func(b *testing.B, base string, count int) (stored storedStacks) {
		parts := make([]part, count)
		for i := range parts {
			made++
			parts[i] = part{"file", fmt.Sprint(i), fixture.DICOM{Frames: [][]byte{coded}, Elements: [][]byte{
				fixture.Text(0x0020_000E, "UI", fixture.SeriesUID), fixture.Text(0x0020_0032, "DS", "0", "0", fmt.Sprint(made)),
				fixture.Text(0x0020_0037, "DS", "1", "0", "0", "0", "1", "0")}}.Bytes()}
		}
		call(b, base+"/v1/images", offHeap(b, tarOf(b, parts...)), &stored)
		return stored
	}
	b.Run("slices", func(b *testing.B) {
		base := startSmall(b)
		compareScales(b, base, 2*side*side, func(count int) (path string, inputs []object) {
			for _, slice := range newSeries(b, base, count).Images {
				inputs = append(inputs, object{"image": slice.ID})
			}
			return "/v1/pixels", inputs
		})
	})
	b.Run("series", func(b *testing.B) {
		base := startSmall(b)
		compareScales(b, base, 2*side*side, func(count int) (string, []object) {
			return "/v1/images/" + newSeries(b, base, count).Stacks[0].ID + "/pixels", nil
		})
	})
}

// offHeap moves a body to disk, since its request outlives the measuring of the heap.
func offHeap(b *testing.B, body []byte) io.Reader {
	name := filepath.Join(b.TempDir(), "body")
	must(b, os.WriteFile(name, body, 0o600))
	file, err := os.Open(name)
	must(b, err)
	return file // The client closes it.
}

func startSmall(b *testing.B) string {
	return servertest.Start(b, servertest.Config{Backend: "cpu", Adjust: func(c *server.Config) { c.Share(512 << 20) }})
}

// compareScales times the requests that newRequest makes, each for pixels that no cache has met. One without inputs is a GET.
func compareScales(b *testing.B, base string, entryBytes int, newRequest func(count int) (path string, inputs []object)) {
	const few = 500
	measure := func(count int) (wall, cpu time.Duration, liveMiB float64) {
		path, inputs := newRequest(count)
		var body io.Reader
		if inputs != nil {
			text, err := json.Marshal(object{"inputs": inputs})
			must(b, err)
			body = bytes.NewReader(text)
		}
		stop := watchHeap()
		start, used := time.Now(), processTime(b)
		if n, err := io.Copy(io.Discard, fetch(b, base+path, body)); err != nil || n < int64(count*entryBytes) {
			b.Fatalf("%d bytes for %d entries: %v", n, count, err)
		}
		return time.Since(start), processTime(b) - used, stop()
	}
	for b.Loop() {
		// Ten short requests lie round the long one, so that both meet the same load and take as long.
		var shortWall, shortCPU, longWall, longCPU time.Duration
		var shortHeap, longHeap float64
		for i := range 10 {
			if i == 5 {
				longWall, longCPU, longHeap = measure(10 * few)
			}
			wall, cpu, heap := measure(few)
			shortWall, shortCPU, shortHeap = shortWall+wall/10, shortCPU+cpu/10, max(shortHeap, heap)
		}
		b.ReportMetric(shortCPU.Seconds(), "short-cpu-s")
		b.ReportMetric(longWall.Seconds()/shortWall.Seconds(), "time-ratio")
		b.ReportMetric(longCPU.Seconds()/shortCPU.Seconds(), "cpu-ratio")
		b.ReportMetric(shortHeap, "short-live-MiB")
		b.ReportMetric(longHeap, "long-live-MiB")
	}
}

func processTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
