package gpu

import (
	"crypto/sha256"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/subband-dev/subband/gpu/internal/devicetest"
	"github.com/subband-dev/subband/internal/engine/backend"
	"github.com/subband-dev/subband/internal/engine/cpu"
	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/storage/source"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

func newPool(t testing.TB, config Config) *Pool {
	t.Helper()
	devicetest.Adapter(t)
	config.Logger = slog.New(slog.DiscardHandler)
	pool := New(config)
	t.Cleanup(pool.Close)
	return pool
}

// skipIfShort is for tests that take seconds and would show the race detector nothing new.
func skipIfShort(t *testing.T) {
	if testing.Short() {
		t.Skip("not a short test")
	}
}

func taskWith(t testing.TB, data []byte, options plan.Options) backend.Task {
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
	return backend.Task{ID: fmt.Sprintf("%x", sha256.Sum256(data)), Source: src, Selection: selection}
}

func taskOf(t testing.TB, name string) backend.Task {
	t.Helper()
	return taskWith(t, fixture.Read(t, name), plan.Options{})
}

// renamed makes a task stand for another file with the same bytes.
func renamed(task backend.Task, number int) backend.Task {
	task.ID = fmt.Sprint(task.ID, " ", number)
	return task
}

func forPixels(task backend.Task) backend.Task {
	task.Pixels = task.Selection.NewImage()
	return task
}

func runOne(t testing.TB, pool *Pool, task backend.Task) backend.Result {
	return pool.Run(t.Context(), []backend.Task{task})[0]
}

var onCPU = cpu.New(cpu.Config{})

// requireExact checks the moments of a reversible file against the CPU's.
func requireExact(t testing.TB, task backend.Task, got backend.Result) {
	t.Helper()
	want := onCPU.Run(t.Context(), []backend.Task{task})[0]
	if want.Err != nil || got.Err != nil {
		t.Fatalf("CPU: %v; GPU: %v", want.Err, got.Err)
	}
	if !reflect.DeepEqual(got.Moments, want.Moments) {
		t.Fatalf("moments are %+v, and the CPU's %+v", got.Moments, want.Moments)
	}
}

// runExact runs reversible files in one call, and checks them all.
func runExact(t testing.TB, pool *Pool, tasks ...backend.Task) []backend.Result {
	t.Helper()
	outcomes := pool.Run(t.Context(), tasks)
	for i, task := range tasks {
		requireExact(t, task, outcomes[i])
	}
	return outcomes
}

// requireCode checks an error's code, and that its detail has all the phrases.
func requireCode(t testing.TB, err error, code fault.Code, phrases ...string) {
	t.Helper()
	if fault.CodeOf(err) != code || slices.ContainsFunc(phrases, func(p string) bool { return !strings.Contains(err.Error(), p) }) {
		t.Fatalf("got %q: %v; want %q with %q", fault.CodeOf(err), err, code, phrases)
	}
}

// total adds up a figure over the pool's devices.
func total(pool *Pool, figure func(backend.Device) int64) (sum int64) {
	for _, d := range pool.Devices() {
		sum += figure(d)
	}
	return sum
}

func uploaded(pool *Pool) int64 {
	return total(pool, func(d backend.Device) int64 { return d.UploadedBytes })
}

// requireEmptied forgets all inputs, after which whatever the heaps still hold has leaked.
func requireEmptied(t testing.TB, pool *Pool) {
	t.Helper()
	pool.Forget(func(string) bool { return true })
	for _, d := range pool.Devices() {
		if m := d.Memory; m.Prepared+m.Slots+m.Spilled+d.Cache.Entries+d.Cache.HostBytes+d.Cache.DeviceBytes != 0 || m.Used > m.Budget {
			t.Errorf("an emptied device has %+v and %+v", m, d.Cache)
		}
	}
}
