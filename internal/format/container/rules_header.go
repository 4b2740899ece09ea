package container

import (
	"fmt"
	"slices"

	"github.com/subband-dev/subband/internal/raster"
)

const imageHeaderBytes = 14

// checkHeader follows T.800 I.5.3. Reading the file has told of a missing image header or colour specification.
func (r *boxRules) checkHeader(parent box, children []box) error {
	r.atMostOne(children, "ihdr", "bpcc", "pclr", "cmap", "cdef", "res ")
	if (count(children, "pclr") == 0) != (count(children, "cmap") == 0) {
		r.depart(parent, "missing_box", "has only one of the palette box and the component mapping box, which go together")
	}
	for i, b := range children {
		switch {
		case b.name() == "ihdr" && children[0].name() != "ihdr":
			r.depart(b, "misplaced_box", "must be the first in the JP2 header box")
		case b.name() == "colr" && i > 0 && children[i-1].name() != "colr" && count(children[:i], "colr") > 0:
			r.depart(b, "misplaced_box", "must follow the other colour specification boxes directly")
		}
	}
	if len(children) == 0 || children[0].name() != "ihdr" {
		return nil
	}
	data, err := r.content(&children[0])
	if err != nil || len(data) < imageHeaderBytes {
		return err
	}
	if varied, listed := data[10] == variedDepths, count(children, "bpcc") > 0; varied && !listed {
		r.depart(children[0], "missing_box", "says that the depths vary, and no box lists them")
	} else if listed && !varied {
		r.depart(children[0], "bad_box", "gives one depth for all components, so no box may list their depths")
	}
	return nil
}

// brokenImageHeader follows T.800 I.5.3.1. Reading the file has compared the other fields with the codestream.
func brokenImageHeader(_ *boxRules, data []byte) string {
	const jpeg2000 = 7
	switch {
	case len(data) != imageHeaderBytes:
		return wrongLength(data, imageHeaderBytes)
	case data[11] != jpeg2000:
		return fmt.Sprintf("gives the compression type %d, which must be 7", data[11])
	case data[12] > 1 || data[13] > 1:
		return "has a flag, for an unknown colour space or for intellectual property, that is neither 0 nor 1"
	}
	return ""
}

func brokenDepths(r *boxRules, data []byte) string {
	if len(data) != len(r.size.Components) {
		return wrongLength(data, len(r.size.Components))
	}
	return ""
}

// brokenColor follows T.800 I.5.3.3. JPH also has any ICC profile and parameterised spaces (T.814 D.4).
// There, the enumerated spaces of T.801 pass as well.
func brokenColor(r *boxRules, data []byte) string {
	if len(data) < 3 {
		return wrongLength(data, 7)
	}
	method, rest := data[0], data[3:]
	switch {
	case method != enumerated && method != restrictedICC && (!r.isJPH || method != anyICC && method != parameterised):
		return fmt.Sprintf("uses the method %d, which this kind of file does not have", method)
	case !r.isJPH && (data[1] != 0 || data[2] != 0):
		return fmt.Sprintf("gives the precedence %d and the approximation %d, which must both be 0", data[1], data[2])
	case method == parameterised && len(rest) != 7:
		return wrongLength(data, 10)
	case method == parameterised:
		return ""
	case method != enumerated:
		return brokenProfile(rest, method == restrictedICC)
	case len(rest) != 4:
		return wrongLength(data, 7)
	}
	if space, known := enumeratedSpaces[be32(rest)]; !known || !r.isJPH && !space.usable() {
		return fmt.Sprintf("gives the colour space %d; JP2 has only sRGB (16), grey (17) and sYCC (18)", be32(rest))
	}
	return ""
}

func brokenProfile(profile []byte, restricted bool) string {
	switch {
	case len(profile) < raster.ICCHeaderBytes || string(profile[36:40]) != "acsp":
		return "announces an ICC profile, and holds none"
	case be32(profile) != int64(len(profile)):
		return fmt.Sprintf("holds %d bytes of an ICC profile that gives its size as %d", len(profile), be32(profile))
	}
	if why := raster.ICCRestriction(profile); restricted && why != "" {
		return "holds an ICC profile that its method does not allow: " + why
	}
	return ""
}

// brokenPalette follows T.800 I.5.3.4.
func brokenPalette(_ *boxRules, data []byte) string {
	const mostEntries = 1024
	if len(data) < 3 || len(data) < 3+int(data[2]) {
		return "is too short for its list of depths"
	}
	entries, depths, rowBytes := be16(data), data[3:][:data[2]], 0
	for _, depth := range depths {
		rowBytes += (formatOf(depth).Depth + 7) / 8
	}
	if entries > mostEntries {
		return fmt.Sprintf("has %d entries, and the most is %d", entries, mostEntries)
	}
	if want := 3 + len(depths) + entries*rowBytes; len(data) != want {
		return wrongLength(data, want)
	}
	return ""
}

// brokenMappings follows T.800 I.5.3.5. Reading the file has told of components and columns that do not exist.
func brokenMappings(_ *boxRules, data []byte) string {
	for entry := range slices.Chunk(data[:len(data)&^3], 4) {
		if kind, column := entry[2], entry[3]; kind > 1 || kind == 0 && column != 0 {
			return fmt.Sprintf("has the mapping type %d with the palette column %d; the type must be 1, or both must be 0", kind, column)
		}
	}
	return ""
}

// brokenDefinitions follows T.800 I.5.3.6. JPH adds a type whose meaning an application defines (T.814 D.4).
func brokenDefinitions(r *boxRules, data []byte) string {
	const applicationDefined, unspecified = 3, 65535
	if len(data) < 2 || be16(data) == 0 {
		return "defines no channel"
	}
	if want := 2 + 6*be16(data); len(data) != want {
		return wrongLength(data, want)
	}
	for entry := range slices.Chunk(data[2:], 6) {
		if kind := be16(entry[2:]); kind > premultipliedChannel && kind != unspecified && (!r.isJPH || kind != applicationDefined) {
			return fmt.Sprintf("gives channel %d the reserved type %d", be16(entry), kind)
		}
	}
	return ""
}

// checkResolutions follows T.800 I.5.3.7.
func (r *boxRules) checkResolutions(parent box, children []box) error {
	if count(children, "resc")+count(children, "resd") == 0 {
		r.depart(parent, "missing_box", "holds neither a capture resolution nor a display resolution")
	}
	r.atMostOne(children, "resc", "resd")
	return nil
}

func brokenResolution(_ *boxRules, data []byte) string {
	switch {
	case len(data) != 10:
		return wrongLength(data, 10)
	case min(be16(data), be16(data[2:]), be16(data[4:]), be16(data[6:])) == 0:
		return "has a numerator or a denominator of 0"
	}
	return ""
}
