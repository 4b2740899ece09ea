package api

import (
	_ "embed"
	"encoding/json"
	"maps"
	"net/url"
	"sync"

	"github.com/subband-dev/subband/internal/format/export"
	"github.com/subband-dev/subband/internal/query/options"
	"github.com/subband-dev/subband/internal/server/openapi"
)

var tags = []openapi.Tag{
	{Name: "Questions", Description: "Statistics and pixels, of a file in the request or of a stored one."},
	{Name: "Images", Description: "Stored files, each known by its SHA-256."},
	{Name: "Jobs", Description: "Many inputs at once. A job outlives its request, and a restart."},
	{Name: "IIIF", Description: "IIIF Image API 3, for viewers. Its options may also follow the id, as in `IMAGE;bands=3,2,1`."},
	{Name: "Service", Description: "The state of the node that answers."},
}

// These are real answers about the dashboard's sample.
//
//go:embed openapi_examples.json
var exampleText []byte

var examples = sync.OnceValue(func() (bodies object) {
	_ = json.Unmarshal(exampleText, &bodies) // A test finds every example.
	return bodies
})

func example(name string) json.RawMessage { return examples()[name] }

var (
	jobID          = openapi.Parameter{Description: "The job's id."}
	pathParameters = map[string]openapi.Parameter{
		"{id}":       {Description: "The image's id."},
		"{index}":    {Description: "The item's place among the inputs, from 0.", Schema: &openapi.Schema{Type: "integer"}, Example: 0},
		"{region}":   {Description: "`full`, `square`, `x,y,w,h` or `pct:x,y,w,h`.", Example: "full"},
		"{size}":     {Description: "`max`, `w,`, `,h`, `w,h`, `!w,h` or `pct:n`. A leading `^` allows enlarging.", Example: "!512,512"},
		"{rotation}": {Description: "0, 90, 180 or 270. A leading `!` mirrors first.", Example: "0"},
		"{file}":     {Description: "`default`, `color`, `gray` or `bitonal`, then `.jpg`, `.png` or `.tif`.", Example: "default.jpg"},
	}
)

type responses = map[string]openapi.Response

func jsonResponse(description string, schema *openapi.Schema, body json.RawMessage) openapi.Response {
	return openapi.Response{Description: description, Content: openapi.Content{"application/json": {Schema: schema, Example: body}}}
}

// named answers with a schema that has an example of its name.
func named(description, schema string) openapi.Response {
	return jsonResponse(description, openapi.Ref(schema), example(schema))
}

func paged(description, list, schema string) openapi.Response {
	body := json.RawMessage(`{"` + list + `":[` + string(example(schema)) + `],"next":null}`)
	return withHeaders(jsonResponse(description, pageSchema(list, schema), body), map[string]string{"Link": "The next page, if there is one."})
}

func withHeaders(r openapi.Response, meanings map[string]string) openapi.Response {
	r.Headers = map[string]openapi.Header{}
	for name, meaning := range meanings {
		r.Headers[name] = openapi.Header{Description: meaning, Schema: text()}
	}
	return r
}

func files(description string, formats ...export.Format) openapi.Response {
	r := openapi.Response{Description: description, Content: openapi.Content{}}
	for _, format := range formats {
		r.Content[format.MediaType()] = openapi.Media{}
	}
	return r
}

func pixelsResponse() responses {
	return responses{"200": withHeaders(files("The pixels, in the `format` asked for.", export.NPY, export.Raw, export.PNG, export.TIFF, export.JPEG, export.JPH, export.J2C), map[string]string{
		"Subband-Frames": "How many frames were read.",
		"Subband-Dtype":  "The samples' type, by numpy's name.", "Subband-Shape": "The array's shape, between commas.",
		"Subband-Region": "x, y, width and height, as cropped or padded.", "Subband-Reduce": "The levels dropped.", "Subband-Level": "The pyramid's level.",
		"Subband-Frame": "The frame.", "Subband-Backend": "`gpu` or `cpu`.", "Subband-Device": "The device's name.",
		"Subband-Decompressed": "`host`, for an image that is not JPEG 2000.",
		"Subband-Cache":        "`hit`, `miss` or `bypass`.", "Subband-Image": "The image's id.", "Subband-Job": "The job, if one was kept.",
		"Subband-Warnings": "A JSON list of warnings.", "Server-Timing": "The time taken to queue, prepare and execute.",
	})}
}

func patchesResponse() responses {
	r := withHeaders(files("The array.", export.NPY, export.Raw), map[string]string{"Subband-Backend": "`gpu`, `cpu` or both."})
	single := pixelsResponse()["200"].Headers
	for _, name := range []string{"Subband-Dtype", "Subband-Shape", "Subband-Device", "Subband-Decompressed", "Subband-Cache", "Subband-Warnings", "Server-Timing"} {
		r.Headers[name] = single[name]
	}
	return responses{"200": r}
}

