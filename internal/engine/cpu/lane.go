package cpu

import (
	"context"
	"runtime"

	"golang.org/x/sync/semaphore"

	"github.com/subband-dev/subband/internal/engine/backend"
)

var coreCount = runtime.GOMAXPROCS(0)

// A lane is a queue for cores and arenas. A goroutine computes only while it holds one of its lane's cores.
// When both lanes are busy, Go's scheduler shares the real cores between them.
type lane struct {
	cores  *semaphore.Weighted
	arenas *arenaPool
}

var interactive, background = newLane(arenaBudget), newLane(arenaBudget / 2)

func newLane(arenaBytes int) lane {
	return lane{semaphore.NewWeighted(int64(coreCount)), newArenaPool(arenaBytes / 4)}
}

func laneOf(ctx context.Context) lane {
	if backend.IsBackground(ctx) {
		return background
	}
	return interactive
}
