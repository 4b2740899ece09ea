package api

import (
	"net/http"
	"slices"
	"testing"

	"github.com/go-chi/chi/v5"
)

func TestEveryRouteHasABudget(t *testing.T) {
	unmetered := []string{"/healthz", "/readyz", "/metrics", "/openapi.json", "/docs", "/assets/*"}
	walked := 0
	err := chi.Walk((&server{}).router(), func(method, pattern string, handler http.Handler, _ ...func(http.Handler) http.Handler) error {
		walked++
		e, ok := handler.(endpoint)
		if !ok || e.lane == 0 || e.lane == probing && !slices.Contains(unmetered, pattern) {
			t.Errorf("%s %s claims no memory", method, pattern)
		}
		return nil
	})
	if err != nil || walked < len(routes) {
		t.Errorf("walked %d routes: %v", walked, err)
	}
}
