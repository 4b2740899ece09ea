package container

import (
	"github.com/subband-dev/subband/internal/block"
	"github.com/subband-dev/subband/internal/codestream"
	"github.com/subband-dev/subband/internal/fault"
)

// Info describes a file from its headers. The coding parameters are those of the first
// component in the main header, or in the only tile; other components and tiles may differ.
type Info struct {
	Container  string          `json:"container"` // "j2k", "jp2" or "jph"
	Coder      string          `json:"coder"`     // "classic", "ht" or "mixed"
	Width      int             `json:"width"`
	Height     int             `json:"height"`
	Frames     int             `json:"frames"`
	Components []ComponentInfo `json:"components"`

	Offset         [2]int   `json:"offset"` // of the first pixel on the reference grid
	TileSize       [2]int   `json:"tile_size"`
	Tiles          int      `json:"tiles"`
	Levels         int      `json:"levels"` // the most that every component can be reduced by
	Layers         int      `json:"layers"`
	Progression    string   `json:"progression"`
	Reversible     bool     `json:"reversible"` // every component has the 5/3 wavelet
	ColorTransform bool     `json:"color_transform"`
	BlockSize      [2]int   `json:"block_size"`
	BlockModes     []string `json:"block_modes"`
	PrecinctSizes  [][2]int `json:"precinct_sizes"` // from the coarsest resolution on

	Bands          int         `json:"bands"` // with color=auto
	ColorSpace     string      `json:"color_space,omitempty"`
	Palette        bool        `json:"palette"`
	Alpha          bool        `json:"alpha"`
	ICCBytes       int         `json:"icc_bytes"`
	PixelsPerMetre *[2]float64 `json:"pixels_per_metre,omitempty"`

	Warnings []fault.Warning `json:"warnings"`
}

// ComponentInfo describes a component as stored.
type ComponentInfo struct {
	Width       int    `json:"width"`
	Height      int    `json:"height"`
	Depth       int    `json:"depth"`
	Signed      bool   `json:"signed"`
	Subsampling [2]int `json:"subsampling"`
}

// Info describes the file.
func (f *File) Info() Info {
	s := f.Stream
	info := Info{
		Container: f.boxes.kind,
		Coder:     [...]string{codestream.ClassicOnly: "classic", codestream.HTOnly: "ht", codestream.Mixed: "mixed"}[s.Coders],
		Width:     s.Image.Dx(), Height: s.Image.Dy(), Frames: 1,
		Offset:   [2]int{s.Image.Min.X, s.Image.Min.Y},
		TileSize: [2]int{s.TileSize.X, s.TileSize.Y}, Tiles: s.TileCount(),
		Bands: len(f.declared.Channels), ColorSpace: f.boxes.color.name, Palette: f.boxes.palette != nil,
		Alpha: f.declared.Meaning.Alpha, ICCBytes: len(f.boxes.color.profile),
		Warnings: fault.AddWarnings(append([]fault.Warning{}, f.warnings...), f.declared.Warnings...),
	}
	for _, c := range s.Components {
		size := codestream.Scale(s.Image, c.Step, 0).Size()
		info.Components = append(info.Components, ComponentInfo{
			Width: size.X, Height: size.Y, Depth: c.Depth, Signed: c.Signed, Subsampling: [2]int{c.Step.X, c.Step.Y},
		})
	}
	info.describeCoding(&s.Coding)
	if f.boxes.resolutionX > 0 {
		info.PixelsPerMetre = &[2]float64{f.boxes.resolutionX, f.boxes.resolutionY}
	}
	if verified := f.verified.Load(); verified != nil {
		info.Warnings = fault.AddWarnings(info.Warnings, *verified...)
	}
	return info
}

var modeNames = [...]string{"bypass", "reset", "terminate_all", "causal", "predictable", "segmentation_symbols"}

func (info *Info) describeCoding(coding *codestream.Coding) {
	first := &coding.Styles[0]
	info.Layers, info.Progression = coding.Layers, coding.Order.String()
	if coding.ChangesOrder() {
		info.Progression = "POC"
	}
	info.ColorTransform = coding.MCT && len(coding.Styles) >= 3
	info.Levels, info.Reversible = int(first.Levels), true
	for i := range coding.Styles {
		info.Levels = min(info.Levels, int(coding.Styles[i].Levels))
		info.Reversible = info.Reversible && coding.Styles[i].Reversible
	}
	info.BlockSize, info.BlockModes = sides(first.Block), []string{}
	for bit, name := range modeNames {
		if first.Modes&(block.Bypass<<bit) != 0 {
			info.BlockModes = append(info.BlockModes, name)
		}
	}
	for r := range int(first.Levels) + 1 {
		info.PrecinctSizes = append(info.PrecinctSizes, sides(first.Precinct(r)))
	}
}

func sides(e codestream.Exponents) [2]int { return [2]int{1 << e.X, 1 << e.Y} }
