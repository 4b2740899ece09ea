package blob

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"strings"
	"sync/atomic"
	"time"

	"github.com/subband-dev/subband/internal/storage/bucket"
	"github.com/subband-dev/subband/internal/storage/remote"
	"github.com/subband-dev/subband/internal/storage/source"
)

// probeKey is written only to find out whether a bucket that has refused a write takes them again.
const probeKey = stagingFolder + "/ping"

// objects is a medium in a bucket. The bucket's connections bound the time of each request.
type objects struct {
	bucket      *bucket.Bucket
	cache       *remote.Cache
	writeFailed atomic.Bool // the last one did
}

func (o *objects) size(key string) (int64, error) {
	size, err := o.bucket.Size(context.Background(), key)
	if errors.Is(err, fs.ErrPermission) {
		// S3 hides a missing object behind a 403 from those who may list only a prefix.
		// If the refusal is real, the write that follows meets it too.
		return 0, fs.ErrNotExist
	}
	return size, err
}

func (o *objects) open(ctx context.Context, key string, size int64) *source.Source {
	get := o.bucket.Ranges(key)
	return o.cache.Source(ctx, key, size, func(ctx context.Context, p []byte, offset int64) error {
		version, err := get(ctx, p, offset)
		if err == nil && version.Size != size {
			return errResized
		}
		return err
	})
}

func (o *objects) forget(key string) { o.cache.Forget(key) }

func (o *objects) prepare(*Staged, string) error { return nil }

func (o *objects) send(f *Staged, key string) error { return o.publish(f, key) }

func (o *objects) publish(f *Staged, key string) error {
	if stored, err := f.isStored(key); stored || err != nil {
		return err
	}
	err := f.read(func(content *io.SectionReader) error { return o.put(context.Background(), key, content) })
	f.copyIsIntact = err == nil
	o.forget(key)
	return err
}

// syncFolder has nothing to do: an object is durable once it is written.
func (o *objects) syncFolder(string) error { return nil }

func (o *objects) put(ctx context.Context, key string, content *io.SectionReader) error {
	err := o.bucket.Put(ctx, key, content)
	o.writeFailed.Store(err != nil)
	return err
}

func (o *objects) touch(ctx context.Context, key string) error {
	return o.put(ctx, key, io.NewSectionReader(strings.NewReader("\n"), 0, 1))
}

func (o *objects) remove(key string) error {
	o.forget(key)
	return o.bucket.Remove(context.Background(), key)
}

func (o *objects) list(ctx context.Context, folder string, visit func(string, time.Time) error) error {
	return o.bucket.List(ctx, folder+"/", visit)
}

func (o *objects) register(ctx context.Context, database string) (all []string, err error) {
	if err := o.touch(ctx, databasesFolder+"/"+database); err != nil {
		return nil, err
	}
	err = o.list(ctx, databasesFolder, func(key string, _ time.Time) error { all = append(all, path.Base(key)); return nil })
	return all, err
}

// ping only reads while writes succeed: some servers throttle writes to one key, and a versioned
// bucket keeps each of them.
func (o *objects) ping(ctx context.Context) error {
	if !o.writeFailed.Load() {
		return o.bucket.Ping(ctx)
	}
	if err := o.touch(ctx, probeKey); err != nil {
		return err
	}
	return o.bucket.Remove(ctx, probeKey)
}
