package api

import (
	"net/http"

	"github.com/subband-dev/subband/internal/query/options"
)

// A route's handler gets the options of its scope, which are checked before any body is read.
type route struct {
	method, pattern string
	lane            lane
	scope           options.Scope
	handle          func(*server, http.ResponseWriter, *http.Request, options.Set) error
}

var routes = []route{
	{"POST", "/v1/stats", uploading, options.Stats | options.Upload | options.OneShot, (*server).postStats},
	{"POST", "/v1/decode", uploading, options.Pixels | options.Upload | options.OneShot, (*server).postDecode},
	{"POST", "/v1/pixels", uploading, 0, (*server).postPixels},
	{"POST", "/v1/validate", uploading, options.Validate | options.Upload | options.OneShot, (*server).postValidate},
	{"POST", "/v1/transcode", uploading, options.Transcode | options.Upload | options.OneShot, (*server).postTranscode},
	{"POST", "/v1/images", uploading, options.Upload | options.Import, (*server).postImages},
	{"GET", "/v1/images", listing, options.Paged | options.Images, (*server).listImages},
	{"GET", "/v1/images/{id}", listing, 0, (*server).getImage},
	{"DELETE", "/v1/images/{id}", listing, 0, (*server).deleteImage},
	{"GET", "/v1/images/{id}/file", reading, 0, (*server).getFile},
	{"GET", "/v1/images/{id}/stats", reading, options.Stats, (*server).getStats},
	{"GET", "/v1/images/{id}/pixels", reading, options.Pixels, (*server).getPixels},
	{"POST", "/v1/jobs", uploading, 0, (*server).postJob},
	{"GET", "/v1/jobs", listing, options.Paged | options.Jobs, (*server).listJobs},
	{"GET", "/v1/jobs/{id}", waiting, options.Waitable, (*server).getJob},
	{"DELETE", "/v1/jobs/{id}", listing, 0, (*server).deleteJob},
	{"GET", "/v1/jobs/{id}/events", waiting, 0, (*server).streamEvents},
	{"POST", "/v1/jobs/{id}/cancel", listing, 0, (*server).cancelJob},
	{"GET", "/v1/jobs/{id}/items", listing, options.Paged | options.Items, (*server).listItems},
	{"GET", "/v1/jobs/{id}/items/{index}/pixels", reading, 0, (*server).getItemPixels},
	{"GET", "/v1/jobs/{id}/outputs", waiting, 0, (*server).getOutputs}, // It may take longer than any other request.
	{"GET", "/v1/devices", listing, 0, (*server).listDevices},
}
