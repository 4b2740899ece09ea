package web

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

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

func (p picture) label() string { return label(p.Name, p.ID) }

// isPartial reports whether the file was stored cut short, so that every question must allow for that.
func (p picture) isPartial() bool {
	return slices.ContainsFunc(p.info.Warnings, func(w fault.Warning) bool { return w.Code == "partial" })
}

var coders = map[string]string{"classic": "JPEG 2000", "ht": "HTJ2K", "mixed": "JPEG 2000 and HTJ2K", "none": "Array"}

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
	line := strings.Join(append(parts, coders[p.info.Coder], fileSize(p.Bytes)), " ·\n")
	return strings.NewReplacer(" ", "\u00a0", "\n", " ").Replace(line)
}

func (p picture) parameters() []fact {
	i := p.info
	list := []fact{{"Container", strings.ToUpper(i.Container)}, {"Coder", coders[i.Coder]}, {"Samples", p.sampleTypes()},
		{"Components", count(len(i.Components))}, {"Colour space", i.ColorSpace}, {"Photometric", i.Photometric},
		{"Transfer syntax", i.TransferSyntax}, {"Reference system", i.CRS}}
	if i.Coder != "none" {
		list = append(list, codingFacts(i)...)
	}
	var steps []string
	for _, c := range i.Components {
		steps = append(steps, dimensions(c.Subsampling[0], c.Subsampling[1]))
	}
	if len(slices.Compact(slices.Clone(steps))) > 1 {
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
		list = append(list, fact{"No-data values", string(i.NodataRange[0] + " to " + i.NodataRange[1])})
	} else if i.Nodata != "" {
		list = append(list, fact{"No-data value", string(i.Nodata)})
	}
	if i.ICCBytes > 0 {
		list = append(list, fact{"ICC profile", fileSize(int64(i.ICCBytes))})
	}
	return append(list, fact{"Bits a pixel", significant(8*float64(p.Bytes)/float64(i.Width)/float64(i.Height)/float64(i.Frames), 3)})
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
