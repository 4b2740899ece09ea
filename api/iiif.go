package api

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-chi/chi/v5"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/query/options"
	"github.com/subband-dev/subband/internal/server/catalog"
	"github.com/subband-dev/subband/internal/view"
	"github.com/subband-dev/subband/internal/view/iiif"
	"github.com/subband-dev/subband/store"
)

const (
	iiifPrefix  = "/iiif/3/"
	jsonLD      = `application/ld+json;profile="` + iiif.Context + `"`
	profileLink = `<http://iiif.io/api/image/3/level2.json>;rel="profile"`
)

// lookOptions are those of /pixels that extend IIIF.
var lookOptions = []string{"bands", "frame", "color", "window", "nodata", "rescale", "partial"}

// iiifImage is what an identifier stands for.
type iiifImage struct {
	*view.Renderer
	content string // the image's id and look, in their one spelling
	byName  bool   // the identifier may come to stand for another image
	uri     string // the base URI, as the client sees it
}

// mountIIIF serves the IIIF Image API 3. Its requests go straight to the engine, and share no queue with jobs.
func (s *server) mountIIIF(router chi.Router) {
	for pattern, handle := range map[string]func(http.ResponseWriter, *http.Request, iiifImage) error{
		"{id}":                                   redirectToInfo,
		"{id}/":                                  redirectToInfo,
		"{id}/info.json":                         s.getIIIFInfo,
		"{id}/view.json":                         getIIIFView,
		"{id}/{region}/{size}/{rotation}/{file}": s.getIIIFImage,
	} {
		router.Method("GET", iiifPrefix+pattern, s.serve(reading, func(w http.ResponseWriter, r *http.Request) error {
			if err := s.authorize(w, r); err != nil {
				return err
			}
			named, look, err := parseIdentifier(r)
			if err != nil {
				return err
			}
			opened, id, byName, err := s.openIdentified(r.Context(), named)
			if err != nil {
				return err
			}
			defer opened.Release()
			input, err := opened.Input(id)
			if err != nil {
				return err
			}
			image := iiifImage{content: iiif.Identifier(id, look), byName: byName}
			if !byName {
				named = id
			}
			image.uri = publicOrigin(r) + s.Prefix + iiifPrefix + iiif.Identifier(url.PathEscape(named), look)
			if image.Renderer, err = s.views.Open(input, look); err == nil {
				err = handle(w, r, image)
			}
			if s.Catalog.ForgetDeleted(r.Context(), id) != nil && err != nil {
				return store.UnknownImage(id)
			}
			return err
		}))
	}
}

var startsWithID = regexp.MustCompile(`^[[:xdigit:]]{64}(;|$)`)

// openIdentified opens the image that has an id, or else the one that was last given that text as its name.
func (s *server) openIdentified(ctx context.Context, named string) (opened *catalog.Opened, id string, byName bool, err error) {
	if id = strings.ToLower(named); startsWithID.MatchString(id) {
		if opened, err = s.Catalog.Open(ctx, id); err != nil || opened.Has(id) {
			return opened, id, false, err
		}
	}
	if id, err = s.Store.ImageNamed(ctx, named); err == nil {
		opened, err = s.Catalog.Open(ctx, id)
	}
	return opened, id, true, err
}

// identifierFields splits the identifier at its semicolons. One that is escaped is part of a name,
// but not of an id, whose options a client may have escaped too.
func identifierFields(r *http.Request) []string {
	if whole := segment(r, "id"); startsWithID.MatchString(whole) {
		return strings.Split(whole, ";")
	}
	fields := strings.Split(chi.URLParam(r, "id"), ";")
	for i := range fields {
		fields[i] = unescaped(r, fields[i])
	}
	return fields
}

// parseIdentifier reads an image's id or name, the options that follow it after semicolons, and then those of the query.
func parseIdentifier(r *http.Request) (named string, look view.Look, err error) {
	fields := identifierFields(r)
	given := map[string]string{}
	for _, field := range fields[1:] {
		name, value, _ := strings.Cut(field, "=")
		given[name] = value
	}
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return "", look, fault.New(fault.InvalidRequest, "the query does not parse (%v): separate options with &", err)
	}
	for name, values := range query {
		// Viewers add names of their own, to get past caches.
		if slices.ContainsFunc(options.Table, func(o options.Option) bool { return o.Name == name || o.Name == name+"s" }) {
			given[name] = values[len(values)-1]
		}
	}
	var o options.Set
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(lookOptions, name) {
			return "", look, fault.New(fault.InvalidRequest, "IIIF takes the options %s, not %s; /v1/images/{id}/pixels takes more",
				strings.Join(lookOptions, ", "), options.Quote(name))
		}
		if given[name] == "" { // as a form sends a blank field
			continue
		}
		if err := o.Apply(name, given[name], options.Pixels); err != nil {
			return "", look, err
		}
	}
	if o.Color == "raw" {
		return "", look, fault.New(fault.InvalidRequest, "IIIF takes color=rgb or color=ycbcr; /v1/images/{id}/pixels takes color=raw too")
	}
	return fields[0], o.Look(), nil
}

