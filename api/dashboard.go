package api

import (
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/go-chi/chi/v5"

	"github.com/subband-dev/subband/internal/ask"
	"github.com/subband-dev/subband/internal/ask/report"
	"github.com/subband-dev/subband/internal/query/options"
	"github.com/subband-dev/subband/web"
)

func (s *server) mountDashboard(router chi.Router) {
	router.Method("GET", "/openapi.json", s.serve(probing, s.getReference))
	for _, route := range s.site().Routes() {
		lane := listing
		if route.Streams {
			lane = waiting
		} else if route.Public {
			lane = probing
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
		Store: s.Store, Catalog: s.Catalog, History: s.History, Reference: s.reference,
		Prefix: s.Prefix, Origin: publicOrigin, Protected: s.Token != "", Draining: s.Draining,
		Statistics: s.statistics, Explain: s.explain,
		Download: func(w http.ResponseWriter, r *http.Request) error { return s.getFile(w, r, options.Set{}) },
	}
}

func (s *server) statistics(ctx context.Context, image string, o options.Set) (result *report.Result, err error) {
	err = s.Catalog.AskImage(ctx, ask.Stats, image, o, func(answer *report.Result, _ func(io.Writer) error) error {
		result = answer
		return nil
	})
	return result, err
}

func (s *server) explain(r *http.Request, err error) (status int, detail string) {
	p := problemOf(err)
	if p.Status >= http.StatusInternalServerError && r.Context().Err() == nil {
		s.Logger.Error("page failed", "path", r.URL.Path, "error", err)
	}
	return p.Status, p.Detail
}
