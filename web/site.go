// Package web is the dashboard: pages rendered on the server, and their embedded assets.
package web

import (
	"bytes"
	"context"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/a-h/templ"
	"github.com/go-chi/chi/v5"

	"github.com/subband-dev/subband/internal/ask/report"
	budget "github.com/subband-dev/subband/internal/memory"
	"github.com/subband-dev/subband/internal/query/options"
	"github.com/subband-dev/subband/internal/server/catalog"
	"github.com/subband-dev/subband/internal/server/history"
	"github.com/subband-dev/subband/internal/server/openapi"
	"github.com/subband-dev/subband/internal/view"
	"github.com/subband-dev/subband/store"
)

//go:generate go tool templ generate

// Site holds what the pages show.
type Site struct {
	Store     *store.Store
	Catalog   *catalog.Catalog
	History   *history.Recorder
	Views     *view.Service
	Memory    *budget.Pools
	Reference func() (*openapi.Document, error)

	Prefix    string                     // begins every path that a page names
	Origin    func(*http.Request) string // the scheme and host that the client used
	Protected bool                       // whether the server has a token
	Draining  context.Context            // ends the live streams

	// Statistics answers as the API does, but keeps no job.
	Statistics func(ctx context.Context, image string, o options.Set) (*report.Result, error)
	// Pixels answers with those of the image in the route, as a file of that name.
	Pixels func(w http.ResponseWriter, r *http.Request, o options.Set, name string) error
	// Download answers with the original file of the image in the route.
	Download func(http.ResponseWriter, *http.Request) error
	// Explain gives an error's status, and the words that a client may see.
	Explain func(*http.Request, error) (status int, detail string)
}

// Route answers GET. An error from Handle means that its answer broke off, or that it has written nothing.
type Route struct {
	Pattern string
	Public  bool // needs no sign-in
	Streams bool // stays open, for live updates
	Handle  func(http.ResponseWriter, *http.Request) error
}

// Routes lists the pages, their parts and the assets.
func (s *Site) Routes() []Route {
	routes := []Route{
		{Pattern: "/assets/*", Public: true, Handle: serveAsset},
		{Pattern: "/docs", Public: true, Handle: s.showReference},
		{Pattern: "/upload", Handle: s.page(loadUpload, false)},
		{Pattern: "/jobs/new", Handle: s.page(s.loadNewJob, false)},
		{Pattern: "/images", Handle: s.page(s.loadGallery, false)},
		{Pattern: "/images/{id}", Handle: s.page(s.loadImage, false)},
		{Pattern: "/images/{id}/statistics", Handle: s.part(s.loadStatistics)},
		{Pattern: "/images/{id}/heatmap", Handle: s.part(s.loadHeatMap)},
		{Pattern: "/images/{id}/look", Handle: s.serveLook},
		{Pattern: "/images/{id}/downloads", Handle: s.part(s.loadDownloads)},
		{Pattern: "/images/{id}/pixels", Handle: s.servePixels},
		{Pattern: "/images/{id}/zones", Handle: s.part(s.loadZones)},
		{Pattern: "/images/{id}/zones.csv", Handle: s.serveZoneTable},
		{Pattern: "/images/{id}/zones.geojson", Handle: s.serveZoneFile},
		{Pattern: "/images/{id}/file", Handle: s.Download},
		{Pattern: livePath + connectionPath, Streams: true, Handle: s.stream(nil)},
	}
	for pattern, load := range map[string]loader{"/": s.loadOverview, "/devices": s.loadDevices, "/jobs": s.loadJobs, "/jobs/{id}": s.loadJob} {
		routes = append(routes, Route{Pattern: pattern, Handle: s.page(load, true)}, Route{Pattern: livePath + pattern, Streams: true, Handle: s.stream(load)})
	}
	return routes
}

// A screen is what one page shows inside the frame that all share.
type screen struct {
	title   string
	section string // the path of its entry in the navigation
	content templ.Component
	scripts []string // the assets that it needs beyond the frame's

	stream string // the path that keeps it current, or watches the connection
}

