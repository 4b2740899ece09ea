package ask

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

// threeFrames holds 5x3 samples of 10, then 20, then 30.
func threeFrames(t *testing.T) []byte {
	var file fixture.DICOM
	for frame := range int32(3) {
		picture := fixture.Paint(fixture.Spec{Width: 5, Height: 3}, func(_, _, _ int) int32 { return 10 + 10*frame })
		file.Frames = append(file.Frames, fixture.OpenJPEG(t, picture, "-n", "1"))
	}
	return file.Bytes()
}

func TestPixelsAreOfAllFrames(t *testing.T) {
	s, file := newService(t, 1<<30), threeFrames(t)
	each := func(values ...byte) (samples []byte) {
		for _, v := range values {
			samples = append(samples, bytes.Repeat([]byte{v}, 15)...)
		}
		return samples
	}
	for query, want := range map[string]struct {
		shape   string
		samples []byte
	}{
		"format=raw":             {"[3 3 5]", each(10, 20, 30)},
		"format=raw&frame=1":     {"[3 5]", each(20)},
		"format=raw&window=auto": {"[3 3 5]", each(0, 128, 255)},
		"format=raw&expression=b1;b1*2&window=0,255&layout=chw": {"[3 2 3 5]", each(10, 20, 20, 40, 30, 60)},
	} {
		result, output := mustAnswer(t, s, Decode, file, query)
		if fmt.Sprint(result.Pixels.Shape) != want.shape || !bytes.Equal(output, want.samples) {
			t.Errorf("%s gives %v: %v", query, result.Pixels.Shape, output)
		}
	}
	if result, npy := mustAnswer(t, s, Decode, file, ""); result.Frames != 3 || !bytes.Contains(npy, []byte("(3, 3, 5)")) {
		t.Errorf("%d frames, in %q", result.Frames, npy)
	}
	for _, query := range []string{"format=tiff", "format=tiff&compress=deflate"} { // whose pages are read back as frames
		_, pages := mustAnswer(t, s, Decode, file, query)
		if _, again := mustAnswer(t, s, Decode, pages, "format=raw"); !bytes.Equal(again, each(10, 20, 30)) {
			t.Errorf("%s holds %v", query, again)
		}
	}
	for _, format := range []string{"png", "jpeg", "jph"} {
		if _, _, err := answer(t, s, Decode, file, "format="+format); fault.CodeOf(err) != fault.InvalidRequest || !strings.Contains(err.Error(), "frame=") {
			t.Errorf("%s of several frames: %v", format, err)
		}
	}
}

func TestASlowReaderHoldsUpNobody(t *testing.T) {
	s, file := newService(t, 1<<30), fixture.Read(t, fixture.HTLossless)
	queries := []string{"", "layout=chw", "format=jpeg&window=auto", "format=tiff&expression=b1/2", "format=png"}
	var wants [][]byte
	for _, query := range queries {
		_, want := mustAnswer(t, s, Decode, file, query)
		wants = append(wants, want)
	}
	pixels := s.config.Memory.Pixels
	slow := newTask(t, Decode, fixture.Blank(int(pixels.Size()>>12)-1, 1<<12, 1, 0), "")
	err := s.One(t.Context(), Decode, slow, func() error {
		if free := pixels.Size() - pixels.Claimed(); free > 1<<12 {
			t.Errorf("the slow reader leaves %d bytes free", free)
		}
		for i, query := range queries {
			if _, got := mustAnswer(t, s, Decode, file, query); !bytes.Equal(got, wants[i]) {
				t.Errorf("%q differs when it goes through the disk", query)
			}
		}
		mustAnswer(t, s, Stats, file, "grid=2,2")
		return nil
	})
	if err != nil || pixels.Claimed() != 0 {
		t.Errorf("%v, with %d bytes still claimed", err, pixels.Claimed())
	}
}

// watcher calls itself at each write.
type watcher func()

func (w watcher) Write(p []byte) (int, error) {
	w()
	return len(p), nil
}

func TestAReaderOfPixelsHoldsNothingThatOthersWaitFor(t *testing.T) {
	s := newService(t, 1<<30)
	claimed := func() int64 { return s.config.Memory.Small.Claimed() + s.config.Memory.Large.Claimed() }
	task := newTask(t, Decode, threeFrames(t), "")
	var before, during int64
	err := s.One(t.Context(), Decode, task, func() error {
		before = claimed()
		return task.Output(watcher(func() { during = max(during, claimed()) }))
	})
	if err != nil || before == 0 || during != 0 || claimed() != 0 {
		t.Errorf("%v; claimed %d before writing, %d during it and %d afterwards", err, before, during, claimed())
	}
}
