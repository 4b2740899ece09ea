package ask

import (
	"bytes"
	"runtime"
	"slices"
	"testing"

	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/storage/source"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

// A lateFile is on a server that answers only once ready is closed.
type lateFile struct {
	*bytes.Reader
	ready <-chan struct{}
}

func (lateFile) Prefetch([]source.Range) {}

func (f lateFile) ReadAt(p []byte, offset int64) (int, error) {
	<-f.ready
	return f.Reader.ReadAt(p, offset)
}

// The last file comes only after the first task has ended, so one group of them all would never end.
func TestAJobsRemoteFilesRunBeforeAllHaveCome(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	file, job := fixture.Blank(8, 8, 1, 0), engine.NewJob()
	atOnce, firstEnded := make(chan struct{}), make(chan struct{})
	close(atOnce)
	tasks := make([]*Task, 64)
	for i := range tasks {
		late := lateFile{bytes.NewReader(file), atOnce}
		if i == len(tasks)-1 {
			late.ready = firstEnded
		}
		tasks[i] = &Task{Job: job, Inputs: []engine.Input{{Source: source.FromReaderAt(late, int64(len(file)))}}}
	}
	tasks[0].Ended = func() { close(firstEnded) }
	err := newService(t, 1<<30).Each(t.Context(), Stats, slices.Values(tasks), func([]*Task) error { return nil })
	if last := tasks[len(tasks)-1]; err != nil || last.Err != nil || last.Result.Bands[0].Count != 64 {
		t.Errorf("%v; the last task gives %+v, %v", err, last.Result, last.Err)
	}
}
