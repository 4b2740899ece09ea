package main

import (
	"cmp"
	"context"
	"fmt"
	"image"
	"io"
	"maps"
	"math"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/subband-dev/subband/gpu"
	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/query/analysis"
)

// timeEngine prints each workload's rows as soon as they are measured, and then the table of them all.
func timeEngine(ctx context.Context, s settings, out io.Writer) error {
	b := workloadBench{rounds: s.rounds, out: out}
	for _, w := range workloads {
		if !s.wants(w.name) {
			continue
		}
		if err := b.timeWorkload(ctx, s, w); err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
	}
	return printEngineTable(out, b.table)
}

type workloadBench struct {
	rounds int
	out    io.Writer
	table  []engineRow

	// Of the workload in hand.
	*fileSet
	peerTiming
}

func (b *workloadBench) timeWorkload(ctx context.Context, s settings, w workload) (err error) {
	if b.fileSet, err = load(s.folder, w); err != nil {
		return err
	}
	if b.peerTiming, err = timePeer(ctx, b.fileSet, runtime.GOMAXPROCS(0)); err != nil {
		return err
	}
	b.printf("\n%s: %d files; %s on %d threads, %.0f MS/s\n", w.name, len(b.inputs), w.peer, runtime.GOMAXPROCS(0), b.rate)
	for backend := range strings.SplitSeq(s.backends, ",") {
		if err := b.timeBackend(ctx, engine.Backend(backend)); err != nil {
			return err
		}
	}
	if !s.stages {
		return nil
	}
	return b.stages(ctx)
}

func (b *workloadBench) printf(format string, args ...any) {
	_, _ = fmt.Fprintf(b.out, format, args...) // A reader that has gone wants no error either.
}

func (b *workloadBench) timeBackend(ctx context.Context, backend engine.Backend) error {
	e := engine.New(engine.Config{GPU: gpu.New(gpu.Config{})})
	defer e.Close()
	t := b.trial(e, backend, b.rounds)
	whole, err := t.time(ctx)
	if err != nil {
		return err
	}
	if err := b.checkSum(whole.sum, b.sum, whole.samples); err != nil {
		return err
	}
	b.printf("  %s: %s\n", backend, whole.device)
	b.speedRow("cold", whole.cold, whole.samples)
	b.speedRow("warm", whole.warm, whole.samples)
	if err := b.scaling(ctx, t, whole); err != nil || backend != engine.GPU {
		return err
	}
	if err := b.besideNVIDIA(ctx, whole); err != nil {
		return err
	}
	switch b.name {
	case "ht-frames":
		return b.analytics(ctx, t, whole)
	case "classic-scene":
		return b.smallRegion(ctx, t)
	case "classic-slices":
		return b.loneFile(ctx, t)
	}
	return nil
}

// nvidia times nvJPEG2000 on the files that gave ours, and compares the sums. Without CUDA its times are zero.
func (b *workloadBench) nvidia(ctx context.Context, paths []string, ours timing) (nvidiaTiming, error) {
	if !hasNVIDIA() {
		return nvidiaTiming{}, nil
	}
	theirs, err := timeNVIDIA(ctx, paths)
	if err != nil {
		return nvidiaTiming{}, err
	}
	return theirs, b.checkSumOf("nvJPEG2000", ours.sum, theirs.sum, ours.samples)
}

func (b *workloadBench) besideNVIDIA(ctx context.Context, ours timing) error {
	theirs, err := b.nvidia(ctx, b.paths, ours)
	if err != nil {
		return err
	}
	if theirs.all > 0 {
		b.printf("    nvJPEG2000 takes %.1f ms\n", milliseconds(theirs.all))
	}
	cpuPeer := time.Duration(float64(ours.samples) / b.rate * float64(time.Microsecond))
	b.table = append(b.table, engineRow{name: b.name, ours: ours.cold, nvidia: theirs.all, cpuPeer: cpuPeer, target: b.target})
	return nil
}

func (b *workloadBench) loneFile(ctx context.Context, t trial) error {
	t.requests = t.requests[:1]
	ours, err := t.time(ctx)
	if err != nil {
		return err
	}
	theirs, err := b.nvidia(ctx, b.paths[:1], ours)
	if err != nil {
		return err
	}
	b.table = append(b.table, engineRow{name: "one of them alone", ours: ours.cold, nvidia: theirs.firstAlone, target: loneTarget})
	return nil
}

