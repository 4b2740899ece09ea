package api

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/subband-dev/subband/internal/ask/report"
	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/query/analysis"
	"github.com/subband-dev/subband/internal/query/options"
	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/server/openapi"
	"github.com/subband-dev/subband/internal/view"
	"github.com/subband-dev/subband/internal/view/iiif"
)

func bodySchemas() (map[string]*openapi.Schema, error) {
	r := openapi.NewRegistry()
	openapi.Override[time.Time](r, &openapi.Schema{Type: "string", Format: "date-time"})
	openapi.Override[json.RawMessage](r, &openapi.Schema{Description: "Any JSON."})
	openapi.Override[fault.Code](r, &openapi.Schema{Type: "string", Enum: choices(slices.Sorted(maps.Keys(statuses)))})
	openapi.Define[problem](r, "Problem", "An error, as in RFC 9457.", openapi.Fields{
		"code": "For programs to act on.", "detail": "The cause, and the way out."})
	openapi.Define[fault.Warning](r, "Warning", "Something that did not stop the work, but may matter.", nil)
	defineResults(r)
	defineImages(r)
	defineJobs(r)
	openapi.Define[engine.Device](r, "Device", "A place where work runs. Counters run from the node's start, and sizes are in bytes.", openapi.Fields{
		"kind": "`gpu`, `software` or `cpu`.", "health": "`idle` until it is opened, then `ok` or `failed`.",
		"cache": "Of prepared executions.", "largest": "The images that take the most of the cache.", "stages": "Time by stage, summed over workers."})
	openapi.Define[iiif.Info](r, "IIIFInfo", "Image information, as in IIIF Image API 3.", nil)
	openapi.Define[view.Shown](r, "IIIFView", "How the pictures of an identifier are made.", openapi.Fields{"window": "The values shown as black and white."})
	return r.Schemas()
}

func defineResults(r *openapi.Registry) {
	r.Name("Number", &openapi.Schema{Types: []string{"number", "string", "null"}, Pattern: "^-?Infinity$",
		Description: "A number with all its digits, the string `Infinity` or `-Infinity`, or null where it is undefined."})
	openapi.Override[analysis.Number](r, openapi.Ref("Number"))
	openapi.Override[raster.Decimal](r, &openapi.Schema{Types: []string{"number", "string"}, Pattern: "^(NaN|-?Infinity|none)$"})
	openapi.Override[analysis.Histogram](r, &openapi.Schema{Type: "array", Items: openapi.ListOf(openapi.Ref("Number")), MinItems: new(2), MaxItems: new(2)})
	openapi.Define[analysis.Band](r, "Band", "The statistics of a band or an expression. Each percentile asked for adds a field, such as `percentile_2`.", openapi.Fields{
		"count": "The pixels that were counted.", "masked_pixels": "Those that were left out.",
		"sum_exact": "The sum of whole numbers as text, for readers that would round it.",
		"histogram": "`[counts, edges]`, or with `categorical` `[counts, values]`.",
	}).PatternProperties = map[string]*openapi.Schema{"^percentile_": openapi.Ref("Number")}
	openapi.Define[analysis.Zone](r, "Zone", "A cell of the `grid`, or an entry of the `zones`.", openapi.Fields{"region": "x, y, width and height, unless it is a polygon."})
	openapi.Define[engine.Validation](r, "Validation", "The verdict on a file, all of which was parsed and decoded.", openapi.Fields{
		"coding": "The coding parameters, as in an image.", "sha256": "Of the samples, unless some are lost."})
	openapi.Define[report.Result](r, "Result", "The answer to one question about one image.", openapi.Fields{
		"job": "The job that keeps this result, or null.", "region": "x, y, width and height at full resolution, as cropped.",
		"frame": "The first frame that was read.", "frames": "How many were.", "applied": "The options that shaped the statistics, with their defaults.",
		"pixels": "Describes a decode's output.", "backend": "Where the work ran. `cache` is `hit`, `miss` or `bypass`."})
}

