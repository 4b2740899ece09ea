package cpu

import (
	"context"
	"testing"

	"github.com/subband-dev/subband/internal/engine/backend"
)

func TestAJobThatHoldsEverythingDoesNotHoldUpAClient(t *testing.T) {
	job := shared.laneOf(backend.InBackground(t.Context()))
	check(t, job.cores.Acquire(t.Context(), int64(coreCount)))
	defer job.cores.Release(int64(coreCount))
	check(t, job.arenas.room.Acquire(t.Context(), int64(job.arenas.budget)))
	defer job.arenas.room.Release(int64(job.arenas.budget))
	check(t, job.sections.room.Acquire(t.Context(), int64(job.sections.budget)))
	defer job.sections.room.Release(int64(job.sections.budget))

	client := shared.laneOf(context.Background())
	if !client.cores.TryAcquire(1) || !client.arenas.room.TryAcquire(1) || !client.sections.room.TryAcquire(1) {
		t.Fatal("a client would wait for the job")
	}
	client.cores.Release(1)
	client.arenas.room.Release(1)
	client.sections.room.Release(1)
}
