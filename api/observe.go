package api

import (
	"cmp"
	"crypto/rand"
	"io"
	"log/slog"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/subband-dev/subband/internal/server/history"
)

// statusClientLeft is nginx's, for logs and metrics alone.
const statusClientLeft = 499

var plainID = regexp.MustCompile(`^[\w.:=-]{1,128}$`)

// observe gives a request its id and its exchange, and afterwards logs and counts it.
func (s *server) observe(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		start, id := time.Now(), r.Header.Get("X-Request-Id")
		if !plainID.MatchString(id) {
			id = rand.Text()[:16]
		}
		w.Header().Set("X-Request-Id", id)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		x := &exchange{ResponseWriter: w, control: http.NewResponseController(w), body: r.Body, readAll: r.ContentLength == 0,
			prefix: s.Prefix, timeout: s.ClientTimeout}
		r = r.WithContext(r.Context())
		r.Body = io.NopCloser(x)
		defer func() { x.finish(); s.report(x, r, id, time.Since(start)) }()
		next.ServeHTTP(x, r)
	})
}

// A queuePlace counts a request as waiting, from when all of it has arrived until its answer begins.
// Without a history, as for a request that only lists rows, it counts nothing.
type queuePlace struct {
	history *history.Recorder
	endWait func()
}

func (q *queuePlace) enter() {
	if q.history != nil {
		q.history, q.endWait = nil, q.history.BeginWait()
	}
}

func (q *queuePlace) leave() {
	q.history = nil
	if q.endWait != nil {
		q.endWait()
	}
}

// routeOf is a request's method and pattern, once it has been routed.
func routeOf(r *http.Request) string {
	pattern := chi.RouteContext(r.Context()).RoutePattern()
	if pattern == "" {
		return "none"
	}
	return strings.Replace(r.Method, http.MethodHead, http.MethodGet, 1) + " " + pattern
}

// report leaves out the query and the headers, where secrets may be.
func (s *server) report(x *exchange, r *http.Request, id string, elapsed time.Duration) {
	route, status := routeOf(r), cmp.Or(x.status, http.StatusOK)
	if x.left {
		status = statusClientLeft
	}
	s.Metrics.CountRequest(route, status)
	if !x.waits {
		s.Metrics.TimeRequest(route, elapsed)
	}
	fields := []slog.Attr{slog.String("request", id), slog.String("method", r.Method), slog.String("path", r.URL.Path[:min(len(r.URL.Path), 256)]),
		slog.Int("status", status), slog.Float64("ms", float64(elapsed.Microseconds())/1000), slog.String("client", r.RemoteAddr)}
	if job := s.jobOf(x, r); job != "" {
		fields = append(fields, slog.String("job", job))
	}
	level := slog.LevelDebug
	if strings.HasPrefix(r.URL.Path, "/v1/") || x.problem != nil {
		level = slog.LevelInfo
	}
	if p := x.problem; p != nil && !x.left {
		s.Metrics.CountError(p.Code)
		s.History.CountError(p.Code)
		if fields = append(fields, slog.String("code", string(p.Code))); p.Status >= http.StatusInternalServerError {
			level, fields = slog.LevelError, append(fields, slog.Any("error", x.failure))
		}
	}
	s.Logger.LogAttrs(r.Context(), level, "request", fields...)
}

func (s *server) jobOf(x *exchange, r *http.Request) string {
	if job, ok := strings.CutPrefix(x.Header().Get("Location"), s.Prefix+"/v1/jobs/"); ok {
		return job
	}
	if id := pathID(r); strings.HasPrefix(r.URL.Path, "/v1/jobs/") && plainID.MatchString(id) {
		return id
	}
	return x.Header().Get("Subband-Job")
}
