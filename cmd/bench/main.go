// Command bench times Subband beside nvJPEG2000, OpenJPH and OpenJPEG, on the same files in the same run.
// docs/performance.md defines the workloads and the timings.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"runtime/pprof"
	"slices"
	"strings"
	"time"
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
	flag.StringVar(&s.only, "only", "", "what to time, comma-separated: workloads, pixels, slide, and service for the other rows that go through HTTP, or some of "+
		strings.Join(serviceRowNames(), ", ")+" (default all)")
	flag.StringVar(&s.backends, "backends", "gpu,cpu", "the backends to time: gpu, cpu, auto")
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
	printHost(out)
	if err := timeEngine(ctx, s, out); err != nil {
		return err
	}
	for _, part := range []struct {
		names []string
		time  func(context.Context, settings, io.Writer) error
	}{{append(serviceRowNames(), "service"), timeService}, {[]string{"pixels"}, timePixels}, {[]string{"slide"}, timeSlide}} {
		if !slices.ContainsFunc(part.names, s.wants) {
			continue
		}
		if err := part.time(ctx, s, out); err != nil {
			return err
		}
	}
	return nil
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1e3 }
