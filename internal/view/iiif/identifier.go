package iiif

import (
	"fmt"
	"strings"

	"github.com/subband-dev/subband/internal/view"
)

// Identifier is the one spelling of an image under a look, such as "id;bands=4,3,2;frame=1".
func Identifier(id string, l view.Look) string {
	add := func(name string, value any, given bool) {
		if given {
			id += ";" + name + "=" + listSpelling.Replace(fmt.Sprint(value))
		}
	}
	add("bands", l.BandNames, l.BandNames != nil)
	add("bands", l.Bands, l.Bands != nil && l.BandNames == nil)
	add("frame", l.Frame, l.Frame != 0)
	add("color", l.Color, l.Color != "")
	add("window", l.Window, l.Window != nil)
	add("window", "auto", l.AutoWindow)
	add("nodata", l.Nodata, l.Nodata != "")
	add("rescale", l.Rescale, l.Rescale || l.Stored)
	add("partial", true, l.Partial)
	return id
}

// An exponent does without its plus, which would need an escape.
var listSpelling = strings.NewReplacer("[", "", "]", "", " ", ",", "+", "")
