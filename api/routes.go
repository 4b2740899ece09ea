package api

import (
	"net/http"

	"github.com/subband-dev/subband/internal/query/options"
)

// A route's handler gets the options of its scope, which are checked before any body is read.
type route struct {
	method, pattern string
	scope           options.Scope
	handle          func(*server, http.ResponseWriter, *http.Request, options.Set) error
}

var routes = []route{
	{"POST", "/v1/stats", options.Stats | options.Upload | options.OneShot, (*server).postStats},
	{"POST", "/v1/decode", options.Pixels | options.Upload | options.OneShot, (*server).postDecode},
	{"POST", "/v1/images", options.Upload | options.Import, (*server).postImages},
	{"GET", "/v1/images", options.Paged | options.Images, (*server).listImages},
	{"GET", "/v1/images/{id}", 0, (*server).getImage},
	{"DELETE", "/v1/images/{id}", 0, (*server).deleteImage},
	{"GET", "/v1/images/{id}/file", 0, (*server).getFile},
	{"GET", "/v1/images/{id}/stats", options.Stats, (*server).getStats},
	{"GET", "/v1/images/{id}/pixels", options.Pixels, (*server).getPixels},
	{"POST", "/v1/jobs", 0, (*server).postJob},
	{"GET", "/v1/jobs", options.Paged | options.Jobs, (*server).listJobs},
	{"GET", "/v1/jobs/{id}", options.Waitable, (*server).getJob},
	{"DELETE", "/v1/jobs/{id}", 0, (*server).deleteJob},
	{"GET", "/v1/jobs/{id}/events", 0, (*server).streamEvents},
	{"POST", "/v1/jobs/{id}/cancel", 0, (*server).cancelJob},
	{"GET", "/v1/jobs/{id}/items", options.Paged | options.Items, (*server).listItems},
	{"GET", "/v1/jobs/{id}/items/{index}/pixels", 0, (*server).getItemPixels},
	{"GET", "/v1/devices", 0, (*server).listDevices},
}
