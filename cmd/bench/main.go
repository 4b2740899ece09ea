// Command bench times Subband beside OpenJPH and OpenJPEG, on the same files in the same run.
// docs/performance.md defines the workloads and the timings.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/subband-dev/subband/internal/engine"
)

type settings struct {
	folder, only, backends, cpuProfile string
	rounds                             int
	photo                              string
	share                              float64
	generate                           bool
	stages                             bool
}

func (s settings) wants(name string) bool {
	return s.only == "" || slices.Contains(strings.Split(s.only, ","), name)
}

func main() {
	var s settings
	flag.StringVar(&s.folder, "workloads", "", "the `folder` that holds a folder of files for each workload")
	flag.StringVar(&s.only, "only", "", "what to time, comma-separated: workloads, and service for the rows that go through HTTP (default all)")
	flag.StringVar(&s.backends, "backends", "gpu,cpu", "the backends to time")
	flag.IntVar(&s.rounds, "rounds", 3, "runs of each timing, of which the best counts, as for the peers")
	flag.BoolVar(&s.stages, "stages", false, "also print the device's time in each kernel, from separate runs")
	flag.StringVar(&s.cpuProfile, "cpuprofile", "", "write a CPU profile to this `file`")
	flag.BoolVar(&s.generate, "generate", false, "first write the workloads that the folder lacks")
	flag.StringVar(&s.photo, "photo", "", "generate from this JPEG, PNG or JPEG 2000 `file` (default a painted picture)")
	flag.Float64Var(&s.share, "share", 1, "generate this share of the files, and of the scene's area")
	flag.Parse()
	if err := run(context.Background(), s, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, s settings, out io.Writer) error {
	if s.generate {
		if err := generate(ctx, s, os.Stderr); err != nil {
			return err
		}
	}
	if s.cpuProfile != "" {
		file, err := os.Create(s.cpuProfile)
		if err != nil {
			return err
		}
		defer file.Close() //nolint:errcheck // a profile is a convenience
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "workload\tMS\tpeer\tpeer MS/s\tbackend\tcold ms\tMS/s\tratio\twarm ms\tMS/s\tratio\t")
	var notes strings.Builder
	for _, w := range workloads {
		if !s.wants(w.name) {
			continue
		}
		if err := timeWorkload(ctx, s, w, table, &notes); err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
	}
	if err := table.Flush(); err != nil {
		return err
	}
	if _, err := io.WriteString(out, notes.String()); err != nil || !s.wants("service") {
		return err
	}
	return timeService(ctx, s, out)
}

func timeWorkload(ctx context.Context, s settings, w workload, table, notes io.Writer) error {
	set, err := load(s.folder, w)
	if err != nil {
		return err
	}
	peer, err := timePeer(ctx, set, runtime.GOMAXPROCS(0))
	if err != nil {
		return err
	}
	for backend := range strings.SplitSeq(s.backends, ",") {
		t, err := timeBackend(ctx, set, engine.Backend(backend), s.rounds, peer.sum)
		if err != nil {
			return err
		}
		fmt.Fprintf(table, "%s\t%.0f\t%s\t%.0f\t%s\t", w.name, float64(t.samples)/1e6, w.peer, peer.rate, t.device)
		for _, took := range []time.Duration{t.cold, t.warm} {
			rate := float64(t.samples) / took.Seconds() / 1e6
			fmt.Fprintf(table, "%.1f\t%.0f\t%.2f\t", milliseconds(took), rate, rate/peer.rate)
		}
		fmt.Fprintln(table)
	}
	if !s.stages {
		return nil
	}
	cold, warm, err := profileStages(ctx, set)
	fmt.Fprintf(notes, "\n%s, device ms\n  cold: %s\n  warm: %s\n", w.name, describe(cold), describe(warm))
	return err
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1e3 }

func describe(profile map[string]time.Duration) string {
	var total time.Duration
	var parts []string
	for _, name := range slices.SortedFunc(maps.Keys(profile), func(a, b string) int { return cmp.Compare(profile[b], profile[a]) }) {
		total += profile[name]
		parts = append(parts, fmt.Sprintf("%s %.2f", name, milliseconds(profile[name])))
	}
	return fmt.Sprintf("%.2f = %s", milliseconds(total), strings.Join(parts, " + "))
}
