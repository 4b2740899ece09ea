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

// Node is another process on the same database, as it last reported.
type Node struct {
	Name      string
	Devices   json.RawMessage
	Silence   time.Duration // since that report
	Connected bool          // it has a session, which ends at once with its process
}

// nodeID is the id in nodes and history of the process whose sessions' names begin with $1.
const nodeID = "md5($1)::uuid"

// PutHistory notes that this node lives, and replaces its steps. Doing so twice does no harm.
func (s *Store) PutHistory(ctx context.Context, name string, devices json.RawMessage, steps []Step) error {
	var batch pgx.Batch
	batch.Queue("SELECT set_config('synchronous_commit', 'off', true)") // A chart is not worth a flush.
	batch.Queue("INSERT INTO nodes VALUES ("+nodeID+", $2, $3, now()) ON CONFLICT (id) DO UPDATE SET devices = excluded.devices, seen_at = now()",
		s.node, label.Name(name), devices)
	for _, step := range steps {
		batch.Queue("INSERT INTO history VALUES ($2, $3, "+nodeID+", $4) ON CONFLICT (step, at, node) DO UPDATE SET tally = excluded.tally",
			s.node, step.Length, step.At, step.Tally)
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

// OtherNodes lists those that have reported within silence.
func (s *Store) OtherNodes(ctx context.Context, silence time.Duration) ([]Node, error) {
	rows, _ := s.pool.Query(ctx, `SELECT name, devices, now() - seen_at,
			id IN (SELECT md5(split_part(application_name, ' ', 1))::uuid FROM pg_stat_activity WHERE application_name IS NOT NULL)
		FROM nodes WHERE id <> `+nodeID+` AND seen_at > now() - $2::interval ORDER BY name, id`, s.node, silence)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Node])
}

// RemoveNode forgets this node, which is stopping.
func (s *Store) RemoveNode(ctx context.Context) error {
	_, err := s.pool.Exec(ctx, "DELETE FROM nodes WHERE id = "+nodeID, s.node)
	return err
}

// ExpireNodes forgets the nodes that have been silent for that long.
func (s *Store) ExpireNodes(ctx context.Context, silence time.Duration) error {
	_, err := s.pool.Exec(ctx, "DELETE FROM nodes WHERE seen_at < now() - $1::interval", silence)
	return err
}

// Queue counts the items that have no outcome yet, and tells how long the oldest has waited.
func (s *Store) Queue(ctx context.Context) (items int64, oldest time.Duration, err error) {
	err = s.pool.QueryRow(ctx, `SELECT coalesce(sum(total - done - failed), 0), coalesce(now() - min(created_at), '0')
		FROM jobs WHERE finished_at IS NULL`).Scan(&items, &oldest)
	return items, oldest, err
}
