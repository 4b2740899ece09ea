package memory

import "context"

// ClaimIndex waits only for other files' packets to be read, and so needs no way to cancel.
// A small index claims nothing, and so never queues behind a large one.
func (p *Pools) ClaimIndex(bytes int64) (release func()) {
	const small = 256 << 10
	if bytes <= small {
		bytes = 0
	}
	release, _ = p.Indexes.ClaimUpTo(context.Background(), bytes) // Only its context could fail it.
	return release
}
