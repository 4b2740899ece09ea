package intake

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/query/options"
	"github.com/subband-dev/subband/internal/storage/bucket"
	"github.com/subband-dev/subband/internal/storage/remote"
)

// longestKey is S3's limit, in bytes.
const longestKey = 1024

// bucketRoot is a root on an S3 server, whose folders are the prefixes that end in a slash.
type bucketRoot struct {
	*bucket.Bucket
	cache   *remote.Cache
	variant string // see linkRemote
}

func (b bucketRoot) close() {}

func (b bucketRoot) holds(place string) bool { return strings.HasPrefix(place+"/", b.URL()) }

func (b bucketRoot) walk(ctx context.Context, asked string, visit func(Entry, bool) error) error {
	name := path.Clean(strings.TrimPrefix(asked+"/", b.URL()))
	switch {
	case name == "..", strings.HasPrefix(name, "../"), path.IsAbs(name):
		return outside(asked)
	case !utf8.ValidString(name), strings.ContainsRune(name, 0), len(b.URL()+name) > longestKey, strings.TrimSpace(name) == "":
		return refusal(asked, fs.ErrNotExist)
	case name == ".":
		_, err := b.walkFolder(ctx, "", visit)
		return err
	}
	// Some servers also show a folder as an empty object. S3 gives a 403 for a missing one to
	// those who may list only a prefix.
	size, sizeErr := b.Size(ctx, name)
	if sizeErr == nil && size > 0 {
		return visit(b.file(ctx, name), false)
	} else if sizeErr != nil && !errors.Is(sizeErr, fs.ErrNotExist) && !errors.Is(sizeErr, fs.ErrPermission) {
		return refusal(asked, sizeErr)
	}
	found, err := b.walkFolder(ctx, name+"/", visit)
	if err == nil && !found {
		return refusal(asked, cmp.Or(sizeErr, fs.ErrNotExist))
	}
	return err
}

func (b bucketRoot) walkFolder(ctx context.Context, prefix string, visit func(Entry, bool) error) (found bool, err error) {
	err = b.List(ctx, prefix, func(key string, _ time.Time) error {
		// A key with dots or doubled slashes in its path may be read as another key.
		if found = true; !fs.ValidPath(key) || Hidden(strings.TrimPrefix(key, prefix)) {
			return nil
		}
		return visit(b.file(ctx, key), true)
	})
	if !found {
		err = refusal(prefix, err)
	}
	return found, err
}

func (b bucketRoot) file(ctx context.Context, key string) Entry {
	return Entry{Name: key,
		Open: func() (io.ReadCloser, error) {
			body, err := b.Get(ctx, key)
			return body, refusal(key, err)
		},
		Link: func(ctx context.Context) (Linked, error) { return b.link(ctx, b.URL()+key) }}
}

func (b bucketRoot) link(ctx context.Context, place string) (Linked, error) {
	key := strings.TrimPrefix(place, b.URL())
	get := b.Ranges(key)
	return linkRemote(ctx, b.cache, place, b.variant, func(ctx context.Context, p []byte, offset int64) (remote.Version, error) {
		version, err := get(ctx, p, offset)
		return version, refusal(key, err)
	})
}

func refusal(key string, err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fault.New(fault.NotFound, "the bucket has no file or folder %s: check the path", options.Quote(key))
	case errors.Is(err, fs.ErrPermission):
		return fault.New(fault.Forbidden, "the bucket has no %s, or refuses the credentials for it: check the path, and let them list and read it", options.Quote(key))
	}
	return serverFault(err)
}
