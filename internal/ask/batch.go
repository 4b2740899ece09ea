package ask

import (
	"context"
	"iter"
	"runtime"
	"time"

	"github.com/subband-dev/subband/internal/memory"
)

const (
	// A batch ends at batchBytes of files and results, which bounds memory and the work that a crash loses.
	batchBytes = 128 << 20
	batchTasks = 512
	// It also ends at batchTime of forecast work, so that results come as a steady stream on a slow backend.
	batchTime = 250 * time.Millisecond
	// A batch of tasks without a plan is shorter, since the size of their results is not known. A file of many bands gives a megabyte.
	unplannedTasks = 32
)

// batchesBy prepares tasks, and groups those that go to the engine in one call, until ctx ends.
// The functions give a task's share of batchBytes.
func (s *Service) batchesBy(ctx context.Context, kind *Kind, tasks iter.Seq[*Task], unprepared, prepared func(*Task) int64) iter.Seq[[]*Task] {
	return func(yield func([]*Task) bool) {
		yieldAll := func(round []*Task) error {
			for batch := range groups(handingOver(round), prepared) {
				if !yield(batch) {
					return context.Canceled
				}
			}
			return nil
		}
		// The size of a result is known only once its task is prepared.
		for group := range groups(tasks, unprepared) {
			if s.inRounds(ctx, kind, group, yieldAll) != nil {
				return
			}
		}
	}
}

// handingOver empties a list as it goes. The list would otherwise keep results alive after their claims have ended.
func handingOver(tasks []*Task) iter.Seq[*Task] {
	return func(yield func(*Task) bool) {
		for i, t := range tasks {
			if tasks[i] = nil; !yield(t) {
				return
			}
		}
	}
}

func groups(tasks iter.Seq[*Task], bytesOf func(*Task) int64) iter.Seq[[]*Task] {
	return func(yield func([]*Task) bool) {
		var group []*Task
		var bytes int64
		for t := range tasks {
			group, bytes = append(group, t), bytes+bytesOf(t)
			if bytes < batchBytes && len(group) < batchTasks {
				continue
			}
			if !yield(group) {
				return
			}
			group, bytes = nil, 0
		}
		if len(group) > 0 {
			yield(group)
		}
	}
}

func (t *Task) fileBytes() (bytes int64) {
	if t.Err != nil {
		return 0
	}
	for _, input := range t.Inputs {
		bytes += input.Source.Size()
	}
	return bytes
}

// shareOfGroup is the size of a task's files. A job's remote file takes more, since nothing runs until all of
// a group's headers have come over the network.
func (t *Task) shareOfGroup() int64 {
	const remoteFilesPerCore = 8
	if t.Job == nil || t.Err != nil || !t.Inputs[0].Source.Remote() {
		return t.fileBytes()
	}
	return max(t.fileBytes(), batchBytes/int64(remoteFilesPerCore*runtime.GOMAXPROCS(0)))
}

// shareOfBatch is the task's bytes or its time, whichever fills more of a batch, as so many of batchBytes.
func (s *Service) shareOfBatch(t *Task) int64 {
	bytes := t.fileBytes() + s.shareOfResults(t) + shareIn(s.config.Memory.Pixels, t.pixelBytes)
	if t.Err != nil {
		return bytes
	} else if t.work == nil {
		return max(bytes, batchBytes/unplannedTasks)
	}
	return max(bytes, int64(float64(s.engine.Forecast(t.work))/float64(batchTime)*batchBytes))
}

func (s *Service) shareOfResults(t *Task) int64 { return shareIn(s.config.Memory.Large, t.hostBytes) }

// shareIn counts bytes for more where their pool is small, so that two batches fit in it.
func shareIn(pool *memory.Pool, bytes int64) int64 {
	return int64(float64(bytes) * max(1, 2*batchBytes/float64(pool.Size())))
}
