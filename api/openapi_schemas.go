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
	openapi.Override[raster.Decimal](r, &openapi.Schema{Types: []string{"number", "string"}, Pattern: "^(NaN|-?Infinity|none)$"})
	openapi.Override[fault.Code](r, &openapi.Schema{Type: "string", Enum: choices(slices.Sorted(maps.Keys(statuses)))})
	openapi.Define[problem](r, "Problem", "An error, as in RFC 9457.", problemFields)
	openapi.Define[fault.Warning](r, "Warning", "Something that did not stop the work, but may matter.", warningFields)
	defineImages(r) // An image has the fields of Coding as its own, so it comes before that has a name.
	defineResults(r)
	defineJobs(r)
	openapi.Define[engine.Device](r, "Device", "A place where work runs. Counters run from the node's start, and sizes are in bytes.", deviceFields)
	openapi.Define[iiif.Info](r, "IIIFInfo", "Image information, as in IIIF Image API 3.", iiifInfoFields)
	openapi.Define[view.Shown](r, "IIIFView", "How the pictures of an identifier are made.", iiifViewFields)
	return r.Schemas()
}

func defineResults(r *openapi.Registry) {
	r.Name("Number", &openapi.Schema{Types: []string{"number", "string", "null"}, Pattern: "^-?Infinity$",
		Description: "A number with all its digits, the string `Infinity` or `-Infinity`, or null where it is undefined."})
	openapi.Override[analysis.Number](r, openapi.Ref("Number"))
	openapi.Override[analysis.Histogram](r, &openapi.Schema{Type: "array", Items: openapi.ListOf(openapi.Ref("Number")), MinItems: new(2), MaxItems: new(2)})
	openapi.Define[analysis.Band](r, "Band", "The statistics of a band or an expression. Each percentile asked for adds a field, such as `percentile_2`.", bandFields).PatternProperties = map[string]*openapi.Schema{"^percentile_": openapi.Ref("Number")}
	openapi.Define[analysis.Zone](r, "Zone", "A cell of the `grid`, or an entry of the `zones`.", zoneFields)
	openapi.Define[container.Info](r, "Coding", "What a file's headers say.", headerFields)
	openapi.Define[engine.Validation](r, "Validation", "The verdict on a file, all of which was parsed and decoded.", validationFields)
	applied := openapi.Define[report.Result](r, "Result", "The answer to one question about one image.", resultFields).Properties["applied"]
	for _, o := range options.Table {
		if property := applied.Properties[o.Name]; property != nil && o.Scope&options.Stats != 0 {
			property.Description = "As the option."
		}
	}
}

func defineImages(r *openapi.Registry) {
	fields := maps.Clone(headerFields)
	maps.Copy(fields, imageRowFields)
	openapi.Define[struct {
		imageRow
		container.Info
	}](r, "Image", "A stored file, and what its headers say.", fields)
	openapi.Define[refusedFile](r, "RefusedFile", "One of several files, which was not stored.", openapi.Fields{"name": "As it was sent.", "error": "Why."})
}

func defineJobs(r *openapi.Registry) {
	kinds := choices(kindNames())
	bands := openapi.Define[pooled](r, "Pooled", "The pixels of all the items that succeeded, as one population.", pooledFields).Properties["bands"]
	bands.Type, bands.Items = "array", openapi.Ref("Band")
	openapi.Override[object](r, openapi.Ref("Options"))
	openapi.Define[jobBody](r, "Job", "A list of items of one kind.", jobFields).Properties["kind"].Enum = kinds
	openapi.Define[itemBody](r, "Item", "An input of a job, and what came of it.", itemFields).Properties["result"].Ref = openapi.Ref("Result").Ref

	const asking = options.Stats | options.Pixels | options.Validate | options.Transcode
	r.Name("Options", optionsObject("The options of a job's kind: those of the route of that name, such as `/v1/stats` for `stats`.", asking, nil))
	named := optionsObject("One of an input's several images, with options of its own.", options.NamedImage, map[string]*openapi.Schema{
		"image": {Type: "string", Description: "An image's id."}})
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
	job := &openapi.Schema{Type: "object", Description: "A job to run.", Required: []string{"kind", "inputs"}, PropertyOrder: []string{"kind", "inputs", "options"},
		Properties: map[string]*openapi.Schema{"kind": {Type: "string", Enum: kinds}, "inputs": openapi.ListOf(openapi.Ref("Input")), "options": openapi.Ref("Options")}}
	r.Name("JobRequest", r.Explain(job, jobRequestFields))
	pixels := &openapi.Schema{Type: "object", Description: "The entries of an array.", Required: []string{"inputs"}, PropertyOrder: []string{"inputs", "options"},
		Properties: map[string]*openapi.Schema{"inputs": openapi.ListOf(openapi.Ref("Input")), "options": openapi.Ref("Options")}}
	r.Name("PixelsRequest", r.Explain(pixels, openapi.Fields{"inputs": "One for each entry, in order.", "options": jobRequestFields["options"]}))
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
