package intake

import (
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
)

// longestKey is S3's limit, in bytes.
const longestKey = 1024

// Bucket is a Root on an S3 server, whose folders are the prefixes that end in a slash.
type Bucket struct{ *bucket.Bucket }

// Walk implements Root. A path may spell out the root's URL.
func (b Bucket) Walk(ctx context.Context, asked string, visit func(Entry, bool) error) error {
	name := path.Clean(strings.TrimPrefix(asked+"/", b.URL()))
	switch {
	case bucket.IsURL(asked) && !strings.HasPrefix(asked+"/", b.URL()), name == "..", strings.HasPrefix(name, "../"), path.IsAbs(name):
		return fault.New(fault.Forbidden, "%s leads outside --import-root: give a path that stays below it", options.Quote(asked))
	case !utf8.ValidString(name), strings.ContainsRune(name, 0), len(b.URL()+name) > longestKey, strings.TrimSpace(name) == "":
		return refusal(asked, fs.ErrNotExist)
	case name == ".":
		_, err := b.walkFolder(ctx, "", visit)
		return err
	}
	// Some servers also show a folder as an empty object.
	if size, err := b.Size(ctx, name); err == nil && size > 0 {
		return visit(b.file(ctx, name), false)
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return refusal(asked, err)
	}
	found, err := b.walkFolder(ctx, name+"/", visit)
	if err == nil && !found {
		return refusal(asked, fs.ErrNotExist)
	}
	return err
}

func (b Bucket) walkFolder(ctx context.Context, prefix string, visit func(Entry, bool) error) (found bool, err error) {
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

func (b Bucket) file(ctx context.Context, key string) Entry {
	return Entry{key, func() (io.ReadCloser, error) {
		body, err := b.Get(ctx, key)
		return body, refusal(key, err)
	}}
}

func refusal(key string, err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return unreachable(key, err)
	case errors.Is(err, fs.ErrPermission):
		return fault.New(fault.Forbidden, "the bucket refuses the server's credentials for %s: let them list and read it", options.Quote(key))
	}
	return err
}
