package store

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/label"
)

// ZoneFile is GeoJSON that is kept with an image, and is deleted with it.
type ZoneFile struct {
	Image, ID, Name string
	Bytes           int64
}

var errNoZoneFile = fault.New(fault.NotFound, "this image has no such zones: choose their file again")

// AddZoneFile returns the same id for the same text.
func (s *Store) AddZoneFile(ctx context.Context, image, name string, text []byte) (id string, err error) {
	digest := sha256.Sum256(text)
	id = hex.EncodeToString(digest[:8])
	added, err := s.pool.Exec(ctx, `INSERT INTO zone_files SELECT id, $2, $3, $4 FROM images WHERE id = $1 FOR KEY SHARE
		ON CONFLICT (image, id) DO UPDATE SET name = excluded.name`, label.Name(image), id, label.Name(name), text)
	if err == nil && added.RowsAffected() == 0 {
		err = UnknownImage(image)
	}
	return id, err
}

// ZoneFile leaves the text for ZoneText, so that memory can be claimed for it first.
func (s *Store) ZoneFile(ctx context.Context, image, id string) (ZoneFile, error) {
	f := ZoneFile{Image: image, ID: label.Name(id)}
	err := s.pool.QueryRow(ctx, "SELECT name, octet_length(text) FROM zone_files WHERE image = $1 AND id = $2", f.Image, f.ID).Scan(&f.Name, &f.Bytes)
	if errors.Is(err, pgx.ErrNoRows) {
		err = errNoZoneFile
	}
	return f, err
}

// ZoneText reads a file of zones.
func (s *Store) ZoneText(ctx context.Context, f ZoneFile) (text []byte, err error) {
	err = s.pool.QueryRow(ctx, "SELECT text FROM zone_files WHERE image = $1 AND id = $2", f.Image, f.ID).Scan(&text)
	if errors.Is(err, pgx.ErrNoRows) {
		err = errNoZoneFile
	}
	return text, err
}
