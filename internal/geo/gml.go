package geo

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

// maxGMLBytes is how far into the XML the grid is looked for. It bounds nesting too.
const maxGMLBytes = 1 << 20

// rectifiedGrid is what places the pixels (OGC 05-047r3 and 08-085r8).
type rectifiedGrid struct {
	CRS       string   `xml:"srsName,attr"`
	AxisNames []string `xml:"axisName"`
	Origin    struct {
		CRS         string `xml:"srsName,attr"`
		Position    string `xml:"pos"`
		Coordinates string `xml:"coordinates"`
	} `xml:"origin>Point"`
	Offsets []string `xml:"offsetVector"`
}

func parseGML(text []byte) (*Reference, error) {
	grid, envelopeCRS, err := findGrid(text)
	if grid == nil {
		return nil, err
	}
	if len(grid.Offsets) < 2 {
		return nil, errors.New("its grid lacks two offset vectors")
	}
	var pairs [3][2]float64 // the origin, a column's step and a row's
	for i, text := range []string{cmp.Or(grid.Origin.Position, grid.Origin.Coordinates), grid.Offsets[0], grid.Offsets[1]} {
		if pairs[i], err = parsePair(text); err != nil {
			return nil, err
		}
	}
	name := strings.TrimSpace(cmp.Or(grid.Origin.CRS, envelopeCRS, grid.CRS))
	x, y := 0, 1
	if northFirst(name) && !grid.saysEastFirst() {
		x, y = 1, 0
	}
	r := &Reference{Transform: [6]float64{pairs[0][x], pairs[1][x], pairs[2][x], pairs[0][y], pairs[1][y], pairs[2][y]}}
	if code := epsgCode(name); code != 0 {
		r.CRS = nameOf(code)
	}
	// The origin is the first pixel's centre, whether the grid's limits count from 0 or, as Sentinel-2's do, from 1.
	return r.viewAt(-0.5, -0.5, 1, 1), nil
}

// findGrid returns the first grid, and the CRS of the first envelope before it.
func findGrid(text []byte) (grid *rectifiedGrid, envelopeCRS string, err error) {
	decoder := xml.NewDecoder(bytes.NewReader(bytes.Trim(text[:min(len(text), maxGMLBytes)], "\x00")))
	decoder.Strict = false
	// All that is read is ASCII, whatever the declared encoding.
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return asciiReader{r}, nil }
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return nil, "", nil
		}
		if err != nil {
			return nil, "", errors.New("its XML is malformed, or has no grid in its first MiB")
		}
		switch element, _ := token.(xml.StartElement); element.Name.Local {
		case "Envelope":
			if i := slices.IndexFunc(element.Attr, func(a xml.Attr) bool { return a.Name.Local == "srsName" }); i >= 0 {
				envelopeCRS = cmp.Or(envelopeCRS, element.Attr[i].Value)
			}
		case "RectifiedGrid":
			grid = new(rectifiedGrid)
			if decoder.DecodeElement(grid, &element) != nil {
				return nil, "", errors.New("its grid's XML is malformed")
			}
			return grid, envelopeCRS, nil
		}
	}
}

type asciiReader struct{ io.Reader }

func (r asciiReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	for i, b := range p[:n] {
		if b >= 0x80 {
			p[i] = '?'
		}
	}
	return n, err
}

// saysEastFirst lets the names of the grid's axes overrule the CRS's order.
func (g *rectifiedGrid) saysEastFirst() bool {
	if len(g.AxisNames) < 2 {
		return false
	}
	first, second := strings.ToLower(g.AxisNames[0]), strings.ToLower(g.AxisNames[1])
	return (strings.HasPrefix(first, "east") || strings.HasPrefix(first, "long")) &&
		(strings.HasPrefix(second, "north") || strings.HasPrefix(second, "lat"))
}

func parsePair(text string) (pair [2]float64, err error) {
	fields := strings.Fields(strings.ReplaceAll(text, ",", " "))
	for i := range pair {
		if i < len(fields) {
			pair[i], err = strconv.ParseFloat(fields[i], 64)
		}
		if i >= len(fields) || err != nil {
			return pair, fmt.Errorf("its grid has %.40q for a pair of numbers", text)
		}
	}
	return pair, nil
}
