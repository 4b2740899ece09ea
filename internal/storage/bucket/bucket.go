// Package bucket reads and writes objects on an S3 server.
package bucket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/subband-dev/subband/internal/storage/remote"
)

// Bucket takes keys that count from its Location's prefix. Its errors match fs.ErrNotExist for a
// missing object, and fs.ErrPermission for a refusal.
type Bucket struct {
	*Location
	client *minio.Client
}

// Open makes no request yet.
func (l *Location) Open() (*Bucket, error) {
	secure := l.endpoint.Scheme == "https"
	client, err := minio.New(l.endpoint.Host,
		&minio.Options{Creds: l.credentials, Secure: secure, Region: l.region, Transport: remote.Transport, MaxRetries: remote.Attempts})
	if err != nil {
		return nil, err
	}
	// The client's default rewrites AWS's endpoints to dual-stack ones, which private networks may not reach.
	client.SetS3EnableDualstack(strings.Contains(l.endpoint.Host, ".dualstack."))
	return &Bucket{l, client}, nil
}

// ErrNoBucket is matched by the errors about a bucket that does not exist.
var ErrNoBucket = errors.New("the bucket does not exist")

func (b *Bucket) describe(key string, err error) error {
	if err == nil {
		return nil
	}
	switch response := minio.ToErrorResponse(err); {
	case response.Code == minio.NoSuchKey:
		err = fs.ErrNotExist
	case response.Code == minio.NoSuchBucket:
		err = ErrNoBucket
	case response.StatusCode/100 == 3, response.StatusCode == http.StatusBadRequest && cmp.Or(response.Region, b.region) != b.region:
		err = b.wrongRegion(response.Region)
	case response.StatusCode == http.StatusForbidden:
		err = fmt.Errorf("%w (%s)", fs.ErrPermission, response.Code)
	}
	return fmt.Errorf("%s%s at %s: %w", b.URL(), key, b.endpoint.Host, err)
}

func (b *Bucket) wrongRegion(region string) error {
	if region == "" {
		return fmt.Errorf("the bucket is in another region than %s: give its own region and endpoint in the URL, as region= and endpoint=", b.region)
	}
	return fmt.Errorf("the bucket is in the region %s: give region=%[1]s and its endpoint in the URL, which on AWS is endpoint=https://s3.%[1]s.amazonaws.com", region)
}

// Ping lists one key. Unlike HeadBucket, that works with credentials that are limited to the prefix.
func (b *Bucket) Ping(ctx context.Context) error {
	for object := range b.client.ListObjectsIter(ctx, b.name, minio.ListObjectsOptions{Prefix: b.prefix, Recursive: true, MaxKeys: 1}) {
		return b.describe("", object.Err)
	}
	return ctx.Err()
}

// Create makes the bucket, unless it exists.
func (b *Bucket) Create(ctx context.Context) error {
	if err := b.Ping(ctx); !errors.Is(err, ErrNoBucket) {
		return err
	}
	err := b.client.MakeBucket(ctx, b.name, minio.MakeBucketOptions{Region: b.region})
	if err != nil && b.Ping(ctx) == nil { // Another node was first.
		return nil
	}
	return b.describe("", err)
}

// Put stores an object whole or not at all. The server checks the bytes against their MD5.
func (b *Bucket) Put(ctx context.Context, key string, content *io.SectionReader) error {
	_, err := b.client.PutObject(ctx, b.name, b.prefix+key, content, content.Size(),
		minio.PutObjectOptions{SendContentMd5: true, DisableContentSha256: true})
	return b.describe(key, err)
}

// Size is an object's length in bytes.
func (b *Bucket) Size(ctx context.Context, key string) (int64, error) {
	info, err := b.client.StatObject(ctx, b.name, b.prefix+key, minio.StatObjectOptions{})
	return info.Size, b.describe(key, err)
}

// Get streams a whole object.
func (b *Bucket) Get(ctx context.Context, key string) (io.ReadCloser, error) {
	body, _, _, err := minio.Core{Client: b.client}.GetObject(ctx, b.name, b.prefix+key, minio.GetObjectOptions{})
	return body, b.describe(key, err)
}

// Ranges reads ranges of an object.
func (b *Bucket) Ranges(key string) remote.Getter {
	return func(ctx context.Context, p []byte, offset int64) (remote.Version, error) {
		var options minio.GetObjectOptions
		if err := options.SetRange(offset, offset+int64(len(p))-1); err != nil {
			return remote.Version{}, err
		}
		return remote.Retry(ctx, func() (remote.Version, error) {
			body, _, header, err := minio.Core{Client: b.client}.GetObject(ctx, b.name, b.prefix+key, options)
			if minio.ToErrorResponse(err).StatusCode == http.StatusRequestedRangeNotSatisfiable {
				return remote.Version{}, nil
			} else if err != nil {
				return remote.Version{}, remote.Permanent(b.describe(key, err)) // The client has retried already.
			}
			defer func() { _ = body.Close() }()
			version, err := remote.ReadRange(header, body, p, offset)
			return version, b.describe(key, err)
		})
	}
}

// Remove deletes an object, if it is there.
func (b *Bucket) Remove(ctx context.Context, key string) error {
	return b.describe(key, b.client.RemoveObject(ctx, b.name, b.prefix+key, minio.RemoveObjectOptions{}))
}

// List visits the objects whose keys begin with prefix, in the server's order of keys.
func (b *Bucket) List(ctx context.Context, prefix string, visit func(key string, modified time.Time) error) error {
	for object := range b.client.ListObjectsIter(ctx, b.name, minio.ListObjectsOptions{Prefix: b.prefix + prefix, Recursive: true}) {
		if object.Err != nil {
			return b.describe(prefix, object.Err)
		}
		if err := visit(strings.TrimPrefix(object.Key, b.prefix), object.LastModified); err != nil {
			return err
		}
	}
	return ctx.Err()
}
