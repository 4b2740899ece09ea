package openapi

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

const refPrefix = "#/components/schemas/"

// Ref refers to a named schema.
func Ref(name string) *Schema { return &Schema{Ref: refPrefix + name} }

// RefName undoes Ref. It is empty for a schema that is no reference.
func RefName(s *Schema) string { return strings.TrimPrefix(s.Ref, refPrefix) }

// ListOf is the schema of an array.
func ListOf(element *Schema) *Schema { return &Schema{Type: "array", Items: element} }

// Registry derives schemas from Go types. It keeps its errors for Schemas.
type Registry struct {
	named  map[string]*Schema
	byType map[reflect.Type]*Schema
	err    error
}

// NewRegistry returns an empty one.
func NewRegistry() *Registry {
	return &Registry{named: map[string]*Schema{}, byType: map[reflect.Type]*Schema{}}
}

// Schemas returns all that are named.
func (r *Registry) Schemas() (map[string]*Schema, error) { return r.named, r.err }

// Name adds a schema that no Go type stands behind.
func (r *Registry) Name(name string, s *Schema) { r.named[name] = s }

// Override gives the schema of a type that marshals itself.
func Override[T any](r *Registry, s *Schema) { r.byType[reflect.TypeFor[T]()] = s }

// Fields describes the properties of an object, by their names in JSON. Those of an object inside it, or of a list's, follow a dot.
type Fields map[string]string

// Define names the schema of a type, which later ones then refer to, and returns it for amending.
func Define[T any](r *Registry, name, description string, fields Fields) *Schema {
	s, err := jsonschema.For[T](&jsonschema.ForOptions{TypeSchemas: r.byType})
	if err != nil {
		r.err, s = errors.Join(r.err, err), &Schema{Properties: map[string]*Schema{}}
	}
	loosen(s)
	s.Description = description
	r.Name(name, r.Explain(s, fields))
	Override[T](r, Ref(name))
	return s
}

// Explain gives the properties of a schema their descriptions, and returns it.
func (r *Registry) Explain(s *Schema, fields Fields) *Schema {
	for path, text := range fields {
		property := s
		for name := range strings.SplitSeq(path, ".") {
			if property != nil {
				property = cmp.Or(property.Items, property).Properties[name]
			}
		}
		if property == nil {
			r.err = errors.Join(r.err, fmt.Errorf("the schema %q has no field %s", s.Description, path))
			continue
		}
		property.Description = text
	}
	return s
}

// loosen leaves room for later versions to add fields, and drops the nulls that Go's types allow and we never send.
func loosen(s *Schema) {
	if s == nil {
		return
	}
	if s.Properties != nil {
		s.AdditionalProperties = nil
	}
	if s.Ref != "" {
		s.Types = nil
	} else if slices.Equal(s.Types, []string{"null", "array"}) {
		s.Type, s.Types = "array", nil
	}
	for _, property := range s.Properties {
		loosen(property)
	}
	loosen(s.Items)
	loosen(s.AdditionalProperties)
}
