package api

import (
	"github.com/go-chi/chi/v5"

	"github.com/subband-dev/subband/web"
)

func (s *server) mountDashboard(router chi.Router) {
	dashboard := s.dashboard(web.Handler(s.snapshot))
	router.Get("/", dashboard)
	router.Get("/assets/{name}", dashboard)
}
