package store

import (
	"context"
	"encoding/json"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/subband-dev/subband/internal/label"
)

// Step is what one node did in the Length of time from At.
type Step struct {
	Length time.Duration
	At     time.Time
	Tally  json.RawMessage
}

// Node is a running process.
type Node struct {
	ID, Name string
	Devices  json.RawMessage
}

// PutHistory notes that a node lives, and replaces its steps. Doing so twice does no harm.
func (s *Store) PutHistory(ctx context.Context, node Node, steps []Step) error {
	var batch pgx.Batch
	batch.Queue("SELECT set_config('synchronous_commit', 'off', true)") // A chart is not worth a flush.
	batch.Queue("INSERT INTO nodes VALUES ($1, $2, $3, now()) ON CONFLICT (id) DO UPDATE SET devices = excluded.devices, seen_at = now()",
		node.ID, label.Name(node.Name), node.Devices)
	for _, step := range steps {
		batch.Queue("INSERT INTO history VALUES ($1, $2, $3, $4) ON CONFLICT (step, at, node) DO UPDATE SET tally = excluded.tally",
			step.Length, step.At, node.ID, step.Tally)
	}
	return s.pool.SendBatch(ctx, &batch).Close()
}

// History returns all nodes' steps of one length, from since on.
func (s *Store) History(ctx context.Context, length time.Duration, since time.Time) ([]Step, error) {
	rows, _ := s.pool.Query(ctx, "SELECT step, at, tally FROM history WHERE step = $1 AND at >= $2", length, since)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Step])
}

// ExpireHistory deletes the steps of one length that began before a time.
func (s *Store) ExpireHistory(ctx context.Context, length time.Duration, before time.Time) error {
	_, err := s.pool.Exec(ctx, "DELETE FROM history WHERE step = $1 AND at < $2", length, before)
	return err
}

// Nodes lists the nodes that were heard from within silence.
func (s *Store) Nodes(ctx context.Context, silence time.Duration) ([]Node, error) {
	rows, _ := s.pool.Query(ctx, "SELECT id, name, devices FROM nodes WHERE seen_at > now() - $1::interval ORDER BY name, id", silence)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Node])
}

// RemoveNode forgets a node that is stopping, and those that died and have been silent for that long.
func (s *Store) RemoveNode(ctx context.Context, id string, silence time.Duration) error {
	_, err := s.pool.Exec(ctx, "DELETE FROM nodes WHERE id = $1 OR seen_at < now() - $2::interval", id, silence)
	return err
}

// Queue counts the items that have no outcome yet, and tells how long the oldest has waited.
func (s *Store) Queue(ctx context.Context) (items int64, oldest time.Duration, err error) {
	err = s.pool.QueryRow(ctx, `SELECT coalesce(sum(total - done - failed), 0), coalesce(now() - min(created_at), '0')
		FROM jobs WHERE finished_at IS NULL`).Scan(&items, &oldest)
	return items, oldest, err
}
