package container

import (
	"bytes"
	"fmt"

	"github.com/subband-dev/subband/internal/raster"
)

// colorSpace is what a colour specification box declares (T.800 I.5.3.3).
type colorSpace struct {
	name    string // empty when there is no such box
	space   raster.ColorSpace
	ycc     bool         // sYCC, which becomes RGB
	lab     *labEncoding // of CIELab
	profile []byte
	guess   string // the warning, if the file leaves the space in doubt
}

// usable reports whether the colours are grey or RGB, or can be made so.
func (c *colorSpace) usable() bool { return c.space == raster.Gray || c.space == raster.RGB }

// colors counts the channels of the space, or gives 0 if that is not known.
func (c *colorSpace) colors() int {
	return [...]int{raster.Unknown: 0, raster.Gray: 1, raster.RGB: 3, raster.CMYK: 4}[c.space]
}

// T.800 table I.10 and T.801 table M.25.
var enumeratedSpaces = map[int64]colorSpace{
	0:  {name: "bi-level"},
	1:  {name: "YCbCr(1)"},
	3:  {name: "YCbCr(2)"},
	4:  {name: "YCbCr(3)"},
	9:  {name: "PhotoYCC"},
	11: {name: "CMY"},
	12: {name: "CMYK", space: raster.CMYK},
	13: {name: "YCCK"},
	14: {name: "CIELab", lab: &labEncoding{ranges: [3]float64{100, 170, 200}, zeros: [3]float64{0, 0.5, 0.375}}},
	15: {name: "bi-level(2)"},
	16: {name: "sRGB", space: raster.RGB},
	17: {name: "gray", space: raster.Gray},
	18: {name: "sYCC", space: raster.RGB, ycc: true},
	19: {name: "CIEJab"},
	20: {name: "e-sRGB"},
	21: {name: "ROMM-RGB"},
	22: {name: "YPbPr(1125/60)"},
	23: {name: "YPbPr(1250/50)"},
	24: {name: "e-sYCC"},
}

// The methods of a colour specification box.
const (
	enumerated    = 1
	restrictedICC = 2
	anyICC        = 3
	parameterised = 5 // T.814 annex D, with the code points of H.273
)

// consider reads a colour specification box. The first usable one wins, or else the first.
func (c *colorSpace) consider(data []byte) (ok bool) {
	if len(data) < 3 || data[0] == enumerated && len(data) < 7 {
		return false
	}
	if c.usable() {
		return true
	}
	if next := declaredSpace(data[0], data[3:]); next.usable() || c.name == "" {
		*c = next
	}
	return true
}

func declaredSpace(method byte, data []byte) colorSpace {
	switch method {
	case enumerated:
		if known, ok := enumeratedSpaces[be32(data)]; ok {
			if known.lab != nil && len(data) >= 4+24 {
				known.lab = declaredLab(data[4:])
			}
			return known
		}
		return colorSpace{name: fmt.Sprintf("enumerated space %d", be32(data))}
	case restrictedICC, anyICC:
		return profileSpace(data)
	case parameterised:
		if len(data) >= 6 && be16(data[4:]) == 0 { // the identity matrix
			return colorSpace{name: "parameterised RGB", space: raster.RGB}
		}
		return colorSpace{name: "parameterised YCbCr"}
	}
	return colorSpace{name: fmt.Sprintf("specification method %d", method)}
}

// profileSpace goes by the data colour space in a profile's header (ICC.1 7.2.6).
func profileSpace(profile []byte) colorSpace {
	const headerBytes = 128
	if len(profile) < headerBytes {
		return colorSpace{name: "damaged ICC profile"}
	}
	c := colorSpace{name: "ICC", profile: bytes.Clone(profile)}
	switch signature := string(profile[16:20]); signature {
	case "GRAY":
		c.name, c.space = "ICC gray", raster.Gray
	case "RGB ":
		c.name, c.space = "ICC RGB", raster.RGB
	case "CMYK":
		c.name, c.space = "ICC CMYK", raster.CMYK
	case "Lab ":
		c.name, c.lab = "ICC Lab", &iccLab
	default:
		c.name = fmt.Sprintf("ICC %+q", signature)
	}
	return c
}

// attach keeps a container's ICC profile, if it is for this space.
func (c *colorSpace) attach(profile []byte) {
	if described := profileSpace(profile); described.space == c.space && c.space != raster.Unknown {
		c.profile = described.profile
	}
}
