package web

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"
	"time"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/query/options"
)

//go:embed assets
var assets embed.FS

// serveAsset has browsers check each time, so that pages and scripts change together in an upgrade.
func serveAsset(w http.ResponseWriter, r *http.Request) error {
	content, err := assets.ReadFile(r.URL.Path[1:])
	if err != nil {
		return fault.New(fault.NotFound, "the dashboard has no file %s", options.Quote(r.URL.Path))
	}
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("ETag", fmt.Sprintf(`"%.12x"`, sha256.Sum256(content)))
	http.ServeContent(w, r, r.URL.Path, time.Time{}, bytes.NewReader(content))
	return nil
}
