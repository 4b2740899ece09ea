package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"time"
)

// The timers in the folder peers, which scripts/bench builds. The second needs CUDA.
const cpuTimer, gpuTimer = "peers", "nvpeer"

type peerTiming struct {
	rate float64 // million samples a second
	sum  int64
}

// timePeer times the workload's CPU peer.
func timePeer(ctx context.Context, set *fileSet, threads int) (t peerTiming, err error) {
	arguments := append([]string{set.peer, strconv.Itoa(threads)}, set.paths...)
	err = scanTimer(ctx, cpuTimer, arguments, set.peer+" threads=%d Msamples/s=%f sum=%d", &threads, &t.rate, &t.sum)
	return t, err
}

// nvidiaTiming is nvJPEG2000's, at its best number of threads and streams.
type nvidiaTiming struct {
	all, firstAlone time.Duration
	sum             int64
}

func hasNVIDIA() bool {
	_, err := exec.LookPath(gpuTimer)
	return err == nil
}

func timeNVIDIA(ctx context.Context, paths []string) (t nvidiaTiming, err error) {
	var all, alone float64
	err = scanTimer(ctx, gpuTimer, paths, "nvjpeg2000 threads=%d in_flight=%d ms=%f Msamples/s=%f lone_tile_ms=%f sum=%d",
		new(int), new(int), &all, new(float64), &alone, &t.sum)
	t.all, t.firstAlone = time.Duration(all*1e6), time.Duration(alone*1e6)
	return t, err
}

func scanTimer(ctx context.Context, timer string, arguments []string, format string, values ...any) error {
	out, err := exec.CommandContext(ctx, timer, arguments...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return fmt.Errorf("%s failed: %w: %s", timer, err, exit.Stderr)
	}
	if err != nil {
		return fmt.Errorf("running %s, which scripts/bench builds: %w", timer, err)
	}
	if _, err := fmt.Sscanf(string(out), format, values...); err != nil {
		return fmt.Errorf("reading %q from %s: %w", out, timer, err)
	}
	return nil
}