func verdict(met bool) string {
	if met {
		return "met"
	}
	return "MISSED"
}

func (b *workloadBench) speedRow(name string, took time.Duration, samples int64) {
	rate := float64(samples) / took.Seconds() / 1e6
	b.printf("    %s %8.1f ms %7.0f MS/s %6.2f times\n", name, milliseconds(took), rate, rate/b.rate)
}

// scaling compares the workload with a tenth of its files, or of its one file's area.
func (b *workloadBench) scaling(ctx context.Context, t trial, whole timing) error {
	t.requests = t.requests[:(len(t.requests)+9)/10]
	if len(b.inputs) == 1 {
		info, err := t.engine.Inspect(b.inputs[0])
		if err != nil {
			return err
		}
		side := func(length int) int { return int(math.Ceil(float64(length) / math.Sqrt(10))) }
		t = t.with(func(r *engine.Request) { r.Options.Region = new(image.Rect(0, 0, side(info.Width), side(info.Height))) })
	}
	part, err := t.time(ctx)
	if err != nil {
		return err
	}
	more, longer := float64(whole.samples)/float64(part.samples), whole.cold.Seconds()/part.cold.Seconds()
	b.printf("    %.1f times the samples take %.1f times as long; target %.1f, %s\n", more, longer, 1.2*more, verdict(longer <= 1.2*more))
	return nil
}

func (b *workloadBench) analytics(ctx context.Context, t trial, plain timing) error {
	options := &analysis.Options{Reading: analysis.Reading{Nodata: "0"}, Bins: 256, Percentiles: []float64{2, 50, 98}}
	asked, err := t.with(func(r *engine.Request) { r.Analysis = options }).time(ctx)
	if err != nil {
		return err
	}
	if asked.sum != plain.sum { // zeros add nothing
		return fmt.Errorf("without nodata the samples sum to %d, and with it to %d", plain.sum, asked.sum)
	}
	cost := asked.warm.Seconds() / plain.warm.Seconds()
	b.printf("    nodata, a histogram and three percentiles, warm: %.1f ms, %.2f times plain statistics; target 1.5, %s\n",
		milliseconds(asked.warm), cost, verdict(cost <= 1.5))
	return nil
}

func (b *workloadBench) smallRegion(ctx context.Context, t trial) error {
	uploaded := func() (bytes int64) {
		for _, device := range t.engine.Devices() {
			bytes += device.UploadedBytes
		}
		return bytes
	}
	before := uploaded()
	t = t.with(func(r *engine.Request) { r.Options.Region = new(image.Rect(800, 800, 800+512, 800+512)) })
	p, err := t.pass(ctx, "miss")
	if err != nil {
		return err
	}
	percent := 100 * float64(uploaded()-before) / float64(b.inputs[0].Source.Size())
	b.printf("    a 512x512 region: %.1f ms, uploading %.2f%% of the file; target 2%%, %s\n", milliseconds(p.took), percent, verdict(percent < 2))
	return nil
}

// stages prints the device's time by kernel, in the last of a few rounds.
func (b *workloadBench) stages(ctx context.Context) (err error) {
	const rounds = 3
	pool := gpu.New(gpu.Config{Profile: true})
	e := engine.New(engine.Config{GPU: pool})
	defer e.Close()
	for round := 1; round <= rounds && err == nil; round++ {
		err = b.trial(e, engine.GPU, 0).coldThenWarm(ctx, func(_ pass, warm bool) error {
			profile, err := pool.Profile()
			if round == rounds {
				b.printf("  device ms, %s: %s\n", map[bool]string{false: "cold", true: "warm"}[warm], describe(profile))
			}
			return err
		})
	}
	return err
}

func describe(profile map[string]time.Duration) string {
	var total time.Duration
	var parts []string
	for _, name := range slices.SortedFunc(maps.Keys(profile), func(a, b string) int { return cmp.Compare(profile[b], profile[a]) }) {
		total += profile[name]
		parts = append(parts, fmt.Sprintf("%s %.2f", name, milliseconds(profile[name])))
	}
	return fmt.Sprintf("%.2f = %s", milliseconds(total), strings.Join(parts, " + "))
}
