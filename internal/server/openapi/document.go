// Package openapi holds the parts of OpenAPI 3.1 that our reference uses.
package openapi

import (
	"encoding/json"
	"net/url"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// Schema is JSON Schema 2020-12.
type Schema = jsonschema.Schema

// Document is a whole reference.
type Document struct {
	OpenAPI    string                           `json:"openapi"`
	Info       Info                             `json:"info"`
	Servers    []Server                         `json:"servers"`
	Security   []Requirement                    `json:"security"`
	Tags       []Tag                            `json:"tags"`
	Paths      map[string]map[string]*Operation `json:"paths"` // by path, and then by method in lower case
	Components Components                       `json:"components"`

	Operations []*Operation `json:"-"` // in the order of reading
}

// Add puts an operation at its Method and Path.
func (d *Document) Add(o *Operation) {
	if d.Paths == nil {
		d.Paths = map[string]map[string]*Operation{}
	}
	if d.Paths[o.Path] == nil {
		d.Paths[o.Path] = map[string]*Operation{}
	}
	d.Paths[o.Path][strings.ToLower(o.Method)] = o
	d.Operations = append(d.Operations, o)
}

// Info introduces the API. Here and below, a description is Markdown.
type Info struct {
	Title       string `json:"title"`
	Version     string `json:"version"`
	Description string `json:"description"`
}

// Server is where the paths begin.
type Server struct {
	URL string `json:"url"`
}

// Requirement names security schemes. An empty one lets everyone in.
type Requirement map[string][]string

// Tag is a group of operations.
type Tag struct {
	Name        string `json:"name"`
	Description string `json:"description"`
}

// Components is what operations refer to.
type Components struct {
	Schemas         map[string]*Schema        `json:"schemas"`
	SecuritySchemes map[string]SecurityScheme `json:"securitySchemes"`
}

// SecurityScheme is a way to be let in.
type SecurityScheme struct {
	Type   string `json:"type"`
	Scheme string `json:"scheme"`
}

// Operation is a method on a path.
type Operation struct {
	Method string `json:"-"`
	Path   string `json:"-"`

	ID          string              `json:"operationId"`
	Tags        []string            `json:"tags"`
	Summary     string              `json:"summary"`
	Description string              `json:"description,omitempty"`
	Parameters  []Parameter         `json:"parameters,omitempty"`
	RequestBody *RequestBody        `json:"requestBody,omitempty"`
	Responses   map[string]Response `json:"responses"`
	Security    []Requirement       `json:"security,omitempty"`

	Example Call `json:"-"`
}

// Call is an example of an operation, in curl's terms. Its path may hold IMAGE and JOB.
type Call struct {
	Path      string
	Query     url.Values
	Arguments []string
}

// Parameter is a value in the path, the query or a header.
type Parameter struct {
	Name        string  `json:"name"`
	In          string  `json:"in"`
	Description string  `json:"description"`
	Required    bool    `json:"required,omitempty"`
	Explode     *bool   `json:"explode,omitempty"` // false separates a list by commas
	Schema      *Schema `json:"schema,omitempty"`
	Example     any     `json:"example,omitempty"`
}

// Content gives a body's forms, by media type.
type Content map[string]Media

// Media is one form of a body.
type Media struct {
	Schema  *Schema         `json:"schema,omitempty"`
	Example json.RawMessage `json:"example,omitempty"`
}

// RequestBody is what an operation takes.
type RequestBody struct {
	Description string  `json:"description"`
	Required    bool    `json:"required"`
	Content     Content `json:"content"`
}

// Response is what an operation gives with one status.
type Response struct {
	Description string            `json:"description"`
	Headers     map[string]Header `json:"headers,omitempty"`
	Content     Content           `json:"content,omitempty"`
}

// Header belongs to a Response.
type Header struct {
	Description string  `json:"description"`
	Schema      *Schema `json:"schema"`
}
