package ask

import (
	"slices"
	"testing"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/memory"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

func TestPatchesOfManyFramesAreRefusedBeforeAllArePrepared(t *testing.T) {
	file := fixture.DICOM{Frames: slices.Repeat([][]byte{fixture.Blank(4, 4, 1, 0)}, 256)}.Bytes()
	for first, want := range map[string]fault.Code{"": fault.TooLarge, "frame=0": fault.InvalidRequest} {
		tasks := []*Task{newTask(t, Decode, file, first)}
		for range 63 {
			tasks = append(tasks, newTask(t, Decode, file, ""))
		}
		group := func(yield func([]*Task, error) bool) { yield(tasks, nil) }
		_, err := newService(t, 1<<30).listPatches(t.Context(), group, len(tasks), memory.NewPool(8<<20, fault.MaxOutputBytes).Tab())
		prepared := slices.DeleteFunc(tasks, func(t *Task) bool { return t.work == nil })
		if fault.CodeOf(err) != want || len(prepared) > 8 {
			t.Errorf("with %q first, %d more were prepared before %v", first, len(prepared), err)
		}
	}
}
