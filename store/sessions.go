package store

import (
	"context"
	"time"
)

// StartSession records a sign-in under a digest of its cookie, and deletes those that have expired.
func (s *Store) StartSession(ctx context.Context, digest []byte, lifetime time.Duration) error {
	_, err := s.pool.Exec(ctx, `WITH expired AS (DELETE FROM sessions WHERE expires_at < now())
		INSERT INTO sessions VALUES ($1, now() + $2::interval)`, digest, lifetime)
	return err
}

// HasSession reports whether any of the digests belongs to a sign-in that has not ended.
func (s *Store) HasSession(ctx context.Context, digests [][]byte) (has bool, err error) {
	err = s.pool.QueryRow(ctx, "SELECT EXISTS (SELECT FROM sessions WHERE digest = ANY($1) AND expires_at > now())", digests).Scan(&has)
	return has, err
}

// EndSessions ends sign-ins, on every node.
func (s *Store) EndSessions(ctx context.Context, digests [][]byte) error {
	_, err := s.pool.Exec(ctx, "DELETE FROM sessions WHERE digest = ANY($1)", digests)
	return err
}
