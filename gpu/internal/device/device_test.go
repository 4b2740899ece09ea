package device_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/subband-dev/subband/gpu/internal/device"
	"github.com/subband-dev/subband/gpu/internal/devicetest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// adder adds one to the first word of its binding, in each workgroup.
func adder(name string) *device.Spec {
	return &device.Spec{Name: name, Entry: "main", Bindings: []device.Access{device.ReadWrite}, WGSL: `
		@group(0) @binding(0) var<storage, read_write> total: atomic<u32>;
		@compute @workgroup_size(1) fn main() { atomicAdd(&total, 1u); }`}
}

func newBuffer(t *testing.T, d *device.Device, usage device.Usage, size int64) *device.Buffer {
	t.Helper()
	buffer, err := d.NewBuffer(usage, size)
	must(t, err)
	return buffer
}

func firstWord(t *testing.T, d *device.Device, buffer *device.Buffer) uint32 {
	t.Helper()
	host := newBuffer(t, d, device.Download, 4)
	defer host.Close()
	var commands device.Commands
	commands.Copy(host.Whole(), buffer.Whole().Slice(0, 4))
	must(t, d.Submit(&commands))
	data, err := host.Map()
	must(t, err)
	return binary.LittleEndian.Uint32(data)
}

func TestBindGroupsAreCappedAndGoWithTheirBuffer(t *testing.T) {
	const limit, more = 8192, 10
	d := devicetest.Open(t, device.Faults{})
	kernel, err := d.Kernel(adder("add"))
	must(t, err)
	large, small := newBuffer(t, d, device.Storage, 4*(limit+more)), newBuffer(t, d, device.Storage, 512)
	add := func(ranges ...device.Range) device.Counters {
		var commands device.Commands
		for _, r := range ranges {
			commands.Dispatch(kernel, 1, r)
		}
		must(t, d.Submit(&commands))
		c := d.Counters()
		c.StorageBytes, c.Kernels = 0, 0
		return c
	}
	check := func(when string, got device.Counters, held int, hits, misses int64) {
		t.Helper()
		if want := (device.Counters{BindGroups: held, BindGroupHits: hits, BindGroupMisses: misses}); got != want {
			t.Fatalf("%s: got %+v, want %+v", when, got, want)
		}
	}

	// The first groups are evicted while the submission that uses them is still being recorded.
	var sizes []device.Range
	for i := range int64(limit + more) {
		sizes = append(sizes, large.Whole().Slice(0, 4*(i+1)))
	}
	check("past the limit", add(sizes...), limit, 0, limit+more)
	check("the oldest that is held", add(sizes[more]), limit, 1, limit+more)
	check("an evicted one", add(sizes[0], sizes[more]), limit, 2, limit+more+1)
	if got := firstWord(t, d, large); got != limit+more+3 {
		t.Errorf("%d dispatches ran", got)
	}

	low, high := small.Whole().Slice(0, 4), small.Whole().Slice(256, 4)
	check("two offsets", add(low, high, low), limit, 3, limit+more+3)
	large.Close()
	check("with the large buffer closed", add(), 2, 3, limit+more+3)
	if got := firstWord(t, d, small); got != 2 {
		t.Errorf("%d dispatches ran at the lower offset", got)
	}

	var stale device.Commands
	stale.Dispatch(kernel, 1, sizes[0])
	if err := d.Submit(&stale); err == nil {
		t.Error("a closed buffer was bound")
	}
}

func TestAKernelIsBuiltOnceAndGeneratedOnesAreBounded(t *testing.T) {
	d := devicetest.Open(t, device.Faults{})
	build := func(name string, transient bool) *device.Kernel {
		spec := adder(name)
		spec.Transient = transient
		kernel, err := d.Kernel(spec)
		must(t, err)
		d.TrimKernels()
		return kernel
	}
	fixed, stale, used := build("fixed", false), build("stale", true), build("used", true)
	for i := range 256 {
		build(fmt.Sprint(i), true)
		build("used", true)
	}
	if build("fixed", false) != fixed || build("used", true) != used || build("stale", true) == stale {
		t.Error("only the stale kernel should have been built again")
	}
}

func TestNoBytesAreBoundWritableTwice(t *testing.T) {
	d, spec := devicetest.Open(t, device.Faults{}), adder("two")
	spec.Bindings = []device.Access{device.ReadWrite, device.ReadWrite}
	kernel, err := d.Kernel(spec)
	must(t, err)
	buffer := newBuffer(t, d, device.Storage, 1024).Whole()
	for first, refused := range map[int64]bool{256: false, 260: true} {
		var commands device.Commands
		commands.Dispatch(kernel, 1, buffer.Slice(0, first), buffer.Slice(256, 256))
		if err := d.Submit(&commands); (err != nil) != refused {
			t.Errorf("%d bytes beside those from 256 gave %v", first, err)
		}
	}
}

func TestADispatchFoldsIntoRows(t *testing.T) {
	d := devicetest.Open(t, device.Faults{})
	kernel, err := d.Kernel(adder("add"))
	must(t, err)
	buffer := newBuffer(t, d, device.Storage, 4)
	var commands device.Commands
	commands.Dispatch(kernel, 1<<16+1, buffer.Whole())
	must(t, d.Submit(&commands))
	if got := firstWord(t, d, buffer); got != 1<<16+device.DispatchRow {
		t.Errorf("%d workgroups ran", got)
	}
}

