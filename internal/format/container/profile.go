package container

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// Profile is a house profile: the values that some fields of Info must have, by their names in JSON.
// Within a list of objects, such as components, each object too need only name some fields.
type Profile map[string]any

// ParseProfile refuses a field that Info lacks and a value of the wrong type, which no file could meet.
func ParseProfile(text []byte) (profile Profile, err error) {
	if err := json.Unmarshal(text, &profile); err != nil || profile == nil {
		return nil, errors.New("it is not a JSON object")
	}
	exact := fieldsOf(reflect.TypeFor[Info]())
	for _, name := range slices.Sorted(maps.Keys(profile)) {
		field, known := exact[name]
		if !known {
			return nil, fmt.Errorf("there is no field %.40q", name)
		}
		decoder := json.NewDecoder(bytes.NewReader(asJSON(profile[name])))
		decoder.DisallowUnknownFields()
		list, _ := profile[name].([]any)
		if decoder.Decode(reflect.New(field).Interface()) != nil || field.Kind() == reflect.Array && len(list) != field.Len() {
			return nil, fmt.Errorf("%s cannot be %.40s", name, asJSON(profile[name]))
		}
	}
	return profile, nil
}

func fieldsOf(t reflect.Type) map[string]reflect.Type {
	fields := map[string]reflect.Type{}
	for _, f := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" {
			fields[name] = f.Type
		}
	}
	return fields
}

// asJSON takes what came from JSON or is an Info, and so cannot fail.
func asJSON(value any) []byte {
	text, _ := json.Marshal(value)
	return text
}

// CheckProfile adds a departure for each field that has another value than the profile's.
func (s *Defects) CheckProfile(profile Profile, info *Info) error {
	var found map[string]any
	if err := json.Unmarshal(asJSON(info), &found); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(profile)) {
		if !meets(found[name], profile[name]) {
			s.Departures = append(s.Departures, Departure{Code: "profile",
				Detail: fmt.Sprintf("%s is %.200s, and the profile requires %.200s", name, asJSON(found[name]), asJSON(profile[name]))})
			s.DepartureCount++
		}
	}
	return nil
}

func meets(found, required any) bool {
	switch required := required.(type) {
	case map[string]any:
		object, _ := found.(map[string]any)
		for name, value := range required {
			if !meets(object[name], value) {
				return false
			}
		}
		return true
	case []any:
		list, _ := found.([]any)
		return slices.EqualFunc(list, required, meets)
	case nil:
		return found == nil
	}
	return found == required || found == nil && reflect.ValueOf(required).IsZero() // JSON omits some fields that are empty
}

// AddForeign lists that a file is not one that validation has rules for.
func (s *Defects) AddForeign(detail string) {
	s.add(Departure{Code: "unsupported_format", Detail: detail})
}
