package intake

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/storage/remote"
	"github.com/subband-dev/subband/internal/storage/source"
)

const mostRedirects = 10

// webRoot is a root on an HTTP server. It has no listing, so each path names one file.
type webRoot struct {
	base *url.URL // ends in a slash
	web
}

// web makes requests. Its errors name no user and no query, since those are where URLs hold secrets.
type web struct {
	client *http.Client
	cache  *remote.Cache
}

// newWebClient follows only the redirects that are allowed.
func newWebClient(allowed func(*url.URL) bool) *http.Client {
	return &http.Client{Transport: remote.Transport, CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
		next.Header.Del("Referer") // It would hold the query.
		switch from := public(earlier[0].URL); {
		case len(earlier) > mostRedirects:
			return fault.New(fault.InvalidRequest, "%s redirects more than %d times: give the file's own URL", from, mostRedirects)
		case !allowed(next.URL):
			return forbidden("%s redirects to %s, outside the import roots: that place must be a root too", from, public(next.URL))
		}
		return nil
	}}
}

func newWebRoot(base *url.URL, client *http.Client, cache *remote.Cache) *webRoot {
	return &webRoot{base.JoinPath("/"), web{client, cache}}
}

// public spells a URL in one way, without its user, query and fragment.
func public(u *url.URL) string {
	host := strings.TrimSuffix(strings.ToLower(u.Host), map[string]string{"http": ":80", "https": ":443"}[u.Scheme])
	return (&url.URL{Scheme: u.Scheme, Host: host, Path: cmp.Or(u.Path, "/"), RawPath: u.RawPath}).String()
}

func (w *webRoot) close() {}

func (w *webRoot) holds(place string) bool {
	u, err := url.Parse(place)
	return err == nil && strings.HasPrefix(public(u)+"/", public(w.base)) && !climbs(u.Path)
}

