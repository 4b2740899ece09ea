package jobs

import (
	"context"

	"github.com/jackc/pgx/v5/pgconn"
)

// deletions are the images that other nodes have deleted, and that this one's caches may still hold.
// Postgres tells of them on the lease's connection, so they arrive within a heartbeat.
type deletions struct {
	ids    chan string
	missed chan struct{} // some may have gone by unseen
}

func newDeletions() deletions { return deletions{make(chan string, 1024), make(chan struct{}, 1)} }

func (d deletions) miss() {
	select {
	case d.missed <- struct{}{}:
	default:
	}
}

// hear must not hold up the lease.
func (r *Runner) hear(_ *pgconn.PgConn, n *pgconn.Notification) {
	if id, ok := r.store.DeletedElsewhere(n.Payload); ok {
		select {
		case r.deletions.ids <- id:
		default:
			r.deletions.miss()
		}
	}
}

func (r *Runner) forgetDeleted(ctx context.Context) {
	for {
		select {
		case id := <-r.deletions.ids:
			r.catalog.Forget(id)
		case <-r.deletions.missed:
			r.catalog.ForgetAll()
		case <-ctx.Done():
			return
		}
	}
}
