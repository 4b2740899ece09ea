// Package remote reads files on servers by ranges: joined, in parallel, with retries, through a cache.
package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"strconv"
	"time"
)

// Version tells one content of a file from the others that it has had.
type Version struct {
	Size int64
	Tag  string // the ETag, or else the time of the last change; empty if the server gives neither
}

// A Getter reads a range of a file into p, or as much of it as the file has, and tells which version
// that was. A range that begins past the end gives the zero Version.
type Getter func(ctx context.Context, p []byte, offset int64) (Version, error)

// ErrNoRanges is matched by the errors about a server that answers a range with the whole file.
var ErrNoRanges = errors.New("the server ignores Range, and would send the whole file")

// ReadRange is the part of a Getter that reads a successful response.
func ReadRange(header http.Header, body io.Reader, p []byte, offset int64) (Version, error) {
	version := Version{Tag: cmp.Or(header.Get("ETag"), header.Get("Last-Modified"))}
	var first, last int64
	if given := header.Get("Content-Range"); given == "" {
		// A server may answer a range that covers everything as if none was asked for.
		size, err := strconv.ParseInt(header.Get("Content-Length"), 10, 64)
		if err != nil || offset > 0 || size > int64(len(p)) {
			return Version{}, Permanent(ErrNoRanges)
		}
		version.Size, last = size, size-1
	} else if _, err := fmt.Sscanf(given, "bytes %d-%d/%d", &first, &last, &version.Size); err != nil ||
		first != offset || last < first || last+1 != min(offset+int64(len(p)), version.Size) {
		return Version{}, Permanent(fmt.Errorf("asked for %d bytes from offset %d, the server sent the range %.60q", len(p), offset, given))
	}
	_, err := io.ReadFull(body, p[:last+1-first])
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF // Callers would take io.EOF for the end of the file.
	}
	return version, err
}

// Attempts is how often a request is made before its failure counts.
const Attempts = 3

// Retry repeats a request, with backoff, until it succeeds or its error is Permanent.
func Retry[T any](ctx context.Context, request func() (T, error)) (T, error) {
	for attempt, delay := 1, 100*time.Millisecond; ; attempt, delay = attempt+1, 4*delay {
		value, err := request()
		if _, final := errors.AsType[permanent](err); err == nil || final || attempt == Attempts {
			return value, err
		}
		select {
		case <-time.After(delay + rand.N(delay)):
		case <-ctx.Done():
			return value, ctx.Err()
		}
	}
}

// Permanent marks an error that Retry returns at once.
func Permanent(err error) error { return permanent{err} }

type permanent struct{ error }

func (p permanent) Unwrap() error { return p.error }

const (
	dialLimit  = 3 * time.Second
	stallLimit = 20 * time.Second
)

// Transport's connections fail when they stall. All clients share them.
var Transport = &http.Transport{
	Proxy:               http.ProxyFromEnvironment,
	DialContext:         dial,
	MaxIdleConnsPerHost: 128,
	IdleConnTimeout:     stallLimit / 2,
	DisableCompression:  true, // Ranges count the bytes as they are stored.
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
