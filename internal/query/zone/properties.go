package zone

import (
	"cmp"
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// label gives a shape its feature's properties, ID and name. The names of those two properties may be in any case, and lower case goes first.
func (s *Shape) label(feature *object) (names []string) {
	properties := jsontext.Value(feature.properties.text).Clone()
	if properties.Kind() == '{' && properties.Compact(lenient...) == nil && string(properties) != "{}" {
		s.Properties = json.RawMessage(properties)
	}
	for name, value := range Properties(s.Properties) {
		names = append(names, name)
		switch {
		case name == "id", s.ID == "" && strings.EqualFold(name, "id"):
			s.ID, _ = scalar(value)
		case name == "name", s.Name == "" && strings.EqualFold(name, "name"):
			s.Name, _ = scalar(value)
		}
	}
	id, _ := scalar(feature.id.text)
	s.ID = cmp.Or(id, s.ID)
	return names
}

// noteProperties takes the names of each feature's, and lists the distinct ones.
func (p *parser) noteProperties(byFeature [][]string) error {
	seen, size := map[string]bool{}, 0
	for i, names := range byFeature {
		if i > 0 && slices.Equal(names, byFeature[i-1]) {
			continue
		}
		for _, name := range names {
			if seen[name] {
				continue
			}
			seen[name], size = true, size+len(name)
			if len(seen) > MaxProperties || size > maxPropertyNameBytes {
				return &parseError{p.features[i].properties.offset, i, fmt.Sprintf(
					"the limit is %d different properties, whose names take %d bytes; keep only those that you need", MaxProperties, maxPropertyNameBytes)}
			}
			p.list.Properties = append(p.list.Properties, name)
		}
	}
	return nil
}

// scalar gives a string or a number as text, and "" for any other value.
func scalar(value []byte) (text string, isString bool) {
	switch jsontext.Value(value).Kind() {
	case '"':
		unquoted, _ := jsontext.AppendUnquote(nil, value) // Invalid UTF-8 becomes U+FFFD.
		return string(unquoted), true
	case '0':
		return string(value), false
	}
	return "", false
}

// Properties goes through the names and values of a Shape's.
func Properties(object json.RawMessage) iter.Seq2[string, json.RawMessage] {
	return func(yield func(string, json.RawMessage) bool) {
		if object == nil {
			return
		}
		var r reader
		r.open(span{text: object})
		for r.enter('{', ""); r.more(); {
			name := r.token().String()
			if !yield(name, r.value().text) {
				return
			}
		}
	}
}
