package intake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/query/options"
	"github.com/subband-dev/subband/internal/storage/bucket"
	"github.com/subband-dev/subband/internal/storage/remote"
)

// Location is where a root lies. One of its fields is set.
type Location struct {
	Folder string
	Bucket *bucket.Location
	URL    *url.URL // its user and query go with every request
}

var urlScheme = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9]+://`)

// IsURL reports whether text is a URL, and not a path.
func IsURL(text string) bool { return urlScheme.MatchString(text) }

// ParseLocation reads a folder's path, or a file, s3, http or https URL.
// Errors never quote it, since it may hold a secret.
func ParseLocation(text string, getenv func(string) string) (l Location, err error) {
	if !IsURL(text) {
		return Location{Folder: text}, nil
	}
	if bucket.IsURL(text) {
		l.Bucket, err = bucket.Parse(text, getenv)
		return l, err
	}
	switch u, err := url.Parse(text); {
	case err != nil:
	case (u.Scheme == "http" || u.Scheme == "https") && u.Host != "":
		return Location{URL: u}, nil
	case u.Scheme == "file" && (u.Host == "" || u.Host == "localhost") && filepath.IsAbs(u.Path) && u.RawQuery+u.Fragment == "":
		return Location{Folder: u.Path}, nil
	}
	return l, errors.New("it must be a path, or look like s3://bucket/prefix or https://host/prefix")
}

// String names the location, with no secret.
func (l Location) String() string {
	switch {
	case l.Bucket != nil:
		return l.Bucket.URL()
	case l.URL != nil:
		return public(l.URL)
	}
	return l.Folder
}

// A root is a place that files are imported from. Nothing outside it can be reached through it.
type root interface {
	// holds reports whether an absolute path or a URL lies below the root.
	holds(place string) bool
	// walk is Roots.Walk for a relative path, or for a place that the root holds.
	walk(ctx context.Context, path string, visit func(file Entry, inFolder bool) error) error
	// link opens the file at a place that the root holds.
	link(ctx context.Context, place string) (Linked, error)
	close()
}

// Roots is all the places that a server may read.
type Roots struct {
	TempFolder string // for the deflated files of linked archives; if empty, the system's

	roots     []root
	locations []Location
	cache     *remote.Cache
}

// OpenRoots makes no request yet. The cache holds what is read in place from servers. Close must follow.
func OpenRoots(locations []Location, cache *remote.Cache) (*Roots, error) {
	r := &Roots{locations: locations, cache: cache}
	client := newWebClient(func(u *url.URL) bool { return r.holder(u.String()) != nil })
	for _, l := range locations {
		var next root
		var err error
		switch {
		case l.Bucket != nil:
			b := bucketRoot{cache: cache}
			b.Bucket, err = l.Bucket.Open()
			next = b
		case l.URL != nil:
			next = newWebRoot(l.URL, client, cache)
		default:
			next, err = openFolder(l.Folder)
		}
		if err != nil {
			r.Close()
			return nil, err
		}
		r.roots = append(r.roots, next)
	}
	return r, nil
}

// Close releases the roots.
func (r *Roots) Close() {
	for _, root := range r.roots {
		root.close()
	}
}

// Empty reports whether there is no root.
func (r *Roots) Empty() bool { return len(r.roots) == 0 }

func (r *Roots) holder(place string) root {
	for _, root := range r.roots {
		if root.holds(place) {
			return root
		}
	}
	return nil
}

// Walk visits the file at path, or else the files below that folder which are not Hidden, in order
// of name. Their names are paths from their root. The path is absolute, a URL, or relative to the one
// root that has it. One that leaves the roots is forbidden, and one that names nothing is not_found.
func (r *Roots) Walk(ctx context.Context, path string, visit func(file Entry, inFolder bool) error) error {
	root, err := r.choose(ctx, path)
	if err != nil {
		return err
	}
	return root.walk(ctx, path, visit)
}

var errFound = errors.New("found")

func (r *Roots) choose(ctx context.Context, path string) (root, error) {
	if IsURL(path) || filepath.IsAbs(path) || r.Empty() {
		if root := r.holder(path); root != nil {
			return root, nil
		}
		return nil, outside(path)
	}
	if len(r.roots) == 1 {
		return r.roots[0], nil
	}
	chosen, refusal := -1, error(nil)
	for i, root := range r.roots {
		switch err := root.walk(ctx, path, func(file Entry, _ bool) error { return probe(ctx, root, file) }); {
		case fault.CodeOf(err) == fault.NotFound:
		case err != nil && !errors.Is(err, errFound):
			refusal = cmp.Or(refusal, err)
		case chosen >= 0:
			return nil, fault.New(fault.InvalidRequest, "%s is below both %s and %s: give its full path or URL", quotePath(path), r.locations[chosen], r.locations[i])
		default:
			chosen = i
		}
	}
	if chosen < 0 {
		return nil, cmp.Or(refusal, fault.New(fault.NotFound, "there is no file or folder %s below any import root: give a path from one of them, or a full one", quotePath(path)))
	}
	return r.roots[chosen], nil
}

// probe ends a walk with errFound. A web root visits any path, so only a request tells whether the file is there.
func probe(ctx context.Context, root root, file Entry) error {
	if _, unchecked := root.(*webRoot); unchecked {
		if _, err := file.Link(ctx); err != nil && !errors.Is(err, remote.ErrNoRanges) {
			return err
		}
	}
	return errFound
}

// Open reads a file that was linked, after it has checked that the file is still that version.
func (r *Roots) Open(ctx context.Context, link Link, scratch *Scratch) (Linked, error) {
	root := r.holder(link.Place)
	if root == nil {
		return Linked{}, forbidden("the linked file %s is below none of this node's import roots: add its root again", link.Place)
	}
	now, err := root.link(ctx, link.Place)
	if err != nil || now.Version != link.Version {
		return Linked{}, changed(link.Place, err)
	}
	if link.Member != nil {
		return linkMember(ctx, now, link.Member, scratch), nil
	}
	return now, nil
}

// Forget drops what is cached of the linked file that has this ID.
func (r *Roots) Forget(id string) { r.cache.Forget(id) }

func outside(path string) error {
	return forbidden("%s leads outside the import roots: give a path that stays below one", quotePath(path))
}

func forbidden(format string, args ...any) error {
	return fault.WithRemedy(fault.New(fault.Forbidden, format, args...), fault.ImportRoot)
}

var secretsOfURL = regexp.MustCompile(`(?s)(://)[^?]*@|[?#].*`)

// WithoutSecrets leaves out the user and the query of text that may be a URL, even one that does not parse.
func WithoutSecrets(text string) string { return secretsOfURL.ReplaceAllString(text, "$1") }

func quotePath(path string) string { return options.Quote(WithoutSecrets(path)) }

// serverFault words the failure of another server. The text of err must hold no secret.
func serverFault(err error) error {
	switch {
	case err == nil, fault.CodeOf(err) != "", errors.Is(err, context.Canceled):
		return err
	case errors.Is(err, remote.ErrNoRanges):
		return fmt.Errorf("%w: %w", fault.New(fault.UnsupportedFeature, "the file cannot be read in place, so copy it, without link=true"), err)
	}
	return fault.New(fault.Unavailable, "the file's server cannot be read: %v", err)
}
