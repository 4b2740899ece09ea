package store

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/query/options"
	"github.com/subband-dev/subband/internal/storage/blob"
)

// Image is a stored file. Info is a JSON object: what its headers say.
type Image struct {
	ID      string
	Name    string
	Bytes   int64
	Info    json.RawMessage
	DType   string // of a headerless file
	Created time.Time

	position int64
}

// Upload is a file that has been checked and is to be kept.
type Upload struct {
	File  *blob.Staged
	Name  string
	Info  json.RawMessage
	DType string // of a headerless file
}

// These lock id $1, whether or not it exists, for the rest of the transaction. Uploads share an image,
// and deletion excludes them. Record shares a job, and cancelling excludes it.
const (
	lockShared    = "SELECT pg_advisory_xact_lock_shared(hashtextextended($1, 0))"
	lockAllShared = "SELECT pg_advisory_xact_lock_shared(hashtextextended(id, 0)) FROM unnest($1::text[]) AS id"
	lockExclusive = "SELECT pg_advisory_xact_lock(hashtextextended($1, 0))"
)

const imageColumns = "id, name, bytes, info, dtype, created_at, position"

func (i *Image) fields() []any {
	return []any{&i.ID, &i.Name, &i.Bytes, &i.Info, &i.DType, &i.Created, &i.position}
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
func (s *Store) Flush(file *blob.Staged) error { return file.Prepare(imageKey(file.Digest)) }

// Kept is an image that was put.
type Kept struct {
	Image
	New bool
}

// PutImages keeps files in one commit. A known file takes the name, if one is given. Each file
// holds a lock meanwhile, and Postgres has room for a few thousand over all its sessions.
func (s *Store) PutImages(ctx context.Context, uploads []Upload) ([]Kept, error) {
	kept := make([]Kept, len(uploads))
	if len(uploads) == 0 {
		return kept, nil
	}
	order := make([]int, len(uploads))
	for i := range order {
		order[i] = i
	}
	// Taking rows in one order keeps two uploads from deadlock.
	slices.SortStableFunc(order, func(a, b int) int { return strings.Compare(uploads[a].File.Digest, uploads[b].File.Digest) })
	return kept, s.withUploads(ctx, uploads, func(batch *pgx.Batch) {
		for _, i := range order {
			// A row that was never updated has no xmax.
			batch.Queue(insertImage+` DO UPDATE SET name = coalesce(nullif(excluded.name, ''), images.name), info = excluded.info,
				dtype = excluded.dtype, uploaded_at = now()
				RETURNING `+imageColumns+`, xmax = 0`, uploads[i].values()...).
				QueryRow(func(row pgx.Row) error { return row.Scan(append(kept[i].fields(), &kept[i].New)...) })
		}
	})
}

const insertImage = "INSERT INTO images (id, name, bytes, info, dtype) VALUES ($1, $2, $3, $4, $5) ON CONFLICT (id)"

func (u Upload) values() []any {
	return []any{u.File.Digest, cleanText(u.Name), u.File.Size, u.Info, u.DType}
}

// Original is what it takes to read an image.
type Original struct {
	Bytes int64
	DType string // of a headerless file
}

// Files looks up those of the images that are stored.
func (s *Store) Files(ctx context.Context, ids []string) (map[string]Original, error) {
	files := map[string]Original{}
	var id string
	var file Original
	rows, _ := s.pool.Query(ctx, "SELECT id, bytes, dtype FROM images WHERE id = ANY($1)", unplanned, cleanTexts(ids))
	_, err := pgx.ForEachRow(rows, []any{&id, &file.Bytes, &file.DType}, func() error { files[id] = file; return nil })
	return files, err
}

func cleanTexts(texts []string) (clean []string) {
	for _, text := range texts {
		clean = append(clean, cleanText(text))
	}
	return clean
}

// Image returns one image, or not_found.
func (s *Store) Image(ctx context.Context, id string) (image Image, err error) {
	err = s.pool.QueryRow(ctx, "SELECT "+imageColumns+" FROM images WHERE id = $1", cleanText(id)).Scan(image.fields()...)
	if errors.Is(err, pgx.ErrNoRows) {
		err = UnknownImage(id)
	}
	return image, err
}

// ReadImage reads the file of a stored image of that size.
func (s *Store) ReadImage(id string, size int64) blob.Reader {
	return s.blobs.Reader(imageKey(id), size)
}
