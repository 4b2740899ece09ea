package web

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/store"
)

// A picture is a stored image, with what its headers say.
type picture struct {
	store.Image
	info container.Info
}

func describe(image store.Image) (picture, error) {
	p := picture{Image: image}
	return p, json.Unmarshal(image.Info, &p.info)
}

func (s *Site) picture(r *http.Request) (picture, error) {
	image, err := s.Catalog.Image(r.Context(), pathID(r))
	if err != nil {
		return picture{}, err
	}
	return describe(image)
}

func (s *Site) loadImage(r *http.Request) (screen, error) {
	p, err := s.picture(r)
	return screen{title: p.label(), section: "/images", content: imagePage(p), scripts: []string{"lib/openseadragon.min.js", "image.js"}}, err
}

// label says what a series is, since it has no name unless it was given one.
func (p picture) label() string {
	if p.Name == "" && p.isStack() {
		return p.containerName() + " " + label("", p.ID)
	}
	return label(p.Name, p.ID)
}

func (p picture) isStack() bool   { return p.info.Members != nil }
func (p picture) isProduct() bool { return p.info.BandNames != nil }

// bandKey is how an option calls a band.
func (p picture) bandKey(number int) string {
	if p.isProduct() {
		return p.info.BandNames[number-1]
	}
	return strconv.Itoa(number)
}

// bandName is how results and formulas call a band.
func (p picture) bandName(number int) string {
	if p.isProduct() {
		return p.bandKey(number)
	}
	return "b" + p.bandKey(number)
}

func (p picture) exampleFormulas() (expression, mask string) {
	has := func(band string) bool { return slices.Contains(p.info.BandNames, band) }
	first := p.bandName(1)
	expression, mask = "sqrt("+first+")", first+" > 100"
	if has("B04") && has("B08") {
		expression = "(B08-B04)/(B08+B04)"
	} else if p.info.Bands > 1 {
		expression = fmt.Sprintf("(%[2]s-%[1]s)/(%[2]s+%[1]s)", first, p.bandName(2))
	}
	if has("SCL") {
		mask = "SCL in (4, 5)"
	} else if p.isProduct() {
		mask = first + " > 0.1"
	}
	return expression, mask
}

func (p picture) deletionQuestion() string {
	question := "Delete " + p.label() + ", with its results?"
	if p.isStack() {
		question += " The files that it is made of stay."
	}
	return question
}

// isPartial reports whether the file was stored cut short, so that every question must allow for that.
func (p picture) isPartial() bool {
	return slices.ContainsFunc(p.info.Warnings, func(w fault.Warning) bool { return w.Code == "partial" })
}

var coders = map[string]string{"classic": "JPEG 2000", "ht": "HTJ2K", "mixed": "JPEG 2000 and HTJ2K"}

func (p picture) containerName() string {
	if p.isStack() {
		return capital(p.info.Container)
	}
	return strings.ToUpper(p.info.Container)
}

// coding names the container of what is not JPEG 2000.
func (p picture) coding() string {
	return cmp.Or(coders[p.info.Coder], p.containerName())
}

// sampleTypes lists those of the components, each once.
func (p picture) sampleTypes() string {
	var types []string
	for _, c := range p.info.Components {
		name := fmt.Sprintf("%d-bit", c.Depth)
		if c.Float {
			name += " float"
		} else if c.Signed {
			name += " signed"
		}
		if !slices.Contains(types, name) {
			types = append(types, name)
		}
	}
	return strings.Join(types, ", ")
}

// summary breaks only between its parts.
func (p picture) summary() string {
	parts := []string{dimensions(p.info.Width, p.info.Height) + " px", plural(p.info.Bands, "band"), p.sampleTypes()}
	if p.info.Frames > 1 {
		parts = append(parts, plural(p.info.Frames, "frame"))
	}
	if p.isStack() { // Its own bytes are only a list of its members.
		parts = append(parts, p.info.Container+" of "+plural(len(p.info.Members), "file"))
	} else {
		parts = append(parts, p.coding(), fileSize(p.Bytes))
	}
	line := strings.Join(parts, " ·\n")
	return strings.NewReplacer(" ", "\u00a0", "\n", " ").Replace(line)
}

