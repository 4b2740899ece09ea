package options

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/subband-dev/subband/internal/label"
	"github.com/subband-dev/subband/internal/query/analysis"
)

// Shared is the options of a job, which each of its inputs begins with.
type Shared struct {
	Set
	scope   Scope
	members map[string]json.RawMessage // but for zones, which may be large and are kept once
}

// NewShared reads a job's options.
func NewShared(members map[string]json.RawMessage, scope Scope) (*Shared, error) {
	set, err := FromJSON(members, scope)
	delete(members, "zones")
	return &Shared{set, scope, members}, err
}

// Input reads one input of the job. With several images, image is the first.
func (s *Shared) Input(own map[string]json.RawMessage) (image string, o Set, err error) {
	one, several := own["image"], own["images"]
	delete(own, "image")
	delete(own, "images")
	if o = s.Set; len(own) > 0 {
		merged := map[string]json.RawMessage{}
		maps.Copy(merged, s.members)
		maps.Copy(merged, own)
		if o, err = FromJSON(merged, s.scope|Input); err != nil {
			return "", o, err
		}
	}
	if own["zones"] == nil && s.Zones != nil {
		o.Zones, o.JobZones = nil, true
	}
	switch {
	case isNull(several):
		image, err = imageID(one)
		return image, o, err
	case !isNull(one):
		return "", o, invalid(`an input has "image" or "images", not both`)
	case s.scope&reading == 0:
		return "", o, invalid(`this kind of job takes one image in each input, as in {"image": "ID"}`)
	}
	if o.Images, err = namedImages(several); err != nil {
		return "", o, err
	}
	return o.Images[0].Image, o, nil
}

func isNull(value json.RawMessage) bool { return value == nil || string(value) == "null" }

func imageID(value json.RawMessage) (id string, err error) {
	_ = json.Unmarshal(value, &id) // What is no string stays empty.
	if id = strings.ToLower(strings.TrimSpace(label.Clean(id))); id == "" {
		return "", invalid(`an "image" is needed: the id that POST /v1/images gave, as a string`)
	}
	return id, nil
}

// Named is one of an input's several images, with the options that are its own.
type Named struct {
	Name    string `json:"name"`
	Image   string `json:"image"`
	Options Set    `json:"options,omitzero"`
}

// ImageIDs gives the id for each name of Images, or nil.
func (s Set) ImageIDs() map[string]string {
	if s.Images == nil {
		return nil
	}
	ids := make(map[string]string, len(s.Images))
	for _, n := range s.Images {
		ids[n.Name] = n.Image
	}
	return ids
}

// namedImages keeps the order in which they were written.
func namedImages(value json.RawMessage) (images []Named, err error) {
	decoder := json.NewDecoder(bytes.NewReader(value))
	for open, _ := decoder.Token(); open == json.Delim('{') && decoder.More(); {
		key, _ := decoder.Token() // The text has been parsed before.
		name, _ := key.(string)
		var member json.RawMessage
		if err := decoder.Decode(&member); err != nil {
			return nil, err
		}
		if slices.ContainsFunc(images, func(n Named) bool { return n.Name == name }) {
			return nil, invalid("images has %s more than once: give each a name of its own", Quote(name))
		}
		if len(images) == analysis.MaxImages {
			return nil, invalid("an input names at most %d images", analysis.MaxImages)
		}
		image, err := namedImage(name, member)
		if err != nil {
			return nil, fmt.Errorf("images[%s]: %w", Quote(name), err)
		}
		images = append(images, image)
	}
	if images == nil {
		return nil, invalid(`images must name one image or more, as in {"red": "ID", "nir": {"image": "ID", "offset": -1000}}`)
	}
	return images, nil
}

func namedImage(name string, value json.RawMessage) (n Named, err error) {
	n.Name = label.Clean(name)
	var members map[string]json.RawMessage
	if json.Unmarshal(value, &members) == nil {
		value = members["image"]
		delete(members, "image")
		if n.Options, err = FromJSON(members, NamedImage); err != nil {
			return n, err
		}
	}
	n.Image, err = imageID(value)
	return n, err
}
