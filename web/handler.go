package web

import (
	"context"
	"embed"
	"net/http"
	"time"

	"github.com/a-h/templ"
)

//go:generate go tool templ generate

//go:embed assets
var assets embed.FS

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

// Handler serves the page at "/" and its assets under "/assets/". However many pages are open,
// it takes at most two snapshots a second. It neither shows nor logs the cause of one that fails.
func Handler(snapshot func(context.Context) (Snapshot, error)) http.Handler {
	watcher := &watcher{snapshot: snapshot, now: time.Now}
	mux := http.NewServeMux()
	mux.Handle("GET /assets/{name}", http.FileServerFS(assets))
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		current, err := watcher.view(r.Context())
		if err != nil {
			templ.Handler(unavailablePage(), templ.WithStatus(http.StatusServiceUnavailable)).ServeHTTP(w, r)
			return
		}
		templ.Handler(dashboardPage(current)).ServeHTTP(w, r)
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", contentPolicy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		mux.ServeHTTP(w, r)
	})
}
