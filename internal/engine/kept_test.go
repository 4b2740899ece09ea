package engine_test

import (
	"bytes"
	"image"
	"image/png"
	"testing"

	"github.com/subband-dev/subband/gpu"
	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

// decodes counts the parts that a request decodes: each is looked up among its backend's prepared executions.
func (a asker) decodes(request engine.Request) (parts int64, statistics string) {
	lookups := func() (n int64) {
		for _, d := range a.engine.Devices() {
			n += d.Cache.Hits + d.Cache.Misses + d.Cache.Bypasses
		}
		return n
	}
	before := lookups()
	statistics = asJSON(a.run(request).Aggregates.Statistics())
	return lookups() - before, statistics
}

func TestTheMedianOfAnExpressionDecodesOnceIfItsSamplesFit(t *testing.T) {
	picture := fixture.Generate(fixture.Spec{Seed: 8, Width: 700, Height: 500, Origin: image.Pt(3, 1), Depth: 12})
	in := inputOf(fixture.OpenJPH(t, picture, "-tile_size", "{200,160}"))
	const expression = `"expression":"(b1 - shift(b1, 1, -1, 0) / 7) / 3.1"`
	alone := engine.Request{Input: in, Analysis: questionOf(t, `{`+expression+`}`)}
	median := engine.Request{Input: in, Analysis: questionOf(t, `{`+expression+`,"percentiles":[50]}`)}
	pool := func(memory int64, devices int) *gpu.Pool {
		return gpu.New(gpu.Config{DeviceMemory: memory, DevicesPerAdapter: devices, Logger: quiet})
	}
	var want string
	for _, c := range []struct {
		name  string
		asker asker
		fits  bool
	}{
		{"a CPU without room", onCPU(t).with(engine.Config{WorkingBytes: 2 << 20}), false},
		{"the CPU", onCPU(t), true},
		{"a device", onGPU(t), true},
		{"two devices", onGPU(t).with(engine.Config{GPU: pool(6<<20, 2)}), true},
		{"a device with room for a part", onGPU(t).with(engine.Config{GPU: pool(2<<20, 1)}), false},
	} {
		once, _ := c.asker.decodes(alone)
		parts, got := c.asker.decodes(median)
		if want == "" {
			want = got
		}
		if (parts == once) != c.fits || got != want {
			t.Errorf("%s decodes %d parts, and %d without the median. It gives %s, want %s", c.name, parts, once, got, want)
		}
		if d := c.asker.engine.Devices()[0]; c.asker.engine != sharedEngine() && d.Memory.Slots != 0 {
			t.Errorf("%s still holds %d bytes of samples", c.name, d.Memory.Slots)
		}
	}
}

func TestSamplesThatTheHostDecompressesAreUploadedOnceForAMedian(t *testing.T) {
	picture, file := image.NewGray(image.Rect(0, 0, 301, 200)), new(bytes.Buffer)
	for i := range picture.Pix {
		picture.Pix[i] = byte(i * i >> 5)
	}
	if err := png.Encode(file, picture); err != nil {
		t.Fatal(err)
	}
	a := onGPU(t)
	median := engine.Request{Input: inputOf(file.Bytes()), Analysis: questionOf(t, `{"expression":"b1 / 3.1 + 0.01","percentiles":[50]}`)}
	before := a.engine.Devices()[0]
	_, got := a.decodes(median)
	_, want := onCPU(t).decodes(median)
	after := a.engine.Devices()[0]
	if got != want || after.UploadedBytes-before.UploadedBytes > 301*200+16 || after.Batches-before.Batches < 2 {
		t.Errorf("got %s, want %s; the device went from %+v to %+v", got, want, before, after)
	}
}
