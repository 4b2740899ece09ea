package api

import (
	"context"
	"crypto/sha256"
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/iiif"
	"github.com/subband-dev/subband/internal/source"
)

const (
	iiifPrefix  = "/iiif/3/"
	jsonLD      = `application/ld+json;profile="` + iiif.Context + `"`
	profileLink = `<http://iiif.io/api/image/3/level2.json>;rel="profile"`
)

// mountIIIF serves the IIIF Image API 3. Its requests go straight to the engine, and share no queue with jobs.
func (s *server) mountIIIF(router chi.Router) {
	service := iiif.New(s.Engine, s.Backend)
	for pattern, handle := range map[string]func(http.ResponseWriter, *http.Request, *iiif.Image) error{
		"{id}":                                   redirectToInfo,
		"{id}/":                                  redirectToInfo,
		"{id}/info.json":                         s.getIIIFInfo,
		"{id}/{region}/{size}/{rotation}/{file}": s.getIIIFImage,
	} {
		router.Get(iiifPrefix+pattern, s.serve(func(w http.ResponseWriter, r *http.Request) error {
			if err := s.authorizeViewer(w, r); err != nil {
				return err
			}
			stored, err := s.Store.Image(r.Context(), pathID(r))
			if err != nil {
				return err
			}
			reader := s.Store.ReadImage(stored.ID, stored.Bytes)
			defer reader.Release()
			image, err := service.Open(engine.Input{ID: stored.ID, Source: source.FromReaderAt(reader, stored.Bytes)})
			if err == nil {
				err = handle(w, r, image)
			}
			return s.unlessDeleted(r, stored.ID, err)
		}))
	}
}

// authorizeViewer takes the dashboard's sign-in too, but does not ask for it.
func (s *server) authorizeViewer(w http.ResponseWriter, r *http.Request) error {
	if _, password, ok := r.BasicAuth(); ok && s.isToken(password) {
		return nil
	}
	return s.authorize(w, r)
}

// unlessDeleted clears up after a request that overlapped its image's deletion, and returns the error to report.
func (s *server) unlessDeleted(r *http.Request, id string, err error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), time.Second)
	defer cancel()
	if _, gone := s.Store.Image(ctx, id); fault.CodeOf(gone) == fault.NotFound {
		s.Engine.Forget(id)
		if err != nil {
			return gone
		}
	}
	return err
}

// baseURI is the image's address as the client sees it.
func baseURI(r *http.Request) string {
	base := url.URL{Scheme: "http", Host: r.Host, Path: iiifPrefix + pathID(r)}
	if r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https" {
		base.Scheme = "https"
	}
	return base.String()
}

func redirectToInfo(w http.ResponseWriter, r *http.Request, _ *iiif.Image) error {
	w.Header().Set("Location", baseURI(r)+"/info.json")
	w.WriteHeader(http.StatusSeeOther)
	return nil
}

func (s *server) getIIIFInfo(w http.ResponseWriter, r *http.Request, image *iiif.Image) error {
	info, mediaType := image.Info(baseURI(r)), jsonLD
	if accept := r.Header.Get("Accept"); quality(accept, "application/json") > quality(accept, "application/ld+json") {
		mediaType = "application/json"
	}
	w.Header().Add("Vary", "Accept")
	w.Header().Set("Link", profileLink)
	tag := entityTag(mediaType, info)
	s.allowCaching(w, tag)
	if hasTag(r, tag) {
		w.WriteHeader(http.StatusNotModified)
		return nil
	}
	return writeBody(w, http.StatusOK, mediaType, info)
}

func (s *server) getIIIFImage(w http.ResponseWriter, r *http.Request, image *iiif.Image) error {
	request, err := iiif.Parse(image.Size(), segment(r, "region"), segment(r, "size"), segment(r, "rotation"), segment(r, "file"))
	if err != nil {
		return err
	}
	tag := entityTag(pathID(r), request.Canonical(), iiif.Revision)
	if hasTag(r, tag) {
		s.allowCaching(w, tag)
		w.WriteHeader(http.StatusNotModified)
		return nil
	}
	body, err := image.Render(r.Context(), request)
	if err != nil {
		return err
	}
	s.allowCaching(w, tag)
	w.Header().Add("Link", profileLink)
	w.Header().Add("Link", "<"+baseURI(r)+"/"+strings.ReplaceAll(request.Canonical(), "^", "%5E")+`>;rel="canonical"`)
	w.Header().Set("Content-Type", request.Format().MediaType())
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	_, err = w.Write(body)
	return err
}

// segment is a part of the path, unescaped. The router does that only when the escapes are the usual ones.
func segment(r *http.Request, name string) string {
	text := chi.URLParam(r, name)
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
func (s *server) allowCaching(w http.ResponseWriter, tag string) {
	audience := "public"
	if s.Token != "" {
		audience = "private"
	}
	w.Header().Set("Cache-Control", audience+", max-age=86400")
	w.Header().Set("ETag", "W/"+tag)
}