type loader func(*http.Request) (screen, error)

// page answers with a screen, or with what kept it from loading.
func (s *Site) page(load loader, live bool) func(http.ResponseWriter, *http.Request) error {
	return func(w http.ResponseWriter, r *http.Request) error {
		status := http.StatusOK
		shown, err := load(r)
		if err != nil {
			var detail string
			status, detail = s.Explain(r, err)
			shown = screen{title: http.StatusText(status), content: failure(status, detail)}
		}
		shown.stream = livePath + connectionPath
		if live && status/100 != 4 { // An outage passes, and then the stream brings the page.
			shown.stream = livePath + r.URL.RequestURI()
		}
		return s.write(w, r, status, frame(shown))
	}
}

// part answers with a piece of a page. A refusal is an answer too: the piece says what to change.
func (s *Site) part(load func(*http.Request) (templ.Component, error)) func(http.ResponseWriter, *http.Request) error {
	return func(w http.ResponseWriter, r *http.Request) error {
		piece, err := load(r)
		if err != nil {
			_, detail := s.Explain(r, err)
			piece = refusal(detail)
		}
		return s.write(w, r, http.StatusOK, piece)
	}
}

// The hash admits the one style sheet that OpenSeadragon adds.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self' 'sha256-9xTiqzfwFaL2SGb1rmr8gysEwVVjIvqWAgmZgqFqpEE='; " +
	"img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"

func (s *Site) write(w http.ResponseWriter, r *http.Request, status int, c templ.Component) error {
	html, err := s.render(r, c)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", contentPolicy)
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_, err = w.Write(html)
	return err
}

// A visit is what every template may ask about the request that it answers.
type visit struct {
	*Site
	request *http.Request
}

type visitKey struct{}

func (s *Site) render(r *http.Request, c templ.Component) ([]byte, error) {
	var html bytes.Buffer
	err := c.Render(context.WithValue(r.Context(), visitKey{}, visit{s, r}), &html)
	return html.Bytes(), err
}

func visitOf(ctx context.Context) visit { return ctx.Value(visitKey{}).(visit) }

// link gives a path its prefix.
func link(ctx context.Context, path string) string { return visitOf(ctx).Prefix + path }

// withCursor is the link to another page of the list that is shown.
func (v visit) withCursor(cursor string) string {
	query := v.request.URL.Query()
	query.Set("cursor", cursor)
	return v.Prefix + withQuery(strings.TrimPrefix(v.request.URL.Path, livePath), query)
}

// withQuery leaves out the values that are empty.
func withQuery(path string, query url.Values) string {
	maps.DeleteFunc(query, func(name string, _ []string) bool { return query.Get(name) == "" })
	return (&url.URL{Path: path, RawQuery: query.Encode()}).String()
}

// pathID is the id in the route, which tools print in either case.
func pathID(r *http.Request) string { return strings.ToLower(chi.URLParam(r, "id")) }

// theme is the one that the visitor chose, or "" to follow the system.
func theme(ctx context.Context) string {
	if cookie, err := visitOf(ctx).request.Cookie("subband_theme"); err == nil && (cookie.Value == "light" || cookie.Value == "dark") {
		return cookie.Value
	}
	return ""
}

// FailurePage answers with an error that no page of its own shows. It has no stream, since the visitor may not be signed in.
func (s *Site) FailurePage(w http.ResponseWriter, r *http.Request, status int, detail string) {
	_ = s.write(w, r, status, frame(screen{title: http.StatusText(status), content: failure(status, detail)})) // Only a client that left fails it.
}

// SignIn is the state of the form that asks for the token.
type SignIn struct {
	Prefix  string
	Next    string // the path to go on to, without the prefix
	Refused bool   // a wrong token was given
}

// SignInPage answers 401 with the form.
func SignInPage(w http.ResponseWriter, r *http.Request, form SignIn) {
	site := Site{Prefix: form.Prefix}
	_ = site.write(w, r, http.StatusUnauthorized, frame(screen{title: "Sign in", content: signIn(form)})) // Only a client that left fails it.
}
