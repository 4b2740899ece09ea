package container

import (
	"image"
	"math"

	"github.com/subband-dev/subband/internal/codec/block"
	"github.com/subband-dev/subband/internal/codec/codestream"
	"github.com/subband-dev/subband/internal/fault"
)

// Info describes a file from its headers. The coding parameters are those of the first
// component in the main header, or in the only tile; other components and tiles may differ.
type Info struct {
	Container  string          `json:"container"` // "j2k", "jp2", "jph", "dicom", "tiff", "png", "jpeg", "npy", "raw", "series" or "product"
	Coder      string          `json:"coder"`     // "classic", "ht" or "mixed"; "none" for what is not JPEG 2000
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

	Bands           int         `json:"bands"` // with color=auto
	ColorSpace      string      `json:"color_space,omitempty"`
	Palette         bool        `json:"palette"`
	Alpha           bool        `json:"alpha"`
	ICCBytes        int         `json:"icc_bytes"`
	PixelsPerMetre  *[2]float64 `json:"pixels_per_metre,omitempty"`
	PixelSpacing    *[2]float64 `json:"pixel_spacing,omitempty"` // in millimetres, across and down
	MicronsPerPixel *[2]float64 `json:"microns_per_pixel,omitempty"`

	CRS       string      `json:"crs,omitempty"`
	Transform *[6]float64 `json:"transform,omitempty"` // in GDAL's order

	Pyramid []LevelInfo `json:"pyramid,omitempty"` // of a TIFF or a DICOM slide, by level
	Encoding
	EmptyInfo
	StackInfo
	Rescale      *Linear  `json:"rescale,omitempty"`       // of the first frame
	Rescales     []Linear `json:"rescales,omitempty"`      // in its place, by band, where they differ
	RescaleTable bool     `json:"rescale_table,omitempty"` // a lookup table takes its place
	Unit         string   `json:"unit,omitempty"`          // of its values with rescale=true

	Warnings []fault.Warning `json:"warnings"`

	Slice *Slice `json:"-"` // of a DICOM file that is one
}

// Encoding is what a container other than JP2 says of how it stores the samples.
type Encoding struct {
	DType          string `json:"dtype,omitempty"`           // of an array, by numpy's name
	TransferSyntax string `json:"transfer_syntax,omitempty"` // of DICOM
	Photometric    string `json:"photometric,omitempty"`     // of DICOM
	Compression    int    `json:"compression,omitempty"`     // of TIFF
}

// LevelInfo describes one level of a pyramid.
type LevelInfo struct {
	Width      int        `json:"width"`
	Height     int        `json:"height"`
	Frames     int        `json:"frames"`
	TileSize   [2]int     `json:"tile_size"`
	Downsample [2]float64 `json:"downsample"` // full-resolution pixels to one of this level
}

// ComponentInfo describes a component as stored.
type ComponentInfo struct {
	Width       int    `json:"width"`
	Height      int    `json:"height"`
	Depth       int    `json:"depth"`
	Signed      bool   `json:"signed"`
	Float       bool   `json:"float,omitempty"`
	Subsampling [2]int `json:"subsampling"`
}

// Info describes the file.
func (f *File) Info() Info {
	l := &f.Levels[0]
	info := Info{
		Container: f.kind, Coder: "none", Encoding: f.encoding, EmptyInfo: f.emptyInfo(),
		Rescale: f.Display(0).Rescale, RescaleTable: f.Display(0).Table != nil, Unit: f.Display(0).Unit,
		Width: l.Image.Dx(), Height: l.Image.Dy(), Frames: l.Frames, Offset: pair(l.Image.Min),
		TileSize: pair(l.Image.Size()), Tiles: 1, BlockModes: []string{}, PrecinctSizes: [][2]int{},
		Bands: len(l.declared.Channels), ColorSpace: f.colorSpace, Palette: f.hasPalette,
		Alpha: l.declared.Meaning.Alpha, ICCBytes: f.profileBytes,
		Warnings: fault.AddWarnings(fault.AddWarnings([]fault.Warning{}, f.warnings...), l.declared.Warnings...),
	}
	info.Rescales, info.Slice = f.Display(0).Rescales, f.slice
	if f.IsStack() {
		info.StackInfo = f.stack.StackInfo
	}
	for _, c := range l.stored.Channels {
		size := codestream.Scale(l.Image, c.Step, 0).Size()
		info.Components = append(info.Components, ComponentInfo{
			Width: size.X, Height: size.Y, Depth: c.Depth, Signed: c.Signed, Float: c.Float, Subsampling: pair(c.Step),
		})
	}
	if s := l.Model.Stream; s != nil {
		info.Coder = [...]string{codestream.ClassicOnly: "classic", codestream.HTOnly: "ht", codestream.Mixed: "mixed"}[s.Coders]
		info.TileSize, info.Tiles = pair(s.TileSize), s.TileCount()
		info.describeCoding(&s.Coding)
	}
	if f.IsProduct() {
		for _, c := range l.stored.Channels {
			info.Levels = min(info.Levels, int(l.ModelOf(c.Plane).Stream.Coding.Styles[0].Levels))
		}
	}
	if l.OnHost() && !f.IsArray() {
		info.Levels = l.MostPicking()
	}
	if f.Geo != nil {
		info.CRS, info.Transform = f.Geo.CRS, new(f.Geo.Transform)
	}
	if f.tiled {
		info.describePyramid(f.Levels)
	}
	if m := &l.stored.Meaning; m.ResolutionX > 0 {
		info.PixelsPerMetre = &[2]float64{m.ResolutionX, m.ResolutionY}
		info.MicronsPerPixel = &[2]float64{microns(m.ResolutionX), microns(m.ResolutionY)}
	}
	if f.spacing[0] > 0 {
		info.PixelSpacing = new(f.spacing)
	}
	if verified := f.verified.Load(); verified != nil {
		info.Warnings = fault.AddWarnings(info.Warnings, *verified...)
	}
	return info
}

// microns gives the size of a pixel, without the digits that two divisions leave.
func microns(perMetre float64) float64 {
	const digits = 9
	size := 1e6 / perMetre
	scale := math.Pow10(digits - int(math.Ceil(math.Log10(size))))
	return math.Round(size*scale) / scale
}

// HasUnits reports whether rescale=true changes the first frame's values.
func (info *Info) HasUnits() bool {
	return info.Rescale != nil || info.Rescales != nil || info.RescaleTable
}

func pair(p image.Point) [2]int { return [2]int{p.X, p.Y} }

func (info *Info) describePyramid(levels []Level) {
	if first := &levels[0]; first.cellCount() > 1 {
		info.TileSize, info.Tiles = pair(first.cellSize), first.cellCount()
		for i := range first.declared.Channels {
			info.Levels = min(info.Levels, first.MostReduction(first.declared.Channels[i].Step))
		}
	}
	for i := range levels {
		l := &levels[i]
		x, y := l.Downsample()
		info.Pyramid = append(info.Pyramid, LevelInfo{
			Width: l.Image.Dx(), Height: l.Image.Dy(), Frames: l.Frames, TileSize: pair(l.cellSize), Downsample: [2]float64{x, y},
		})
	}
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
