package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/subband-dev/subband/internal/storage/blob"
	"github.com/subband-dev/subband/internal/storage/intake"
	"github.com/subband-dev/subband/internal/storage/source"
)

const (
	// inlineChecksums come with an image's row, and cover a file of 8 MiB. More are loaded as the file is read.
	inlineChecksums = 8 << 10
	// checksumCacheBytes hold the checksums of 16 GiB of large files.
	checksumCacheBytes = 16 << 20
)

// A segmentKey names blob.SegmentBytes of a blob's checksums.
type segmentKey struct {
	blob    string
	segment int64
}

// Original is what it takes to read an image.
type Original struct {
	ID    string
	Bytes int64
	DType string       // of a headerless file
	Link  *intake.Link // nil for a file that was copied

	Members  []string // of a stack, whose own bytes are its manifest
	Outdated bool     // as for an Image

	checksums []byte // all of them, or nil
}

func imageKey(id string) string { return "images/" + id[:2] + "/" + id }

// Files looks up those of the images that are stored.
func (s *Store) Files(ctx context.Context, ids []string) (map[string]Original, error) {
	rows, _ := s.pool.Query(ctx, `SELECT id, bytes, dtype, link, outdated, CASE WHEN octet_length(checksums) <= $2 THEN checksums END,
		ARRAY(SELECT member FROM stack_members WHERE stack = images.id ORDER BY number)
		FROM images WHERE id = ANY($1)`, unplanned, cleanIDs(ids), inlineChecksums)
	defer rows.Close()
	files := map[string]Original{}
	for rows.Next() {
		var f Original
		if err := rows.Scan(&f.ID, &f.Bytes, &f.DType, &f.Link, &f.Outdated, &f.checksums, &f.Members); err != nil {
			return nil, err
		}
		files[f.ID] = f
	}
	return files, rows.Err()
}

func (f Original) expected() blob.Expected {
	return blob.Expected{Key: imageKey(f.ID), Size: f.Bytes, What: "image " + f.ID, Remedy: "upload the file again, which repairs it"}
}

// OpenImage reads the blob of an image that is not linked, and checks what it reads. Release must follow.
func (s *Store) OpenImage(ctx context.Context, f Original) *source.Source {
	e := f.expected()
	e.Checksums = func(segment int64) ([]byte, error) {
		if f.checksums != nil {
			return f.checksums, nil
		}
		return s.cachedSegment(e.Key, segment, func() ([]byte, error) { return s.imageSegment(ctx, f, segment) })
	}
	return s.blobs.Source(ctx, e)
}

func (s *Store) cachedSegment(key string, segment int64, load func() ([]byte, error)) ([]byte, error) {
	checksums, _, err := s.checksums.Get(segmentKey{key, segment}, true, func() ([]byte, int64, error) {
		const entryBytes = 512
		checksums, err := load()
		return checksums, int64(len(checksums)) + entryBytes, err
	})
	return checksums, err
}

// segmentOf selects segment $2 of a column of checksums.
func segmentOf(column string) string {
	return fmt.Sprintf("SELECT substr(%s, $2::integer * %d + 1, %[2]d)", column, blob.SegmentBytes)
}

// imageSegment first makes the checksums of a file that an earlier version stored without.
func (s *Store) imageSegment(ctx context.Context, f Original, segment int64) (checksums []byte, err error) {
	load := func() error {
		err := s.pool.QueryRow(ctx, segmentOf("checksums")+" FROM images WHERE id = $1", f.ID, segment).Scan(&checksums)
		if errors.Is(err, pgx.ErrNoRows) {
			return UnknownImage(f.ID)
		}
		return err
	}
	if err := load(); err != nil || checksums != nil {
		return checksums, err
	}
	// The work outlives the request, or a file that takes longer than its clients wait would never be done.
	select {
	case done := <-s.confirming.DoChan(f.ID, func() (any, error) { return nil, s.ConfirmImage(s.life, f) }):
		if done.Err != nil {
			return nil, done.Err
		}
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	err = load()
	return checksums, err
}

// ConfirmImage reads all of an image's blob, and fails with storage_damaged unless its SHA-256 is the id.
// That proves its checksums too, which are stored if the row lacks them.
func (s *Store) ConfirmImage(ctx context.Context, f Original) error {
	checksums, err := s.blobs.Confirm(ctx, f.expected(), f.ID)
	if err == nil {
		_, err = s.pool.Exec(ctx, "UPDATE images SET checksums = $2 WHERE id = $1 AND checksums IS NULL", f.ID, checksums)
	}
	return err
}

// OpenOutput reads the output of an item that has an OutputKey, and checks what it reads. Release must follow.
func (s *Store) OpenOutput(ctx context.Context, item Item) *source.Source {
	e := blob.Expected{Key: item.OutputKey, Size: item.OutputBytes, What: fmt.Sprint("the output of item ", item.Index), Remedy: "run the job again"}
	if item.outputChecked {
		e.Checksums = func(segment int64) ([]byte, error) {
			return s.cachedSegment(e.Key, segment, func() (checksums []byte, err error) {
				err = s.pool.QueryRow(ctx, segmentOf("output_checksums")+" FROM items WHERE output_key = $1", e.Key, segment).Scan(&checksums)
				return checksums, err
			})
		}
	}
	return s.blobs.Source(ctx, e)
}

// ForgetImage drops what this node holds in memory of an image's file.
func (s *Store) ForgetImage(id string) {
	if len(id) != idLength {
		return
	}
	key := imageKey(id)
	s.blobs.Forget(key)
	s.checksums.Forget(func(k segmentKey) bool { return k.blob == key })
}
