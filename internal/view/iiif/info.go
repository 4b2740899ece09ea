package iiif

import (
	"image"
	"slices"

	"github.com/subband-dev/subband/internal/view"
)

// Context is the JSON-LD context of Info.
const Context = "http://iiif.io/api/image/3/context.json"

// Info is the body of info.json (5).
type Info struct {
	Context   string `json:"@context"`
	ID        string `json:"id"`
	Type      string `json:"type"`
	Protocol  string `json:"protocol"`
	Profile   string `json:"profile"`
	Width     int    `json:"width"`
	Height    int    `json:"height"`
	MaxWidth  int    `json:"maxWidth"`
	MaxHeight int    `json:"maxHeight"`
	MaxArea   int    `json:"maxArea"`

	Sizes []size  `json:"sizes,omitempty"`
	Tiles []tiles `json:"tiles"`

	ExtraFormats   []string `json:"extraFormats"`
	ExtraQualities []string `json:"extraQualities"`
	ExtraFeatures  []string `json:"extraFeatures"`
}

type size struct {
	Width  int `json:"width"`
	Height int `json:"height"`
}

type tiles struct {
	size
	ScaleFactors []int `json:"scaleFactors"`
}

// Describe returns the Info of an image that has the base URI id.
func Describe(m *view.Renderer, id string) Info {
	full, own := m.Size(), m.TileSize()
	tile := image.Pt(tileSide(own.X, full.X), tileSide(own.Y, full.Y))
	info := Info{
		Context: Context, ID: id, Type: "ImageService3", Protocol: "http://iiif.io/api/image", Profile: "level2",
		Width: full.X, Height: full.Y, MaxWidth: maxSide, MaxHeight: maxSide, MaxArea: maxArea,
		ExtraFormats:   []string{"tif"},
		ExtraQualities: []string{"gray", "bitonal"},
		ExtraFeatures:  []string{"canonicalLinkHeader", "mirroring", "profileLinkHeader", "sizeUpscaling"},
	}
	if !m.IsGray() {
		info.ExtraQualities = slices.Insert(info.ExtraQualities, 0, "color")
	}
	var factors []int
	for factor, covered := 1, false; !covered; factor *= 2 {
		level := image.Pt((full.X+factor-1)/factor, (full.Y+factor-1)/factor)
		factors, covered = append(factors, factor), level.X <= tile.X && level.Y <= tile.Y
		if fits(level) {
			info.Sizes = slices.Insert(info.Sizes, 0, size{level.X, level.Y})
		}
	}
	info.Tiles = []tiles{{size{tile.X, tile.Y}, factors}}
	return info
}

// tileSide is the file's own, doubled or halved into a range that suits viewers, so that the grids share their lines.
func tileSide(own, whole int) int {
	const least, usual, most = 128, 512, 1024
	if own <= 0 || own >= whole {
		return usual
	}
	for own < least {
		own *= 2
	}
	for own > most && own%2 == 0 {
		own /= 2
	}
	if own > most {
		return usual
	}
	return own
}
