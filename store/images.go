package store

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/label"
	"github.com/subband-dev/subband/internal/query/options"
	"github.com/subband-dev/subband/internal/storage/blob"
	"github.com/subband-dev/subband/internal/storage/intake"
)

// Image is a stored or linked file. Info is a JSON object: what its headers say.
type Image struct {
	ID        string
	Name      string   // the latest that it was given
	Names     []string // the latest ListedNames at most, ending with Name
	MoreNames bool     // Names leaves some out: see AllNames
	Bytes     int64
	Info      json.RawMessage
	DType     string       // of a headerless file
	Link      *intake.Link // nil for a file that was copied
	Created   time.Time
	Outdated  bool // Info and DType are an earlier version's

	position int64
}

// Upload is a file that has been checked and is to be kept: as a copy of File, or as a link.
type Upload struct {
	File   *blob.Staged
	Linked *intake.Linked
	Name   string
	Info   json.RawMessage
	DType  string // of a headerless file

	Members []string // of a stack, whose File is its manifest
}

func (u Upload) id() string {
	if u.Linked != nil {
		return u.Linked.ID()
	}
	return u.File.Digest
}

// These lock id $1, whether or not it exists, for the rest of the transaction. Uploads share an image,
// and deletion excludes them. Record shares a job, and cancelling or deleting it excludes that.
const (
	lockShared    = "SELECT pg_advisory_xact_lock_shared(hashtextextended($1, 0))"
	lockAllShared = "SELECT pg_advisory_xact_lock_shared(hashtextextended(id, 0)) FROM unnest($1::text[]) AS id"
	lockExclusive = "SELECT pg_advisory_xact_lock(hashtextextended($1, 0))"
)

var imageColumns = "id, name, " + latestNames + ", bytes, info, dtype, link, created_at, outdated, position"

func scanImage(row pgx.CollectableRow) (i Image, err error) {
	err = row.Scan(&i.ID, &i.Name, &i.Names, &i.Bytes, &i.Info, &i.DType, &i.Link, &i.Created, &i.Outdated, &i.position)
	i.MoreNames = len(i.Names) > ListedNames
	i.Names = i.Names[:min(len(i.Names), ListedNames)]
	slices.Reverse(i.Names)
	return i, err
}

// UnknownImage is the not_found error for an id.
func UnknownImage(id string) error {
	return fault.WithRemedy(fault.New(fault.NotFound, "no image has the id %s", options.Quote(id)), fault.StoreImage)
}

// Image returns one image, or not_found.
func (s *Store) Image(ctx context.Context, id string) (Image, error) {
	rows, _ := s.pool.Query(ctx, "SELECT "+imageColumns+" FROM images WHERE id = $1", label.Name(id))
	image, err := pgx.CollectOneRow(rows, scanImage)
	if errors.Is(err, pgx.ErrNoRows) {
		err = UnknownImage(id)
	}
	return image, err
}

// Missing returns those of the ids that no image has, or nil.
func (s *Store) Missing(ctx context.Context, ids []string) ([]string, error) {
	rows, _ := s.pool.Query(ctx, "SELECT wanted FROM unnest($1::text[]) AS wanted WHERE NOT EXISTS (SELECT FROM images WHERE id = wanted)",
		unplanned, cleanIDs(ids))
	return pgx.AppendRows([]string(nil), rows, pgx.RowTo[string])
}

// cleanIDs makes ids that clients have typed fit for a query.
func cleanIDs(ids []string) (clean []string) {
	for _, id := range ids {
		clean = append(clean, label.Name(id))
	}
	return clean
}

// Flush does the slow part of keeping a file ahead of time, unless it is stored already.
func (s *Store) Flush(file *blob.Staged) error { return file.Prepare(imageKey(file.Digest)) }

// Kept is an image that was put. Its Name is the upload's, if that had one.
type Kept struct {
	Image
	New bool
}