// publicOrigin is the server's scheme and host as the client sees them. The first of several proxies comes first.
func publicOrigin(r *http.Request) string {
	forwarded := func(name string) string {
		first, _, _ := strings.Cut(r.Header.Get(name), ",")
		return strings.TrimSpace(first)
	}
	origin := url.URL{Scheme: "http", Host: cmp.Or(forwarded("X-Forwarded-Host"), r.Host)}
	if r.TLS != nil || forwarded("X-Forwarded-Proto") == "https" {
		origin.Scheme = "https"
	}
	return origin.String()
}

func redirectToInfo(w http.ResponseWriter, _ *http.Request, image iiifImage) error {
	w.Header().Set("Location", image.uri+"/info.json")
	w.WriteHeader(http.StatusSeeOther)
	return nil
}

func (s *server) getIIIFInfo(w http.ResponseWriter, r *http.Request, image iiifImage) error {
	info, mediaType := iiif.Describe(image.Renderer, image.uri), jsonLD
	if accept := r.Header.Get("Accept"); quality(accept, "application/json") > quality(accept, "application/ld+json") {
		mediaType = "application/json"
	}
	w.Header().Add("Vary", "Accept, X-Forwarded-Host, X-Forwarded-Proto")
	w.Header().Set("Link", profileLink)
	tag := entityTag(mediaType, image.content, info)
	s.allowCaching(w, image, tag)
	if hasTag(r, tag) {
		w.WriteHeader(http.StatusNotModified)
		return nil
	}
	return writeBody(w, http.StatusOK, mediaType, info)
}

func getIIIFView(w http.ResponseWriter, r *http.Request, image iiifImage) error {
	shown, err := image.Shown(r.Context())
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, shown)
}

func (s *server) getIIIFImage(w http.ResponseWriter, r *http.Request, image iiifImage) error {
	request, err := iiif.Parse(image.Size(), segment(r, "region"), segment(r, "size"), segment(r, "rotation"), segment(r, "file"))
	if err != nil {
		return err
	}
	tag := entityTag(image.content, request.Canonical(), view.Revision)
	if hasTag(r, tag) {
		s.allowCaching(w, image, tag)
		w.WriteHeader(http.StatusNotModified)
		return nil
	}
	picture, err := image.Render(r.Context(), request.Request)
	if err != nil {
		return err
	}
	warnings, err := json.Marshal(append([]fault.Warning{}, picture.Warnings...))
	if err != nil {
		return err
	}
	body, err := s.spoolBytes(picture.File)
	if err != nil {
		return err
	}
	w.Header().Set("Subband-Backend", strings.Join(picture.Backends, ", "))
	w.Header().Set("Subband-Warnings", printable(string(warnings)))
	s.allowCaching(w, image, tag)
	w.Header().Add("Link", profileLink)
	w.Header().Add("Link", "<"+image.uri+"/"+strings.ReplaceAll(request.Canonical(), "^", "%5E")+`>;rel="canonical"`)
	w.Header().Set("Content-Type", request.Format.MediaType())
	w.Header().Set("Content-Length", strconv.FormatInt(body.Size, 10))
	return copySpooled(w, body)
}

// segment is a part of the path, unescaped.
func segment(r *http.Request, name string) string { return unescaped(r, chi.URLParam(r, name)) }

// unescaped takes text from the router, which unescapes a path only when its escapes are the usual ones.
func unescaped(r *http.Request, text string) string {
	if plain, err := url.PathUnescape(text); err == nil && r.URL.RawPath != "" {
		return plain
	}
	return text
}

// quality is the weight that an Accept header gives a media type by name.
func quality(accept, mediaType string) float64 {
	for entry := range strings.SplitSeq(accept, ",") {
		name, _, _ := strings.Cut(entry, ";")
		if !strings.EqualFold(strings.TrimSpace(name), mediaType) {
			continue
		}
		_, parameters, _ := mime.ParseMediaType(entry) // Unreadable parameters count as none.
		if weight, err := strconv.ParseFloat(parameters["q"], 64); err == nil {
			return weight
		}
		return 1
	}
	return 0
}

func entityTag(parts ...any) string {
	digest := sha256.Sum256(fmt.Appendln(nil, parts...))
	return fmt.Sprintf(`"%x"`, digest[:16])
}

func hasTag(r *http.Request, tag string) bool {
	offered := strings.Join(r.Header.Values("If-None-Match"), ",")
	return offered == "*" || strings.Contains(offered, tag)
}

// allowCaching makes the tag weak, because backends may round a lossy file's samples differently.
// An id's content never changes, so the age bounds only how long a deleted image lingers.
// A name may pass to another image at any time, so caches must ask first, and the tag tells them.
func (s *server) allowCaching(w http.ResponseWriter, image iiifImage, tag string) {
	audience := "public"
	if s.Token != "" {
		audience = "private"
	}
	freshness := "max-age=86400"
	if image.byName {
		freshness = "no-cache"
	}
	w.Header().Set("Cache-Control", audience+", "+freshness)
	w.Header().Set("ETag", "W/"+tag)
}
