package store

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
	"golang.org/x/text/unicode/norm"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/label"
	"github.com/subband-dev/subband/internal/query/options"
)

// ListedNames bounds Image.Names, since a blank tile may have been sent under a million.
const ListedNames = 20

// latestNames is a column of a query on images. It has one name to spare, which shows that there are more.
var latestNames = fmt.Sprintf("ARRAY(SELECT name FROM image_names WHERE image = images.id ORDER BY position DESC LIMIT %d)", ListedNames+1)

const giveAgain = "ON CONFLICT (image, name) DO UPDATE SET position = excluded.position"

// lastGiven selects columns of the row that last gave a name.
func lastGiven(columns, name string) string {
	return "SELECT " + columns + " FROM image_names WHERE name = " + name + " ORDER BY position DESC LIMIT 1"
}

// queueNames gives the images their names, in the order of the uploads. The batch must hold their rows.
func queueNames(batch *pgx.Batch, uploads []Upload) {
	var ids, names, folded []string
	given := map[[2]string]bool{}
	for _, u := range slices.Backward(uploads) { // Of repeats, the last counts.
		id, name := u.id(), label.Name(u.Name)
		if name != "" && !given[[2]string{id, name}] {
			given[[2]string{id, name}] = true
			ids, names, folded = append(ids, id), append(names, name), append(folded, label.Fold(name))
		}
	}
	batch.Queue(`INSERT INTO image_names (image, name, folded) SELECT image, name, folded
		FROM unnest($1::text[], $2::text[], $3::text[]) WITH ORDINALITY AS given (image, name, folded, age) ORDER BY age DESC `+giveAgain,
		ids, names, folded)
}

// AllNames lists every name that an image was given, the latest last.
func (s *Store) AllNames(ctx context.Context, id string) ([]string, error) {
	rows, _ := s.pool.Query(ctx, "SELECT name FROM image_names WHERE image = $1 ORDER BY position", id)
	return pgx.CollectRows(rows, pgx.RowTo[string])
}

// ImageNamed returns the id of the image that was last given a name, or not_found.
func (s *Store) ImageNamed(ctx context.Context, name string) (id string, err error) {
	name = label.Clean(name)
	// macOS decomposes the accents in files' names, and manifests mostly have them composed.
	spellings := []string{name, norm.NFC.String(name), norm.NFD.String(name)}
	err = s.pool.QueryRow(ctx, "SELECT image FROM unnest($1::text[]) AS spelling, LATERAL ("+lastGiven("image, position", "spelling")+
		") AS given ORDER BY position DESC LIMIT 1", spellings).Scan(&id)
	if errors.Is(err, pgx.ErrNoRows) {
		err = fault.New(fault.NotFound, "no image has the id or the name %s: upload the file with that name, or use its id", options.Quote(name))
	}
	return id, err
}

// ImageNames gives the latest name of each of the images that is stored.
func (s *Store) ImageNames(ctx context.Context, ids []string) (names map[string]string, err error) {
	err = s.pool.QueryRow(ctx, "SELECT json_object_agg(id, name) FROM images WHERE id = ANY($1)", cleanIDs(ids)).Scan(&names)
	return names, err
}
