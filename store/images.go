package store

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/subband-dev/subband/internal/blob"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/options"
)

// Image is a stored file. Info is a JSON object: what its headers say.
type Image struct {
	ID      string
	Name    string
	Bytes   int64
	Info    json.RawMessage
	Created time.Time

	position int64
}

// Upload is a file that has been checked and is to be kept.
type Upload struct {
	File *blob.Staged
	Name string
	Info json.RawMessage
}

// These lock image $1, whether or not it exists, for the rest of the transaction. Uploads share; deletion excludes.
const (
	lockShared    = "SELECT pg_advisory_xact_lock_shared(hashtextextended($1, 0))"
	lockExclusive = "SELECT pg_advisory_xact_lock(hashtextextended($1, 0))"
)

const imageColumns = "id, name, bytes, info, created_at, position"

func (i *Image) fields() []any {
	return []any{&i.ID, &i.Name, &i.Bytes, &i.Info, &i.Created, &i.position}
}

func scanImage(row pgx.CollectableRow) (i Image, err error) {
	err = row.Scan(i.fields()...)
	return i, err
}

func imageKey(id string) string { return "images/" + id[:2] + "/" + id }

// UnknownImage is the not_found error for an id.
func UnknownImage(id string) error {
	return fault.New(fault.NotFound, "no image has the id %s: upload the file with POST /v1/images, and use the id in the answer", options.Quote(id))
}

// Flush does the slow part of keeping a file ahead of time, unless it is stored already.
func (s *Store) Flush(file *blob.Staged) error {
	if s.blobs.Has(imageKey(file.Digest), file.Size) {
		return nil
	}
	return file.Flush()
}

// PutImage keeps a file, and reports whether it is new. A known file takes the name, if one is given.
func (s *Store) PutImage(ctx context.Context, upload Upload) (image Image, created bool, err error) {
	err = s.withUpload(ctx, upload, func(batch *pgx.Batch) {
		// A row that was never updated has no xmax.
		batch.Queue(`INSERT INTO images (id, name, bytes, info) VALUES ($1, $2, $3, $4)
			ON CONFLICT (id) DO UPDATE SET name = coalesce(nullif(excluded.name, ''), images.name), info = excluded.info
			RETURNING `+imageColumns+`, xmax = 0`, upload.values()...).
			QueryRow(func(row pgx.Row) error { return row.Scan(append(image.fields(), &created)...) })
	})
	return image, created, err
}

func (u Upload) values() []any { return []any{u.File.Digest, cleanText(u.Name), u.File.Size, u.Info} }

// withUpload publishes the blob and commits the rows that queue adds, while no deletion of the image runs.
func (s *Store) withUpload(ctx context.Context, upload Upload, queue func(*pgx.Batch)) error {
	if err := s.Flush(upload.File); err != nil {
		return err
	}
	id := upload.File.Digest
	published := false
	err := pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, lockShared, id); err != nil {
			return err
		}
		published = true
		if err := upload.File.Publish(imageKey(id)); err != nil {
			return err
		}
		var batch pgx.Batch
		queue(&batch)
		return tx.SendBatch(ctx, &batch).Close()
	})
	if err != nil && published {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		return errors.Join(err, s.removeImageBlob(ctx, id))
	}
	return err
}

// Image returns one image, or not_found.
func (s *Store) Image(ctx context.Context, id string) (image Image, err error) {
	err = s.pool.QueryRow(ctx, "SELECT "+imageColumns+" FROM images WHERE id = $1", cleanText(id)).Scan(image.fields()...)
	if errors.Is(err, pgx.ErrNoRows) {
		err = UnknownImage(id)
	}
	return image, err
}

// Images lists a page of images, the newest first.
func (s *Store) Images(ctx context.Context, cursor string, limit int) (images []Image, next string, err error) {
	before := int64(math.MaxInt64)
	if cursor != "" {
		if before, err = strconv.ParseInt(cursor, 10, 64); err != nil {
			return nil, "", badCursor(cursor)
		}
	}
	rows, _ := s.pool.Query(ctx, "SELECT "+imageColumns+" FROM images WHERE position < $1 ORDER BY position DESC LIMIT $2", before, limit+1)
	images, err = pgx.CollectRows(rows, scanImage)
	images, next = page(images, limit, func(i Image) string { return strconv.FormatInt(i.position, 10) })
	return images, next, err
}

// ReadImage reads the file of a stored image of that size.
func (s *Store) ReadImage(id string, size int64) *blob.Reader {
	return s.blobs.Reader(imageKey(id), size)
}
