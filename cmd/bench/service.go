package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync/atomic"
	"text/tabwriter"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/subband-dev/subband/internal/source"
)

// crowd is how many clients post at once.
const crowd = 64

// A yardstick is a workload's files with what its peer made of them.
type yardstick struct {
	*fileSet
	peerTiming
	files [][]byte
}

func newYardstick(ctx context.Context, folder, name string) (y yardstick, err error) {
	w := workloads[slices.IndexFunc(workloads, func(w workload) bool { return w.name == name })]
	if y.fileSet, err = load(folder, w); err != nil {
		return y, err
	}
	for _, input := range y.inputs {
		data, err := input.Source.View(source.Range{Length: input.Source.Size()}, nil)
		if err != nil {
			return y, err
		}
		y.files = append(y.files, data)
	}
	y.peerTiming, err = timePeer(ctx, y.fileSet, runtime.GOMAXPROCS(0))
	return y, err
}

// versus describes a time as a multiple of the speed of the peer's bare decode.
func (y yardstick) versus(took time.Duration, samples int64) string {
	bare := float64(samples) / y.rate / 1e3
	return fmt.Sprintf("%.1f ms, %.2f times %s (%.0f ms)", milliseconds(took), bare/milliseconds(took), y.peer, bare)
}

type serviceBench struct {
	*client
	tiles, scene yardstick
	rounds       int
	data         string
	table        io.Writer

	tileSums   []int64 // by file, once their total has been checked against the peer's
	sceneImage string
}

// timeService prints the rows that go through HTTP, Postgres and the disk.
func timeService(ctx context.Context, s settings, out io.Writer) (err error) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	b := &serviceBench{rounds: s.rounds, table: table}
	if b.tiles, err = newYardstick(ctx, s.folder, "ht-tiles"); err != nil {
		return err
	}
	if b.scene, err = newYardstick(ctx, s.folder, "classic-scene"); err != nil {
		return err
	}
	if b.data, err = os.MkdirTemp("", "subband-bench"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, table.Flush(), os.RemoveAll(b.data)) }()
	if b.client, err = startService(ctx, b.data); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.stop()) }()
	b.row("\nservice", "measured", "target")
	for _, measure := range []func() error{b.bareDisk, b.storedJob, b.sceneUpload, b.crowdPosts, b.lonePosts, b.tilesUnderLoad} {
		if err := measure(); err != nil {
			return err
		}
	}
	return nil
}

func (b *serviceBench) row(name, measured, target string) {
	_, _ = fmt.Fprintf(b.table, "%s\t%s\t%s\n", name, measured, target) // Flush reports a failure.
}

// timeEach makes count calls from so many goroutines, and returns their times in rising order.
func timeEach(count, atOnce int, call func(i int) error) ([]time.Duration, error) {
	times := make([]time.Duration, count)
	var next atomic.Int64
	var group errgroup.Group
	for range atOnce {
		group.Go(func() error {
			for i := int(next.Add(1)) - 1; i < count; i = int(next.Add(1)) - 1 {
				start := time.Now()
				if err := call(i); err != nil {
					return err
				}
				times[i] = time.Since(start)
			}
			return nil
		})
	}
	err := group.Wait()
	slices.Sort(times)
	return times, err
}

func percentile(sorted []time.Duration, p int) float64 {
	return milliseconds(sorted[len(sorted)*p/100])
}

// bareDisk is what a durable write costs with no service in the way.
func (b *serviceBench) bareDisk() error {
	write := func(name string, data []byte) func(int) error {
		return func(i int) error {
			file, err := os.Create(filepath.Join(b.data, fmt.Sprint(name, i)))
			if err != nil {
				return err
			}
			_, err = file.Write(data)
			return errors.Join(err, file.Sync(), file.Close())
		}
	}
	lone, loneErr := timeEach(101, 1, write("lone", b.tiles.files[0]))
	scene, sceneErr := timeEach(3, 1, write("scene", b.scene.files[0]))
	start := time.Now()
	many, manyErr := timeEach(len(b.tiles.files), crowd, write("many", b.tiles.files[0]))
	b.row("bare write and fsync", fmt.Sprintf("a tile %.2f ms, the scene %.0f ms, %.0f tiles a second from %d threads",
		percentile(lone, 50), percentile(scene, 50), float64(len(many))/time.Since(start).Seconds(), crowd), "")
	return errors.Join(loneErr, sceneErr, manyErr)
}

