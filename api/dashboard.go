package api

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/go-chi/chi/v5"

	"github.com/subband-dev/subband/internal/query/options"
	"github.com/subband-dev/subband/web"
)

// pageRoutes are for the dashboard's scripts alone.
var pageRoutes = []route{
	{"POST", "/jobs", uploading, 0, (*server).postJobForm},
	{"POST", "/upload/stacks", uploading, options.Upload, (*server).postUploaded},
}

func (s *server) mountDashboard(router chi.Router) {
	for _, route := range pageRoutes {
		router.Method(route.method, route.pattern, s.serve(route.lane, s.withOptions(route)))
	}
	router.Method("GET", "/openapi.json", s.serve(probing, s.getReference))
	router.Method("POST", "/images/{id}/zones", s.serve(uploading, s.postPageZones))
	for _, route := range s.site().Routes() {
		lane := listing
		if route.Streams {
			lane = waiting
		} else if route.Public {
			lane = probing
		} else if strings.HasPrefix(route.Pattern, "/images/{id}/") {
			lane = reading
		}
		router.Method("GET", route.Pattern, s.serve(lane, func(w http.ResponseWriter, r *http.Request) error {
			if route.Public {
				return route.Handle(w, r)
			}
			if err := s.authorize(w, r); errors.Is(err, errUnauthorized) {
				web.SignInPage(w, r, web.SignIn{Prefix: s.Prefix, Next: r.URL.RequestURI()})
				return nil
			} else if err != nil {
				return err
			}
			return route.Handle(w, r)
		}))
	}
}

func (s *server) site() *web.Site {
	return &web.Site{
		Store: s.Store, Catalog: s.Catalog, History: s.History, Views: s.views, Memory: s.Memory, Reference: s.reference,
		Prefix: s.Prefix, Origin: publicOrigin, Protected: s.Token != "", Draining: s.Draining,
		Statistics: s.statistics, Pixels: s.downloadPixels, Explain: s.explain,
		Download: func(w http.ResponseWriter, r *http.Request) error { return s.getFile(w, r, options.Set{}) },
	}
}

func (s *server) explain(r *http.Request, err error) (status int, detail string) {
	p := describe(err, web.Advise)
	if p.Status >= http.StatusInternalServerError && r.Context().Err() == nil {
		s.Logger.Error("page failed", "path", r.URL.Path, "error", err)
	}
	return p.Status, p.Detail
}

// pageHeader marks the requests that the dashboard's scripts make.
const pageHeader = "Subband-Page"

type forPageKey struct{}

// notePages marks the requests whose errors a person will read on a page.
func notePages(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get(pageHeader) != "" || isNavigation(r) {
			r = r.WithContext(context.WithValue(r.Context(), forPageKey{}, true))
		}
		next.ServeHTTP(w, r)
	})
}

func isForPage(ctx context.Context) bool { return ctx.Value(forPageKey{}) != nil }

// isNavigation reports whether a browser will show the answer as a page. Java's clients accept HTML too, so that is not enough on the API's paths.
func isNavigation(r *http.Request) bool {
	isAPI := strings.HasPrefix(r.URL.Path, "/v1/") || strings.HasPrefix(r.URL.Path, iiifPrefix)
	return r.Method == http.MethodGet && strings.Contains(r.Header.Get("Accept"), "text/html") &&
		(r.Header.Get("Upgrade-Insecure-Requests") != "" || r.Header.Get("Sec-Fetch-Mode") == "navigate" || !isAPI)
}

func (s *server) showProblem(w http.ResponseWriter, r *http.Request, p *problem) {
	w.Header().Del("Content-Disposition")
	w.Header().Del("Content-Length")
	s.site().FailurePage(w, r, p.Status, p.Detail)
}
