package web

import (
	"bytes"
	"encoding/json"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/subband-dev/subband/internal/server/openapi"
)

// showReference has no stream, since it needs no sign-in.
func (s *Site) showReference(w http.ResponseWriter, r *http.Request) error {
	d, err := s.Reference()
	if err != nil {
		return err
	}
	return s.write(w, r, http.StatusOK, frame(screen{title: "API", section: "/docs", content: referencePage(d)}))
}

var codeSpans = regexp.MustCompile("`([^`]+)`")

func sortedKeys[M ~map[string]V, V any](m M) []string { return slices.Sorted(maps.Keys(m)) }

func operationsOf(d *openapi.Document, tag string) []*openapi.Operation {
	return slices.DeleteFunc(slices.Clone(d.Operations), func(o *openapi.Operation) bool { return !slices.Contains(o.Tags, tag) })
}

// A property is a field of an object, or of one inside it.
type property struct {
	path     string
	schema   *openapi.Schema
	optional bool
}

func propertiesOf(s *openapi.Schema, path string) (list []property) {
	if s.Items != nil {
		return propertiesOf(s.Items, strings.TrimSuffix(path, ".")+"[].")
	}
	names := slices.Clone(s.PropertyOrder)
	for _, name := range sortedKeys(s.Properties) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	for _, name := range names {
		list = append(list, property{path + name, s.Properties[name], !slices.Contains(s.Required, name)})
		list = append(list, propertiesOf(s.Properties[name], path+name+".")...)
	}
	return list
}

func typeName(s *openapi.Schema) string {
	switch {
	case s.Type != "":
		return s.Type
	case s.Types != nil:
		return strings.Join(s.Types, " or ")
	}
	return "any"
}

// inQuery writes an example as a query holds it.
func inQuery(example any) string {
	if text, ok := example.(string); ok || example == nil {
		return strings.ReplaceAll(text, "+", "%2B")
	}
	text, _ := json.Marshal(example) // The whole document marshals.
	return strings.Trim(string(text), "[]")
}

func indented(body json.RawMessage) string {
	var text bytes.Buffer
	_ = json.Indent(&text, body, "", "  ") // Likewise.
	return text.String()
}