// storedJob uploads the tiles anew for each round, so that its first job finds no prepared execution.
func (b *serviceBench) storedJob() error {
	best := [2]time.Duration{math.MaxInt64, math.MaxInt64}
	var samples int64
	for range b.rounds + 1 {
		images := make([]string, len(b.tiles.files))
		_, err := timeEach(len(images), crowd, func(i int) error {
			return b.call("POST", "/v1/images", unseen(b.tiles.files[i]), &struct{ ID *string }{&images[i]})
		})
		for pass := 0; pass < len(best) && err == nil; pass++ {
			var took time.Duration
			took, samples, err = b.runJob(statsJob(images))
			best[pass] = min(best[pass], took)
		}
		if err != nil {
			return err
		}
	}
	b.row("one job over the stored ht-tiles", b.tiles.versus(best[0], samples), "over 1 times")
	b.row("the same job again", b.tiles.versus(best[1], samples), "")
	return nil
}

func (b *serviceBench) runJob(body [][]byte) (took time.Duration, samples int64, err error) {
	var j job
	runtime.GC()
	start := time.Now()
	err = b.call("POST", "/v1/jobs", body, &j)
	for err == nil && (j.State == "queued" || j.State == "running") {
		err = b.call("GET", "/v1/jobs/"+j.ID+"?wait=30s", nil, &j)
	}
	if took = time.Since(start); err != nil {
		return 0, 0, err
	}
	samples, sum := j.Pooled.totals()
	return took, samples, b.tiles.checkSum(sum, b.tiles.sum, samples)
}

func (b *serviceBench) postStats(file []byte) (result statistics, err error) {
	err = b.call("POST", "/v1/stats", unseen(file), &result)
	return result, err
}

func (b *serviceBench) sceneUpload() error {
	var samples int64
	times, err := timeEach(b.rounds+1, 1, func(int) error {
		result, err := b.postStats(b.scene.files[0])
		if err != nil {
			return err
		}
		var sum int64
		samples, sum = result.totals()
		b.sceneImage = result.Image
		return b.scene.checkSum(sum, b.scene.sum, samples)
	})
	if err == nil {
		b.row("classic-scene to /v1/stats", b.scene.versus(times[0], samples), "3 times")
	}
	return err
}

func (b *serviceBench) crowdPosts() error {
	const passes = 5
	files := b.tiles.files
	sums := make([]int64, passes*len(files))
	start := time.Now()
	times, err := timeEach(len(sums), crowd, func(i int) error {
		result, err := b.postStats(files[i%len(files)])
		_, sums[i] = result.totals()
		return err
	})
	if err != nil {
		return err
	}
	rate := float64(len(sums)) / time.Since(start).Seconds()
	for b.tileSums = range slices.Chunk(sums, len(files)) {
		var sum int64
		for _, one := range b.tileSums {
			sum += one
		}
		if err := b.tiles.checkSum(sum, b.tiles.sum, 0); err != nil {
			return err
		}
	}
	b.row(fmt.Sprint(crowd, " clients posting new tiles"),
		fmt.Sprintf("%.0f a second, median %.1f ms, p99 %.1f ms", rate, percentile(times, 50), percentile(times, 99)), "2000 a second, p99 100 ms")
	return nil
}

func (b *serviceBench) lonePosts() error {
	times := make([]time.Duration, 101)
	for n := range times {
		time.Sleep(20 * time.Millisecond) // lets the server fall idle
		i, start := n%len(b.tiles.files), time.Now()
		result, err := b.postStats(b.tiles.files[i])
		if times[n] = time.Since(start); err != nil {
			return err
		}
		if _, sum := result.totals(); sum != b.tileSums[i] {
			return fmt.Errorf("%s sums to %d alone, and to %d in a crowd", b.tiles.paths[i], sum, b.tileSums[i])
		}
	}
	slices.Sort(times)
	b.row("a lone new tile to /v1/stats", fmt.Sprintf("median %.2f ms, p95 %.2f ms", percentile(times, 50), percentile(times, 95)), "median 10 ms")
	return nil
}

// tilesUnderLoad asks for each of 16 IIIF tiles once, and then times them beside a job that outlasts them.
func (b *serviceBench) tilesUnderLoad() error {
	const side, across = 512, 4
	getTile := func(i int) error {
		region := fmt.Sprintf("%d,%d,%d,%d", i%across*side, i/across%across*side, side, side)
		return b.call("GET", "/iiif/3/"+b.sceneImage+"/"+region+"/max/0/default.jpg", nil, nil)
	}
	if _, err := timeEach(across*across, 1, getTile); err != nil {
		return err
	}
	var large job
	if err := b.call("POST", "/v1/jobs", statsJob(slices.Repeat([]string{b.sceneImage}, 10_000)), &large); err != nil {
		return err
	}
	times, err := timeEach(200, 1, getTile)
	if err := errors.Join(err, b.call("POST", "/v1/jobs/"+large.ID+"/cancel", nil, &large)); err != nil {
		return err
	}
	if large.State != "cancelled" {
		return fmt.Errorf("the large job had %s before the tiles were done", large.State)
	}
	b.row("a warm IIIF tile beside a large job", fmt.Sprintf("median %.1f ms, p95 %.1f ms", percentile(times, 50), percentile(times, 95)), "p95 100 ms")
	return nil
}
