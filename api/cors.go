package api

import (
	"net/http"
	"slices"
	"strings"
)

// allowOrigins lets the pages of the origins in --cors-origin read answers. "*" stands for every
// origin, and so opens only IIIF. Credentials that a browser sends unasked are never allowed.
func (s *server) allowOrigins(next http.Handler) http.Handler {
	if len(s.CORSOrigins) == 0 {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Add("Vary", "Origin")
		allowed := s.allowedOrigin(r)
		if allowed == "" {
			next.ServeHTTP(w, r)
			return
		}
		header.Set("Access-Control-Allow-Origin", allowed)
		if r.Method != http.MethodOptions || r.Header.Get("Access-Control-Request-Method") == "" {
			header.Set("Access-Control-Expose-Headers", "*")
			next.ServeHTTP(w, r)
			return
		}
		// A preflight carries no token. The wildcard does not cover Authorization.
		header.Set("Access-Control-Allow-Methods", "GET, HEAD, POST, DELETE")
		header.Set("Access-Control-Allow-Headers", "Authorization, *")
		header.Set("Access-Control-Max-Age", "7200")
		w.WriteHeader(http.StatusNoContent)
	})
}

func (s *server) allowedOrigin(r *http.Request) string {
	if strings.HasPrefix(r.URL.Path, iiifPrefix) && slices.Contains(s.CORSOrigins, "*") {
		return "*"
	}
	if origin := r.Header.Get("Origin"); origin != "*" && slices.Contains(s.CORSOrigins, origin) {
		return origin
	}
	return ""
}