func (p picture) parameters() []fact {
	i := p.info
	list := []fact{{"Container", p.containerName()}, {"Coder", coders[i.Coder]}, {"Samples", p.sampleTypes()},
		{"Components", count(len(i.Components))}, {"Colour space", i.ColorSpace}, {"Photometric", i.Photometric},
		{"Transfer syntax", i.TransferSyntax}, {"Reference system", i.CRS}}
	list = slices.DeleteFunc(list, func(f fact) bool { return f.name == "Colour space" && f.text == i.Photometric })
	if i.Coder != "none" {
		list = append(list, codingFacts(i)...)
	}
	var steps []string
	for _, c := range i.Components {
		steps = append(steps, dimensions(c.Subsampling[0], c.Subsampling[1]))
	}
	if len(slices.Compact(slices.Clone(steps))) > 1 && !p.isProduct() {
		list = append(list, fact{"Subsampling", strings.Join(steps, ", ")})
	}
	if len(i.Pyramid) > 1 {
		list = append(list, fact{"Pyramid", plural(len(i.Pyramid), "level")})
	}
	if i.Rescale != nil {
		list = append(list, fact{"Rescale", fmt.Sprintf("× %g %+g", i.Rescale.Scale, i.Rescale.Offset)})
	}
	if i.Unit != "" {
		list = append(list, fact{"Unit", i.Unit})
	}
	if s := i.PixelSpacing; s != nil {
		list = append(list, fact{"Pixel spacing", fmt.Sprintf("%g × %g mm", s[0], s[1])})
	}
	if i.NodataRange != nil {
		list = append(list, fact{"Stored no-data values", string(i.NodataRange[0] + " to " + i.NodataRange[1])})
	} else if i.Nodata != "" {
		list = append(list, fact{"Stored no-data value", string(i.Nodata)})
	}
	if i.ICCBytes > 0 {
		list = append(list, fact{"ICC profile", fileSize(int64(i.ICCBytes))})
	}
	if p.isStack() {
		return append(p.stackFacts(), list...)
	}
	return append(list, fact{"Bits a pixel", significant(8*float64(p.Bytes)/float64(i.Width)/float64(i.Height)/float64(i.Frames), 3)})
}

func (p picture) stackFacts() []fact {
	i := p.info
	list := []fact{{"Files", count(len(i.Members))}}
	if sensed, err := time.Parse(time.RFC3339, i.SensingTime); err == nil {
		list = append(list, fact{"Sensing time", sensed.UTC().Format(time.DateTime + " UTC")})
	}
	if i.SliceSpacing > 0 {
		list = append(list, fact{"Slice spacing", significant(i.SliceSpacing, 6) + " mm"})
	}
	for _, metres := range slices.Compact(slices.Sorted(slices.Values(i.Resolutions))) {
		var bands []string
		for band, own := range i.Resolutions {
			if own == metres {
				bands = append(bands, i.BandNames[band])
			}
		}
		list = append(list, fact{fmt.Sprintf("Bands at %d m", metres), strings.Join(bands, ", ")})
	}
	return list
}

func codingFacts(i container.Info) []fact {
	wavelet, transform := "9/7, irreversible", "No"
	if i.Reversible {
		wavelet = "5/3, reversible"
	}
	if i.ColorTransform {
		transform = "Yes"
	}
	var precincts []string
	for _, size := range slices.Compact(slices.Clone(i.PrecinctSizes)) {
		precincts = append(precincts, dimensions(size[0], size[1]))
	}
	return []fact{
		{"Wavelet", wavelet}, {"Levels", count(i.Levels)}, {"Layers", count(i.Layers)}, {"Progression", i.Progression}, {"Colour transform", transform},
		{"Tiles", count(i.Tiles)}, {"Tile size", dimensions(i.TileSize[0], i.TileSize[1])}, {"Code-blocks", dimensions(i.BlockSize[0], i.BlockSize[1])},
		{"Block modes", strings.Join(i.BlockModes, ", ")}, {"Precincts", strings.Join(precincts, ", ")},
	}
}
