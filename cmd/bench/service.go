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
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/subband-dev/subband/gpu"
	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/storage/source"
)

const (
	crowd = 64 // clients that post at once

	rowTime  = 2 * time.Second  // after which a row starts no more rounds
	rowLimit = 30 * time.Second // after which it fails

	// startPause is how long after its start the server gets its first work. It warms its GPUs up meanwhile.
	startPause = 5 * time.Second
)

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

// timeInEngine is the workload's time with no service around it.
func (y yardstick) timeInEngine(ctx context.Context, s settings) (timing, error) {
	e := engine.New(engine.Config{GPU: gpu.New(gpu.Config{})})
	defer e.Close()
	return y.trial(e, s.serverBackend(), s.rounds).time(ctx)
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
	backends     []string
	data         string
	table        io.Writer

	tilesInEngine time.Duration
	tileSums      []int64 // by file, once their total has been checked against the peer's
}

// serviceRows go by these names in -only.
var serviceRows = []struct {
	name    string
	measure func(*serviceBench) error
}{
	{"first", (*serviceBench).firstWork},
	{"posts", (*serviceBench).tilePosts},
	{"scene", (*serviceBench).sceneUpload},
	{"job", (*serviceBench).storedJob},
	{"iiif", (*serviceBench).tilesUnderLoad},
	{"median", (*serviceBench).expressionMedian},
	{"tar", (*serviceBench).storedTar},
	{"formats", (*serviceBench).sceneFormats},
	{"fields", (*serviceBench).fieldsJob},
}

func serviceRowNames() (names []string) {
	for _, row := range serviceRows {
		names = append(names, row.name)
	}
	return names
}

// timeService prints the rows that go through HTTP, Postgres and the disk, each as soon as it is measured.
func timeService(ctx context.Context, s settings, out io.Writer) error {
	tiles, err := newYardstick(ctx, s.folder, "ht-tiles")
	if err != nil {
		return err
	}
	scene, err := newYardstick(ctx, s.folder, "classic-scene")
	if err != nil {
		return err
	}
	var bare timing
	if s.wants("service") || s.wants("job") {
		if bare, err = tiles.timeInEngine(ctx, s); err != nil {
			return err
		}
	}
	return withService(ctx, s, s.serverBackend(), out, func(b *serviceBench) error {
		b.tiles, b.scene, b.tilesInEngine = tiles, scene, bare.cold
		b.row("service", "target", "measured")
		for _, row := range serviceRows {
			if !s.wants("service") && !s.wants(row.name) {
				continue
			}
			b.deadline = time.Now().Add(rowLimit)
			if err := row.measure(b); err != nil {
				return fmt.Errorf("timing %s: %w", row.name, err)
			}
		}
		return nil
	})
}

// serverBackend is the one backend that is timed, or else auto.
func (s settings) serverBackend() engine.Backend {
	if strings.Contains(s.backends, ",") {
		return engine.Auto
	}
	return engine.Backend(s.backends)
}

// withService runs a new server for the length of use.
func withService(ctx context.Context, s settings, backend engine.Backend, out io.Writer, use func(*serviceBench) error) (err error) {
	b := &serviceBench{rounds: s.rounds, backends: strings.Split(s.backends, ","), table: out}
	if b.data, err = os.MkdirTemp("", "subband-bench"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.data)) }()
	if b.client, err = startService(ctx, b.data, backend); err != nil {
		return err
	}
	if backend != engine.CPU {
		time.Sleep(startPause)
	}
	return errors.Join(use(b), b.stop())
}

func (b *serviceBench) row(name, target, measured string) {
	_, _ = fmt.Fprintf(b.table, "%-36s %-26s %s\n", name, target, measured)
}

