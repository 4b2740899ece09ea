package jobs

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/store"
)

// A node's lease is a connection of its own, used every heartbeatInterval. Postgres notes when each
// connection was last used, so renewing writes nothing. All of a node's connections begin with its name.
const (
	heartbeatInterval = time.Second
	heartbeatTimeout  = 3 * time.Second
	leaseTime         = 15 * time.Second
	leaseSuffix       = " lease"

	mostTimeouts = 2

	// graceTime lets every node reconnect after an outage, before any is taken for dead.
	graceTime = 6 * time.Second
)

// lease is this node's, and its view of the database.
type lease struct {
	conn      *pgx.Conn
	timeouts  int // in a row
	answering atomic.Pointer[availability]
}

// keepLease renews this node's lease until ctx ends, and frees the chunks of those who have lost theirs.
func (r *Runner) keepLease(ctx context.Context) {
	defer func() {
		if r.lease.conn != nil {
			_ = r.lease.conn.Close(ctx)
		}
	}()
	var graceEnds time.Time
	last := time.Now()
	r.repeat(ctx, "renewing the lease", heartbeatInterval, func() error {
		ctx, cancel := context.WithTimeout(ctx, heartbeatTimeout)
		defer cancel()
		err := r.heartbeat(ctx)
		if err != nil || time.Since(last) > graceTime {
			graceEnds = time.Now().Add(graceTime)
		}
		if last = time.Now(); last.After(graceEnds) {
			err = r.takeOver(ctx)
		}
		r.lease.note(err)
		return err
	})
}

func (r *Runner) heartbeat(ctx context.Context) error {
	if r.lease.conn == nil || r.lease.conn.IsClosed() {
		config := r.store.Pool().Config().ConnConfig
		config.RuntimeParams["application_name"] += leaseSuffix
		config.OnNotification = r.hear
		conn, err := pgx.ConnectConfig(ctx, config)
		if err != nil {
			return err
		}
		if r.lease.conn != nil {
			defer r.deletions.miss()
		}
		r.lease.conn = conn
		if _, err := conn.Exec(ctx, store.ListenForDeletions); err != nil {
			return errors.Join(err, conn.Close(ctx))
		}
	}
	_, err := r.lease.conn.Exec(ctx, "SELECT")
	return err
}

// takeOver ends the sessions of the nodes whose lease has run out, and with them their locks. It then
// frees the chunks of the nodes that have no session, and our own that ended while the database was
// away. Freeing one too many is harmless: see store.Record.
func (r *Runner) takeOver(ctx context.Context) error {
	_, err := r.lease.conn.Exec(ctx, `
		WITH ours AS MATERIALIZED (
			SELECT pid, application_name, split_part(application_name, ' ', 1) AS node, state_change FROM pg_stat_activity
			WHERE datname = current_database() AND usename = current_user AND starts_with(application_name, 'subband-')
		), expired AS MATERIALIZED (
			SELECT node FROM ours GROUP BY node HAVING now() - $2::interval > coalesce(
				max(state_change) FILTER (WHERE application_name = node || $1),
				-- A node that froze between two lease connections goes by its others, if it holds chunks.
				max(state_change) FILTER (WHERE node IN (SELECT attempted_by[cardinality(attempted_by)] FROM river_job WHERE state = 'running')))
		)
		SELECT pg_terminate_backend(pid) FROM ours JOIN expired USING (node)`, leaseSuffix, leaseTime)
	if err != nil {
		return err
	}
	working := []int64{}
	for id := range r.working.Range {
		working = append(working, id.(int64))
	}
	freed, err := r.lease.conn.Exec(ctx, `UPDATE river_job SET state = 'available' WHERE id IN (
		SELECT id FROM river_job WHERE state = 'running' AND CASE attempted_by[cardinality(attempted_by)]
			WHEN $1 THEN id <> ALL($2) AND attempted_at < now() - interval '5 seconds'
			ELSE attempted_by[cardinality(attempted_by)] NOT IN
				(SELECT split_part(application_name, ' ', 1) FROM pg_stat_activity WHERE application_name IS NOT NULL)
		END FOR UPDATE SKIP LOCKED)`, r.river.ID(), working)
	if n := freed.RowsAffected(); n > 0 {
		r.logger.Info("resuming interrupted work", "chunks", n)
	}
	return err
}

// WhileDatabaseAnswers returns a context that ends, or has ended, once the database has neither
// answered nor refused for some time, so that requests do not pile up on it.
func (r *Runner) WhileDatabaseAnswers(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(r.lease.answering.Load().Context, func() { cancel(errSilent) })
	return ctx, func() { stop(); cancel(nil) }
}

var errSilent = fault.New(fault.Unavailable, "the database does not answer")

// availability is a context that ends when mostTimeouts heartbeats in a row have timed out. A refusal is an answer.
type availability struct {
	context.Context
	end context.CancelFunc
}

// note records the outcome of a heartbeat.
func (l *lease) note(err error) {
	if errors.Is(err, context.DeadlineExceeded) {
		if l.timeouts++; l.timeouts >= mostTimeouts {
			l.answering.Load().end()
		}
		return
	}
	if now := l.answering.Load(); now == nil || now.Err() != nil {
		ctx, end := context.WithCancel(context.Background())
		l.answering.Store(&availability{ctx, end})
	}
	l.timeouts = 0
}