// PutImages keeps files in one commit. A known file gains the name, and is repaired if it was damaged.
// Each file holds a lock meanwhile, and Postgres has room for a few thousand over all its sessions.
func (s *Store) PutImages(ctx context.Context, uploads []Upload) ([]Kept, error) {
	if len(uploads) == 0 {
		return nil, nil
	}
	rows := newImageRows(uploads)
	images, isNew := map[string]Image{}, map[string]bool{}
	err := s.withUploads(ctx, uploads, func(batch *pgx.Batch) {
		// A row that was never updated has no xmax.
		batch.Queue(insertImages+` DO UPDATE SET name = coalesce(nullif(excluded.name, ''), images.name), info = excluded.info,
			dtype = excluded.dtype, outdated = false, checksums = excluded.checksums, uploaded_at = now() RETURNING id, xmax = 0`, rows.values()...).
			Query(func(returned pgx.Rows) error {
				var id string
				var inserted bool
				_, err := pgx.ForEachRow(returned, []any{&id, &inserted}, func() error { isNew[id] = inserted; return nil })
				return err
			})
		queueNames(batch, uploads)
		for _, u := range uploads {
			if u.Members != nil {
				batch.Queue(`INSERT INTO stack_members (stack, member, number)
					SELECT $1, * FROM unnest($2::text[]) WITH ORDINALITY ON CONFLICT DO NOTHING`, u.id(), u.Members)
			}
		}
		batch.Queue("SELECT "+imageColumns+" FROM unnest($1::text[]) AS put, LATERAL (SELECT * FROM images WHERE id = put LIMIT 1) AS images", rows.ids).
			Query(func(returned pgx.Rows) error {
				list, err := pgx.CollectRows(returned, scanImage)
				for _, image := range list {
					images[image.ID] = image
				}
				return err
			})
	})
	kept := make([]Kept, len(uploads))
	for i, u := range uploads {
		id := u.id()
		kept[i], isNew[id] = Kept{images[id], isNew[id]}, false
		kept[i].Name = cmp.Or(label.Name(u.Name), kept[i].Name)
	}
	return kept, err
}

const insertImages = `INSERT INTO images (id, name, bytes, info, dtype, checksums, link)
	SELECT * FROM unnest($1::text[], $2::text[], $3::bigint[], $4::json[], $5::text[], $6::bytea[], $7::json[]) ON CONFLICT (id)`

// imageRows has the columns for insertImages.
type imageRows struct {
	ids, names, dtypes []string
	bytes              []int64
	infos, checksums   [][]byte
	links              []*intake.Link
}

// newImageRows has one row for each id, in their order, which keeps two uploads from deadlock.
func newImageRows(uploads []Upload) (r imageRows) {
	byID := map[string]Upload{}
	for _, u := range uploads {
		id := u.id()
		u.Name = cmp.Or(u.Name, byID[id].Name)
		byID[id] = u
	}
	r.ids = slices.Sorted(maps.Keys(byID))
	for _, id := range r.ids {
		u := byID[id]
		r.names, r.infos, r.dtypes = append(r.names, label.Name(u.Name)), append(r.infos, label.CleanJSON(u.Info)), append(r.dtypes, u.DType)
		if u.Linked != nil {
			r.bytes, r.checksums, r.links = append(r.bytes, u.Linked.Size()), append(r.checksums, nil), append(r.links, &u.Linked.Link)
		} else {
			r.bytes, r.checksums, r.links = append(r.bytes, u.File.Size), append(r.checksums, u.File.Checksums), append(r.links, nil)
		}
	}
	return r
}

func (r imageRows) values() []any {
	return []any{r.ids, r.names, r.bytes, r.infos, r.dtypes, r.checksums, r.links}
}

// queueRenewal is PutImages for a file that was sent to be asked about. It leaves a known image's row
// unlocked unless it has something to change, which lets requests for one file commit together.
func queueRenewal(batch *pgx.Batch, u Upload) {
	name := label.Name(u.Name)
	batch.Queue(insertImages+" DO NOTHING", newImageRows([]Upload{u}).values()...)
	batch.Queue(`WITH renewed AS (
			UPDATE images SET name = coalesce(nullif($2, ''), name), checksums = $4, uploaded_at = now()
			WHERE id = $1 AND (uploaded_at < now() - interval '1 second' OR checksums IS DISTINCT FROM $4 OR
				$2 <> '' AND ($2 <> name OR $1 IS DISTINCT FROM (`+lastGiven("image", "$2")+`)))
			RETURNING id
		)
		INSERT INTO image_names (image, name, folded) SELECT id, $2, $3 FROM renewed WHERE $2 <> '' `+giveAgain,
		u.id(), name, label.Fold(name), u.File.Checksums)
}
