package intake

import (
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"net/url"
	"path"
	"strings"

	"github.com/subband-dev/subband/internal/storage/remote"
)

// WalkURL visits the file at an s3, http or https URL, or the files below a bucket's folder. It is for
// a user's own command, so it knows no roots and follows any redirect. Each entry works after its visit
// too. Its name is its URL without secrets, and relative is its path from the folder, or its base name.
func WalkURL(ctx context.Context, l Location, cache *remote.Cache, visit func(file Entry, relative string, inFolder bool) error) error {
	variant := rand.Text() // Another URL may name the same place, with another query or endpoint.
	if l.URL != nil {
		w := web{newWebClient(func(*url.URL) bool { return true }), cache}
		return visit(Entry{Name: public(l.URL),
			Open: func() (io.ReadCloser, error) { return w.download(ctx, l.URL) },
			Link: func(ctx context.Context) (Linked, error) { return w.linkURL(ctx, l.URL, variant) }}, path.Base("/"+l.URL.Path), false)
	}
	whole, key := l.Bucket.Split()
	b, err := whole.Open()
	if err != nil {
		return err
	}
	return bucketRoot{b, cache, variant}.walk(ctx, cmp.Or(key, "."), func(file Entry, inFolder bool) error {
		relative := path.Base(file.Name)
		if inFolder {
			relative = strings.TrimPrefix(file.Name, key+"/")
		}
		file.Name = b.URL() + file.Name
		return visit(file, relative, inFolder)
	})
}