func transcodedResponse() responses {
	r := withHeaders(files("The file as HTJ2K. It was decoded again, to the same samples.", export.JPH, export.J2C), map[string]string{
		"Subband-Source-Sha256": "The hash of the source's samples, as in a validation.", "Subband-Output-Sha256": "That of the output's, which is equal.",
		"Subband-Source-Bytes": "The source's size.", "Subband-Output-Bytes": "The output's.", "Subband-Source-Layers": "The quality layers that were merged into one.",
	})
	maps.Copy(r.Headers, pixelsResponse()["200"].Headers)
	delete(r.Headers, "Subband-Dtype")
	delete(r.Headers, "Subband-Shape")
	return responses{"200": r}
}

func fileBody(description string) *openapi.RequestBody {
	form := &openapi.Schema{Type: "object", Properties: map[string]*openapi.Schema{"file": {Type: "string", ContentMediaType: "application/octet-stream"}}}
	return &openapi.RequestBody{Description: description, Required: true,
		Content: openapi.Content{"application/octet-stream": {}, "multipart/form-data": {Schema: form}}}
}

func call(query string, arguments ...string) openapi.Call {
	values, _ := url.ParseQuery(query) // A test makes every call.
	return openapi.Call{Query: values, Arguments: arguments}
}

func tagged(tag string, list map[string]openapi.Operation) map[string]openapi.Operation {
	for key, o := range list {
		o.Tags = []string{tag}
		list[key] = o
	}
	return list
}

// operations holds what the table of routes cannot tell, by method and pattern.
func operations() map[string]openapi.Operation {
	all := tagged("Service", map[string]openapi.Operation{
		"GET /v1/devices": {ID: "listDevices", Summary: "List the devices",
			Responses: responses{"200": jsonResponse("The adapters in use, and then the CPU.", listSchema("devices", openapi.Ref("Device")), example("devices"))}},
	})
	maps.Copy(all, tagged("Questions", questionOperations()))
	maps.Copy(all, tagged("Images", imageOperations()))
	maps.Copy(all, tagged("Jobs", jobOperations()))
	return all
}

func questionOperations() map[string]openapi.Operation {
	const kept = "The file and a finished job are kept, unless `store=false`. A DICOM file is kept only with `store=true`."
	const patches = `{"inputs": [{"image": "IMAGE", "region": [0, 0, 64, 64]}, {"image": "IMAGE", "region": [-8, 32, 64, 64]}], "options": {"pad": true}}`
	statistics := func(body string) responses {
		return responses{"200": withHeaders(jsonResponse("The statistics.", openapi.Ref("Result"), example(body)), map[string]string{"Subband-Job": "The job, if one was kept."})}
	}
	return map[string]openapi.Operation{
		"POST /v1/stats": {ID: "statsOfFile", Summary: "Statistics of a file", Description: kept,
			RequestBody: fileBody("The file, plain or in a form. A form may hold `zones` too."),
			Responses:   statistics("Result"), Example: call("bands=1&nodata=0&percentiles=2,50,98", "--data-binary", "@scene.jp2")},
		"POST /v1/decode": {ID: "pixelsOfFile", Summary: "Pixels of a file", Description: kept, RequestBody: fileBody("The file, plain or in a form."),
			Responses: pixelsResponse(), Example: call("format=npy", "--data-binary", "@scene.jp2", "-o", "scene.npy")},
		"POST /v1/pixels": {ID: "pixelsOfImages", Summary: "Pixels of many stored images or regions, as one array",
			Description: "The array has a leading axis, with an entry for each input. All must have one shape. An input that fails is named by its index, before any byte is sent. Nothing is kept.",
			RequestBody: &openapi.RequestBody{Description: "The body of a `decode` job, without `kind`.", Required: true,
				Content: openapi.Content{"application/json": {Schema: openapi.Ref("PixelsRequest"), Example: json.RawMessage(patches)}}},
			Responses: patchesResponse(), Example: call("", "-H", "Content-Type: application/json", "-d", patches, "-o", "patches.npy")},
		"POST /v1/validate": {ID: "validateFile", Summary: "Validate a file", RequestBody: fileBody("The file, plain or in a form, in any state."),
			Description: "An invalid file is no error: see `validation`. The file and a finished job are kept only with `store=true`.",
			Responses:   responses{"200": jsonResponse("The verdict.", openapi.Ref("Result"), example("validation"))}, Example: call("", "--data-binary", "@scene.jp2")},
		"POST /v1/transcode": {ID: "transcodeFile", Summary: "Transcode a file to HTJ2K", Description: kept,
			RequestBody: fileBody("A JP2 file or a bare codestream, plain or in a form."),
			Responses:   transcodedResponse(), Example: call("container=jph", "--data-binary", "@scene.jp2", "-o", "scene.jph")},
		"GET /v1/images/{id}/stats": {ID: "statsOfImage", Summary: "Statistics of a stored image", Description: "The result is kept as a finished job.",
			Responses: statistics("expression"), Example: call("expression=(b2-b1)/(b2%2Bb1)&region=0,0,512,512")},
		"GET /v1/images/{id}/pixels": {ID: "pixelsOfImage", Summary: "Pixels of a stored image",
			Responses: pixelsResponse(), Example: call("format=png&window=auto&reduce=1", "-o", "view.png")},
	}
}

