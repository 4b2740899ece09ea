package cli

import (
	"slices"
	"testing"
)

func TestOriginsAreSpelledAsBrowsersDo(t *testing.T) {
	s, err := parse("--data x --cors-origin https://Viewer.example:443/,* --cors-origin http://localhost:8080", nil)
	if want := []string{"https://viewer.example", "*", "http://localhost:8080"}; err != nil || !slices.Equal(s.CORSOrigins, want) {
		t.Errorf("got %q, %v; want %q", s.CORSOrigins, err, want)
	}
	for _, bad := range []string{"", "null", "viewer.example", "localhost:8080", "https://viewer.example/page", "https://*.example", "https://me@viewer.example"} {
		if _, err := parse("--data x --cors-origin "+bad, nil); err == nil {
			t.Errorf("%q is taken for an origin", bad)
		}
	}
}
