package migrations

import (
	"context"
	"database/sql"

	"github.com/subband-dev/subband/internal/label"
)

// copyNames gives each image's one name a row in image_names, in the order of their uploads.
// It is written in Go because Postgres folds text differently in each locale.
func copyNames(ctx context.Context, tx *sql.Tx) error {
	if _, err := tx.ExecContext(ctx, "DECLARE named CURSOR FOR SELECT id, name FROM images WHERE name <> '' ORDER BY uploaded_at, position"); err != nil {
		return err
	}
	for {
		ids, names, err := fetchNames(ctx, tx)
		if err != nil || len(ids) == 0 {
			return err
		}
		folded := make([]string, len(names))
		for i, name := range names {
			folded[i] = label.Fold(name)
		}
		if _, err := tx.ExecContext(ctx, "INSERT INTO image_names (image, name, folded) SELECT * FROM unnest($1::text[], $2::text[], $3::text[])",
			ids, names, folded); err != nil {
			return err
		}
	}
}

func fetchNames(ctx context.Context, tx *sql.Tx) (ids, names []string, err error) {
	rows, err := tx.QueryContext(ctx, "FETCH 10000 FROM named")
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		var id, name string
		if err := rows.Scan(&id, &name); err != nil {
			return nil, nil, err
		}
		ids, names = append(ids, id), append(names, label.Name(name))
	}
	return ids, names, rows.Err()
}