// timeEach makes count calls from so many goroutines, or fewer if they take longer than patience.
// It returns their times in rising order, and how many there were in a second.
func timeEach(count, atOnce int, patience time.Duration, call func(i int) error) (times []time.Duration, rate float64, err error) {
	times = make([]time.Duration, count)
	var next atomic.Int64
	var group errgroup.Group
	began := time.Now()
	for range atOnce {
		group.Go(func() error {
			for start := began; start.Sub(began) < patience; start = time.Now() {
				i := int(next.Add(1)) - 1
				if i >= count {
					break
				}
				if err := call(i); err != nil {
					return err
				}
				times[i] = time.Since(start)
			}
			return nil
		})
	}
	err = group.Wait()
	times = times[:min(int(next.Load()), count)]
	slices.Sort(times)
	return times, float64(len(times)) / time.Since(began).Seconds(), err
}

func percentile(sorted []time.Duration, p int) float64 {
	return milliseconds(sorted[len(sorted)*p/100])
}

// bareDisk is what a durable write costs with no service in the way.
func (b *serviceBench) bareDisk() error {
	write := func(name string, data []byte) func(int) error {
		return func(i int) error { return writeDurably(filepath.Join(b.data, fmt.Sprint(name, i)), data) }
	}
	lone, _, loneErr := timeEach(101, 1, rowTime/4, write("lone", b.tiles.files[0]))
	scene, _, sceneErr := timeEach(3, 1, rowTime/4, write("scene", b.scene.files[0]))
	_, rate, manyErr := timeEach(len(b.tiles.files), crowd, rowTime/2, write("many", b.tiles.files[0]))
	b.row("bare write and fsync", "", fmt.Sprintf("a tile %.2f ms, the scene %.0f ms, %.0f tiles a second from %d threads",
		percentile(lone, 50), percentile(scene, 50), rate, crowd))
	return errors.Join(loneErr, sceneErr, manyErr)
}

// storedJob uploads the tiles anew for each round, so that its first job finds no prepared execution.
func (b *serviceBench) storedJob() error {
	best := [2]time.Duration{math.MaxInt64, math.MaxInt64}
	var samples int64
	for round, began := 0, time.Now(); round <= b.rounds && time.Since(began) < rowLimit/4; round++ {
		images, err := b.upload(b.tiles.files)
		for pass := 0; pass < len(best) && err == nil; pass++ {
			var took time.Duration
			took, samples, err = b.runJob(statsJob(images))
			best[pass] = min(best[pass], took)
		}
		if err != nil {
			return err
		}
	}
	b.row("one job over the stored ht-tiles", "over 1 times", b.tiles.versus(best[0], samples))
	b.ratioRow("  the same, to the engine", 2.5, best[0], b.tilesInEngine)
	b.row("the same job again", "", b.tiles.versus(best[1], samples))
	return nil
}

func (b *serviceBench) awaitJob(body [][]byte) (j job, took time.Duration, err error) {
	runtime.GC()
	start := time.Now()
	err = b.call("POST", "/v1/jobs", body, &j)
	for err == nil && (j.State == "queued" || j.State == "running") {
		err = b.call("GET", "/v1/jobs/"+j.ID+"?wait=30s", nil, &j)
	}
	return j, time.Since(start), err
}

// runJob times a job over all the tiles.
func (b *serviceBench) runJob(body [][]byte) (took time.Duration, samples int64, err error) {
	j, took, err := b.awaitJob(body)
	if err != nil {
		return 0, 0, err
	}
	samples, sum := j.Pooled.totals()
	return took, samples, b.tiles.checkSum(sum, b.tiles.sum, samples)
}

func (b *serviceBench) postStats(query string, file []byte) (result statistics, err error) {
	err = b.call("POST", "/v1/stats"+query, unseen(file), &result)
	return result, err
}

func (b *serviceBench) sceneUpload() error {
	var samples int64
	times, _, err := timeEach(b.rounds+1, 1, rowTime, func(int) error {
		result, err := b.postStats("", b.scene.files[0])
		if err != nil {
			return err
		}
		var sum int64
		samples, sum = result.totals()
		return b.scene.checkSum(sum, b.scene.sum, samples)
	})
	if err == nil {
		b.row("classic-scene to /v1/stats", "3 times", b.scene.versus(times[0], samples))
	}
	return err
}

