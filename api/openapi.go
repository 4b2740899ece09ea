package api

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/subband-dev/subband/internal/query/options"
	"github.com/subband-dev/subband/internal/server/openapi"
)

const introduction = "Subband decodes JPEG 2000 and HTJ2K, and answers questions about the pixels. A file is recognised by its bytes, " +
	"never by its name or `Content-Type`. An option has one name as a query parameter, where commas separate a list, and as a JSON key. " +
	"A server that was started with `--token` wants the header `Authorization: Bearer TOKEN`. " +
	"In the examples, `IMAGE` stands for an image's id, and `JOB` for a job's."

// reference builds the OpenAPI document. Its routes, options and bodies come from the tables and types that serve them.
func (s *server) reference() (*openapi.Document, error) {
	schemas, err := bodySchemas()
	if err != nil {
		return nil, err
	}
	d := &openapi.Document{
		OpenAPI: "3.1.0", Info: openapi.Info{Title: "Subband", Version: "1", Description: introduction},
		Servers: []openapi.Server{{URL: cmp.Or(s.Prefix, "/")}}, Tags: tags,
		Security: []openapi.Requirement{{"token": {}}, {}},
		Components: openapi.Components{Schemas: schemas,
			SecuritySchemes: map[string]openapi.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}},
	}
	described := operations()
	for _, route := range routes {
		o, ok := described[route.method+" "+route.pattern]
		if !ok {
			return nil, fmt.Errorf("%s %s has no entry in operations", route.method, route.pattern)
		}
		o.Method, o.Path = route.method, route.pattern
		d.Add(complete(o, func(option options.Option) bool { return option.Scope&route.scope != 0 }))
	}
	for _, o := range iiifOperations() {
		d.Add(complete(o, func(option options.Option) bool { return slices.Contains(lookOptions, option.Name) }))
	}
	for _, o := range serviceOperations() {
		d.Add(complete(o, func(options.Option) bool { return false }))
	}
	return d, nil
}

func (s *server) getReference(w http.ResponseWriter, _ *http.Request) error {
	d, err := s.reference()
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, d)
}

var pathParameter = regexp.MustCompile(`\{(\w+)\}`)

// complete gives an operation its parameters, and what all have in common.
func complete(o openapi.Operation, takes func(options.Option) bool) *openapi.Operation {
	o.Method = cmp.Or(o.Method, http.MethodGet)
	var inPath []openapi.Parameter
	o.Example.Path = pathParameter.ReplaceAllStringFunc(o.Path, func(placeholder string) string {
		p, id := pathParameters[placeholder], "IMAGE"
		if placeholder == "{id}" && strings.HasPrefix(o.Path, "/v1/jobs") {
			p, id = jobID, "JOB"
		}
		p.Name, p.In, p.Required, p.Schema = strings.Trim(placeholder, "{}"), "path", true, cmp.Or(p.Schema, text())
		inPath = append(inPath, p)
		if p.Name == "id" {
			return id
		}
		return fmt.Sprint(p.Example)
	})
	o.Parameters = append(inPath, o.Parameters...)
	for _, option := range options.Table {
		if takes(option) && isOfUse(option, o.Path) {
			o.Parameters = append(o.Parameters, queryParameter(narrow(option, o.Path)))
		}
	}
	o.Responses["default"] = openapi.Response{Description: "An error. With 429 and 503, `Retry-After` says when to try again.",
		Content: openapi.Content{"application/problem+json": {Schema: openapi.Ref("Problem"), Example: example("problem")}}}
	return &o
}

// isOfUse is false for an option that a route accepts, as all that take a file do, but has no use for.
func isOfUse(o options.Option, path string) bool { return o.Name != "dtype" || path != "/v1/transcode" }

// narrow describes an option of which a route takes only some values.
func narrow(o options.Option, path string) options.Option {
	switch isIIIF := strings.HasPrefix(path, iiifPrefix); {
	case o.Name == "bands" && isIIIF:
		o.Meaning, o.Example = "One band for grey, or three for red, green and blue: counted from 1, or a product's by name.", "3,2,1"
	case o.Name == "color" && isIIIF:
		o.Meaning, o.Example = "What the first three components hold, where the file does not say or says wrongly.", "ycbcr"
		o.Choices = []string{"auto", "rgb", "ycbcr"}
	case o.Name == "backend" && path == "/v1/transcode":
		o.Meaning, o.Example, o.Choices = "Transcoding runs on the CPU.", "cpu", []string{"auto", "cpu"}
	case o.Name == "cursor" && path == "/v1/jobs":
		o.Example = "01a2aca0-4ed0-71a5-aa57-8a96b5295528"
	}
	return o
}

func queryParameter(o options.Option) openapi.Parameter {
	o.Type = cmp.Or(o.Type, "string") // A query holds JSON as text.
	p := openapi.Parameter{Name: o.Name, In: "query", Description: o.Meaning, Schema: optionSchema(o), Example: optionExample(o)}
	if o.Type == "array" {
		p.Explode = new(false)
	}
	return p
}

func optionSchema(o options.Option) *openapi.Schema {
	s := &openapi.Schema{Type: o.Type, Enum: choices(o.Choices)}
	if o.Type == "array" {
		s.Items = &openapi.Schema{Type: o.Element}
	}
	return s
}

func optionExample(o options.Option) any {
	switch o.Type {
	case "string":
		return o.Example
	case "array":
		return json.RawMessage("[" + o.Example + "]")
	}
	return json.RawMessage(o.Example)
}

// optionsObject is the JSON form of the options of some scopes.
func optionsObject(description string, scope options.Scope, more map[string]*openapi.Schema) *openapi.Schema {
	s := &openapi.Schema{Type: "object", Description: description, Properties: map[string]*openapi.Schema{}, PropertyOrder: slices.Sorted(maps.Keys(more))}
	maps.Copy(s.Properties, more)
	for _, o := range options.Table {
		if o.Scope&scope != 0 {
			property := optionSchema(o)
			property.Description, property.Examples = o.Meaning, []any{optionExample(o)}
			s.Properties[o.Name], s.PropertyOrder = property, append(s.PropertyOrder, o.Name)
		}
	}
	return s
}

func choices[T ~string](list []T) (values []any) {
	for _, choice := range list {
		values = append(values, string(choice))
	}
	return values
}

func text() *openapi.Schema { return &openapi.Schema{Type: "string"} }
