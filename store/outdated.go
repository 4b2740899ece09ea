package store

import (
	"context"

	"github.com/subband-dev/subband/internal/storage/source"
)

// OpenUnchecked reads the blob of an outdated image, which may have no checksums yet. Making them reads the whole file,
// which is too much for a look at its headers. Release must follow.
func (s *Store) OpenUnchecked(ctx context.Context, image Image) *source.Source {
	return s.blobs.Source(ctx, Original{ID: image.ID, Bytes: image.Bytes}.expected())
}

// UpdateDescription stores an outdated image's new Info and DType, unless an upload has done so meanwhile.
func (s *Store) UpdateDescription(ctx context.Context, image Image) error {
	_, err := s.pool.Exec(ctx, "UPDATE images SET info = $2, dtype = $3, outdated = false WHERE id = $1 AND outdated", image.ID, image.Info, image.DType)
	return err
}