func imageOperations() map[string]openapi.Operation {
	several := listSchema("images", &openapi.Schema{OneOf: []*openapi.Schema{openapi.Ref("Image"), openapi.Ref("RefusedFile")}})
	several.Properties["stacks"], several.Properties["warnings"] = openapi.ListOf(openapi.Ref("Image")), openapi.ListOf(openapi.Ref("Warning"))
	stored := &openapi.Schema{OneOf: []*openapi.Schema{openapi.Ref("Image"), several}}
	body := fileBody("A file, a tar or zip archive, or a form with any of those. Or a `path` below one of the server's `--import-root`s, to copy or to `link`.")
	imported := optionsObject("", options.Upload|options.Import, map[string]*openapi.Schema{
		"path": {Type: "string", Description: "A file, a folder or a URL."}})
	imported.Required = []string{"path"}
	body.Content["application/json"] = openapi.Media{Schema: imported, Example: json.RawMessage(`{"path":"scenes/2024"}`)}
	return map[string]openapi.Operation{
		"POST /v1/images": {ID: "storeImages", Summary: "Store files", RequestBody: body,
			Description: "One file gives its image. Several give an entry each, in order, and a bad one is refused alone. " +
				"`stacks` has an image for each DICOM series and Sentinel-2 product among them.",
			Responses: responses{"201": jsonResponse("Something new is stored.", stored, example("Image")), "200": jsonResponse("Nothing was new.", stored, nil)},
			Example:   call("", "-F", "file=@scene.jp2")},
		"GET /v1/images": {ID: "listImages", Summary: "List the images",
			Responses: responses{"200": paged("A page, the newest first.", "images", "Image")}, Example: call("limit=10")},
		"GET /v1/images/{id}": {ID: "getImage", Summary: "Describe an image", Responses: responses{"200": named("The image.", "Image")}},
		"GET /v1/images/{id}/file": {ID: "fileOfImage", Summary: "Fetch an image's original file", Description: "It takes `Range`, so GDAL's `/vsicurl/` opens it.",
			Responses: responses{"200": files("The file.", export.Raw), "206": files("The range.", export.Raw)}, Example: call("", "-o", "original.jp2")},
		"DELETE /v1/images/{id}": {ID: "deleteImage", Summary: "Delete an image",
			Description: "Its bytes, results, cache entries and names go too, but never a linked file. Its items fail with `not_found`.",
			Responses:   responses{"204": {Description: "It is gone."}}, Example: call("", "-X", "DELETE")},
	}
}

