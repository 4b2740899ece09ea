package memory

import (
	"context"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/subband-dev/subband/internal/fault"
)

// tabPatience is short, since two tabs may each wait for what the other holds.
const tabPatience = time.Second

// Tab is a claim that grows as a request learns its own size. It serves one goroutine.
type Tab struct {
	pool  *Pool
	bytes int64
}

// Tab returns an empty one. Release must follow.
func (p *Pool) Tab() *Tab { return &Tab{pool: p} }

// Add claims more, unless the pool cannot hold it soon. A tab leaves a quarter of the pool to others, its own request's admission among them.
func (t *Tab) Add(ctx context.Context, bytes int64) error {
	if most := t.pool.size / 4 * 3; t.bytes+bytes > most {
		return fault.OverLimit(t.pool.setting, "keeping track of this request takes more than the %s that the budget has for it; send fewer inputs at a time",
			humanize.IBytes(uint64(most)))
	}
	if !t.pool.TryClaim(ctx, bytes, tabPatience) {
		return fault.WithRemedy(fault.New(fault.QueueFull, "other requests hold the memory that this one needs: try again shortly, with fewer at once"), t.pool.setting)
	}
	t.bytes += bytes
	return nil
}

// Release gives all of it back.
func (t *Tab) Release() { t.pool.Release(t.bytes) }