func TestAnAbortedSubmissionFailsEveryLaterRead(t *testing.T) {
	// The upload is submission 1, the kernel 2 and the download 3. Each leaves the round before's bytes if it is dropped.
	for aborted := 1; aborted <= 3; aborted++ {
		left := -1
		d := devicetest.Open(t, device.Faults{Abort: func() bool { left--; return left == 0 }})
		kernel, err := d.Kernel(adder("add"))
		must(t, err)
		upload, total, download := newBuffer(t, d, device.Upload, 4), newBuffer(t, d, device.Storage, 4), newBuffer(t, d, device.Download, 4)
		addOne := func(value byte) ([]byte, error) {
			data, err := upload.Map()
			must(t, err)
			data[0] = value
			var up, add, down device.Commands
			up.Copy(total.Whole(), upload.Whole())
			add.Dispatch(kernel, 1, total.Whole())
			down.Copy(download.Whole(), total.Whole())
			must(t, errors.Join(d.Submit(&up), d.Submit(&add), d.Submit(&down)))
			return download.Map()
		}
		for round := range 300 { // more than there are numbers
			if got, err := addOne(byte(round % 100)); err != nil || int(got[0]) != round%100+1 {
				t.Fatalf("round %d gave %v, %v", round, got, err)
			}
		}
		left = aborted
		if got, err := addOne(200); !errors.Is(err, device.ErrAborted) {
			t.Errorf("without submission %d: got %v, %v", aborted, got, err)
		}
	}
}

func TestTimeIsCountedByKernel(t *testing.T) {
	adapter := devicetest.Adapter(t)
	if !adapter.CountsNanoseconds() {
		t.Skip("the adapter's timestamps are not used")
	}
	d, err := device.Open(adapter, device.Options{Timeout: time.Minute, Timestamps: true})
	must(t, err)
	defer d.Close()
	first, err := d.Kernel(adder("first"))
	must(t, err)
	labelled := adder("second")
	labelled.Label = "label"
	second, err := d.Kernel(labelled)
	must(t, err)
	total := newBuffer(t, d, device.Storage, 4)
	var commands device.Commands
	for range 200 { // more changes of name than there are timestamps
		commands.Dispatch(first, 1, total.Whole())
		commands.Dispatch(second, 1, total.Whole())
	}
	must(t, d.Submit(&commands))
	must(t, d.WaitIdle())
	if times := d.KernelTimes(); len(times) != 3 || min(times["first"], times["label"], times["other"]) <= 0 {
		t.Errorf("got %v", times)
	}
}

// spinner keeps each of its workgroups busy for as many turns as lavapipe allows.
var spinner = &device.Spec{Name: "spin", Entry: "main", Bindings: []device.Access{device.ReadWrite}, WGSL: `
	@group(0) @binding(0) var<storage, read_write> total: atomic<u32>;
	@compute @workgroup_size(1) fn main() {
		var x = atomicLoad(&total);
		for (var i = 0u; i < 60000u; i++) { x = (x ^ (x >> 7u)) * 2654435761u + i; }
		atomicAdd(&total, x);
	}`}

// wgpu's blocking poll gives up after five seconds, so the kernel has to outlast that.
func TestClosingWaitsForAKernelThatStillRuns(t *testing.T) {
	i := slices.IndexFunc(device.Adapters(), func(a device.Adapter) bool { return a.Software })
	if testing.Short() || i < 0 {
		t.Skip("not a short test, and not one for a GPU, whose driver would reset it")
	}
	d, err := device.Open(device.Adapters()[i], device.Options{Timeout: 2 * time.Second})
	must(t, err)
	kernel, err := d.Kernel(spinner)
	must(t, err)
	total := newBuffer(t, d, device.Storage, 4)
	spin := func(dispatches int) (time.Duration, error) {
		var commands device.Commands
		for range dispatches {
			commands.Dispatch(kernel, 256, total.Whole())
		}
		start := time.Now()
		err := errors.Join(d.Submit(&commands), d.WaitIdle())
		return time.Since(start), err
	}
	fastest := time.Hour
	for range 5 {
		took, err := spin(1)
		must(t, err)
		fastest = min(fastest, took)
	}
	if _, err := spin(int(9*time.Second/fastest) + 1); !errors.Is(err, device.ErrHung) {
		t.Errorf("the slow kernel gave %v", err)
	}
	d.Close() // which would crash if it freed what the kernel uses
}

func TestAHungDeviceTakesNoMoreWork(t *testing.T) {
	d := devicetest.Open(t, device.Faults{Hang: func() bool { return true }})
	_, mapErr := newBuffer(t, d, device.Download, 4).Map()
	_, bufferErr := d.NewBuffer(device.Storage, 4)
	_, kernelErr := d.Kernel(adder("add"))
	for i, err := range []error{mapErr, bufferErr, kernelErr, d.Submit(new(device.Commands)), d.WaitIdle(), d.Broken()} {
		if !errors.Is(err, device.ErrHung) {
			t.Errorf("call %d gave %v", i, err)
		}
	}
}