func jobOperations() map[string]openapi.Operation {
	const request = `{"kind": "stats", "inputs": [{"image": "IMAGE"}], "options": {"bands": [1], "nodata": 0}}`
	items := paged("The items, in order.", "items", "Item")
	items.Content["application/x-ndjson"], items.Content["text/csv"] = openapi.Media{}, openapi.Media{}
	return map[string]openapi.Operation{
		"POST /v1/jobs": {ID: "createJob", Summary: "Start a job",
			Parameters: []openapi.Parameter{{Name: "Idempotency-Key", In: "header", Schema: text(), Example: "scenes-2024",
				Description: "A repeat of the request with this key gives the first job again."}},
			RequestBody: &openapi.RequestBody{Description: "The job.", Required: true,
				Content: openapi.Content{"application/json": {Schema: openapi.Ref("JobRequest"), Example: json.RawMessage(request)}}},
			Responses: responses{"202": withHeaders(jsonResponse("The job is stored, and runs when its turn comes.", openapi.Ref("Job"), example("newJob")), map[string]string{"Location": "The job's path."})},
			Example:   call("", "-H", "Content-Type: application/json", "-d", request)},
		"GET /v1/jobs": {ID: "listJobs", Summary: "List the jobs",
			Responses: responses{"200": paged("A page, the newest first.", "jobs", "Job")}, Example: call("state=succeeded")},
		"GET /v1/jobs/{id}": {ID: "getJob", Summary: "Read a job, or wait for it", Responses: responses{"200": named("The job.", "Job")}, Example: call("wait=30s")},
		"GET /v1/jobs/{id}/events": {ID: "watchJob", Summary: "Watch a job", Example: call("", "-N"),
			Responses: responses{"200": {Description: "Server-sent events until it ends. The data of each is the whole job.", Content: openapi.Content{"text/event-stream": {}}}}},
		"DELETE /v1/jobs/{id}": {ID: "deleteJob", Summary: "Delete a job", Description: "Its items and outputs go too, and its images stay. A running job stops.",
			Responses: responses{"204": {Description: "It is gone."}}, Example: call("", "-X", "DELETE")},
		"POST /v1/jobs/{id}/cancel": {ID: "cancelJob", Summary: "Cancel a job", Description: "It keeps the outcomes that it has. A finished job stays as it is.",
			Responses: responses{"200": jsonResponse("The job.", openapi.Ref("Job"), example("cancelledJob"))}, Example: call("", "-X", "POST")},
		"GET /v1/jobs/{id}/outputs": {ID: "outputsOfJob", Summary: "Fetch all of a job's outputs", Example: call("", "-o", "outputs.tar"),
			Description: "For a finished `decode` or `transcode` job. Each entry has its item's name, with the output's extension.",
			Responses: responses{"200": withHeaders(openapi.Response{Description: "A tar archive.", Content: openapi.Content{"application/x-tar": {}}},
				map[string]string{"Subband-Left-Out": "How many items did not succeed, and so have no entry."})}},
		"GET /v1/jobs/{id}/items":                {ID: "listItems", Summary: "List a job's items", Responses: responses{"200": items}, Example: call("format=csv")},
		"GET /v1/jobs/{id}/items/{index}/pixels": {ID: "pixelsOfItem", Summary: "Fetch a decode or transcode item's output", Responses: pixelsResponse(), Example: call("", "-o", "item.npy")},
	}
}

func iiifOperations() []openapi.Operation {
	tag, unchanged := []string{"IIIF"}, openapi.Response{Description: "`If-None-Match` holds its tag."}
	info := named("The image information.", "IIIFInfo")
	info.Content["application/ld+json"] = openapi.Media{Schema: openapi.Ref("IIIFInfo")}
	picture := withHeaders(files("The picture, in 8 bits.", export.JPEG, export.PNG, export.TIFF),
		map[string]string{"Subband-Backend": "`gpu`, `cpu` or both.", "Subband-Warnings": "A JSON list of warnings."})
	return []openapi.Operation{
		{Path: iiifPrefix + "{id}", ID: "iiifBase", Tags: tag, Summary: "The base URI",
			Description: "In every IIIF path a name, percent-encoded, may stand for the id: it means the image that was last given that name.",
			Responses:   responses{"303": {Description: "To `info.json`."}}, Example: call("", "-L")},
		{Path: iiifPrefix + "{id}/info.json", ID: "iiifInfo", Tags: tag, Summary: "Sizes and tiles", Responses: responses{"200": info, "304": unchanged}},
		{Path: iiifPrefix + "{id}/view.json", ID: "iiifView", Tags: tag, Summary: "The bands, frame and window in use",
			Responses: responses{"200": named("What the options and their defaults come to.", "IIIFView")}},
		{Path: iiifPrefix + "{id}/{region}/{size}/{rotation}/{file}", ID: "iiifImage", Tags: tag, Summary: "A tile or a picture",
			Responses: responses{"200": picture, "304": unchanged}, Example: call("", "-o", "view.jpg")},
	}
}

func serviceOperations() []openapi.Operation {
	tag, open := []string{"Service"}, []openapi.Requirement{{}}
	ok := func(description string) responses {
		status := &openapi.Schema{Type: "object", Properties: map[string]*openapi.Schema{"status": text()}}
		return responses{"200": jsonResponse(description, status, json.RawMessage(`{"status":"ok"}`))}
	}
	return []openapi.Operation{
		{Path: "/healthz", ID: "health", Tags: tag, Summary: "Whether the process lives", Security: open, Responses: ok("It does.")},
		{Path: "/readyz", ID: "readiness", Tags: tag, Summary: "Whether it can take work", Security: open, Responses: ok("Its database and storage answer, and it is not stopping.")},
		{Path: "/metrics", ID: "metrics", Tags: tag, Summary: "Metrics for Prometheus",
			Responses: responses{"200": {Description: "In the text format.", Content: openapi.Content{"text/plain": {}}}}},
		{Path: "/openapi.json", ID: "reference", Tags: tag, Summary: "This reference", Security: open,
			Responses: responses{"200": jsonResponse("OpenAPI 3.1.", &openapi.Schema{Type: "object"}, nil)}},
	}
}
