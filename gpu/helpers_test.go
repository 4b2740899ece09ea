package gpu

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"testing"

	"github.com/subband-dev/subband/gpu/internal/device"
	"github.com/subband-dev/subband/internal/container"
	"github.com/subband-dev/subband/internal/cpu"
	"github.com/subband-dev/subband/internal/fixture"
	"github.com/subband-dev/subband/internal/plan"
	"github.com/subband-dev/subband/internal/source"
	"github.com/subband-dev/subband/internal/work"
)

func newPool(t testing.TB, config Config) *Pool {
	t.Helper()
	if len(device.Adapters()) == 0 {
		fixture.Need(t, "a Vulkan or Metal adapter", errors.New("none found"))
	}
	config.Logger = slog.New(slog.DiscardHandler)
	pool := New(config)
	t.Cleanup(pool.Close)
	return pool
}

func taskWith(t testing.TB, data []byte, options plan.Options) work.Task {
	t.Helper()
	src := source.FromBytes(data)
	file, err := container.Open(src, container.Limits{})
	if err != nil {
		t.Fatal(err)
	}
	selection, err := plan.Select(file, options)
	if err != nil {
		t.Fatal(err)
	}
	return work.Task{ID: fmt.Sprintf("%x", sha256.Sum256(data)), Source: src, Selection: selection}
}

func taskOf(t testing.TB, name string) work.Task {
	t.Helper()
	return taskWith(t, fixture.Read(t, name), plan.Options{})
}

func forPixels(task work.Task) work.Task {
	task.Pixels = task.Selection.NewImage()
	return task
}

func runOne(t testing.TB, pool *Pool, task work.Task) work.Outcome {
	return pool.Run(t.Context(), []work.Task{task})[0]
}

func onCPU(t testing.TB, task work.Task) (cpu.Result, error) {
	return cpu.Run(t.Context(), cpu.Task{Source: task.Source, Selection: task.Selection, Pixels: task.Pixels})
}

// requireExact checks the moments of a reversible file against the CPU's.
func requireExact(t testing.TB, task work.Task, got work.Outcome) {
	t.Helper()
	want, err := onCPU(t, task)
	if err != nil || got.Err != nil {
		t.Fatalf("CPU: %v; GPU: %v", err, got.Err)
	}
	if !reflect.DeepEqual(got.Moments, want.Moments) {
		t.Fatalf("moments are %+v, and the CPU's %+v", got.Moments, want.Moments)
	}
}
