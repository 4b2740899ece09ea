// Package catalog joins the stored images to the engine: it keeps uploads, opens images for tasks, answers the
// clients that wait, and empties the caches of what has been deleted.
package catalog

import (
	"context"
	"time"

	"github.com/subband-dev/subband/internal/ask"
	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/storage/intake"
	"github.com/subband-dev/subband/store"
)

// Catalog is safe for concurrent use.
type Catalog struct {
	store  *store.Store
	roots  *intake.Roots
	engine *engine.Engine
	ask    *ask.Service
}

// New returns the catalog of a store's images. Linked ones are read through the roots. The service must work on e.
func New(s *store.Store, roots *intake.Roots, e *engine.Engine, service *ask.Service) *Catalog {
	return &Catalog{store: s, roots: roots, engine: e, ask: service}
}

// Delete removes an image with its bytes, results, outputs and cache entries.
func (c *Catalog) Delete(ctx context.Context, id string) error {
	defer c.Forget(id) // also after an error, which may have come after the commit
	return c.store.DeleteImage(ctx, id)
}

// Forget empties this node's caches of an image that has been deleted.
func (c *Catalog) Forget(id string) {
	c.engine.Forget(id)
	c.store.ForgetImage(id)
	c.roots.Forget(id)
}

// ForgetAll empties the engine's caches, when deletions may have gone unseen.
func (c *Catalog) ForgetAll() { c.engine.ForgetAll() }

// ForgetDeleted follows work on some images, which may have overlapped their deletion and so cached them anew.
// It returns those that the store lacks. It runs even if ctx has ended, and finds none if the database does not answer.
func (c *Catalog) ForgetDeleted(ctx context.Context, ids ...string) (deleted []string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	deleted, _ = c.store.Missing(ctx, ids)
	for _, id := range deleted {
		c.Forget(id)
	}
	return deleted
}
