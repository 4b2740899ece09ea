// Package api serves the HTTP contract. It alone knows routes, headers and statuses.
package api

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"strconv"
	"strings"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"

	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/memory"
	"github.com/subband-dev/subband/internal/query/options"
	"github.com/subband-dev/subband/internal/server/catalog"
	"github.com/subband-dev/subband/internal/server/history"
	"github.com/subband-dev/subband/internal/server/metrics"
	"github.com/subband-dev/subband/internal/storage/intake"
	"github.com/subband-dev/subband/internal/view"
	"github.com/subband-dev/subband/jobs"
	"github.com/subband-dev/subband/store"
)

// Config is what the routes need.
type Config struct {
	Store   *store.Store
	Catalog *catalog.Catalog
	Runner  *jobs.Runner
	Engine  *engine.Engine
	Memory  *memory.Pools
	Metrics *metrics.Metrics
	History *history.Recorder
	Logger  *slog.Logger

	Backend     engine.Backend // of IIIF
	ImportRoots *intake.Roots
	ProbesOnly  bool // a worker serves only what tells of itself
	Access
	Limits

	// Draining ends when the server begins to stop, and with it long waits.
	Draining context.Context
}

type server struct {
	Config
	views *view.Service
}

// Handler serves the API, the probes and the dashboard.
func Handler(config Config) http.Handler {
	s := &server{Config: config, views: view.New(config.Engine, config.Backend, config.Memory)}
	return s.withoutPrefix(s.router())
}

func (s *server) router() chi.Router {
	router := chi.NewRouter()
	router.Use(s.observe, notePages, s.allowOrigins, s.refuseOtherSites, withoutLastSlash, middleware.GetHead)
	router.Method("GET", "/healthz", s.serve(probing, s.healthz))
	router.Method("GET", "/readyz", s.serve(probing, s.readyz))
	router.Method("GET", "/metrics", s.serve(probing, s.scrape))
	for _, route := range routes {
		if !s.ProbesOnly || route.pattern == "/v1/devices" {
			router.Method(route.method, route.pattern, s.serve(route.lane, s.withOptions(route)))
		}
	}
	router.MethodNotAllowed(s.serve(probing, methodNotAllowed(router)).ServeHTTP)
	if s.ProbesOnly {
		router.NotFound(s.serve(probing, notOnAWorker).ServeHTTP)
		return router
	}
	s.mountSignIn(router)
	s.mountIIIF(router)
	s.mountDashboard(router)
	router.NotFound(s.serve(probing, notFound).ServeHTTP)
	return router
}

func (s *server) withOptions(route route) func(http.ResponseWriter, *http.Request) error {
	return func(w http.ResponseWriter, r *http.Request) error {
		if err := s.authorize(w, r); err != nil {
			return err
		}
		o, err := options.FromQuery(r.URL.RawQuery, route.scope)
		if err != nil {
			return err
		}
		return route.handle(s, w, r, o)
	}
}

// withoutPrefix takes paths with the prefix and without, since some proxies strip it and probes lack it.
func (s *server) withoutPrefix(next http.Handler) http.Handler {
	stripping := http.StripPrefix(s.Prefix, next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch path := r.URL.EscapedPath(); {
		case s.Prefix != "" && path == s.Prefix:
			http.Redirect(w, r, s.Prefix+"/", http.StatusSeeOther)
		case strings.HasPrefix(path, s.Prefix+"/"):
			stripping.ServeHTTP(w, r)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// withoutLastSlash forgives /v1/images/.
func withoutLastSlash(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/v1/") && strings.HasSuffix(r.URL.Path, "/") {
			r.URL.Path, r.URL.RawPath = strings.TrimSuffix(r.URL.Path, "/"), strings.TrimSuffix(r.URL.RawPath, "/")
		}
		next.ServeHTTP(w, r)
	})
}

func notOnAWorker(http.ResponseWriter, *http.Request) error {
	return fault.New(fault.NotFound, "this node has --role worker, and serves only /healthz, /readyz, /metrics and /v1/devices: ask one with --role api or all")
}

func notFound(_ http.ResponseWriter, r *http.Request) error {
	if isForPage(r.Context()) {
		return fault.New(fault.NotFound, "there is no page at %s: check the address", options.Quote(r.URL.Path))
	}
	return fault.New(fault.NotFound, "there is no route %s: the API begins at /v1/stats, /v1/decode, /v1/images, /v1/jobs and /v1/devices", options.Quote(r.URL.Path))
}

func methodNotAllowed(router chi.Routes) func(http.ResponseWriter, *http.Request) error {
	return func(w http.ResponseWriter, r *http.Request) error {
		var allowed []string
		for _, method := range []string{"GET", "POST", "DELETE"} {
			if router.Match(chi.NewRouteContext(), method, r.URL.Path) {
				allowed = append(allowed, strings.Replace(method, "GET", "GET, HEAD", 1))
			}
		}
		if allowed == nil {
			return notFound(w, r)
		}
		list := strings.Join(allowed, ", ")
		w.Header().Set("Allow", list)
		return statusError{http.StatusMethodNotAllowed,
			fault.New(fault.InvalidRequest, "%s takes %s, not %s", options.Quote(r.URL.Path), list, options.Quote(r.Method))}
	}
}

func writeJSON(w http.ResponseWriter, status int, body any) error {
	return writeBody(w, status, "application/json", body)
}

func writeBody(w http.ResponseWriter, status int, mediaType string, body any) error {
	text, err := marshal(body)
	if err != nil {
		return err
	}
	return writeText(w, status, mediaType, text)
}

// marshal ends in a newline.
func marshal(body any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false) // People read these in terminals, and nosniff keeps them out of pages.
	err := encoder.Encode(body)
	return text.Bytes(), err
}

func writeText(w http.ResponseWriter, status int, mediaType string, text []byte) error {
	w.Header().Set("Content-Type", mediaType)
	w.Header().Set("Content-Length", strconv.Itoa(len(text)))
	w.WriteHeader(status)
	_, err := w.Write(text)
	return err
}

// pathID is the id in the route. Both kinds are hexadecimal, which tools print in either case.
func pathID(r *http.Request) string { return strings.ToLower(chi.URLParam(r, "id")) }