// climbs reports whether some server could take a path to lead to a parent folder. Servers differ on
// backslashes, on parameters after a semicolon, and on how often they unescape.
func climbs(path string) bool {
	path = strings.NewReplacer("%2e", ".", "%2f", "/", "%5c", "/", `\`, "/").Replace(strings.ToLower(path))
	return slices.ContainsFunc(strings.Split(path, "/"), func(segment string) bool {
		name, _, _ := strings.Cut(segment, ";")
		return strings.TrimSpace(name) == ".."
	})
}

func (w *webRoot) walk(ctx context.Context, path string, visit func(Entry, bool) error) error {
	reference := path
	if !IsURL(path) {
		reference = "./" + path
	}
	asked, err := w.base.Parse(reference)
	switch {
	case err != nil:
		return fault.New(fault.NotFound, "%s is not a URL's path: write %% as %%25", quotePath(path))
	case !w.holds(asked.String()):
		return outside(path)
	case len(asked.Path) <= len(w.base.Path) || strings.HasSuffix(asked.Path, "/"):
		return fault.New(fault.NotFound, "%s is a folder, and an HTTP server gives no list of files: name each one", public(asked))
	}
	withRoots := w.withSecrets(asked)
	withOwn := *withRoots
	withOwn.User, withOwn.RawQuery = cmp.Or(asked.User, withRoots.User), cmp.Or(asked.RawQuery, withRoots.RawQuery)
	return visit(Entry{Name: strings.TrimPrefix(asked.Path, w.base.Path),
		Open: func() (io.ReadCloser, error) { return w.download(ctx, &withOwn) },
		Link: func(ctx context.Context) (Linked, error) { return w.linkWithout(ctx, &withOwn, withRoots) }}, false)
}

// withSecrets gives a URL the root's user and query in place of its own.
func (w *webRoot) withSecrets(u *url.URL) *url.URL {
	return &url.URL{Scheme: u.Scheme, User: w.base.User, Host: u.Host, Path: u.Path, RawPath: u.RawPath, RawQuery: w.base.RawQuery}
}

// linkWithout links a file that was named with a user or query of its own. Those are not kept,
// so the root's must lead to the same file.
func (w *webRoot) linkWithout(ctx context.Context, withOwn, withRoots *url.URL) (Linked, error) {
	if withOwn.String() == withRoots.String() {
		return w.linkURL(ctx, withRoots, "")
	}
	named, err := w.linkURL(ctx, withOwn, rand.Text())
	if err != nil {
		return Linked{}, err
	}
	kept, err := w.linkURL(ctx, withRoots, "")
	if err != nil || kept.Link != named.Link || !bytes.Equal(kept.head(), named.head()) {
		return Linked{}, fault.New(fault.InvalidRequest, "%s needs its query or password, and a link keeps neither: "+
			"make them part of the import root, or copy the file, without link=true", named.Place)
	}
	return kept, nil
}

// head is the start of a file that has just been opened, and so is in the cache.
func (l Linked) head() []byte {
	head, _ := l.View(source.Range{Length: min(l.Size(), HeadBytes)}, nil)
	return head
}

func (w *webRoot) link(ctx context.Context, place string) (Linked, error) {
	u, err := url.Parse(place)
	if err != nil {
		return Linked{}, err
	}
	return w.linkURL(ctx, w.withSecrets(u), "")
}

func (w web) linkURL(ctx context.Context, u *url.URL, variant string) (Linked, error) {
	return linkRemote(ctx, w.cache, public(u), variant, func(ctx context.Context, p []byte, offset int64) (remote.Version, error) {
		version, err := remote.Retry(ctx, func() (remote.Version, error) {
			response, err := w.get(ctx, u, fmt.Sprintf("bytes=%d-%d", offset, offset+int64(len(p))-1))
			if err != nil {
				return remote.Version{}, err
			}
			defer func() { _ = response.Body.Close() }()
			if response.StatusCode == http.StatusRequestedRangeNotSatisfiable {
				return remote.Version{}, nil
			}
			return remote.ReadRange(response.Header, response.Body, p, offset)
		})
		return version, serverFault(err)
	})
}

func (w web) download(ctx context.Context, u *url.URL) (io.ReadCloser, error) {
	body, err := remote.Retry(ctx, func() (io.ReadCloser, error) {
		response, err := w.get(ctx, u, "")
		if err != nil {
			return nil, err
		}
		return response.Body, nil
	})
	return body, serverFault(err)
}

// get makes one attempt. Its response has the file, or the range, or says that there is no such range.
func (w web) get(ctx context.Context, u *url.URL, byteRange string) (*http.Response, error) {
	request := (&http.Request{Method: http.MethodGet, URL: u, Header: http.Header{}}).WithContext(ctx)
	if byteRange != "" {
		request.Header.Set("Range", byteRange)
	}
	response, err := w.client.Do(request)
	if refusal, ok := errors.AsType[*fault.Error](err); ok {
		return nil, remote.Permanent(refusal)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", public(u), errors.Unwrap(err)) // The outer error quotes the URL.
	}
	status := response.StatusCode
	if status == http.StatusOK || byteRange != "" && (status == http.StatusPartialContent || status == http.StatusRequestedRangeNotSatisfiable) {
		return response, nil
	}
	_ = response.Body.Close()
	answer := fmt.Sprintf("%s answers %d %s", public(u), status, http.StatusText(status))
	switch {
	case status >= http.StatusInternalServerError, status == http.StatusTooManyRequests, status == http.StatusRequestTimeout:
		return nil, errors.New(answer)
	case status == http.StatusNotFound, status == http.StatusGone:
		return nil, remote.Permanent(fault.New(fault.NotFound, "%s: check the path", answer))
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return nil, remote.Permanent(fault.New(fault.Forbidden, "%s: check the path, and the password or signed query of the URL", answer))
	}
	return nil, remote.Permanent(fault.New(fault.InvalidRequest, "%s: check the URL", answer))
}