func describeCrowd(times []time.Duration, rate float64) string {
	return fmt.Sprintf("%.0f a second, median %.1f ms, p99 %.1f ms", rate, percentile(times, 50), percentile(times, 99))
}

func (b *serviceBench) tilePosts() error {
	for _, measure := range []func() error{b.bareDisk, b.transientPosts, b.lonePosts, b.crowdPosts} {
		b.deadline = time.Now().Add(rowLimit)
		if err := measure(); err != nil {
			return err
		}
	}
	return nil
}

// transientPosts shows the service without its disk, and learns each tile's sum for the other rows.
func (b *serviceBench) transientPosts() error {
	if _, err := b.postStats("?store=false", b.tiles.files[0]); err != nil {
		return err
	}
	b.tileSums = make([]int64, len(b.tiles.files))
	var total atomic.Int64
	times, rate, err := timeEach(len(b.tileSums), crowd, rowLimit, func(i int) error {
		result, err := b.postStats("?store=false", b.tiles.files[i])
		_, b.tileSums[i] = result.totals()
		total.Add(b.tileSums[i])
		return err
	})
	if err != nil {
		return err
	}
	b.row(fmt.Sprint(crowd, " clients, with store=false"), "", describeCrowd(times, rate))
	return b.tiles.checkSum(total.Load(), b.tiles.sum, 0)
}

func (b *serviceBench) postTile(n int) error {
	i := n % len(b.tiles.files)
	result, err := b.postStats("", b.tiles.files[i])
	if _, sum := result.totals(); err == nil && sum != b.tileSums[i] {
		return fmt.Errorf("%s sums to %d, and before to %d", b.tiles.paths[i], sum, b.tileSums[i])
	}
	return err
}

func (b *serviceBench) crowdPosts() error {
	times, rate, err := timeEach(10_000, crowd, rowTime, b.postTile)
	if err == nil {
		b.row(fmt.Sprint(crowd, " clients posting new tiles"), "2000 a second, p99 100 ms", describeCrowd(times, rate))
	}
	return err
}

func (b *serviceBench) lonePosts() error {
	var times []time.Duration
	for began := time.Now(); time.Since(began) < rowTime; {
		time.Sleep(20 * time.Millisecond) // lets the server fall idle
		start := time.Now()
		if err := b.postTile(len(times)); err != nil {
			return err
		}
		times = append(times, time.Since(start))
	}
	slices.Sort(times)
	b.row("a lone new tile to /v1/stats", "median 10 ms", describeTimes(times))
	return nil
}

func describeTimes(times []time.Duration) string {
	return fmt.Sprintf("median %.2f ms, p95 %.2f ms", percentile(times, 50), percentile(times, 95))
}

// tilesUnderLoad asks for each of 16 IIIF tiles once, and then times them beside a job that outlasts them.
func (b *serviceBench) tilesUnderLoad() error {
	const side, across = 512, 4
	scene, err := b.uploadScene()
	if err != nil {
		return err
	}
	getTile := func(i int) error {
		region := fmt.Sprintf("%d,%d,%d,%d", i%across*side, i/across%across*side, side, side)
		return b.call("GET", "/iiif/3/"+scene+"/"+region+"/max/0/default.jpg", nil, nil)
	}
	if _, _, err := timeEach(across*across, 1, rowLimit, getTile); err != nil {
		return err
	}
	var large job
	if err := b.call("POST", "/v1/jobs", statsJob(slices.Repeat([]string{scene}, 10_000)), &large); err != nil {
		return err
	}
	times, _, err := timeEach(200, 1, rowTime, getTile)
	if err := errors.Join(err, b.call("POST", "/v1/jobs/"+large.ID+"/cancel", nil, &large)); err != nil {
		return err
	}
	if large.State != "cancelled" {
		return fmt.Errorf("the large job had %s before the tiles were done", large.State)
	}
	b.row("a warm IIIF tile beside a large job", "p95 100 ms", describeTimes(times))
	return nil
}
