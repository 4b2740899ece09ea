package cpu

import (
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
)

var coreCount = runtime.GOMAXPROCS(0)

// A lane is a queue for cores and memory. A goroutine computes only while it holds one of its lane's cores.
// When both lanes are busy, Go's scheduler shares the real cores between them.
type lane struct {
	cores *semaphore.Weighted
	// A scan's section holds its samples while it waits for an arena, so the two have a pool each.
	arenas, sections *arenaPool
	executing        atomic.Int64 // counts the units that are being run
}

func newLane(bytes int64) *lane {
	third := int(bytes / 3 / 4) // in words
	return &lane{cores: semaphore.NewWeighted(int64(coreCount)), arenas: newArenaPool(2 * third), sections: newArenaPool(third)}
}
