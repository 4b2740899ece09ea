// Package api serves the HTTP contract. It alone knows routes, headers and statuses.
package api

import (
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
	"github.com/subband-dev/subband/internal/intake"
	"github.com/subband-dev/subband/internal/options"
	"github.com/subband-dev/subband/jobs"
	"github.com/subband-dev/subband/store"
)

// Config is what the routes need.
type Config struct {
	Store  *store.Store
	Runner *jobs.Runner
	Engine *engine.Engine
	Logger *slog.Logger

	Backend        engine.Backend // of IIIF
	CORSOrigins    []string       // as browsers spell them, or "*"
	Token          string         // empty lets everyone in
	Prefix         string         // begins every URL that we write: empty, or such as "/subband"
	MaxUploadBytes int64
	MaxItems       int         // of one job
	ImportRoot     intake.Root // nil refuses imports

	// Draining ends when the server begins to stop, and with it long waits.
	Draining context.Context
}

type server struct{ Config }

// Handler serves the API, the probes and the dashboard.
func Handler(config Config) http.Handler {
	s := &server{config}
	router := chi.NewRouter()
	router.Use(s.allowOrigins, s.refuseOtherSites, middleware.GetHead)
	router.Get("/healthz", s.serve(s.healthz))
	router.Get("/readyz", s.serve(s.readyz))
	for _, route := range routes {
		router.Method(route.method, route.pattern, s.serve(func(w http.ResponseWriter, r *http.Request) error {
			if err := s.authorize(w, r); err != nil {
				return err
			}
			o, err := options.FromQuery(r.URL.RawQuery, route.scope)
			if err != nil {
				return err
			}
			return route.handle(s, w, r, o)
		}))
	}
	s.mountIIIF(router)
	s.mountDashboard(router)
	router.NotFound(s.serve(notFound))
	router.MethodNotAllowed(s.serve(methodNotAllowed(router)))
	return router
}

func notFound(_ http.ResponseWriter, r *http.Request) error {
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
	text, err := json.Marshal(body)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", mediaType)
	w.Header().Set("Content-Length", strconv.Itoa(len(text)+1))
	w.WriteHeader(status)
	_, err = w.Write(append(text, '\n'))
	return err
}

// writePage answers with {name: entries, "next": cursor}, and links to the next page.
func writePage[T, Body any](w http.ResponseWriter, r *http.Request, name string, entries []T, next string, body func(T) Body) error {
	bodies := make([]Body, len(entries))
	for i, entry := range entries {
		bodies[i] = body(entry)
	}
	page := map[string]any{name: bodies, "next": nil}
	if next != "" {
		query := r.URL.Query()
		query.Set("cursor", next)
		page["next"] = next
		w.Header().Set("Link", "<"+r.URL.EscapedPath()+"?"+query.Encode()+`>; rel="next"`)
	}
	return writeJSON(w, http.StatusOK, page)
}

// pathID is the id in the route. Both kinds are hexadecimal, which tools print in either case.
func pathID(r *http.Request) string { return strings.ToLower(chi.URLParam(r, "id")) }
