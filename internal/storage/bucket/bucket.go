// Package bucket reads and writes objects on an S3 server.
package bucket

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
)

const (
	dialLimit  = 3 * time.Second
	stallLimit = 20 * time.Second
	tries      = 3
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
	transport, err := minio.DefaultTransport(secure)
	if err != nil {
		return nil, err
	}
	transport.MaxIdleConnsPerHost, transport.IdleConnTimeout, transport.DialContext = 128, stallLimit/2, dial
	client, err := minio.New(l.endpoint.Host,
		&minio.Options{Creds: l.credentials, Secure: secure, Region: l.region, Transport: transport, MaxRetries: tries})
	return &Bucket{l, client}, err
}

func dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: dialLimit}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return watchedConn{conn}, nil
}

// A watchedConn fails when nothing moves either way, which bounds a transfer of any size.
type watchedConn struct{ net.Conn }

func (c watchedConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(stallLimit)) // It fails only on a closed connection, as the read then does.
	return c.Conn.Read(p)
}

func (c watchedConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(stallLimit))
	return c.Conn.Write(p)
}

func (b *Bucket) describe(key string, err error) error {
	if err == nil {
		return nil
	}
	switch response := minio.ToErrorResponse(err); {
	case response.Code == minio.NoSuchKey:
		err = fs.ErrNotExist
	case response.StatusCode == http.StatusForbidden:
		err = fmt.Errorf("%w (%s)", fs.ErrPermission, response.Code)
	}
	return fmt.Errorf("%s%s at %s: %w", b.URL(), key, b.endpoint.Host, err)
}

// Exists asks the server whether it has the bucket.
func (b *Bucket) Exists(ctx context.Context) (bool, error) {
	exists, err := b.client.BucketExists(ctx, b.name)
	return exists, b.describe("", err)
}

// Create makes the bucket, unless it exists.
func (b *Bucket) Create(ctx context.Context) error {
	exists, err := b.client.BucketExists(ctx, b.name)
	if err == nil && !exists {
		if err = b.client.MakeBucket(ctx, b.name, minio.MakeBucketOptions{Region: b.region}); err != nil {
			if exists, _ = b.client.BucketExists(ctx, b.name); exists { // Another node was first.
				return nil
			}
		}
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

// ReadAt fills p, which is not empty, from an object that must hold size bytes.
func (b *Bucket) ReadAt(ctx context.Context, key string, size int64, p []byte, offset int64) error {
	var options minio.GetObjectOptions
	last := offset + int64(len(p)) - 1
	if err := options.SetRange(offset, last); err != nil {
		return err
	}
	body, info, header, err := minio.Core{Client: b.client}.GetObject(ctx, b.name, b.prefix+key, options)
	if err != nil {
		return b.describe(key, err)
	}
	// A server may answer a range that covers everything as if none was asked for.
	got, want := header.Get("Content-Range"), fmt.Sprintf("bytes %d-%d/%d", offset, last, size)
	if got == want || got == "" && info.Size == size && offset == 0 {
		_, err = io.ReadFull(body, p)
	} else {
		err = fmt.Errorf("the answer holds %q, not %q", got, want)
	}
	return b.describe(key, errors.Join(err, body.Close()))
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