func defineImages(r *openapi.Registry) {
	openapi.Define[struct {
		imageRow
		container.Info
	}](r, "Image", "A stored file, and what its headers say.", openapi.Fields{
		"id": "The file's SHA-256. For a linked file, a hash of its place and version.", "name": "The latest that it was given.",
		"names": "All that it was given, the latest last.", "link": "Where a linked file lies.",
		"more_names": "Set where `names` has only the latest 20. `GET /v1/images/{id}` has them all.",
		"coder":      "`classic`, `ht` or `mixed`; `none` for what is not JPEG 2000.",
		"components": "As they are stored.", "bands": "How many there are with `color=auto`.", "levels": "The highest `reduce`.",
		"members": "The ids of a stack's images: by frame, or by band and resolution.", "band_names": "Of a product.",
		"transform": "From pixels to the `crs`, in GDAL's order.", "pyramid": "The levels of a slide or a TIFF file."})
	openapi.Define[refusedFile](r, "RefusedFile", "One of several files, which was not stored.", nil)
}

func defineJobs(r *openapi.Registry) {
	kind := &openapi.Schema{Type: "string", Enum: choices(kindNames())}
	openapi.Define[pooled](r, "Pooled", "The pixels of all the items that succeeded, as one population.", openapi.Fields{
		"left_out": "The items that are not in it.", "complete": "Whether it is final, and the job was not cancelled.",
	}).Properties["bands"] = openapi.ListOf(openapi.Ref("Band"))
	openapi.Override[object](r, openapi.Ref("Options"))
	openapi.Define[jobBody](r, "Job", "A list of items of one kind.", openapi.Fields{
		"state": "`queued`, `running`, `succeeded`, `failed` or `cancelled`. A job that ran all its items has succeeded, unless every one failed.",
		"done":  "The items that succeeded.", "failed": "Those that did not.", "invalid": "Of a `validate` job: the items that succeeded, and whose file is not valid.",
	}).Properties["kind"] = kind.CloneSchemas()
	openapi.Define[itemBody](r, "Item", "An input of a job, and what came of it.", openapi.Fields{
		"state": "`queued`, `succeeded`, `failed` or `cancelled`.",
	}).Properties["result"] = openapi.Ref("Result")

	const asking = options.Stats | options.Pixels | options.Validate | options.Transcode
	r.Name("Options", optionsObject("The options of a job's kind: those of the route of that name, such as `/v1/stats` for `stats`.", asking, nil))
	named := optionsObject("One of an input's several images, with options of its own.", options.NamedImage, map[string]*openapi.Schema{"image": text()})
	named.Required = []string{"image"}
	r.Name("NamedImage", named)
	input := optionsObject("An `image` or several `images`, with any of the Options, which override the job's.", options.Input, map[string]*openapi.Schema{
		"image": {Type: "string", Description: "An image's id."},
		"images": {Type: "object", Description: "Ids by the names that `expression` and `mask` use.",
			AdditionalProperties: &openapi.Schema{OneOf: []*openapi.Schema{text(), openapi.Ref("NamedImage")}}},
	})
	input.AllOf = []*openapi.Schema{openapi.Ref("Options")}
	r.Name("Input", input)
	r.Name("PixelsRequest", &openapi.Schema{Type: "object", Description: "The entries of an array.", Required: []string{"inputs"}, PropertyOrder: []string{"inputs", "options"},
		Properties: map[string]*openapi.Schema{"inputs": openapi.ListOf(openapi.Ref("Input")), "options": openapi.Ref("Options")}})
	r.Name("JobRequest", &openapi.Schema{Type: "object", Description: "A job to run.", Required: []string{"kind", "inputs"}, PropertyOrder: []string{"kind", "inputs", "options"},
		Properties: map[string]*openapi.Schema{"kind": kind, "inputs": openapi.ListOf(openapi.Ref("Input")), "options": openapi.Ref("Options")}})
}

// listSchema is an object that holds one list.
func listSchema(name string, entry *openapi.Schema) *openapi.Schema {
	return &openapi.Schema{Type: "object", Required: []string{name}, PropertyOrder: []string{name}, Properties: map[string]*openapi.Schema{name: openapi.ListOf(entry)}}
}

// pageSchema is what writePage writes.
func pageSchema(name, entry string) *openapi.Schema {
	s := listSchema(name, openapi.Ref(entry))
	s.Properties["next"], s.Required = &openapi.Schema{Types: []string{"string", "null"}, Description: "The `cursor` of the next page."}, append(s.Required, "next")
	return s
}
