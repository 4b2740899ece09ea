package store

import (
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
)

// orphanAge is far longer than any blob waits for its row. It is also the time between two searches.
const orphanAge = 24 * time.Hour

// A blobKind tells how to recognise one kind of our blobs, and to find and remove those that no row names.
type blobKind struct {
	folder  string
	ours    *regexp.Regexp
	unnamed string
	remove  func(s *Store, ctx context.Context, key string) error
}

var blobKinds = []blobKind{
	{"images", regexp.MustCompile(`^images/[0-9a-f]{2}/[0-9a-f]{64}$`),
		"SELECT key FROM unnest($1::text[]) AS key WHERE NOT EXISTS (SELECT FROM images WHERE id = right(key, 64))",
		func(s *Store, ctx context.Context, key string) error { return s.removeImageBlob(ctx, path.Base(key)) }},
	{"outputs", regexp.MustCompile(`^outputs/[0-9a-f]{2}/[0-9a-f-]{36}-\d+-\w+$`),
		"SELECT key FROM unnest($1::text[]) AS key WHERE NOT EXISTS (SELECT FROM items WHERE output_key = key)",
		func(s *Store, _ context.Context, key string) error { return s.blobs.Remove(key) }},
}

// registerWithBlobs notes in the blob storage that this database uses it, and names the others that have.
// A database is named by the time of its creation, which a backup keeps.
func (s *Store) registerWithBlobs(ctx context.Context) (others []string, err error) {
	var created time.Time
	if err := s.pool.QueryRow(ctx, "SELECT created_at FROM installation").Scan(&created); err != nil {
		return nil, err
	}
	name := created.UTC().Format("20060102T150405.000000Z")
	all, err := s.blobs.Register(ctx, name)
	return slices.DeleteFunc(all, func(other string) bool { return other == name }), err
}

// SweepOrphans removes the blobs that a crash left without a row, unless some node has looked lately.
// Those that may be another database's stay: the ones older than this one, and all if another has registered.
func (s *Store) SweepOrphans(ctx context.Context) (removed int64, err error) {
	var created time.Time
	err = s.pool.QueryRow(ctx, "UPDATE installation SET swept_at = now() WHERE swept_at < now() - $1::interval RETURNING created_at", orphanAge).Scan(&created)
	if errors.Is(err, pgx.ErrNoRows) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	others, err := s.registerWithBlobs(ctx)
	if len(others) > 0 {
		return 0, fmt.Errorf("another database has used this blob storage, so files without a row stay: if it is gone for good, remove databases/%s there", others[0])
	}
	for i := 0; i < len(blobKinds) && err == nil; i++ {
		var count int64
		count, err = s.sweepKind(ctx, blobKinds[i], created, time.Now().Add(-orphanAge))
		removed += count
	}
	return removed, err
}

func (s *Store) sweepKind(ctx context.Context, kind blobKind, after, before time.Time) (removed int64, err error) {
	var keys []string
	check := func() error {
		rows, _ := s.pool.Query(ctx, kind.unnamed, keys)
		orphans, err := pgx.CollectRows(rows, pgx.RowTo[string])
		for i := 0; i < len(orphans) && err == nil; i++ {
			if err = kind.remove(s, ctx, orphans[i]); err == nil {
				removed++
			}
		}
		keys = keys[:0]
		return err
	}
	err = s.blobs.List(ctx, kind.folder, func(key string, modified time.Time) error {
		if kind.ours.MatchString(key) && modified.After(after) && modified.Before(before) {
			keys = append(keys, key)
		}
		if len(keys) < 1000 {
			return nil
		}
		return check()
	})
	if err == nil {
		err = check()
	}
	return removed, err
}
