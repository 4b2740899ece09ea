package api

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/go-chi/chi/v5"

	"github.com/subband-dev/subband/internal/query/options"
	"github.com/subband-dev/subband/internal/server/openapi"
)

func loadReference(t *testing.T) *openapi3.T {
	t.Helper()
	ours, err := (&server{}).reference()
	if err != nil {
		t.Fatal(err)
	}
	text, err := json.Marshal(ours)
	if err != nil {
		t.Fatal(err)
	}
	document, err := openapi3.NewLoader().LoadFromData(text)
	if err != nil {
		t.Fatal(err)
	}
	return document
}

func TestReferenceAndItsExamplesAreValid(t *testing.T) {
	document := loadReference(t)
	if err := document.Validate(t.Context(), openapi3.EnableExamplesValidation(), openapi3.EnableMultiError()); err != nil {
		t.Error(err)
	}
	for path, item := range document.Paths.Map() {
		for _, operation := range item.Operations() {
			shown, wanted := false, false
			for status, response := range operation.Responses.Map() {
				if body := response.Value.Content["application/json"]; body != nil && status[0] == '2' {
					wanted, shown = path != "/openapi.json", shown || body.Example != nil
				}
			}
			if wanted && !shown {
				t.Errorf("%s has no example of its answer", operation.OperationID)
			}
		}
	}
}

func TestReferenceHasEveryRoute(t *testing.T) {
	document, s := loadReference(t), &server{}
	notAPI := []string{"/signin", "/signout", iiifPrefix + "{id}/"} // The last is the base URI again.
	for _, page := range s.site().Routes() {
		notAPI = append(notAPI, page.Pattern)
	}
	for _, route := range pageRoutes {
		notAPI = append(notAPI, route.pattern)
	}
	unmounted := map[string]bool{}
	for path, item := range document.Paths.Map() {
		for method := range item.Operations() {
			unmounted[method+" "+path] = true
		}
	}
	err := chi.Walk(s.router(), func(method, pattern string, _ http.Handler, _ ...func(http.Handler) http.Handler) error {
		if !unmounted[method+" "+pattern] && !slices.Contains(notAPI, pattern) {
			t.Errorf("the reference lacks %s %s", method, pattern)
		}
		delete(unmounted, method+" "+pattern)
		return nil
	})
	if err != nil || len(unmounted) > 0 {
		t.Errorf("the server lacks %v (%v)", unmounted, err)
	}
}

func TestReferenceHasEveryOption(t *testing.T) {
	document := loadReference(t)
	for _, option := range options.Table {
		found := false
		for _, route := range routes {
			p := document.Paths.Value(route.pattern).GetOperation(route.method).Parameters.GetByInAndName("query", option.Name)
			if option.Scope&route.scope == 0 || !isOfUse(option, route.pattern) {
				continue
			}
			if found = true; p == nil || p.Example == nil || strings.TrimSpace(p.Description) == "" {
				t.Errorf("%s %s does not describe %s", route.method, route.pattern, option.Name)
			}
		}
		for name, scope := range map[string]options.Scope{"Options": options.Stats | options.Pixels | options.Validate | options.Transcode, "Input": options.Input, "NamedImage": options.NamedImage} {
			if option.Scope&scope == 0 {
				continue
			}
			if found = true; document.Components.Schemas[name].Value.Properties[option.Name] == nil {
				t.Errorf("%s lacks %s", name, option.Name)
			}
		}
		if !found {
			t.Errorf("%s is nowhere in the reference", option.Name)
		}
	}
}

func TestReferenceGivesEveryFieldAMeaning(t *testing.T) {
	schemas, err := bodySchemas()
	if err != nil {
		t.Fatal(err)
	}
	var check func(s *openapi.Schema, path string)
	check = func(s *openapi.Schema, path string) {
		for name, property := range cmp.Or(s.Items, s).Properties {
			if property.Description == "" {
				t.Errorf("%s.%s has no meaning: add one to openapi_fields.go", path, name)
			}
			check(property, path+"."+name)
		}
	}
	for name, s := range schemas {
		check(s, name)
	}
}
