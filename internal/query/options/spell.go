package options

import (
	"bytes"
	"encoding/json"
	"maps"
)

// Members undoes FromJSON: it spells the options of a scope that are not at their defaults. It leaves out zones, which may be large.
func (s Set) Members(scope Scope) Members {
	s.Zones, s.Images = nil, nil
	var stored map[string]json.RawMessage
	_ = json.Unmarshal(mustMarshal(s), &stored)

	// These few are not stored under their own names.
	stored["container"] = stored["format"]
	if s.BandNames != nil {
		stored["bands"] = stored["band_names"]
	}
	if s.Stored {
		stored["rescale"] = json.RawMessage("false")
	}
	if s.AutoWindow {
		stored["window"] = json.RawMessage(`"auto"`)
	}

	members := Members{}
	for _, o := range Table {
		if o.Scope&scope != 0 && stored[o.Name] != nil {
			members[o.Name] = stored[o.Name]
		}
	}
	return members
}

// Overrides gives the members by which an input's options differ from its job's, but for zones. A null restores a default.
func (s Set) Overrides(job Members, scope Scope) Members {
	own := s.Members(scope)
	for name := range job {
		if own[name] == nil {
			own[name] = json.RawMessage("null")
		}
	}
	maps.DeleteFunc(own, func(name string, value json.RawMessage) bool { return bytes.Equal(value, job[name]) })
	return own
}

// SpellImages gives an input's member "images", in their order.
func (s Set) SpellImages() json.RawMessage {
	var entries [][]byte
	for _, n := range s.Images {
		members := n.Options.Members(NamedImage)
		members["image"] = mustMarshal(n.Image)
		entries = append(entries, append(append(mustMarshal(n.Name), ':'), mustMarshal(members)...))
	}
	return append(append([]byte{'{'}, bytes.Join(entries, []byte{','})...), '}')
}

// mustMarshal is for values that were parsed from options, and so hold no NaN.
func mustMarshal(value any) []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false) // A mask such as b1>0 stays readable.
	_ = encoder.Encode(value)
	return bytes.TrimSpace(text.Bytes())
}
